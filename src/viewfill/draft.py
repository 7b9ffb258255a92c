"""The picture while it is being filled, with the account of each pixel."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from viewfill.align.site import Site
from viewfill.arrays import Array, Mask, white
from viewfill.blend.paste import paste
from viewfill.confidence import confidence, copy_error, error_at, synthesis_error
from viewfill.filters import resize
from viewfill.gather.sources import Source
from viewfill.images import Picture
from viewfill.options import Options
from viewfill.outcome import KEPT, SYNTHESISED, Outcome, ReferenceFit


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
        self._seconds: dict[str, float] = {}
        self._report = options.report

    @contextmanager
    def step(self, name: str, fraction: float) -> Iterator[None]:
        """Announce a step, and count its time."""
        self._report(name, fraction)
        started = time.perf_counter()
        yield
        self._seconds[name] = self._seconds.get(name, 0) + time.perf_counter() - started

    def note(self, fits: Sequence[ReferenceFit]) -> None:
        """Record how the references fared at one site. Each keeps the account of the site where it got furthest."""
        self._fits = [
            max(new, old, key=lambda fit: (fit.rejection is None, fit.matches))
            for new, old in zip(fits, self._fits, strict=True)
        ]

    def paste(self, site: Site, source: Source, region: Mask) -> None:
        """Fill the site's part of the hole that lies under `region`, on its close canvas."""
        box = site.close.box
        waiting = self.waiting[box.slices]
        where = np.zeros_like(waiting)
        own = site.box.within(box).slices
        where[own] = waiting[own] & resize(region, box.size)[own]
        if area := int(np.count_nonzero(where)):
            paste(self.pixels[box.slices], waiting, site.close, source.warp, where)
            waiting &= ~where
            self._method = "views"
            np.copyto(self._source[box.slices], source.index + 1, where=where)
            self._copied.append((area, copy_error(site.close, source.warp, region & site.close.hole)))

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
            self.pixels, self._source, confidence(parts), self._method, tuple(self._fits), settled, self._seconds
        )
