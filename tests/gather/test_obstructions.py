"""Nothing in a reference is copied but the background, and no good reference is thrown away."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import painted
from staged import backdrop, foreign, shows_chair, with_chair, with_fence, with_person, with_wires
from worlds import box, miss

import viewfill
from viewfill.imaging.filters import dilate

TRUTH = backdrop()
HOLE = box(110, 60, 190, 210)


def copied(result):
    return (result.source[result.mask] > 0).mean()


@pytest.mark.parametrize("who", ["astronaut", "cameraman"])
def test_a_stranger_wholly_behind_the_hole_is_not_brought_in(who):
    other, _ = with_person(backdrop(0.3), 135, 90, who=who)
    result = viewfill.fill(painted(TRUTH, HOLE), HOLE, [other])
    assert foreign(result.image, TRUTH) < 30 and copied(result) > 0.4
    assert result.report["references"][0]["avoided"] == ["person"]
    assert 20 < result.report["references"][0]["avoided_percent"] < 60


def test_a_burst_does_not_confirm_its_own_stranger():
    other, _ = with_person(backdrop(0.3), 135, 90)
    result = viewfill.fill(painted(TRUTH, HOLE), HOLE, [np.roll(other, step, 1) for step in (0, 2, -3)])
    assert foreign(result.image, TRUTH) < 30


def test_what_one_reference_hides_comes_from_another():
    others = [with_person(backdrop(move), x, 100, 110)[0] for move, x in ((0.3, 90), (-0.3, 230))]
    result = viewfill.fill(painted(TRUTH, HOLE), HOLE, others)
    assert copied(result) > 0.97 and miss(result.image, TRUTH, HOLE) < 3


def test_a_figure_that_independent_views_confirm_is_scenery():
    truth = with_person(TRUTH, 140, 90, who="cameraman")[0]
    others = [with_person(backdrop(move), 140 - 35 * move, 90, who="cameraman")[0] for move in (1, -1)]
    others[1] = with_chair(others[1], 320, 100)[0]
    result = viewfill.fill(painted(truth, HOLE), HOLE, others)
    assert copied(result) > 0.97 and miss(result.image, truth, HOLE) < 3


def test_a_head_is_swapped_whole_and_from_one_view():
    photo, head = with_person(TRUTH, 100, 40, 260)[0], box(165, 35, 100, 100)
    photo[head] = np.where(head[..., None], photo[:, ::-1][:, np.arange(400) - 30], photo)[head]
    others = [with_person(backdrop(move), 100 - 35 * move + sway, 40, 260)[0] for move, sway in ((0.2, 3), (-0.2, -4))]
    result = viewfill.fill(photo, head, others)
    face = box(190, 60, 50, 60)
    assert copied(result) > 0.97 and len(np.unique(result.source[face])) == 1


def test_prefer_overrides_recognition():
    other, _ = with_person(backdrop(0.3), 135, 90)
    assert copied(viewfill.fill(painted(TRUTH, HOLE), HOLE, [other], prefer={1: HOLE})) == 1


@pytest.mark.parametrize("recognise", [True, False])
@pytest.mark.parametrize("looseness", [1, 14])
def test_a_chair_that_stands_in_the_reference_too_is_not_copied_back(looseness, recognise):
    photo, chair = with_chair(TRUTH, 160, 90)
    other, _ = with_chair(backdrop(0.4), 122, 93)
    result = viewfill.fill(photo, dilate(chair, looseness), [other], recognise=recognise)
    assert not shows_chair(result.image) and copied(result) > 0.4


@pytest.mark.parametrize("thin, shift", [(with_wires, 3), (with_fence, 25)], ids=["wires", "fence"])
def test_thin_things_are_not_copied_back(thin, shift):
    photo, thing = thin(TRUTH)
    other, theirs = thin(backdrop(0.2), shift)
    result = viewfill.fill(photo, dilate(thing, 2), [other])
    # On the bricks, which are lighter than it everywhere. A few specks of a fence still get through.
    in_the_way = (np.roll(theirs, 7, 1) & result.mask)[:170].sum()
    assert (result.image[:170].max(2) < TRUTH[:170].max(2).min() - 10).sum() < 0.05 * in_the_way
    assert copied(result) > 0.25


def test_a_wire_three_pixels_wide_in_a_large_photo_is_not_copied_back():
    truth, other = (cv2.resize(backdrop(move), (3200, 2400), interpolation=cv2.INTER_CUBIC) for move in (0, 0.1))
    wires = [cv2.line(np.zeros((2400, 3200), np.uint8), (0, y), (3200, y + 500), 1, 3) > 0 for y in (600, 607)]
    photo, other = (painted(picture, wire, (10, 10, 10)) for picture, wire in zip((truth, other), wires, strict=True))
    result = viewfill.fill(photo, dilate(wires[0], 6), [other])
    assert (result.image[result.mask].max(1) < 50).sum() < 50 and copied(result) > 0.05


def test_a_faint_overlay_is_no_reason_to_refuse_a_reference():
    lettering = cv2.putText(np.zeros((300, 400), np.uint8), "PROOF", (120, 170), 0, 1.5, 255, 5)[..., None] / 255 * 0.2
    result = viewfill.fill((TRUTH * (1 - lettering) + 255 * lettering).astype(np.uint8), HOLE, [backdrop(0.3)])
    assert copied(result) > 0.97 and miss(result.image, TRUTH, lettering[..., 0] > 0) < 3


def test_without_the_models_a_job_goes_on_and_says_so(tmp_path):
    result = viewfill.fill(painted(TRUTH, HOLE), HOLE, [backdrop(0.3)], models=tmp_path)
    assert copied(result) > 0.97 and "geometry alone" in result.summary()
    assert result.report["recognition"] == "unavailable" and "viewfill models" in result.remarks()[-1]


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(40, 260), st.integers(40, 150), st.integers(70, 170), st.booleans())
def test_wherever_a_stranger_stands_none_of_them_is_copied(x, y, height, flipped):
    other, _ = with_person(backdrop(0.3), x, y, height, flipped=flipped)
    assert foreign(viewfill.fill(painted(TRUTH, HOLE), HOLE, [other]).image, TRUTH) < 30


def test_a_stranger_whose_coat_is_like_the_ground_beside_the_hole_does_not_belong():
    truth, empty = (np.where(box(0, 180, 400, 120)[..., None], each // 4, each) for each in (TRUTH, backdrop(0.3)))
    hole = box(110, 60, 190, 145)
    result = viewfill.fill(painted(truth, hole), hole, [with_person(empty, 140, 90, 180, "cameraman")[0]])
    assert result.report["references"][0]["avoided"] == ["person"] and result.image[:170].max(2).min() > 50
