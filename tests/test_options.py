import numpy as np
import pytest

from viewfill import InputError
from viewfill.options import Options, read_size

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
        ("mask_color", "red"),
        ("mask_color", (0, 0, 256)),
    ],
)
def test_bad_values_are_refused_by_name(name, value):
    with pytest.raises(InputError, match=f"{name} must be"):
        Options.from_keywords({name: value})


def test_growth_follows_the_long_side():
    assert [Options().growth(size) for size in [(100, 50), (3000, 4000)]] == [2, 10]
    assert Options(grow=0).growth((3000, 4000)) == 0


def test_sizes():
    assert read_size("640X480") == read_size((640, 480)) == (640, 480)
    with pytest.raises(InputError):
        read_size("640")
