"""Scenes of upright boards at known depths, photographed from anywhere, so that every test knows the truth."""

import functools
from dataclasses import dataclass

import cv2
import numpy as np
from skimage import data

SIZE = (400, 300)
LENS = np.array([[350, 0, 199.5], [0, 350, 149.5], [0, 0, 1]])


@dataclass(frozen=True)
class Board:
    """A picture facing the first camera, which sees it with its corner at `at` and one pixel to a pixel."""

    texture: np.ndarray
    at: tuple[float, float]
    depth: float


def wall(depth=10):
    return Board(_garage(), (-170, -100), depth)


def poster(at, depth, size=(110, 90)):
    return Board(cv2.resize(data.rocket()[60:360, 180:460], size, interpolation=cv2.INTER_AREA), at, depth)


def walker(at, depth=5, size=(44, 100), colours=((20, 190, 60), (30, 40, 200))):
    """Someone in a checked coat, in colours that the wall lacks."""
    checks = np.random.default_rng(1).integers(0, 2, (9, 4))
    return Board(cv2.resize(np.uint8(colours)[checks], size, interpolation=cv2.INTER_NEAREST), at, depth)


def photograph(boards, move=(0, 0, 0), turn=(0, 0, 0)):
    """The boards from a camera moved (right, down, ahead) and turned by a rotation vector."""
    picture = np.zeros((SIZE[1], SIZE[0], 3), np.float32)
    for board in sorted(boards, key=lambda board: -board.depth):
        warp = functools.partial(cv2.warpPerspective, M=_camera_from(board, move, turn), dsize=SIZE)
        cover = warp(np.ones(board.texture.shape, np.float32))
        picture = picture * (1 - cover) + warp(board.texture.astype(np.float32))
    return np.rint(picture).astype(np.uint8)


def outline(board):
    """Where the first camera sees a board."""
    return box(*board.at, *board.texture.shape[1::-1])


def box(x, y, width, height):
    mask = np.zeros(SIZE[::-1], bool)
    mask[y : y + height, x : x + width] = True
    return mask


def miss(picture, truth, where):
    """The mean error in levels, forgiving the blur of resampling. A guess from the photo alone scores over 25."""
    return np.abs(cv2.GaussianBlur(picture.astype(np.float32) - truth, (0, 0), 1))[where].mean()


def shows_walker(picture):
    red, green, blue = np.moveaxis(picture.astype(int), 2, 0)
    return (green - np.maximum(red, blue) > 90).sum() > 20


@functools.cache
def _garage():
    return data.stereo_motorcycle()[0]


def _camera_from(board, move, turn):
    rotation = cv2.Rodrigues(np.array(turn, float))[0]
    plane = np.eye(3) - np.outer(move, (0, 0, 1)) / board.depth
    return LENS @ rotation @ plane @ np.linalg.inv(LENS) @ [[1, 0, board.at[0]], [0, 1, board.at[1]], [0, 0, 1]]
