"""A fill as layers, for a retoucher to go on with."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from viewfill.blend import layer as blending
from viewfill.blend.shade import shade
from viewfill.images import Layer, Picture
from viewfill.imaging.arrays import Array, white
from viewfill.imaging.boxes import Box
from viewfill.imaging.filters import resize, touched
from viewfill.pipeline.outcome import KEPT, SYNTHESISED, Outcome

if TYPE_CHECKING:
    from viewfill.align.hole_groups import Window
    from viewfill.align.warp import Warp


def layers_of(result: Picture, outcome: Outcome, names: Sequence[str]) -> list[Layer]:
    """A layer for each reference that was aligned or used, and one for the synthesis.

    Under its mask, each holds the result's own pixels. Elsewhere a reference's layer holds what else it shows round
    the hole, so that painting on the mask brings more of it in.
    """
    numbered = [*enumerate((Path(name).name for name in names), 1), (SYNTHESISED, "Synthesis")]
    layers = (_layer(name, number, result, outcome) for number, name in numbered)
    return [layer for layer in layers if layer]


def _layer(name: str, number: int, result: Picture, outcome: Outcome) -> Layer | None:
    used, aligned = outcome.source == number, list(_best_warps(outcome, number - 1))
    boxes = [box for box in (Box.around(used), *(window.box for window, _ in aligned)) if box.area]
    if not boxes:
        return None
    box = functools.reduce(Box.__or__, boxes)
    pixels = np.zeros((*box.size[::-1], result.space.channels + 1), result.pixels.dtype)
    for window, warp in aligned:
        _draw(pixels[window.box.within(box).slices], window, warp, result, outcome.source[window.box.slices], number)
    mask = used[box.slices]
    pixels[mask, -1] = white(pixels.dtype)
    np.copyto(pixels[..., : result.pixels.shape[2]], result.pixels[box.slices], where=mask[..., None])
    return Layer(name, box, pixels, mask)


def _best_warps(outcome: Outcome, index: int) -> Iterator[tuple["Window", "Warp"]]:
    """At each window, the reference's frame that fits best."""
    seen = set()
    for window, source in sorted(outcome.aligned, key=lambda pair: pair[1].rim_error):
        if source.index == index and window.box not in seen:
            seen.add(window.box)
            yield window, source.warp


def _draw(target: Array, window: "Window", warp: "Warp", result: Picture, source: Array, number: int) -> None:
    """Draw the warp over the window's box, shaded so that it joins the result without a seam."""
    shared = warp.image.valid & ~touched((source != KEPT) & (source != number), window.size)
    layer = blending.Layer(window, warp, result.colours[window.box.slices], shared)
    light = shade(layer.preview, layer.photo, shared, None)
    seen = resize(warp.visible.valid, window.box.size)
    blending.draw(target[..., :-1], seen, lambda tile: layer.pixels(tile) + layer.enlarged(light, tile))
    target[seen, -1] = white(target.dtype)
