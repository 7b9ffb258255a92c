"""Fill the hole in one window of a picture."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from viewfill.arrays import Array, Mask, from_float, to_float
from viewfill.blend.membrane import membrane
from viewfill.patches.lattice import Lattice
from viewfill.patches.mosaic import Mosaic
from viewfill.patches.multiscale import choose_patches
from viewfill.patches.pyramid import Level, colour_axes, describe
from viewfill.patches.recipe import Recipe


def hole_depth(hole: Mask) -> float:
    x, y, w, h = cv2.boundingRect(hole.view(np.uint8))
    part = hole[max(y - 1, 0) : y + h + 1, max(x - 1, 0) : x + w + 1]
    return min(float(cv2.distanceTransform(part.view(np.uint8), cv2.DIST_L2, 3).max()), max(hole.shape))


def synthesise(
    window: Array,
    hole: Mask,
    known: Mask,
    usable: Mask,
    guide: Array | None,
    recipe: Recipe,
    rng: np.random.Generator,
    progress: Callable[[float], None],
) -> Array:
    depth = hole_depth(hole)
    height, width = hole.shape
    area, room = np.count_nonzero(hole), np.count_nonzero(usable)
    steps = 0
    while True:
        scale = 2**steps
        gap = recipe.coarse_gap
        nodes = area / (scale * gap) ** 2 * (1 + 1.5 * gap * scale / depth)
        if depth / scale <= recipe.thin or (depth / scale <= recipe.depth and nodes * room / scale**2 <= recipe.pairs):
            break
        steps += 1
    gaps = [recipe.coarse_gap]
    for index in reversed(range(steps)):
        gap = min(recipe.fine_gap, 2 * gaps[0])
        gaps.insert(0, gap if area / 4**index / gap**2 <= recipe.max_nodes else 2 * gaps[0])
    unit = int(np.lcm.reduce([gap << index for index, gap in enumerate(gaps)]))
    pad = [(0, max(-(-side // unit), 2) * unit - side) for side in hole.shape]
    hole, known, usable = (np.pad(mask, pad) for mask in (hole, known, usable))
    pixels = to_float(np.pad(window, [*pad, (0, 0)]))
    pixels[~(known | usable)] = 0
    axes = colour_axes(pixels, known)
    colours = pixels if pixels.shape[2] == 3 else pixels @ axes.T
    levels = [Level(describe(colours, known, recipe.texture), known, usable, hole)]
    while len(levels) < len(gaps):
        coarser = levels[-1].halved()
        if not coarser.hole.any() or np.count_nonzero(coarser.sources(2 * gaps[len(levels)])) < 16:
            break
        levels.append(coarser)
    if not levels[0].sources(2 * gaps[0]).any():
        window[hole[:height, :width]] = from_float(_smooth(pixels, known)[hole], window.dtype)
        return np.empty((0, 3), int)
    if guide is not None:
        guide = np.where(hole[..., None], to_float(np.pad(guide, [*pad, (0, 0)])), pixels) @ axes.T
    mosaic, settled = choose_patches(levels, gaps, guide, depth, recipe, rng, progress)
    mosaic = replace(mosaic, shifts=np.ascontiguousarray(mosaic.shifts[:, :3] @ np.linalg.pinv(axes).T))
    box = mosaic.lattice.box()
    fill = _render(pixels, levels[0], mosaic, recipe)
    window[hole[:height, :width]] = from_float(fill[hole[box]], window.dtype)
    return settled


def _smooth(values: Array, weight: Mask) -> Array:
    return np.concatenate([membrane(values[..., c : c + 4], weight) for c in range(0, values.shape[2], 4)], 2)


def _render(pixels: Array, level: Level, mosaic: Mosaic, recipe: Recipe) -> Array:
    box = mosaic.lattice.box()
    hole, known = level.hole[box], level.known[box]
    original = pixels[box].copy()
    np.copyto(pixels[box], mosaic.average(pixels), where=hole[..., None])
    low = cv2.GaussianBlur(pixels, (0, 0), recipe.band * mosaic.lattice.gap).reshape(pixels.shape)
    fill = mosaic.average(low)
    owners = mosaic.cut(level.features)
    ys, xs = np.nonzero(owners >= 0)
    offsets = (mosaic.sources - mosaic.lattice.corners + (box[1].start, box[0].start)) @ (1, pixels.shape[1])
    taken = ys * pixels.shape[1] + xs + offsets[owners[ys, xs]]
    flat = (-1, pixels.shape[2])
    fill[ys, xs] += pixels.reshape(flat).take(taken, 0) - low.reshape(flat).take(taken, 0)
    rim = known & (owners >= 0) & cv2.dilate(hole.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    return fill + _smooth(original - fill, rim)
