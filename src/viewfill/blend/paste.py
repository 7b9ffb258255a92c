"""Copy a reference's pixels into the photo so that no seam shows."""

from dataclasses import replace
from functools import partial

import numpy as np

from viewfill.align.hole_groups import Window
from viewfill.align.warp import Warp
from viewfill.blend import constants
from viewfill.blend.focus import fit_defocus, reach, refocus
from viewfill.blend.grain import Grain, fit_grain
from viewfill.blend.layer import Layer, draw
from viewfill.blend.probes import SIDE, probe, rim_places
from viewfill.blend.shade import changed_backdrop, shade
from viewfill.imaging.arrays import Array, Mask, to_float
from viewfill.imaging.boxes import Box, size_of
from viewfill.imaging.filters import blur, cauchy, dilate, mean_square, resize, touched, weighted
from viewfill.imaging.membrane import membrane
from viewfill.imaging.sampling import at_points

_APRON = 5  # as far as the feather reaches
_AS_IT_IS = np.zeros((1, 1), np.float32), None


def paste(pixels: Array, waiting: Mask, window: Window, warp: Warp, where: Mask, is_preview: bool = False) -> None:
    """Fill `where` in place. `pixels`, `where` and `waiting` (all that is not yet filled) are the window's box.

    A preview keeps the reference's own focus and grain.
    """
    channels = warp.view.picture.space.channels
    photo = pixels[..., :channels]
    known = ~touched(waiting, window.size)
    shared = known & warp.image.valid & (window.photo.valid | window.hole)
    layer = Layer(window, warp, photo, shared)
    backdrop = changed_backdrop(layer.preview, layer.photo, shared)
    if backdrop is not None:
        layer = Layer(window, warp, photo, shared & ~dilate(backdrop, 3))
    defocus, grain = _AS_IT_IS if is_preview else _fit_look(layer, photo, shared)
    on_window = resize(defocus * np.float32(window.size[0] / window.box.size[0]) ** 2, window.size)
    preview = refocus(layer.preview, on_window) if on_window.max() > 1 else layer.preview
    light = shade(preview, layer.photo, shared, backdrop)

    def blended(tile: Box) -> Array:
        box = tile.grown(_APRON + reach(defocus)) & Box.of_size(window.box.size)
        patch = refocus(layer.pixels(box), layer.enlarged(defocus, box)) + layer.enlarged(light, box)
        if grain:
            patch = grain.applied(patch, layer.enlarged(grain.lack, box), box)
        rim = ~waiting[box.slices] & layer.enlarged(warp.image.valid, box)
        patch += _feather(to_float(photo[box.slices]) - patch, rim)
        return patch[tile.within(box).slices]

    draw(photo, where, blended)
    if pixels.shape[2] > channels:
        alpha = membrane(to_float(resize(pixels[..., channels:], window.size)), known)
        draw(pixels[..., channels:], where, lambda tile: layer.enlarged(alpha, tile))


def _fit_look(layer: Layer, photo: Array, shared: Mask) -> tuple[Array, Grain | None]:
    """The defocus that the layer lacks, and then the grain."""
    places = rim_places(layer, shared)
    if not len(places):
        return _AS_IT_IS
    look = partial(probe, layer, photo, shared, places)
    probes = look()
    defocus = fit_defocus(probes, look)
    at_probes = at_points(defocus, places * size_of(defocus) - 0.5).repeat(SIDE**2).reshape(-1, SIDE)
    return defocus, fit_grain(replace(probes, ours=refocus(probes.ours, at_probes)))


def _feather(shortfall: Array, rim: Mask) -> Array:
    """What it still lacks, carried a few pixels in."""
    weight = rim * cauchy(mean_square(shortfall), constants.FEATHER_SCALE)
    carried, near = (blur(values, constants.FEATHER_SIGMA) for values in (weighted(shortfall, weight), weight))
    return weighted(carried, constants.FEATHER_GAIN / (near + constants.FEATHER_FADE))
