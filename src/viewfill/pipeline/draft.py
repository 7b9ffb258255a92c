"""The picture while it is being filled, with the account of each pixel."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from viewfill.align.hole_groups import HoleGroup, Window
from viewfill.blend.paste import paste
from viewfill.gather.choice import share_out
from viewfill.gather.reliability import Offer
from viewfill.gather.sources import ReferenceFit, Source
from viewfill.images import Picture
from viewfill.imaging.arrays import Array, Mask, white
from viewfill.imaging.filters import resize
from viewfill.options import Options
from viewfill.pipeline.confidence import Risks, regions_of
from viewfill.pipeline.outcome import KEPT, SYNTHESISED, Avoided, Outcome


class Draft:
    """A copy of the photo, of which `waiting` is still to be filled."""

    def __init__(self, photo: Picture, hole: Mask, references: int, options: Options) -> None:
        self.pixels = photo.pixels.copy()
        self.waiting = hole.copy()
        self._channels = photo.space.channels
        self._source = hole.view(np.int8) * np.int8(SYNTHESISED)
        self._fits = [ReferenceFit(rejection="the method is patches, which needs no reference")] * references
        self._method = "patches"
        self._hole = hole
        self._risks: list[Risks] = []
        self._certainty = 1.0
        self._avoided: list[Avoided] = []
        self._aligned: list[tuple[Window, Source]] = []
        self._seconds: dict[str, float] = {}
        self._report = options.report
        self._is_preview = options.effort == "fast"

    @contextmanager
    def step(self, name: str, fraction: float) -> Iterator[None]:
        """Announce a step, and count its time."""
        self._report(name, fraction)
        started = time.perf_counter()
        yield
        self._seconds[name] = self._seconds.get(name, 0) + time.perf_counter() - started

    def copy(self, group: HoleGroup, offers: Sequence[Offer], fits: Sequence[ReferenceFit]) -> None:
        """Fill what the offers can of a group. A reference keeps the account of the group where it got furthest."""
        self._fits = [
            max(new, old, key=lambda fit: (fit.rejection is None, fit.matches))
            for new, old in zip(fits, self._fits, strict=True)
        ]
        window = group.close
        sources = [offer.copyable(window) for offer in offers]
        regions = share_out(window, offers, [source.warp.image.valid for source in sources])
        shares = zip(sources, regions, strict=True)
        for source, region in sorted(shares, key=lambda share: -np.count_nonzero(share[1] & window.hole)):
            if (region & window.hole).any():
                self._paste(group, source, region)
        self._aligned += [(window, source) for source in sources]
        self._risks += [Risks.of(window, offers, regions)] if offers else []
        for offer, source in zip(offers, sources, strict=True):
            hidden = offer.obstructed & offer.image.valid
            if pixels := round((hidden & offer.hole).mean() * window.box.area):
                labels = tuple(each.label for each in offer.strangers if each.label)
                self._avoided.append(Avoided(source.index, labels, pixels, offer.image.rgb, hidden))

    def _paste(self, group: HoleGroup, source: Source, region: Mask) -> None:
        """Fill the group's part of the hole that lies under `region`, on its close window."""
        box = group.close.box
        waiting = self.waiting[box.slices]
        where = np.zeros_like(waiting)
        own = group.box.within(box).slices
        where[own] = waiting[own] & resize(region, box.size)[own]
        if where.any():
            paste(self.pixels[box.slices], waiting, group.close, source.warp, where, self._is_preview)
            waiting &= ~where
            self._method = "views"
            np.copyto(self._source[box.slices], source.index + 1, where=where)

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
        self._certainty = certainty

    def outcome(self, settled: Array | None, opaque: bool) -> Outcome:
        """The finished picture, once what was waiting has been synthesised. `opaque` gives the fill full alpha."""
        if opaque and self.pixels.shape[2] > self._channels:
            np.copyto(self.pixels[..., -1], white(self.pixels.dtype), "unsafe", self._source != KEPT)
        regions = regions_of(self.pixels[..., : self._channels], self._source, self._hole, self._risks, self._certainty)
        return Outcome(
            self.pixels,
            self._source,
            min(region.confidence for region in regions),
            self._method,
            tuple(self._fits),
            settled,
            self._seconds,
            tuple(self._aligned),
            tuple(regions),
            avoided=tuple(self._avoided),
        )
