import numpy as np
import pytest

from viewfill import InputError
from viewfill.options import Options, read_keep, read_size

each = pytest.mark.parametrize


def test_a_typo_is_refused_with_the_likely_name():
    with pytest.raises(InputError, match="Did you mean 'max_synthesised'"):
        Options.from_keywords({"max_synthesized": 5})


@each(
    "name, given, held",
    [
        ("grow", "3", 3),
        ("grow", np.int64(0), 0),
        ("polish", "False", False),
        ("with_shadow", 1, True),
        ("max_synthesised", "12.5", 12.5),
        ("method", None, "auto"),
        ("box", (1, 2, 3, 4), ((1, 2, 3, 4),)),
        ("box", ["1, 2, 3, 4", np.array([5, 6, 7, 8])], ((1, 2, 3, 4), (5, 6, 7, 8))),
        ("click", "3, 4", ((3, 4),)),
        ("click", [(3.2, 4.7), np.array([5, 6])], ((3, 5), (5, 6))),
        ("kind", "person", ("person",)),
        ("kind", ["animal", "vehicle"], ("animal", "vehicle")),
        ("recognise", "no", False),
        ("mask_color", "#f80", ((255, 136, 0),)),
        ("mask_color", ["00ff00", (1, 2, 3)], ((0, 255, 0), (1, 2, 3))),
        ("avoid", "a.png", ((None, "a.png"),)),
        ("avoid", {2: "b.png"}, ((2, "b.png"),)),
        ("avoid", ["a.png", ("b.jpg", "b.png")], ((None, "a.png"), ("b.jpg", "b.png"))),
    ],
)
def test_values_are_held_in_one_form(name, given, held):
    assert getattr(Options.from_keywords({name: given}), name) == held
    assert getattr(Options.from_keywords({name: held}), name) == held


@each(
    "name, value",
    [
        ("method", "best"),
        ("grow", -1),
        ("grow", 1.5),
        ("grow", True),
        ("seed", 2**31),
        ("quality", 101),
        ("focal", float("nan")),
        ("polish", "perhaps"),
        ("progress", "bar"),
        ("box", "1,2,3"),
        ("box", (1, 2, 0, 4)),
        ("box", 7),
        ("click", "1,2,3"),
        ("click", "nan,inf"),
        ("kind", "people"),
        ("models", 3),
        ("mask_color", "red"),
        ("mask_color", (0, 0, 256)),
    ],
)
def test_bad_values_are_refused_by_name(name, value):
    with pytest.raises(InputError, match=f"{name} must be"):
        Options.from_keywords({name: value})


@each(
    "keep, points, masks",
    [
        (None, (), ()),
        ("keep.png", (), ("keep.png",)),
        ("3,4.png", (), ("3,4.png",)),
        ("3,4", ((3, 4),), ()),
        ((3, 4), ((3, 4),), ()),
        (np.array([3, 4]), ((3, 4),), ()),
        (["keep.png", "3, 4", [5, 6]], ((3, 4), (5, 6)), ("keep.png",)),
    ],
)
def test_keep_is_sorted_into_points_and_masks(keep, points, masks):
    assert read_keep(keep) == (points, masks)


def test_a_malformed_point_to_keep_is_not_taken_for_a_file():
    with pytest.raises(InputError, match="keep must be a point"):
        read_keep("1,2,3")


@each(
    "job, options, words",
    [
        ("fill", {"focal": 90}, "focal does not apply to the method auto. Add --method 3dfill"),
        ("fill", {"polish": False, "method": "patches"}, "polish does not apply to the method patches"),
        ("clean", {"weights": "run"}, "weights does not apply"),
        ("fill", {"method": "patches", "depth": np.ones((4, 4))}, "depth does not apply"),
        ("extend", {"method": "3dfill", "prefer": np.ones((4, 4))}, "prefer does not apply to the method 3dfill"),
        ("extend", {"click": (1, 2)}, "click does not apply to extend"),
        ("texture", {"method": "3dfill"}, "method does not apply to texture"),
        ("align", {"max_synthesised": 0}, "max_synthesised does not apply to align"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(job, options, words):
    with pytest.raises(InputError, match=words):
        Options(**options).refuse_ignored(job)


@each(
    "job, options",
    [
        ("fill", {"method": "3dfill", "focal": 90, "polish": False, "weights": "run", "depth": "dpt"}),
        ("fill", {"polish": "true", "depth": "dpt"}),
        ("clean", {"method": "patches", "points": "points.txt", "kind": "person"}),
        ("clean", {"weights": "run", "refine": True}),
        ("texture", {"method": "patches"}),
    ],
)
def test_an_option_that_takes_effect_is_accepted(job, options):
    chosen = Options(**options)
    assert chosen.refuse_ignored(job) is chosen


def test_growth_follows_the_long_side():
    assert [Options().growth(size) for size in [(100, 50), (3000, 4000)]] == [2, 10]
    assert Options(grow=0).growth((3000, 4000)) == 0


def test_sizes():
    assert read_size("640X480") == read_size((640, 480)) == (640, 480)
    with pytest.raises(InputError):
        read_size("640")
