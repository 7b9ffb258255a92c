"""The confidence of each fill, and the warning for a doubtful one."""

import numpy as np
from samples import painted
from staged import backdrop, with_person
from worlds import box, photograph, wall

import viewfill

SEEN, UNSEEN = box(30, 30, 60, 50), box(270, 170, 110, 110)


def test_a_large_guess_is_doubtful_and_named_by_its_place():
    truth, hole = photograph([wall()]), SEEN | UNSEEN
    result = viewfill.fill(painted(truth, hole), hole, [photograph([wall()], (0.4, 0, 0))[:, :220]], grow=0)
    copied, guessed = result.regions
    assert (copied.box, guessed.box) == ((30, 30, 60, 50), (270, 170, 110, 110))
    assert (copied.synthesised_percent, guessed.synthesised_percent) == (0, 100)
    assert copied.confidence > 0.8 and not copied.doubtful and guessed.doubtful
    assert result.confidence == guessed.confidence
    assert "doubtful at the bottom right" in result.summary() and "add a photo" in result.summary()
    assert [region["doubtful"] for region in result.report["regions"]] == [False, True]


def test_a_guess_on_a_bare_wall_is_not_doubtful():
    plaster = np.random.default_rng(0).normal(180, 2, (300, 400, 3)).astype(np.uint8)
    assert not viewfill.fill(painted(plaster, SEEN), SEEN).regions[0].doubtful


def test_a_thing_half_removed_lowers_the_confidence():
    photo, person = with_person(backdrop(), 120, 80, 180)
    whole, half = (viewfill.fill(photo, mask, [backdrop(0.3)]) for mask in (person, person & box(0, 0, 400, 190)))
    assert half.regions[0].evidence["half removed"] > 2 * whole.regions[0].evidence["half removed"]
    assert half.confidence < whole.confidence


def test_every_one_of_many_small_holes_has_its_region():
    hole = np.zeros((300, 400), bool)
    hole[5::20, 5::20] = True
    regions = viewfill.fill(backdrop(), hole, grow=0).regions
    assert sorted(region.box for region in regions) == sorted((x, y, 1, 1) for y, x in np.argwhere(hole).tolist())


def test_an_obstructed_reference_is_named_as_the_cause():
    truth, hole = photograph([wall()]), box(120, 60, 170, 200)
    result = viewfill.fill(
        painted(truth, hole), hole, [with_person(photograph([wall()], (0.3, 0, 0)), 115, 50, 220)[0]]
    )
    assert "stands there in the references too" in result.regions[0].remedy
