"""A small renderer of furnished rooms, whose depth and camera poses are known exactly.

A room is boxes: one seen from inside, and the furniture in it. As in a picture, x is right, y down and z ahead.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from viewfill.datasets.truth import TRUTH_SIDE, Truth
from viewfill.imaging.arrays import Array, from_float, to_float
from viewfill.imaging.filters import resize
from viewfill.imaging.projection import homogeneous, pixel_grid, project
from viewfill.runtime.kernels import kernel

_TILE = 128  # the side of one texture
_MATERIALS = 12
_OVERSAMPLING = 1.5
_CLEARANCE = 0.9  # metres kept free round the first camera, which the others never leave


@dataclass(frozen=True)
class Rendering:
    """A photo and two references, from a camera moving steadily on."""

    pictures: list[Array]
    truths: list[Truth]
    focal: float  # as a share of the side


@dataclass(frozen=True)
class _Room:
    boxes: Array  # Nx7: centre, half sides, and the turn about the vertical
    materials: Array  # for each face of each box, which texture
    scales: Array  # for each face, texture pixels a metre
    atlas: Array  # the textures, one above the other
    lamp: Array


def render_scene(side: int, rng: np.random.Generator, photos: Sequence[Array] = ()) -> Rendering:
    """A new random room. Some of its textures are cut from `photos` (uint8 RGB), if there are any."""
    room, focal = _furnish(rng, photos), rng.uniform(0.7, 1.5)
    angles = rng.normal(0, (0.13, 0.5, 0.02)) - (0.1, 0, 0)
    step = rng.normal(size=3) * (1, 0.25, 1.2)
    step *= rng.uniform(0.05, 0.4) / np.linalg.norm(step)
    turn = rng.normal(0, (0.025, 0.08, 0.015)) / focal
    cameras = [(rotation_of(angles + k * turn), k * step) for k in range(3)]

    rays = _rays(TRUTH_SIDE, focal)
    inverse_depth = 1 / _cast(cameras[0][1], rays @ cameras[0][0].T, room.boxes)[0]
    unit = inverse_depth.mean()
    truths = []
    for rotation, position in cameras[1:]:
        turned, shift = rotation.T @ cameras[0][0], rotation.T @ -position * unit
        x, y, scale = project(turned, shift, rays[..., 0], rays[..., 1], inverse_depth / unit)
        landing = np.clip(2 * focal * np.stack([x, y], -1), -9, 9)
        truths.append(
            Truth(inverse_depth / unit, landing, scale > 0.1, np.r_[shift, np.radians(cv2.RQDecomp3x3(turned)[0])])
        )
    return Rendering([_photograph(room, *camera, focal, side) for camera in cameras], truths, focal)


def rotation_of(angles: Array) -> Array:
    """The matrix of turns about x, y and z, in that order."""
    x, y, z = (cv2.Rodrigues(turn)[0] for turn in np.diag(angles))
    return z @ y @ x


def _rays(side: int, focal: float) -> Array:
    return homogeneous(((pixel_grid((side, side)) + 0.5) / side - 0.5) / focal).astype(float)


def _photograph(room: _Room, rotation: Array, position: Array, focal: float, side: int) -> Array:
    rays = _rays(round(side * _OVERSAMPLING), focal) @ rotation.T
    depth, face, across = _cast(position, rays, room.boxes)
    place = np.abs((across * room.scales[face][..., None]) % (2 * _TILE - 2) - (_TILE - 1))  # mirrored repeats
    place[..., 1] += room.materials[face] * _TILE
    colour = cv2.remap(room.atlas, place.astype(np.float32), None, cv2.INTER_LINEAR)
    to_lamp = (room.lamp - position - rays * depth[..., None]).astype(np.float32)
    distance = np.sqrt(np.einsum("yxi,yxi->yx", to_lamp, to_lamp))
    facing = np.abs(np.einsum("yxi,yxi->yx", to_lamp, _normals(room.boxes)[face])) / distance
    light = 0.55 + 0.75 * facing / (1 + 0.04 * distance**2)
    return from_float(resize(colour * light[..., None], (side, side)), np.uint8)


def _normals(boxes: Array) -> Array:
    axes = np.stack([rotation_of(np.array([0, turn, 0])).T for turn in boxes[:, 6]])
    return axes.repeat(2, axis=1).reshape(-1, 3).astype(np.float32)


def _furnish(rng: np.random.Generator, photos: Sequence[Array]) -> _Room:
    low = -np.array([rng.uniform(1.1, 4), rng.uniform(1, 2), rng.uniform(1.2, 2)])
    high = np.array([rng.uniform(1.1, 4), rng.uniform(1.1, 1.7), rng.uniform(2.5, 9)])
    boxes = [np.r_[(low + high) / 2, (high - low) / 2, 0]]
    for _ in range(rng.integers(4, 12)):
        boxes += _furniture(rng, low, high)
    for _ in range(rng.integers(8, 18)):  # doors, pictures, rugs and cupboards, half sunk into the room's faces
        centre, half, axis = rng.uniform(low, high), rng.uniform(0.15, 0.8, 3), rng.choice(3, p=(0.5, 0.15, 0.35))
        centre[axis], half[axis] = high[axis] if axis == 2 else rng.choice([low[axis], high[axis]]), 0.02
        half[axis] += rng.uniform(0, 0.5) * (rng.random() < 0.3)
        boxes.append(np.r_[centre, half, 0])
    clear = [box for box in boxes[1:] if np.linalg.norm(np.maximum(np.abs(box[:3]) - _reach(box), 0)) > _CLEARANCE]
    count = len(clear) + 1
    materials = rng.integers(2, _MATERIALS, count).repeat(6)
    materials[:6] = 0, 0, 1, rng.integers(2, _MATERIALS), 0, rng.choice([0, 2])  # walls and ceiling are plain
    contrasts = [rng.uniform(0, 0.5) ** 2, 0.05, *rng.uniform(0.2, 1, _MATERIALS - 2)]
    atlas = np.concatenate([_texture(rng, photos, contrast) for contrast in contrasts])
    lamp = rng.uniform(low, high) * (0.7, 0, 0.7) + (0, low[1] / 2, 0)
    return _Room(np.array([boxes[0], *clear]), materials, rng.uniform(25, 80, count).repeat(6), atlas, lamp)


def _reach(box: Array) -> Array:
    """Half the sides of the upright box that holds a turned one."""
    cos, sin = abs(np.cos(box[6])), abs(np.sin(box[6]))
    return np.array([cos * box[3] + sin * box[5], box[4], sin * box[3] + cos * box[5]])


def _furniture(rng: np.random.Generator, low: Array, high: Array) -> list[Array]:
    """A block, a table or a pillar, standing on the floor."""
    (x, _, z), floor, kind = rng.uniform(np.maximum(low, (-9, -9, 1)), high), high[1], rng.random()
    half = np.array([rng.uniform(0.15, 0.7), rng.uniform(0.15, 0.55), rng.uniform(0.15, 0.7)])
    if kind < 0.15:
        half = np.array([rng.uniform(0.03, 0.4), rng.uniform(0.7, 2), rng.uniform(0.03, 0.2)])
    if kind < 0.75:
        return [np.r_[x, floor - half[1], z, half, rng.uniform(0, np.pi) * (rng.random() < 0.4)]]
    corners = [(x + i * 0.9 * half[0], z + j * 0.9 * half[2]) for i in (-1, 1) for j in (-1, 1)]
    legs = [np.r_[a, floor - half[1], b, 0.03, half[1], 0.03, 0] for a, b in corners]
    return [np.r_[x, floor - 2 * half[1], z, half[0], 0.03, half[2], 0], *legs]


def _texture(rng: np.random.Generator, photos: Sequence[Array], contrast: float) -> Array:
    if photos and rng.random() < 0.65:
        photo = photos[int(rng.integers(len(photos)))]
        cut = max(int(min(photo.shape[:2]) * rng.uniform(0.15, 0.6)), 1)
        top, left = (rng.integers(length - cut + 1) for length in photo.shape[:2])
        pattern = to_float(resize(photo[top : top + cut, left : left + cut], (_TILE, _TILE)))
    else:
        cells = rng.integers(2, 20, 2)
        tiles = cv2.resize(rng.random(cells), (_TILE, _TILE), interpolation=cv2.INTER_NEAREST)
        grain = sum(resize(rng.random((side, side)), (_TILE, _TILE)) for side in (5, 14, 40)) / 3
        pattern = (rng.uniform(0.2, 0.8) * (tiles - 0.5) + grain + 0.3)[..., None] * rng.uniform(0.5, 1, 3)
    paint = rng.uniform(0.25, 0.85) + rng.normal(0, 0.05, 3)
    return (paint + contrast * (pattern - paint)).astype(np.float32)


@kernel
def _cast(origin: Array, rays: Array, boxes: Array) -> tuple[Array, Array, Array]:
    """For each ray: how many of its lengths to the first face, that face's number, and the place on it in metres."""
    height, width = rays.shape[:2]
    depth, face = np.full((height, width), 1e9), np.zeros((height, width), np.int64)
    across = np.zeros((height, width, 2), np.float32)
    for number, box in enumerate(boxes):
        cos, sin = np.cos(box[6]), np.sin(box[6])
        x, y, z = origin - box[:3]
        start = (cos * x - sin * z, y, sin * x + cos * z)
        for row in range(height):
            for column in range(width):
                x, y, z = rays[row, column, 0], rays[row, column, 1], rays[row, column, 2]
                ray = (cos * x - sin * z, y, sin * x + cos * z)
                enter, leave, entry_axis, exit_axis = -1e9, 1e9, 0, 0
                for axis in range(3):
                    pace = 1 / ray[axis] if abs(ray[axis]) > 1e-9 else 1e9
                    middle, half = -start[axis] * pace, box[3 + axis] * abs(pace)
                    if middle - half > enter:
                        enter, entry_axis = middle - half, axis
                    if middle + half < leave:
                        leave, exit_axis = middle + half, axis
                hit, axis = (enter, entry_axis) if enter > 0 else (leave, exit_axis)
                if enter < leave and 0 < hit < depth[row, column]:
                    depth[row, column] = hit
                    face[row, column] = 6 * number + 2 * axis + (start[axis] + hit * ray[axis] > 0)
                    first, second = 2 if axis == 0 else 0, 2 if axis == 1 else 1
                    across[row, column, 0] = start[first] + hit * ray[first]
                    across[row, column, 1] = start[second] + hit * ray[second]
    return depth, face, across
