"""One map for each aligned frame: how likely each of its pixels is to show the background."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from viewfill.align.hole_groups import Window
from viewfill.align.photometry import shaded_like
from viewfill.align.view import WindowedView
from viewfill.gather.comparison import ALIKE, difference, infer, reference_planes
from viewfill.gather.first_look import with_hole, working_size
from viewfill.gather.logistic import probability, sigmoid
from viewfill.gather.parts import attached
from viewfill.gather.remnants import read_parts, same_coloured, stubs_of_thing, with_gaps
from viewfill.gather.rim import contradicted
from viewfill.gather.sources import Source
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.filters import dilate, erode, resize
from viewfill.imaging.sampling import sample
from viewfill.runtime.threads import each

_OPINION, _SURE = (-4, 4), 2  # the network's log odds, which mean little beyond those bounds
_SLIGHT = 0.003  # of the window
_BESIDE = 4  # working pixels
_LEAST_RELIABILITY, _LEAST_WHEN_WARY = 0.55, 0.9


@dataclass(frozen=True)
class Sighting:
    """Someone or something recognised in a reference."""

    label: str | None  # the detector's; None for what the tracker takes for the masked thing
    outline: Mask  # on the offer's window, with a margin
    evidence: dict[str, float]

    @property
    def model(self) -> str:
        return "stranger" if self.label else "masked_thing"

    @property
    def is_in_the_way(self) -> bool:
        """Rather than scenery, or someone who stays in the photo."""
        return bool(probability(self.model, self.evidence) > 0.5)


@dataclass(frozen=True)
class Offer:
    """What one source offers for a group's hole, on the close window at its working size."""

    source: Source
    image: WindowedView  # in the photo's light; valid wherever the source sees, obstructed or not
    hole: Mask
    evidence: dict[str, Array]
    log_error: Array  # of copying, in levels, where nothing is in the way
    foreign: Array  # the chance that copying shows colours which the truth has nowhere near
    confirmed: Mask  # by the photo, or by an independent witness
    unchanged: Mask  # the parts of the hole in which it shows just what the photo does
    loose: Mask  # those in which the photo only adds something small or faint
    refuted: Mask  # stubs of a thin masked thing, and parts of the warp that the rim contradicts
    preferred: Mask  # by the user, whatever stands there
    is_wary: bool
    sightings: Sequence[Sighting] | None = None  # once the detector has looked
    tracked: Sighting | None = None

    @property
    def strangers(self) -> list[Sighting]:
        return [each for each in self.sightings or () if each.is_in_the_way]

    @property
    def masked_thing(self) -> Mask | None:
        """Its outline, if the tracker has found it in this source."""
        return self.tracked.outline if self.tracked and self.tracked.is_in_the_way else None

    @cached_property
    def companions(self) -> list[Mask]:
        """Round each person who stays in the photo and reaches into its hole: a head to swap, a hidden arm."""
        people = [each.outline for each in self.sightings or () if each.label == "person" and not each.is_in_the_way]
        return [dilate(outline, 0.12 * np.sqrt(np.count_nonzero(outline & self.hole))) for outline in people]

    @cached_property
    def reliability(self) -> Array:
        """The fitted probability, except on what is recognised, which is taken whole or left whole."""
        reliability = probability("reliability", self.evidence)
        if self.masked_thing is not None:
            reliability[self.masked_thing] = 0
        reliability[self.refuted] = 0
        reliability[dilate(self.loose, _BESIDE) & (self.loose | ~self.hole)] = 1
        # A companion looks like the masked thing, and is just what is wanted.
        for companion in self.companions:
            reliability[companion] = 1
        for stranger in self.strangers:
            reliability[stranger.outline] = 0
        reliability[self.unchanged] = 0
        reliability[self.preferred] = 1
        return reliability

    @cached_property
    def obstructed(self) -> Mask:
        least = _LEAST_WHEN_WARY if self.is_wary else _LEAST_RELIABILITY
        found = (self.reliability < least) & self.image.valid
        if not found.any():
            return found
        # The network and the tracker can lose an obstruction's ends, which hang on to it in its colours.
        sure = self.evidence["comparison"] > _SURE
        if self.masked_thing is not None:
            sure |= erode(self.masked_thing, 2)
        alike = same_coloured(self.image.rgb, found & sure, self.confirmed & ~found)
        ends = attached(alike & self.image.valid & ~self.confirmed & (self.reliability < 1), found)
        return with_gaps(dilate(found | ends, 2), self.image.valid, self.hole) & ~self.preferred

    @property
    def usable(self) -> Mask:
        return self.image.valid & ~self.obstructed

    @cached_property
    def vouched(self) -> Mask:
        """Usable, confirmed, and not beside an obstruction, of which it might be a part."""
        return self.usable & self.confirmed & ~dilate(self.obstructed, _BESIDE)

    def copyable(self, window: Window) -> Source:
        """The source, with a warp that is valid only where it is reliable."""
        warp, blocked = self.source.warp, resize(self.obstructed, window.size)
        return replace(self.source, warp=replace(warp, image=warp.visible.without(blocked), blocked=blocked))


def assess(
    window: Window, sources: Sequence[Source], earlier: Sequence[Offer], wishes: Sequence[Mask | None], is_wary: bool
) -> list[Offer]:
    """Compare each source with the photo and with the other witnesses. `wishes` are each reference's `prefer`."""
    is_obstructed = any(source.first_look and source.first_look.obstruction.mean() > _SLIGHT for source in sources)
    size = earlier[0].image.size if earlier else working_size(window, is_obstructed)
    photo, hole = with_hole(window, size)
    images = each(lambda source: shaded_like(source.warp.visible.resized(size), photo.without(hole)), sources)
    known = [*zip(sources, images, strict=True), *((offer.source, offer.image) for offer in earlier)]

    def offer(source: Source, image: WindowedView) -> Offer:
        assert source.first_look
        others = [theirs for other, theirs in known if other.witness != source.witness]
        doubt = resize(source.warp.doubt, size) * np.float32(size[0] / window.size[0])
        obstructed, log_variance, foreign = infer("obstructions", reference_planes(image, photo, hole, others, doubt))
        first = sample(source.first_look.log_odds, source.first_look.places(resize(source.warp.positions, size)))
        confirmed = np.any([_agree(image, other) for other in (photo.without(hole), *others)], 0)
        evidence = {
            "first look": first.clip(*_OPINION),
            "comparison": obstructed.clip(*_OPINION),
            "foreign": sigmoid(foreign) * hole,
        }
        wish = wishes[source.index]
        preferred = np.zeros_like(hole) if wish is None else resize(window.mask(wish), size)
        log_error = (log_variance.clip(-3, 8) + 4) / 2
        unchanged, loose = read_parts(image, photo, hole)
        misplaced = contradicted(image.without(evidence["comparison"] > _SURE), photo, hole) & ~confirmed
        findings = confirmed, unchanged, loose, stubs_of_thing(image, photo, hole) | misplaced
        return Offer(source, image, hole, evidence, log_error, sigmoid(foreign), *findings, preferred, is_wary)

    return each(lambda pair: offer(*pair), known[: len(sources)])


def _agree(first: WindowedView, second: WindowedView) -> Mask:
    return first.valid & second.valid & (cv2.blur(difference(first.rgb, second.rgb), (3, 3)) < ALIKE)
