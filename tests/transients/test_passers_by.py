"""Finding what passes, and shadows."""

import numpy as np
from skimage import data
from worlds import box, miss, outline, photograph, poster, shows_walker, walker, wall

import viewfill
from viewfill.imaging.filters import dilate

STILL = [wall(), poster((270, 30), 6)]
FIRST, SECOND = walker((60, 150)), walker((190, 170), colours=((20, 190, 60), (230, 230, 20)))
VIEWS = [photograph([*STILL, walker((x, 20))], (move, 0, 0)) for x, move in ((30, 0.3), (130, -0.3))]


def test_passers_by_go_whole_and_nothing_else_changes():
    result = viewfill.clean(photograph([*STILL, FIRST, SECOND]), VIEWS)
    passing = outline(FIRST) | outline(SECOND)
    assert result.mask[passing].all() and not result.mask[~dilate(passing, 16)].any()
    assert not shows_walker(result.image) and miss(result.image, photograph(STILL), passing) < 5


def test_keep_protects_the_subject():
    result = viewfill.clean(photograph([*STILL, FIRST, SECOND]), VIEWS, keep=box(62, 155, 40, 90))
    assert not result.mask[outline(FIRST)].any() and result.mask[outline(SECOND)].all()


def test_parallax_and_exposure_are_not_passers_by():
    views = [(photograph(STILL, (move, 0, 0)) * gain).astype(np.uint8) for move, gain in ((0.5, 0.7), (-0.4, 0.85))]
    assert not viewfill.clean(photograph(STILL), views).mask.any()


def test_with_two_photos_only_what_is_in_this_one_goes():
    result = viewfill.clean(photograph([*STILL, SECOND]), VIEWS[:1])
    assert result.mask[outline(SECOND)].all() and not result.mask[~dilate(outline(SECOND), 16)].any()


def test_an_unrelated_reference_is_named():
    result = viewfill.clean(photograph([*STILL, FIRST]), [data.astronaut()])
    assert not result.mask.any() and "was not used" in result.remarks()[0]


def test_with_shadow_takes_the_shadow_too():
    truth, shadow = photograph([wall()]), box(100, 255, 110, 30)
    thing = walker((70, 180))
    photo = np.where(shadow[..., None], truth // 2, truth)
    photo[outline(thing)] = photograph([thing])[outline(thing)]
    result = viewfill.fill(photo, outline(thing), [photograph([wall()], (0.4, 0, 0))], with_shadow=True)
    assert result.mask[shadow].mean() > 0.95 and not result.mask[~dilate(shadow | outline(thing), 16)].any()
    assert miss(result.image, truth, shadow) < 6
