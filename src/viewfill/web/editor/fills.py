"""A finished fill, kept as the few patches that it changed."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box
from viewfill.pipeline.outcome import KEPT, SYNTHESISED
from viewfill.report import percent
from viewfill.result import Result
from viewfill.web.editor.marks import Mark

_PATCH_SIDE = 512  # cut on a grid, so that two small holes far apart do not cost all that lies between them


class Patch(NamedTuple):
    box: Box
    pixels: Array
    source: Array  # KEPT, SYNTHESISED, or the id of the picture that gave the pixel


@dataclass(frozen=True, eq=False)
class Fill:
    """What one fill changed, at the photo's full depth, and the marks that asked for it."""

    id: int
    marks: tuple[Mark, ...]
    patches: tuple[Patch, ...]
    summary: str
    sources: tuple[int, ...]  # that gave any pixel
    accounts: dict[int, str]  # how each reference served, in words

    @classmethod
    def of(cls, id: int, marks: tuple[Mark, ...], result: Result, references: Sequence[int]) -> Self:
        """`references` are the pictures' ids, in the order in which the result counts them."""
        source_ids = np.array([KEPT, *references, SYNTHESISED], np.int32)
        patches = tuple(
            Patch(box, result.picture.pixels[box.slices].copy(), source_ids[result.source[box.slices]])
            for box in _boxes(result.mask)
        )
        entries = dict(zip(references, result.report["references"], strict=True))
        shares = {each: entry["percent"] for each, entry in entries.items()}
        shares[SYNTHESISED] = result.report["synthesised_percent"]
        sources = tuple(source for source, share in shares.items() if share)
        accounts = {each: _account(entry) for each, entry in entries.items()}
        return cls(id, marks, patches, result.summary(), sources, accounts)

    @property
    def nbytes(self) -> int:
        return sum(patch.pixels.nbytes + patch.source.nbytes for patch in self.patches)

    def describe(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "boxes": [patch.box for patch in self.patches],
            "summary": self.summary,
            "sources": self.sources,
            "accounts": self.accounts,
        }


def pixels_after(fills: Iterable[Fill], original: Array, window: Box) -> Array:
    """The photo's pixels in `window`. Where no fill reaches it, a view of the original."""
    pieces = list(_pieces(fills, window))
    pixels = original[window.slices].copy() if pieces else original[window.slices]
    for piece in pieces:
        pixels[piece.box.slices] = piece.pixels
    return pixels


def sources_after(fills: Iterable[Fill], window: Box) -> Array:
    """Where each pixel in `window` last came from."""
    source = np.zeros(window.size[::-1], np.int32)
    for piece in _pieces(fills, window):
        np.copyto(source[piece.box.slices], piece.source, where=piece.source != KEPT)
    return source


def _pieces(fills: Iterable[Fill], window: Box) -> Iterator[Patch]:
    """The parts of the patches that lie in `window`, oldest first, counted from its corner."""
    for patch in itertools.chain.from_iterable(fill.patches for fill in fills):
        if (overlap := patch.box & window).area:
            inside = overlap.within(patch.box).slices
            yield Patch(overlap.within(window), patch.pixels[inside], patch.source[inside])


def _account(entry: dict[str, Any]) -> str:
    if entry["percent"]:
        return f"{percent(entry['percent'])} of the last fill"
    return ": ".join(filter(None, ["not used in the last fill", entry["rejection"]]))


def _boxes(mask: Mask) -> Iterator[Box]:
    whole = Box.around(mask)
    rows, columns = range(whole.top, whole.bottom, _PATCH_SIDE), range(whole.left, whole.right, _PATCH_SIDE)
    for top, left in itertools.product(rows, columns):
        tight = Box.around(mask[top : top + _PATCH_SIDE, left : left + _PATCH_SIDE])
        if tight.area:
            yield Box(left + tight.left, top + tight.top, left + tight.right, top + tight.bottom)
