"""Whole things in one picture: all of a kind, or the one under a click."""

import functools
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from viewfill.errors import InputError
from viewfill.imaging.arrays import Array
from viewfill.imaging.boxes import Box, size_of
from viewfill.recognition import search, unnamed
from viewfill.recognition.detector import LIVING, Detection, ThingKind
from viewfill.recognition.models import Models
from viewfill.recognition.things import Point, Thing, box_at, carrier
from viewfill.recognition.views import View, with_fringe
from viewfill.runtime.threads import each, together

MOVERS: tuple[ThingKind, ...] = ("person", "vehicle", "animal")
_GRIP = 0.04  # of a person's long side: the gap that a strap or a handle may span
_BACKDROP = 0.7  # of the picture: a table or a bed this large is what the clicked thing lies on


class NothingThere(InputError):
    """A click on the background, or outside the picture."""


class Selector:
    """Keeps what it has seen of the picture, so that later questions are quick. Thread-safe.

    `exact` outlines each thing in a close-up and follows its edge at full resolution. Without it, one view serves for
    all the things of a question.
    """

    def __init__(self, picture: Array, models: Models, area: float | None = None) -> None:
        """`picture` is RGB bytes. The detector sees it at about `area` pixels, by default up to 800 x 600."""
        self._picture, self._models, self._area = picture, models, area
        self._frame = Box.of_size(size_of(picture))
        self._whole: View | None = None
        self._detected: dict[Box, list[Detection]] = {}
        self._glimpsed: dict[Detection, Thing] = {}
        self._exact: dict[Detection, Thing] = {}
        self._last_pieces: tuple[Point, list[Thing]] | None = None

    def prepare(self) -> None:
        """Do now the work that the first click needs."""
        together(self.detections, self._view)

    def detections(self, closer: bool = False) -> list[Detection]:
        """Boxes of every kind. `closer` looks for small things in 4 to 9 windows too, at a cost to match."""
        return self._detect_in(search.windows(self._frame.size) if closer else [])

    def things(self, kinds: Collection[ThingKind] = MOVERS, exact: bool = False, closer: bool = False) -> list[Thing]:
        """Everything of these kinds. What a person carries or rides is part of them."""
        found = self.detections(closer)
        carriers = {item: person for item in found if "person" in kinds and (person := carrier(item, found))}
        wanted = [one for one in found if one.kind in kinds or one in carriers]
        things = dict(zip(wanted, self.outlined(wanted, exact), strict=True))
        for item, person in carriers.items():
            if _grips(things[person], things[item]):
                things[person] = things[person].carrying(things.pop(item))
        return [thing for thing in things.values() if thing.kind in kinds]

    def outlined(self, detections: Iterable[Detection], exact: bool = False) -> list[Thing]:
        """One thing for each detection, without what it carries."""
        wanted = list(detections)
        if exact or not wanted:
            return each(self._outline_exactly, wanted)
        view = View.around(self._picture, self._models, [one.box for one in wanted])
        return [view.detected(one) for one in wanted]

    def at(self, point: Point, exact: bool = True) -> Thing:
        """The whole thing at (x, y), whether or not the detector knows it. Raises `NothingThere`."""
        if not _holds(self._frame, point):
            raise NothingThere(f"it lies outside the {self._frame.right}x{self._frame.bottom} pixels of the picture")
        self.prepare()
        found = self.detections()
        if not (hit := self._hit(point, found)):
            found = self._detect_in(search.window_at(point, self._frame.size))
            hit = self._hit(point, found)
        is_alive = hit and (hit.kind in LIVING or carrier(hit, found))
        pieces = [] if is_alive else self._pieces_at(point)
        if exact and pieces and (hit is None or hit.kind == "other"):
            # It may be the shirt of someone whom the detector overlooked, and sees once they are in the middle.
            closer = search.detect_around(self._models, self._picture, unnamed.part_at(self._view(), point))
            if (overlooked := self._hit(point, closer)) and overlooked.kind in LIVING:
                return self._whole_of(overlooked, closer, exact)
        if hit and not _stands_before(pieces, self._glimpse(hit), hit.box):
            return self._whole_of(hit, found, exact)
        if not pieces:
            raise NothingThere("there is only background there")
        return functools.reduce(Thing.__or__, each(self._look_closer, pieces) if exact else pieces)

    def _hit(self, point: Point, found: Sequence[Detection]) -> Detection | None:
        """The smallest that shows at the point, or failing that just beside it. Furniture comes last."""
        near = [one for one in found if _holds(one.box.grown(0.03 * max(one.box.size)), point)]
        near = [one for one in near if one.kind != "other" or one.box.area < _BACKDROP * self._frame.area]
        near.sort(key=lambda one: (one.kind == "other", one.box.area))
        hits = (one for one in near if self._glimpse(one).holds(point))
        beside = (
            one for one in near if one.kind != "other" and self._glimpse(one).holds(point, 0.02 * max(one.box.size))
        )
        return next(hits, None) or next(beside, None)

    def _pieces_at(self, point: Point) -> list[Thing]:
        """The last answer is kept, since a click follows a hover at the same point."""
        last = self._last_pieces
        if not last or last[0] != point:
            last = self._last_pieces = point, unnamed.pieces_at(self._view(), point)
        return last[1]

    def _whole_of(self, hit: Detection, found: Sequence[Detection], exact: bool) -> Thing:
        owner = carrier(hit, found)
        if not (owner and _grips(self._glimpse(owner), self._glimpse(hit))):
            owner = hit
        parts = [owner, *(one for one in found if carrier(one, found) == owner)]
        thing, *items = each(self._outline_exactly if exact else self._glimpse, parts)
        return functools.reduce(Thing.carrying, [item for item in items if _grips(thing, item)], thing)

    def _glimpse(self, detection: Detection) -> Thing:
        if detection not in self._glimpsed:
            self._glimpsed[detection] = self._view().detected(detection)
        return self._glimpsed[detection]

    def _outline_exactly(self, detection: Detection) -> Thing:
        if detection not in self._exact:
            thing = View.close_up(self._picture, self._models, detection.box).detected(detection, alone=True)
            self._exact[detection] = with_fringe(thing, self._picture)
        return self._exact[detection]

    def _look_closer(self, rough: Thing) -> Thing:
        """Out of its context, a box may be read as something else. Then the first outline stands."""
        thing = View.close_up(self._picture, self._models, rough.box).thing_in(rough.box)
        agrees = (rough - thing).area + (thing - rough).area < 0.5 * rough.area
        return with_fringe(thing if agrees else rough, self._picture)

    def _detect_in(self, windows: Sequence[Box]) -> list[Detection]:
        whole, *closer = each(self._detect, [self._frame, *windows])
        return search.merged(whole, (one for found in closer for one in found))

    def _detect(self, window: Box) -> list[Detection]:
        if window not in self._detected:
            self._detected[window] = (
                search.detect_whole(self._models, self._picture, self._area)
                if window == self._frame
                else search.detect_within(self._models, self._picture, window)
            )
        return self._detected[window]

    def _view(self) -> View:
        self._whole = self._whole or View.of(self._picture, self._models)
        return self._whole


def _holds(box: Box, point: Point) -> bool:
    return (box & box_at(point)).area > 0


def _grips(person: Thing, item: Thing) -> bool:
    return person.touches(item, _GRIP * max(person.box.size))


def _stands_before(pieces: Sequence[Thing], known: Thing, box: Box) -> bool:
    """The segmenter may take what stands before a known thing for a part of it. But a part has no post of its own."""
    if len(pieces) < 2:
        return False
    thing, post = pieces
    shared = int(np.count_nonzero(post.seen_in(box) & known.seen_in(box)))
    return thing.area < known.area / 2 and shared < 0.8 * post.area
