"""Several references, and references with something in the way."""

import numpy as np
import pytest
from samples import painted
from skimage import data
from worlds import box, miss, outline, photograph, poster, shows_walker, walker, wall

import viewfill
from viewfill.align import driver

HOLE = box(150, 90, 70, 110)
TRUTH = photograph([wall()])


def test_two_references_measure_the_depth_that_one_must_guess():
    boards = [wall(), poster((165, 120), 6, (40, 50)), poster((250, 30), 6), poster((20, 180), 7)]
    truth, views = photograph(boards), [photograph(boards, (move, 0, 0)) for move in (0.3, -0.3)]
    one, two = (viewfill.fill(painted(truth, HOLE), HOLE, views[:count]) for count in (1, 2))
    assert miss(two.image, truth, HOLE) < 0.6 * miss(one.image, truth, HOLE)
    assert "triangulated" in two.report["references"][0]["geometry"]


@pytest.mark.parametrize("there", [walker((170, 100)), walker((190, 95), size=(56, 80))], ids=["still", "moved"])
def test_the_masked_thing_is_not_copied_back(there):
    here = walker((170, 100))
    result = viewfill.fill(photograph([wall(), here]), outline(here), [photograph([wall(), there], (0.7, 0, 0))])
    assert not shows_walker(result.image)
    copied = result.source == 1
    assert copied.sum() > 300 and miss(np.where(copied[..., None], result.image, TRUTH), TRUTH, copied) < 10


def test_a_duplicate_is_reported_as_one():
    photo = photograph([wall(), walker((170, 100))])
    result = viewfill.fill(photo, HOLE, [photo.copy()])
    assert not shows_walker(result.image) and "duplicate" in result.report["references"][0]["rejection"]


def test_a_loose_mask_is_not_taken_for_a_duplicate():
    photo = photograph([wall(), walker((175, 130), size=(16, 36))])
    result = viewfill.fill(photo, HOLE, [photograph([wall()], (0.5, 0, 0))])
    assert (result.source[HOLE] == 1).all() and miss(result.image, TRUTH, HOLE) < 3


def test_someone_across_the_rim_in_the_reference_is_left_there():
    other = photograph([wall(), walker((215, 100))], (0.5, 0, 0))
    assert not shows_walker(viewfill.fill(painted(TRUTH, HOLE), HOLE, [other]).image)


@pytest.mark.parametrize("clear_views", [1, 2])
def test_what_references_disagree_on_is_not_background(clear_views):
    blocked = photograph([wall(), walker((180, 115), size=(30, 60))], (0.2, 0, 0))
    clear = [photograph([wall()], (move, 0.1, 0)) for move in (-0.8, 0.9)[:clear_views]]
    result = viewfill.fill(painted(TRUTH, HOLE), HOLE, [blocked, *clear])
    assert not shows_walker(result.image) and miss(result.image, TRUTH, HOLE) < 4


def test_avoid_and_prefer():
    views = [photograph([wall()], (move, 0, 0)) for move in (0.2, -0.2)]
    top, photo = box(0, 0, 400, 140), painted(TRUTH, HOLE)
    avoided = viewfill.fill(photo, HOLE, views[:1], avoid={1: top}).source
    assert (avoided[HOLE & top] == -1).all() and (avoided[box(150, 150, 70, 50)] == 1).all()
    preferred = viewfill.fill(photo, HOLE, views, prefer={1: top, 2: ~top}).source
    assert (preferred[box(150, 90, 70, 40)] == 1).all() and (preferred[box(150, 150, 70, 50)] == 2).all()


def test_of_many_references_only_a_few_are_aligned(monkeypatch):
    surveyed, survey = [], driver.survey
    monkeypatch.setattr(driver, "survey", lambda *arguments: surveyed.append(1) or survey(*arguments))
    unrelated = [np.roll(data.astronaut(), 30 * turn, 1) for turn in range(8)]
    out_of_reach = [photograph([wall()], (0.1 * step, 0, 0))[:, :120] for step in range(8)]
    result = viewfill.fill(painted(TRUTH, HOLE), HOLE, [*unrelated, *out_of_reach, photograph([wall()], (0.5, 0, 0))])
    assert (result.source[HOLE] == 17).all() and len(surveyed) <= 4
