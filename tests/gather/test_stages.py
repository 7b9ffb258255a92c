"""Each safeguard on its own, with the comparison network's opinion fixed."""

import numpy as np
import pytest
from samples import painted
from staged import backdrop, shows_chair, with_chair, with_wires
from worlds import box, miss, photograph, wall

import viewfill
from viewfill.align.view import WindowedView
from viewfill.gather import first_look, reliability
from viewfill.gather.remnants import with_gaps
from viewfill.gather.rim import contradicted
from viewfill.imaging.filters import dilate

TRUTH = backdrop()
EVERYWHERE = box(0, 0, 400, 300)


def opinion(monkeypatch, log_odds):
    def infer(_, planes):
        maps = np.full((3, *planes.shape[1:]), -9, np.float32)
        maps[0] = np.where(planes[4] > 0, log_odds, -9)
        return maps

    monkeypatch.setattr(first_look, "infer", infer)
    monkeypatch.setattr(reliability, "infer", infer)


def test_the_tracker_finds_the_masked_thing(monkeypatch):
    opinion(monkeypatch, -9)
    (photo, chair), (other, _) = with_chair(TRUTH, 160, 90), with_chair(backdrop(0.4), 130, 93)
    hole = box(110, 70, 150, 190)
    blind, tracked = (viewfill.fill(photo, hole, [other], recognise=flag).image for flag in (False, True))
    is_blue = [picture[..., 2].astype(int) - picture[..., 0] > 70 for picture in (blind, tracked)]
    assert shows_chair(blind) and is_blue[1].sum() < 0.02 * chair.sum()


def test_a_colour_that_only_the_wire_has_is_not_copied(monkeypatch):
    opinion(monkeypatch, -9)
    photo, wires = with_wires(TRUTH)
    result = viewfill.fill(photo, dilate(wires, 5), [with_wires(backdrop(0.2), 2)[0]], recognise=False)
    assert result.image[:140].max(2).min() > 60 and (result.source == 1).any()


def test_scenery_in_a_loose_box_is_copied_though_the_network_suspects_it(monkeypatch):
    opinion(monkeypatch, 9)
    truth, hole = photograph([wall()]), box(120, 60, 160, 160)
    result = viewfill.fill(painted(truth, box(190, 130, 10, 20)), hole, [photograph([wall()], (0.3, 0, 0))])
    assert (result.source[hole] == 1).all() and miss(result.image, truth, hole) < 3


@pytest.mark.parametrize("level, is_refused", [(180, False), (60, True)])
def test_a_warp_that_is_wrong_at_a_plain_rim_is_refused_near_there(level, is_refused):
    plaster, hole = np.full((300, 400, 3), 180, np.uint8), box(100, 100, 200, 100)
    theirs = painted(plaster, box(60, 60, 90, 180), (level, 180, 180))
    refused = contradicted(WindowedView(theirs, EVERYWHERE), WindowedView(plaster, EVERYWHERE), hole)
    assert refused[150, 110] == is_refused and not refused[:, 220:].any()


def test_slivers_and_islands_belong_to_the_obstruction():
    island, beyond_the_frame = box(140, 140, 12, 12), box(202, 0, 198, 300)
    found = with_gaps(box(100, 100, 100, 100) & ~island, ~beyond_the_frame, box(80, 80, 160, 160))
    assert found[island].all() and found[110:190, 200:202].all() and not found[:, :95].any()
