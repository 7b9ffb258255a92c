"""Recognise who stands behind the hole in a reference, and tell a stranger from someone who belongs in the photo."""

from functools import cached_property

import cv2
import numpy as np

from viewfill.align.hole_groups import HoleGroup
from viewfill.align.view import View
from viewfill.gather.comparison import excess
from viewfill.gather.first_look import FirstLook, carried
from viewfill.gather.logistic import share, sigmoid
from viewfill.gather.reliability import Offer, Sighting
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box, scaled, size_of
from viewfill.imaging.filters import dilate, erode, resize
from viewfill.imaging.projection import transform
from viewfill.recognition import Detection, Models, Selector, Thing
from viewfill.recognition.selector import MOVERS

_CONTEXT = 0.25  # of the searched box's long side
_BREADTH = 22  # the radius in pixels at which the detector sees the broadest part of what is searched
# On a small input the detector still tells whether anyone is there, but its boxes are off by half a body.
_GLANCE_AREA, _CLOSE_AREA, _MOST_AREA = 208**2, 448**2, 640 * 480
_GLANCE_FLOOR = 0.5
_SUSPECT = -1  # log odds
_VOUCHED, _CLOSE, _EXACT = 0.85, 0.75, 0.95  # shares of an outline
_TWIN = 0.35  # the intersection over union of two boxes


def sightings(models: Models, group: HoleGroup, offer: Offer, searched: Mask) -> list[Sighting]:
    """What the detector finds in the reference behind `searched`, which is on the offer's window."""
    look = offer.source.first_look
    assert look
    places = look.places(resize(offer.source.warp.positions, offer.image.size))
    box = Box.of_points(places[searched])
    breadth = cv2.distanceTransform(np.pad(searched, 1).view(np.uint8), cv2.DIST_L2, 3).max()
    zoom = _BREADTH / breadth * max(Box.around(searched).size) / max(box.size)
    box = box.grown(_CONTEXT * max(box.size) + 4) & Box.around(look.reference.image.valid)
    if min(box.size) < 4:
        return []
    glance, area = (float(np.clip(box.area * zoom**2, least, _MOST_AREA)) for least in (_GLANCE_AREA, _CLOSE_AREA))
    crop = _Crop(models, group, look, box, area)
    behind = crop.cut(look.hole)
    if area > 1.5 * glance and not crop.has_anyone(behind, glance):
        return []
    if not any(each.kind != "other" and behind[each.box.slices].any() for each in crop.selector.detections()):
        return []
    seen = []
    for thing in crop.selector.things():
        outline = thing.seen_in(Box.of_size(size_of(behind)))
        margin = dilate(outline, 0.015 * np.sqrt(thing.area) + 1)
        on_offer = carried(margin, transform(crop.from_look, places))
        beside = erode(on_offer, 3) & offer.image.valid & ~offer.hole
        borne_out = share(offer.confirmed, beside) if beside.any() else 1
        # A statue or a poster is where independent views agree that it is.
        if (outline & behind).any() and on_offer.any() and share(offer.vouched, erode(on_offer, 3)) < _VOUCHED:
            seen.append(Sighting(thing.label, on_offer, crop.evidence(thing, outline, borne_out)))
    return seen


class _Crop:
    """A box of a first look, read again at the size for the detector."""

    def __init__(self, models: Models, group: HoleGroup, look: FirstLook, box: Box, area: float) -> None:
        self._models, self._group, self._look, self._box, self._area = models, group, look, box, area
        self._size = scaled(box.size, np.sqrt(area / box.area))
        self.from_look = box.resized_from_frame(self._size)
        self._rgb = self._read(look.reference.view, look.reference.view_from_window)
        self.selector = Selector(self._rgb, models, area)

    def has_anyone(self, place: Mask, area: float) -> bool:
        """Whether there is a vehicle or an animal at `place` that the network suspects, or a person anywhere.

        Where there are people, the one at `place` may be too hard to make out at a glance.
        """
        frame, suspect = Box.of_size(self._size), place & (self.cut(self._look.log_odds) > _SUSPECT)
        return any(
            each.kind == "person" or suspect[(each.box.grown(0.15 * max(each.box.size)) & frame).slices].any()
            for each in self._models.detect(self._rgb, area, _GLANCE_FLOOR)
            if each.kind in MOVERS
        )

    def cut(self, array: Array) -> Array:
        return resize(array[self._box.slices], self._size)

    def evidence(self, thing: Thing, outline: Mask, borne_out: float) -> dict[str, float]:
        """Whoever belongs goes on outside the hole, in the photo too: exactly if scenery, roughly if alive."""
        look = self._look
        hole = self.cut(look.hole)
        ours, theirs = self.cut(look.reference.image.rgb), self.cut(look.photo.rgb)
        outside = erode(outline, 1) & self.cut(look.photo.valid & ~look.hole)
        shown = min(4 * share(outside, outline), 1)
        # Stereo finds a match for a plain coat somewhere, so the final warp must bear the likeness out.
        same = min(share(excess(ours, theirs) < 10, outside), borne_out)
        alike = share(excess(ours, theirs, round(0.08 * np.sqrt(outline.sum())) + 1) < 10, outside)
        twins = self._in_photo if shown == 1 and alike > 0.6 else []
        overlaps = [
            _overlap(twin.box, thing.box)
            for twin in twins
            if twin.kind == thing.kind and hole[twin.box.slices].mean() < 0.5
        ]
        is_person = thing.kind == "person"
        twin = max(overlaps, default=0)
        # Dark trousers are like dark ground. Unless the photo has someone there too, much must match, or exactly.
        same *= not is_person or twin > _TWIN or same > (_CLOSE if share(outside, outline) > 0.6 else _EXACT)
        return {
            "is a person": float(is_person),
            # The network takes a head to be swapped for the masked thing, so of a person only the rest counts.
            "first look": share(sigmoid(self.cut(look.log_odds)), outside if is_person else outline),
            "same outside": shown * same**2,
            "in the photo too": twin,
        }

    @cached_property
    def _in_photo(self) -> list[Detection]:
        photo_from_look = self._group.wide.box.frame_from_resized(size_of(self._look.hole))
        return self._models.detect(self._read(self._group.view, photo_from_look), self._area / 2)

    def _read(self, view: View, view_from_look: Array) -> Array:
        return view.look_through(view_from_look @ np.linalg.inv(self.from_look), self._size).rgb


def _overlap(first: Box, second: Box) -> float:
    shared = (first & second).area
    return shared / (first.area + second.area - shared)
