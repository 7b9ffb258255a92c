"""The main job, on scenes whose truth is known."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import painted
from skimage import data
from worlds import Board, box, miss, photograph, poster, wall

import viewfill

HOLE = box(150, 90, 70, 110)
TWO_DEPTHS = [wall(), poster((190, 110), 6)]


def fill(boards, *references, hole=HOLE, **options):
    truth = photograph(boards)
    result = viewfill.fill(painted(truth, hole), hole, references, **options)
    return result, miss(result.image, truth, hole)


def share(result, number=1):
    return (result.source[result.mask] == number).mean()


@pytest.mark.parametrize(
    "boards, move, turn, limit",
    [
        (TWO_DEPTHS, (0, 0, 0), (0.03, 0.1, 0.05), 3),
        ([wall()], (1.5, 0.3, 0), (0, 0.12, 0), 3),
        (TWO_DEPTHS, (0, 0, 0.8), (0, 0, 0), 6),
        (TWO_DEPTHS, (0.3, 0, 0), (0, 0.02, 0), 9),
    ],
    ids=["only turned", "flat scene", "forward", "sideways"],
)
def test_camera_motions(boards, move, turn, limit):
    result, error = fill(boards, photograph(boards, move, turn))
    assert error < limit and share(result) > 0.9


def test_a_flat_scene_is_reported_as_one_plane_and_a_deep_one_is_not():
    flat, _ = fill([wall()], photograph([wall()], (1, 0, 0)))
    deep, _ = fill(TWO_DEPTHS, photograph(TWO_DEPTHS, (0.3, 0, 0)))
    assert flat.report["references"][0]["geometry"] == "one plane" != deep.report["references"][0]["geometry"]


def test_bare_wall():
    plaster = Board(np.full((600, 800, 3), 205, np.uint8), (-200, -150), 10)
    boards = [plaster, poster((165, 120), 10 - 1e-3, (40, 40)), Board(wall().texture[:90, :500], (-50, 225), 9.99)]
    result, error = fill(boards, photograph(boards, (0.6, 0, 0)))
    assert error < 4 and share(result) > 0.9


@pytest.mark.parametrize(
    "hole", [box(30, 30, 30, 30) | box(320, 220, 40, 40) | HOLE, box(360, 100, 40, 90)], ids=["several", "on the edge"]
)
def test_hole_layouts(hole):
    result, error = fill([wall()], photograph([wall()], (0.5, 0, 0)), hole=hole)
    assert error < 4 and share(result) > 0.95


@pytest.mark.parametrize(
    "change",
    [
        lambda picture: cv2.resize(picture, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC),
        lambda picture: cv2.resize(picture, None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA),
        np.rot90,
        lambda picture: (picture * (0.7, 0.6, 0.5) + 12).astype(np.uint8),
    ],
    ids=["larger", "smaller", "turned", "dim and warm"],
)
def test_references_unlike_the_photo(change):
    assert fill([wall()], change(photograph([wall()], (0.5, 0, 0))))[1] < 5


def test_a_large_photo_is_filled_at_full_resolution():
    truth = cv2.resize(wall().texture, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
    truth = cv2.add(truth, np.random.default_rng(0).integers(0, 30, truth.shape, np.uint8))
    hole = np.zeros((1800, 2700), bool)
    hole[500:1300, 900:1700] = True
    result = viewfill.fill(painted(truth[:1800, :2700], hole), hole, [truth[90:, 150:]])
    grain = [cv2.Laplacian(picture[500:1300, 900:1700, 1], cv2.CV_32F).ravel() for picture in (result.image, truth)]
    assert np.corrcoef(*grain)[0, 1] > 0.7


def test_what_the_reference_does_not_reach_is_synthesised():
    result, _ = fill([wall()], photograph([wall()], (0.5, 0, 0))[:, :170])
    assert (result.source[box(150, 90, 30, 110)] == 1).all() and (result.source[box(195, 90, 25, 110)] == -1).all()


def test_an_unrelated_reference_is_named_and_lowers_the_confidence():
    good, _ = fill([wall()], photograph([wall()], (0.5, 0, 0)))
    bad, _ = fill([wall()], data.astronaut())
    assert share(bad, -1) == 1 and "features" in bad.report["references"][0]["rejection"]
    assert bad.regions[0].doubtful and good.confidence > 0.8


@pytest.mark.xfail(strict=True, reason="the confidence is too kind to a wholly synthesised object: about 0.43")
def test_a_guessed_engine_has_a_low_confidence():
    assert fill([wall()], data.astronaut())[0].confidence < 0.4


def test_fast_effort_still_recovers():
    assert fill([wall()], photograph([wall()], (0.5, 0, 0)), effort="fast")[1] < 5


def test_extend_takes_what_a_reference_reaches():
    result = viewfill.extend(photograph([wall()]), [photograph([wall()], (2, 0, 0))], right=40)
    assert (result.source[5:-5, 400:] == 1).all()
    assert miss(result.image[:, 400:], wall().texture[100:400, 570:610], np.s_[5:-5]) < 5


def test_align_shows_the_reference_from_the_photos_camera():
    truth = photograph(TWO_DEPTHS)
    aligned = viewfill.align(truth, photograph(TWO_DEPTHS, (0.5, 0, 0))).image
    seen = aligned[..., 3] > 0
    assert not seen[:, :12].any() and seen.mean() > 0.85
    assert miss(np.where(seen[..., None], aligned[..., :3], truth), truth, seen) < 4


def test_points_placed_by_hand_align_what_features_cannot():
    tiles = np.tile(wall().texture[200:224, 330:354], (20, 24, 1))
    tiles[130:160, 170:200] = (250, 220, 0)
    truth, other = tiles[:300, :400], tiles[10:310, 60:460]
    corners = np.array([(100, 50), (350, 50), (350, 250), (100, 250)])
    result = viewfill.fill(painted(truth, HOLE), HOLE, [other], points={1: np.c_[corners, corners - (60, 10)]})
    assert miss(result.image, truth, HOLE) < 4


def test_a_depth_map_places_what_is_wholly_hidden():
    boards = [wall(), poster((165, 120), 6, (40, 50)), poster((225, 40), 6), poster((35, 160), 6)]
    marked = [Board(np.full_like(board.texture, 600 / board.depth), board.at, board.depth) for board in boards]
    other, depth = (photograph(scene, (0.3, 0, 0)) for scene in (boards, marked))
    assert fill(boards, other, depth=depth[..., 0])[1] < 0.8 * fill(boards, other)[1]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.integers(4, 400), st.integers(4, 300), st.tuples(*[st.floats(0, 0.95)] * 4), st.sampled_from(["best", "fast"])
)
def test_any_crop_and_hole_changes_only_the_hole(width, height, shares, effort):
    photo, other = (photograph(TWO_DEPTHS, (move, 0, 0))[:height, :width] for move in (0, 0.2))
    x, y, across, down = (int(part * side) for part, side in zip(shares, (width, height) * 2, strict=True))
    hole = box(x, y, across // 2 + 1, down // 2 + 1)[:height, :width]
    result = viewfill.fill(painted(photo, hole), hole, [other, other[::-1]], effort=effort, grow=0)
    assert (result.image == photo)[~hole].all() and ((result.source != 0) == hole).all()
    assert 0 <= result.confidence <= 1
