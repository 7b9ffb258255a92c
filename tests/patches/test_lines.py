"""Lines that run into the hole: finding them, and carrying them through."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from viewfill.imaging.arrays import from_float, to_float
from viewfill.patches import complete, completion, strokes
from viewfill.patches.lines import find_lines
from viewfill.patches.pyramid import Level

SIDE = 256


def drawn(segments, scale=1, noise=0.004):
    """Dark rails on a grainy wall, between points given at a side of 256."""
    fine = np.full((SIDE * 8, SIDE * 8), 190, np.uint8)
    for first, last in np.rint(np.multiply(segments, 8)).astype(int).tolist():
        cv2.line(fine, first, last, 60, 24)
    wall = to_float(cv2.resize(fine, (SIDE * scale,) * 2, interpolation=cv2.INTER_AREA))[..., None]
    return wall + np.random.default_rng(0).normal(0, noise, (*wall.shape[:2], 3)).astype(np.float32)


def fan(count=5):
    """Rails in perspective: each has a slope of its own, and no shift of one continues another."""
    return [((-300, 128), (SIDE, y)) for y in np.linspace(10, 235, count)]


def band(left, right, scale=1):
    hole = np.zeros((SIDE * scale,) * 2, bool)
    hole[:, left * scale : right * scale] = True
    return hole


def lines_of(picture, hole):
    return find_lines(Level(1, np.dstack([picture, hole]) * ~hole[..., None], ~hole, ~hole, hole, None, None))


def error(truth, hole, **options):
    filled = np.where(hole[..., None], 0, truth).astype(truth.dtype)
    complete(filled, hole, **options)
    return 255 * np.sqrt(np.square(to_float(filled) - to_float(truth))[hole].mean())


def test_an_edge_is_paired_with_its_other_end():
    lines = lines_of(drawn(fan()), band(90, 170))
    assert len(lines.span) == 20 and (lines.kinship > 0.5).all()
    assert (
        np.abs(np.cross(*(np.pad(v, [(0, 0), (0, 1)]) for v in (lines.direction, lines.start - (-300, 128))))).max() < 4
    )


def test_short_edges_are_aimed_at_their_vanishing_point():
    rays = np.array([(np.cos(angle), np.sin(angle)) for angle in np.linspace(-0.27, 0.27, 9)])
    ends = [(-150, 128) + ray * np.array([[340 - 16 - 200 * (k % 4 == 0)], [420]]) for k, ray in enumerate(rays)]
    lines = lines_of(drawn(ends, noise=0.015), band(190, SIDE))
    away = lines.start - (-150, 128)
    misses = np.abs(np.arctan2(*away.T[::-1]) - np.arctan2(*lines.direction.T[::-1]))
    assert np.median(lines.convergence) > 0.5 and np.median(misses[lines.length < 30]) < 0.012


def test_the_outline_of_the_hole_is_no_line():
    hole = cv2.fillConvexPoly(np.zeros((SIDE, SIDE), np.uint8), np.array([(60, 50), (200, 90), (100, 210)]), 1) > 0
    assert lines_of(drawn([]), hole) is None


@pytest.mark.parametrize(
    ("hole", "scale", "dtype", "channels"),
    [((90, 170), 1, np.uint8, 3), ((200, SIDE), 1, np.uint16, 1), ((90, 170), 4, np.float32, 5)],
)
def test_lines_in_perspective_run_straight(monkeypatch, hole, scale, dtype, channels):
    truth, hole = from_float(drawn(fan(), scale)[..., np.arange(channels) % 3], dtype), band(*hole, scale)
    recipe = replace(completion.PHOTO, working_pixels=300_000, traced_pixels=30_000)
    monkeypatch.setattr(completion, "PHOTO", recipe)
    traced = error(truth, hole)
    monkeypatch.setattr(completion, "PHOTO", replace(recipe, traced_pixels=0))
    assert traced < min(0.6 * error(truth, hole), 9)


def test_patches_are_chosen_to_suit_the_lines(monkeypatch):
    truth, hole = drawn(fan()), band(90, 170)
    monkeypatch.setattr(strokes.Strokes, "layer", lambda *_: None)
    guided = error(truth, hole)
    monkeypatch.setattr(strokes.Strokes, "guide", lambda *_: None)
    assert guided < 0.9 * error(truth, hole)


def test_a_line_that_does_not_come_out_is_not_drawn_across():
    picture, hole = drawn([((70, 128), (100, 128))]), band(90, 200)
    complete(picture, hole)
    assert picture[:, 170:200].min() > 0.65


def test_a_stroke_keeps_the_grain():
    picture, hole = drawn([((0, 128), (SIDE, 128))], noise=0.02), band(90, 170)
    complete(picture, hole)
    assert np.diff(picture[124:133, 100:160], axis=1).std() > 0.6 * 0.02 * 2**0.5


@settings(deadline=None, derandomize=True, max_examples=15)
@given(st.integers(0, 2**32))
def test_strokes_carry_nothing_from_the_hole_or_from_what_is_avoided(seed):
    rng = np.random.default_rng(seed)
    picture = drawn(rng.uniform(-50, 300, (12, 2, 2)))[:150, :150].copy()
    hole, avoid = (np.hypot(*(np.indices((150, 150)) - rng.uniform(0, 150, (2, 1, 1)))) < 35 for _ in range(2))
    picture[hole | avoid] = (1, 0, 1)
    complete(picture, hole, avoid=avoid & ~hole)
    if np.count_nonzero(hole & ~avoid) > 200:
        assert np.ptp(picture[hole], axis=1).max() < 0.1
