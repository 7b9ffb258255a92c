"""`clean` takes people whole, leaves people whole, and says which."""

import numpy as np
import pytest
from staged import backdrop, foreign, with_person
from worlds import box

import viewfill
from viewfill.imaging.filters import dilate, erode

TRUTH = backdrop()
EMPTY = [backdrop(0.3), backdrop(-0.3)]


def posed(sway=3):
    """Someone who poses in every view, not quite still, and a passer-by in the photo."""
    photo, subject = with_person(TRUTH, 40, 90, 200)
    photo, passer = with_person(photo, 270, 120, 130, "cameraman")
    return photo, subject, passer, [with_person(backdrop(m), 40 - 35 * m + sway, 91, 200)[0] for m in (0.3, -0.3)]


def test_the_passer_by_goes_and_the_subject_stays():
    photo, subject, passer, views = posed()
    result = viewfill.clean(photo, views)
    assert result.mask[passer].all() and not result.mask[subject].any()
    assert result.summary().startswith("removed 1 person; kept 1 person who stands in every view; ")
    assert "--click" in result.remarks()[-1]
    assert [region.kind for region in result.regions] == ["person"]
    assert sorted(thing["removed"] for thing in result.report["things"]) == [False, True]


def test_a_point_keeps_a_whole_person():
    photo, _, passer, views = posed()
    point = np.argwhere(erode(passer, 6))[0][::-1].tolist()
    assert not viewfill.clean(photo, views, keep=tuple(point)).mask.any()
    with pytest.raises(viewfill.InputError, match="outside"):
        viewfill.clean(photo, views, keep=(900, 5))


def test_a_click_and_a_box_add_to_what_is_found():
    photo, subject, passer, views = posed()
    result = viewfill.clean(photo, views, click=(110, 220), box=(300, 10, 30, 30))
    assert result.mask[subject].mean() > 0.97 and result.mask[passer | box(300, 10, 30, 30)].all()
    assert result.summary().startswith("removed 2 people; ")


def test_someone_cut_by_the_frame_goes():
    photo, passer = with_person(TRUTH, 330, 110, 190)
    result = viewfill.clean(photo, EMPTY)
    assert result.mask[passer].all() and foreign(result.image, TRUTH) < 30


def test_a_shadow_goes_with_its_owner():
    shadow = dilate(box(190, 248, 110, 8), 6)
    photo, passer = with_person(np.where(shadow[..., None], TRUTH // 2, TRUTH), 120, 120, 140, "cameraman")
    mask = viewfill.clean(photo, EMPTY).mask
    assert mask[shadow].mean() > 0.95 and not mask[~dilate(shadow | passer, 16)].any()


def test_at_night():
    photo, passer = with_person(TRUTH, 150, 100)
    rng = np.random.default_rng(0)
    photo, *views = (
        (0.15 * each + rng.normal(3, 1.5, each.shape)).clip(0).astype(np.uint8) for each in (photo, *EMPTY)
    )
    assert viewfill.clean(photo, views).mask[passer].mean() > 0.98


def test_a_wider_hole_for_a_shadow_brings_in_no_stranger():
    shadow = dilate(box(170, 240, 170, 20), 10)
    photo, passer = with_person(np.where(shadow[..., None], TRUTH // 2, TRUTH), 90, 120, 140, "cameraman")
    other, _ = with_person(EMPTY[0], 270, 150, 110)
    result = viewfill.fill(photo, passer, [other], with_shadow=True)
    assert (result.image[..., 0].astype(int) - result.image[..., 2] > 110).sum() < 20
