"""Whole things in one picture: all of a kind, or the one under a click."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from viewfill.errors import InputError
from viewfill.imaging.arrays import Array
from viewfill.imaging.boxes import Box, size_of
from viewfill.recognition import edges, search
from viewfill.recognition.detector import Detection, ThingKind
from viewfill.recognition.models import Models
from viewfill.recognition.networks import seen_size
from viewfill.recognition.segmenter import Embedding, Outline
from viewfill.recognition.things import Point, Thing, box_at, carrier

MOVERS: tuple[ThingKind, ...] = ("person", "vehicle", "animal")
_WHOLE_AREA = 512 * 512
_CLOSE_UP_AREAS = 160 * 160, 224 * 448  # least and most
_CLOSE_UP_ZOOM = 2
_CLOSE_UP_MARGIN = 0.12  # of the thing's long side
_REACH = 0.08  # how far a thing may stick out of its box, likewise


class NothingThere(InputError):
    """A click on the background, or outside the picture."""


class _View(NamedTuple):
    """A window of the picture, embedded. It takes and gives the picture's own coordinates."""

    window: Box
    embedding: Embedding

    def readings(self, box: Box | None = None, inside: Iterable[Point] = ()) -> list[Outline]:
        points = [(x - self.window.left, y - self.window.top) for x, y in inside]
        return self.embedding.readings(box and box.within(self.window), points)


class Selector:
    """Keeps what it has seen of the picture, so that later questions are quick. Thread-safe.

    `exact` outlines each thing in a close-up and follows its edge at full resolution. Without it, one view of the whole
    picture serves for everything.
    """

    def __init__(self, picture: Array, models: Models, area: float | None = None) -> None:
        """`picture` is RGB bytes. The detector sees it at about `area` pixels, by default up to 800 x 600."""
        self._picture, self._models, self._area = picture, models, area
        self._frame = Box.of_size(size_of(picture))
        self._detected: dict[Box, list[Detection]] = {}
        self._views: dict[Box, _View] = {}
        self._outlined: dict[tuple[Detection, bool], Thing] = {}

    def prepare(self) -> None:
        """Do now the work that the first click needs."""
        self.detections()
        self._view(self._frame)

    def detections(self, closer: bool = False) -> list[Detection]:
        """Boxes of every kind. `closer` looks for small things in 4 to 9 windows too, at a cost to match."""
        windows = search.windows(self._frame.size) if closer else []
        return search.merged(self._detect(self._frame), (each for window in windows for each in self._detect(window)))

    def things(self, kinds: Collection[ThingKind] = MOVERS, exact: bool = False, closer: bool = False) -> list[Thing]:
        """Everything of these kinds. What a person carries or rides is part of them."""
        found = self.detections(closer)
        wanted = [each for each in found if each.kind in kinds]
        if "person" in kinds:
            wanted = [each for each in wanted if not carrier(each, found)]
        return [self._laden(each, found, exact) for each in wanted]

    def outlined(self, detections: Iterable[Detection], exact: bool = False) -> list[Thing]:
        """One thing for each detection, without what it carries."""
        return [self._outline(each, exact) for each in detections]

    def at(self, point: Point, exact: bool = True) -> Thing:
        """The whole thing at (x, y), whether or not the detector knows it. Raises `NothingThere`."""
        if not (box_at(point) & self._frame).area:
            raise NothingThere(f"it lies outside the {self._frame.right}x{self._frame.bottom} pixels of the picture")
        found = self.detections()
        if not (hit := self._hit(point, found)):
            found = search.merged(found, self._detect(search.window_at(point, self._frame)))
            hit = self._hit(point, found)
        if hit:
            return self._laden(carrier(hit, found) or hit, found, exact) | self._outline(hit, exact)
        return self._unknown(point, exact)

    def _hit(self, point: Point, found: Sequence[Detection]) -> Detection | None:
        near = [each for each in found if (each.box.grown(0.03 * max(each.box.size)) & box_at(point)).area]
        near = [each for each in near if each.kind != "carried" or carrier(each, found) or each.score > 0.7]
        hits = [each for each in near if self._outline(each, False).holds(point)]
        return min(hits, key=lambda each: (each.kind == "other", each.box.area), default=None)

    def _laden(self, detection: Detection, found: Sequence[Detection], exact: bool) -> Thing:
        thing = self._outline(detection, exact)
        for item in self.outlined((each for each in found if carrier(each, found) == detection), exact):
            if item.label and thing.touches(item, 0.04 * max(detection.box.size)):
                thing = replace(thing | item, carried=(*thing.carried, item.label))
        return thing

    def _unknown(self, point: Point, exact: bool) -> Thing:
        view = self._view(self._frame)
        readings = [each for each in view.readings(inside=[point])[1:] if _is_a_thing(each)]
        if not readings:
            raise NothingThere("there is only background there")
        thing = self._traced(view, max(readings, key=lambda each: np.count_nonzero(each.coarse > 0)), self._frame)
        if exact:
            view = self._close_up(thing.box)
            thing = self._traced(view, view.readings(thing.box, [point])[0], thing.box, exact)
        return thing

    def _outline(self, detection: Detection, exact: bool) -> Thing:
        if (detection, exact) not in self._outlined:
            box, label, score, kind = detection
            view = self._close_up(box) if exact else self._view(self._frame)
            thing = self._traced(view, view.readings(box)[0], box, exact)
            self._outlined[detection, exact] = replace(thing, label=label, kind=kind, score=score)
        return self._outlined[detection, exact]

    def _traced(self, view: _View, outline: Outline, box: Box, exact: bool = False) -> Thing:
        """What `outline` shows in and near `box`. Where it shows nothing, the box is the best that is known."""
        reach = box.grown(_REACH * max(box.size) + 2) & view.window
        mask = edges.traced(outline, reach.within(view.window), self._picture[reach.slices] if exact else None)
        whole = Thing(box, np.ones(box.size[::-1], bool))
        return whole.shaped(reach, mask) if mask.any() else whole

    def _detect(self, window: Box) -> list[Detection]:
        if window not in self._detected:
            self._detected[window] = (
                search.detect_whole(self._models, self._picture, self._area)
                if window == self._frame
                else search.detect_within(self._models, self._picture, window)
            )
        return self._detected[window]

    def _close_up(self, box: Box) -> _View:
        window = box.grown(_CLOSE_UP_MARGIN * max(box.size) + 8) & self._frame
        return self._embedded(window, float(np.clip(window.area * _CLOSE_UP_ZOOM**2, *_CLOSE_UP_AREAS)))

    def _view(self, window: Box) -> _View:
        if window not in self._views:
            self._views[window] = self._embedded(window, _WHOLE_AREA)
        return self._views[window]

    def _embedded(self, window: Box, area: float) -> _View:
        return _View(window, self._models.embed(self._picture[window.slices], seen_size(window.size, area)))


def _is_a_thing(outline: Outline) -> bool:
    mask = outline.coarse > 0
    border = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    return bool(outline.quality > 0.6 and 0 < mask.mean() < 0.5 and border.mean() < 0.2)
