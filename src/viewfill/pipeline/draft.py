"""The picture while it is being filled, with the account of each pixel."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from viewfill.align.hole_groups import HoleGroup, Window
from viewfill.blend.paste import paste
from viewfill.gather.sources import ReferenceFit, Source
from viewfill.images import Picture
from viewfill.imaging.arrays import Array, Mask, white
from viewfill.imaging.filters import resize
from viewfill.options import Options
from viewfill.pipeline.confidence import confidence, copy_error, error_at, synthesis_error
from viewfill.pipeline.outcome import KEPT, SYNTHESISED, Outcome


class Draft:
    """A copy of the photo, of which `waiting` is still to be filled."""

    def __init__(self, photo: Picture, hole: Mask, references: int, options: Options) -> None:
        self.pixels = photo.pixels.copy()
        self.waiting = hole.copy()
        self._channels = photo.space.channels
        self._source = hole.view(np.int8) * np.int8(SYNTHESISED)
        self._fits = [ReferenceFit(rejection="the method is patches, which needs no reference")] * references
        self._method = "patches"
        self._copied: list[tuple[int, float]] = []
        self._aligned: list[tuple[Window, Source]] = []
        self._seconds: dict[str, float] = {}
        self._report = options.report

    @contextmanager
    def step(self, name: str, fraction: float) -> Iterator[None]:
        """Announce a step, and count its time."""
        self._report(name, fraction)
        started = time.perf_counter()
        yield
        self._seconds[name] = self._seconds.get(name, 0) + time.perf_counter() - started

    def note(self, group: HoleGroup, sources: Sequence[Source], fits: Sequence[ReferenceFit]) -> None:
        """Record how the references fared at one group. Each keeps the account of the group where it got furthest."""
        self._aligned += [(group.close, source) for source in sources]
        self._fits = [
            max(new, old, key=lambda fit: (fit.rejection is None, fit.matches))
            for new, old in zip(fits, self._fits, strict=True)
        ]

    def paste(self, group: HoleGroup, source: Source, region: Mask) -> None:
        """Fill the group's part of the hole that lies under `region`, on its close window."""
        box = group.close.box
        waiting = self.waiting[box.slices]
        where = np.zeros_like(waiting)
        own = group.box.within(box).slices
        where[own] = waiting[own] & resize(region, box.size)[own]
        if area := int(np.count_nonzero(where)):
            paste(self.pixels[box.slices], waiting, group.close, source.warp, where)
            waiting &= ~where
            self._method = "views"
            np.copyto(self._source[box.slices], source.index + 1, where=where)
            self._copied.append((area, copy_error(group.close, source.warp, region & group.close.hole)))

    def take(self, colours: Array, seen: Mask, certainty: float) -> None:
        """Accept the pixels that 3DFill's networks took from the first reference."""
        np.copyto(self.pixels[..., : colours.shape[2]], colours, where=seen[..., None])
        self.waiting &= ~seen
        self._source[seen] = 1
        self._method = "3dfill"
        self._fits = [ReferenceFit(rejection="the 3dfill method takes only the first reference")] * len(self._fits)
        self._fits[0] = ReferenceFit(
            geometry="3DFill's networks", rejection=None if seen.any() else "the networks could not fit it to the photo"
        )
        self._copied.append((int(np.count_nonzero(seen)), error_at(certainty)))

    def outcome(self, settled: Array | None, opaque: bool) -> Outcome:
        """The finished picture, once what was waiting has been synthesised. `opaque` gives the fill full alpha."""
        if opaque and self.pixels.shape[2] > self._channels:
            np.copyto(self.pixels[..., -1], white(self.pixels.dtype), "unsafe", self._source != KEPT)
        parts = list(self._copied)
        if area := int(np.count_nonzero(self.waiting)):
            parts.append((area, synthesis_error(self.pixels[..., : self._channels], self.waiting)))
        return Outcome(
            self.pixels,
            self._source,
            confidence(parts),
            self._method,
            tuple(self._fits),
            settled,
            self._seconds,
            tuple(self._aligned),
        )
