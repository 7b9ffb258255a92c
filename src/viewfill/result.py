"""What a job returns, and the files that can be made of it."""

import json
import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from viewfill import report
from viewfill.images import (
    Layer,
    Picture,
    Reference,
    check_layers,
    encode,
    encode_layers,
    encode_preview,
    format_of,
    losses,
    widened_mask,
)
from viewfill.imaging.arrays import Array, Mask, white
from viewfill.imaging.boxes import Box
from viewfill.options import Options, report_format
from viewfill.pipeline.outcome import KEPT, SYNTHESISED, Outcome
from viewfill.runtime.outputs import check_output, write_file

_log = logging.getLogger("viewfill")
_NOTEBOOK_SIDE = 1024


class Result:
    """A filled picture, and the account of where its pixels came from.

    Attributes:
        image: The picture, in the input's type and channels, the way up that it displays.
        mask: bool HxW: the pixels that were filled.
        source: int8 HxW: 0 kept, k from the k-th reference (counting from 1), -1 synthesised.
        confidence: 0 to 1: how likely it is that the least sure region has no fault that a person would see.
        regions: Each separate fill: its `box` (x, y, width, height), its `kind` if it was recognised, its `confidence`
            and its `synthesised_percent`.
        things: What `clean` found in the photo, and whether each was passing.
        report: What `--report` writes, as plain data.
    """

    def __init__(
        self,
        job: str,
        photo: Picture,
        references: Sequence[Reference],
        outcome: Outcome,
        mask: Mask,
        options: Options,
        seconds: float,
    ) -> None:
        self.photo = photo  # before the job
        self.picture = photo.with_pixels(_within_range(outcome.pixels, photo))  # after it, with the photo's metadata
        pixels = self.picture.as_exposed
        self.image: Array = pixels[..., 0] if pixels.shape[2] == 1 and not photo.channel_axis else pixels
        self.mask = mask
        self.source = _as_the_caller_counts(outcome.source, references)
        self.confidence = float(outcome.confidence)
        self.regions = outcome.regions
        self.things = outcome.things
        self.report = report.describe(job, photo, references, outcome, mask, seconds)

        self.outcome, self.references = outcome, references
        self.settled = outcome.settled
        self.aligned: Callable[[], Picture] | None = None  # computes the most used reference in the photo's view
        self._filled = None if job in ("texture", "align") else mask  # what those make does not lie over the photo
        self._names = [reference.name for reference in references]
        self._options = Options(quality=options.quality, strip_metadata=options.strip_metadata)
        self._inputs = [path for path in (photo.path, *(each.frames[0].path for each in references)) if path]

    def summary(self) -> str:
        """One line, such as "94% from b.jpg, 6% synthesised, 0.8 s"."""
        return report.summary(self.report)

    def remarks(self) -> list[str]:
        """Which references were not used, and why."""
        return report.remarks(self.report)

    def losses(self, kind: str | Path, strip_metadata: bool | None = None) -> list[str]:
        """What a file of this kind ("jpg", or a file's name) cannot hold of the picture."""
        strip = self._options.strip_metadata if strip_metadata is None else strip_metadata
        return losses(self.picture, format_of(kind), strip, self._filled)

    def encode(self, kind: str | Path, quality: int | None = None, strip_metadata: bool | None = None) -> bytes:
        """The bytes of a file of this kind ("jpg", or a file's name). Options not given are the job's."""
        chosen = Options(
            quality=self._options.quality if quality is None else quality,
            strip_metadata=self._options.strip_metadata if strip_metadata is None else strip_metadata,
        )
        return encode(self.picture, format_of(kind), chosen.quality, chosen.strip_metadata, self._filled)

    def encode_mask(self, kind: str | Path = "png") -> bytes:
        """What was filled, white on black."""
        return encode(widened_mask(self.mask, str(kind)), format_of(kind))

    def encode_layer(self, kind: str | Path = "png") -> bytes:
        """The fill alone on a transparent layer, for a photo editor."""
        return encode(self.photo.with_pixels(self.layer()), format_of(kind), strip_metadata=True)

    def encode_layers(self) -> bytes:
        """A Photoshop file of the photo, as it was, under `layers()`."""
        return encode_layers(self.picture, []) if self._filled is None else encode_layers(self.photo, self.layers())

    def encode_report(self, kind: str | Path) -> bytes:
        """The report, as "json" or as a self-contained "html" page."""
        if report_format(kind) == "json":
            return json.dumps(self.report, indent=2).encode() + b"\n"
        from viewfill.report.page import page

        return page(self).encode(errors="replace")  # a file's name may hold bytes that are no text

    def layer(self) -> Array:
        """The filled pixels with an alpha channel, and zeros everywhere else."""
        pixels, channels = self.picture.pixels, self.picture.space.channels
        layer = np.zeros((*self.mask.shape, channels + 1), pixels.dtype)
        window = Box.around(self.mask).slices
        filled = self.mask[window][..., None]
        np.copyto(layer[window][..., channels:], white(pixels.dtype), "unsafe", filled)
        np.copyto(layer[window][..., : pixels.shape[2]], pixels[window], where=filled)
        return layer

    def layers(self) -> list[Layer]:
        """Each reference, aligned and colour-matched under a mask of where it was used, and then the synthesis."""
        from viewfill.pipeline.layers import layers_of

        return layers_of(self.picture, self.outcome, self._names)

    def save_layers(self, path: str | os.PathLike[str]) -> None:
        """Write `encode_layers()` to a .psd file, whole or not at all."""
        path = Path(path)
        check_layers(path, self.picture.size)
        check_output(path, self._inputs)
        write_file(path, self.encode_layers())

    def save(
        self,
        path: str | os.PathLike[str],
        quality: int | None = None,
        strip_metadata: bool | None = None,
        overwrite: bool = False,
    ) -> None:
        """Write the picture with the photo's profile and metadata, whole or not at all.

        The suffix picks the format; what that cannot hold is logged as a warning. The photo's file and the
        references' are replaced only with `overwrite`.
        """
        path = Path(path)
        check_output(path, () if overwrite else self._inputs)
        write_file(path, self.encode(path, quality, strip_metadata))
        for loss in self.losses(path, strip_metadata):
            _log.warning("%s: %s", path, loss)

    def __getstate__(self) -> dict[str, Any]:
        """A result can come back from another process. The scene behind `aligned` stays there."""
        return self.__dict__ | {"aligned": None, "references": (), "outcome": replace(self.outcome, aligned=())}

    def __repr__(self) -> str:
        return f"<Result {self.picture.size[0]}x{self.picture.size[1]}: {self.summary()}>"

    def _repr_png_(self) -> bytes:
        return encode_preview(self.picture, self.picture.size_within(_NOTEBOOK_SIDE), format_of("png"))


def _within_range(pixels: Array, photo: Picture) -> Array:
    """Blending overshoots. Floats are held to 1, in place, or to the photo's brightest highlight."""
    return np.minimum(pixels, max(1, photo.pixels.max()), out=pixels) if pixels.dtype.kind == "f" else pixels


def _as_the_caller_counts(source: Array, references: Sequence[Reference]) -> Array:
    """The pipeline counts the references that it was given; the caller's list may have held the photo itself too."""
    numbers = [reference.number or place for place, reference in enumerate(references, 1)]
    if not numbers or numbers[-1] == len(numbers):
        return source
    table = np.full(256, SYNTHESISED, np.int8)
    table[: len(numbers) + 1] = [KEPT, *numbers]
    return cv2.LUT(source.view(np.uint8), table)  # indexing would make eight bytes of each pixel
