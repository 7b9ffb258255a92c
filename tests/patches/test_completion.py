"""`complete`: its promises on any input, and its results where the right answer is known."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data

from viewfill.imaging.arrays import from_float, to_float
from viewfill.patches import complete, completion


def filled(picture, hole, **options):
    canvas = picture.copy()
    canvas[hole] = 0
    complete(canvas, hole, **options)
    return canvas


def disc(shape, x, y, radius):
    rows, columns = np.indices(shape[:2])
    return np.hypot(columns - x, rows - y) < radius


def error(result, truth, hole):
    """In 8-bit levels."""
    return 255 * np.abs(to_float(result) - to_float(truth))[hole].mean()


def detail(picture, where):
    return np.abs(cv2.Laplacian(to_float(picture), -1))[where].mean()


@st.composite
def jobs(draw):
    """Noise of any size and type, with blobs, specks, a frame or nearly everything to fill."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.tuples(*[st.one_of(st.integers(1, 12), st.integers(13, 130))] * 2))
    dtype = draw(st.sampled_from([np.uint8, np.uint16, np.float32, np.float64]))
    picture = from_float(rng.random((*shape, draw(st.integers(1, 5)))), dtype)

    def mask():
        blob = disc(shape, *rng.random(2) * shape[::-1], rng.random() * max(shape) / 2)
        specks = rng.random(shape) < draw(st.sampled_from([0.002, 0.1, 0.9]))
        return draw(st.sampled_from([blob, ~blob, specks, blob | specks]))

    options = {
        "avoid": mask() if draw(st.booleans()) else None,
        "patch_size": draw(st.sampled_from([None, None, None, 1, 3, 9, 30, 500])),
        "fast": draw(st.booleans()),
    }
    return picture, mask(), options


@settings(deadline=None, derandomize=True, max_examples=120)
@given(jobs())
def test_only_the_hole_changes_and_what_it_held_does_not_matter(job):
    picture, hole, options = job
    other = picture.copy()
    other[hole] = np.nan if picture.dtype.kind == "f" else 77
    settled = complete(other, hole, **options)
    assert np.array_equal(other[~hole], picture[~hole])
    assert np.array_equal(other, filled(picture, hole, **options))
    assert ((to_float(other) >= 0) & (to_float(other) < 2)).all()  # a float may overshoot a little
    assert settled.shape[1] == 3 and ((settled[:, :2] >= 0) & (settled[:, :2] < hole.shape[::-1])).all()


@settings(deadline=None, derandomize=True, max_examples=80)
@given(jobs())
def test_one_colour_is_filled_with_that_colour(job):
    picture, hole, options = job
    hole.flat[0] = False
    picture[:] = picture[0, 0]
    result = filled(picture, hole, **options)
    assert np.abs(to_float(result) - to_float(picture)).max() < 0.005


@pytest.mark.parametrize("slope", [0, 0.3, -1])
def test_an_edge_runs_straight_through(slope):
    rows, columns = np.indices((200, 200))
    above = np.clip(rows - 100 - slope * (columns - 100), 0, 1)[..., None]
    picture = from_float(above * (0.1, 0.3, 0.2) + (1 - above) * (0.7, 0.8, 0.9), np.uint8)
    hole = disc(picture.shape, 100, 104, 36)
    wrong = np.abs(filled(picture, hole).astype(int) - picture).max(2) > 75
    assert np.count_nonzero(wrong) < 72 * 1.5  # a pixel and a half, on average, along the edge


def test_a_pattern_keeps_its_phase():
    motif = cv2.resize(np.random.default_rng(0).integers(0, 256, (4, 4, 3), np.uint8), (16, 16))
    picture = np.tile(motif, (10, 10, 1))
    hole = disc(picture.shape, 80, 80, 20)
    assert error(filled(picture, hole), picture, hole) < 5


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.parametrize("texture", [data.grass, data.gravel])
def test_texture_is_as_detailed_as_its_surroundings(texture, fast):
    picture = texture()[:300, :300, None].copy()
    hole = disc(picture.shape, 150, 150, 50)
    assert 0.75 < detail(filled(picture, hole, fast=fast), hole) / detail(picture, hole) < 1.25


def test_text_comes_off_better_than_by_diffusion():
    picture, ink = data.astronaut(), np.zeros((512, 512), np.uint8)
    for y in range(50, 500, 60):
        cv2.putText(ink, "The quick brown fox", (20, y), cv2.FONT_HERSHEY_SIMPLEX, 1.4, 255, 3)
    hole = ink > 0
    diffused = cv2.inpaint(picture, ink, 3, cv2.INPAINT_TELEA)
    assert error(filled(picture, hole), picture, hole) < 0.9 * error(diffused, picture, hole)


def test_a_border_continues_the_picture():
    picture = np.repeat(data.coffee()[:200, 300:301], 260, 1)
    hole = np.ones((200, 260), bool)
    hole[:, 40:-40] = False
    assert error(filled(picture, hole), picture, hole) < 8


def test_sixteen_bits_stay_sixteen():
    picture = np.random.default_rng(0).integers(30_000, 30_100, (80, 80, 3), np.uint16)
    hole = disc(picture.shape, 40, 40, 15)
    fill = filled(picture, hole)[hole]
    assert len(np.unique(fill)) > 80 and abs(fill.mean() - 30_050) < 10


def test_avoided_pixels_play_no_part_even_beside_the_hole():
    picture = data.coffee()[:200, :200].copy()
    hole = disc(picture.shape, 80, 100, 30)
    avoid = disc(picture.shape, 125, 100, 40) & ~hole
    marked = picture.copy()
    marked[avoid] = (255, 0, 255)
    assert np.array_equal(filled(marked, hole, avoid=avoid)[hole], filled(picture, hole, avoid=avoid)[hole])


def test_sources_are_sought_beyond_a_wide_avoided_area():
    picture = np.full((100, 900, 1), 128, np.uint8)
    picture[:, 800:] = np.random.default_rng(0).integers(100, 156, (100, 100, 1))
    hole, avoid = disc(picture.shape, 50, 50, 12), np.broadcast_to(np.arange(900) < 800, (100, 900))
    assert filled(picture, hole, avoid=avoid)[hole].std() > 8


def test_a_picture_too_small_for_a_patch_is_interpolated():
    row = np.linspace(0.2, 0.8, 9, dtype=np.float32).reshape(1, 9, 1)
    hole = (np.abs(np.arange(9) - 4) < 2)[None]
    assert error(filled(row, hole), row, hole) < 5


def test_nodes_on_an_edge_are_settled_before_those_on_a_plain():
    picture = np.full((200, 200, 3), 200, np.uint8)
    picture[100:] = 30
    settled = complete(picture, disc(picture.shape, 100, 100, 45), patch_size=16)
    from_edge = np.abs(settled[:, 1] - 100)
    assert (settled[:, 2] == 16).all() and from_edge[:10].max() <= 16 < np.median(from_edge)


@pytest.mark.parametrize("channels", [1, 3, 5])
def test_a_window_matched_at_reduced_size_is_filled_with_full_size_texture(monkeypatch, channels):
    monkeypatch.setattr(completion, "PHOTO", replace(completion.PHOTO, working_pixels=10_000))
    picture = np.repeat(to_float(data.grass()[:499, :510, None]), channels, 2)
    hole = disc(picture.shape, 400, 410, 135)
    spoilt = np.where(hole[..., None], np.float32(np.nan), picture)
    complete(spoilt, hole)
    assert np.array_equal(spoilt, filled(picture, hole))
    assert 0.75 < detail(spoilt, hole) / detail(picture, hole) < 1.25


def test_memory_follows_the_hole():
    picture, hole = np.full((6000, 8000, 3), 90, np.uint8), np.zeros((6000, 8000), bool)
    for x, y in [(5, 5), (7900, 100), (4000, 5900)]:
        hole[y : y + 40, x : x + 40], picture[y : y + 40, x : x + 40] = True, 0
    complete(picture[:99, :99].copy(), hole[:99, :99])  # compiling takes memory too
    tracemalloc.start()
    complete(picture, hole)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < hole.size / 2 and picture.min() == 90


def test_a_long_scratch_is_filled_across_its_parts():
    picture = from_float(np.tile(np.linspace(0.1, 0.9, 2500)[:, None], (300, 1, 3)), np.uint8)
    hole = cv2.line(np.zeros((300, 2500), np.uint8), (0, 20), (2499, 280), 1, 5) > 0
    assert np.abs(filled(picture, hole).astype(int) - picture).max() <= 3


def test_seeds_repeat_across_threads_and_differ_from_each_other():
    picture = data.gravel()[:160, :160, None].copy()
    hole = disc(picture.shape, 80, 80, 30)
    with ThreadPoolExecutor(4) as pool:
        first, *same, other = pool.map(lambda seed: filled(picture, hole, seed=seed), [1, 1, 1, 2])
    assert all(np.array_equal(first, result) for result in same) and not np.array_equal(first, other)


@pytest.mark.parametrize("many", [2, 100])
def test_parts_come_out_the_same_on_any_number_of_threads(monkeypatch, many):
    monkeypatch.setattr(completion, "_MANY_PARTS", many)
    picture = np.tile(data.gravel()[:70, :, None], (1, 5, 1))
    hole = np.abs(np.indices(picture.shape[:2])[0] - 35) < 13
    results = []
    for threads in 1, 4:
        monkeypatch.setattr(cv2, "getNumThreads", lambda threads=threads: threads)
        results.append(filled(picture, hole))
    assert np.array_equal(*results) and 0.7 < detail(results[0], hole) / detail(picture, hole) < 1.3


def test_progress_rises_to_one_and_can_cancel():
    picture, fractions = data.coffee(), []
    hole = disc(picture.shape, 300, 200, 40)
    filled(picture, hole, progress=fractions.append)
    assert len(fractions) > 2 and fractions == sorted(fractions) and fractions[-1] == 1
    with pytest.raises(ZeroDivisionError):
        filled(picture, hole, progress=lambda fraction: 1 / 0)
