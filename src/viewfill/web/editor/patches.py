"""The pixels that fills changed, kept in small pieces at the photo's full depth."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box
from viewfill.pipeline.outcome import KEPT

_SIDE = 512  # cut on a grid, so that two small holes far apart do not cost all that lies between them


@dataclass(frozen=True, eq=False)
class Patch:
    box: Box
    pixels: Array
    source: Array  # int16: KEPT, SYNTHESISED, or the id of the picture that gave the pixel


def boxes_over(mask: Mask) -> Iterator[Box]:
    """Small boxes that together cover a mask."""
    whole = Box.around(mask)
    for top, left in itertools.product(range(whole.top, whole.bottom, _SIDE), range(whole.left, whole.right, _SIDE)):
        tight = Box.around(mask[top : top + _SIDE, left : left + _SIDE])
        if tight.area:
            yield Box(left + tight.left, top + tight.top, left + tight.right, top + tight.bottom)


def pixels_after(patches: Iterable[Patch], original: Array, window: Box) -> Array:
    """The photo's pixels in `window`. Where no patch reaches it, a view of the original."""
    pieces = list(_pieces(patches, window))
    pixels = original[window.slices].copy() if pieces else original[window.slices]
    for piece in pieces:
        pixels[piece.box.slices] = piece.pixels
    return pixels


def sources_after(patches: Iterable[Patch], window: Box) -> Array:
    """Where each pixel in `window` last came from."""
    source = np.zeros(window.size[::-1], np.int16)
    for piece in _pieces(patches, window):
        np.copyto(source[piece.box.slices], piece.source, where=piece.source != KEPT)
    return source


def _pieces(patches: Iterable[Patch], window: Box) -> Iterator[Patch]:
    """The parts of the patches that lie in `window`, counted from its corner."""
    for patch in patches:
        if (overlap := patch.box & window).area:
            inside = overlap.within(patch.box).slices
            yield Patch(overlap.within(window), patch.pixels[inside], patch.source[inside])
