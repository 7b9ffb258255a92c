"""A window of a picture as the segmenter sees it, and how closely to look for each purpose."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from viewfill.imaging.arrays import Array
from viewfill.imaging.boxes import Box, size_of
from viewfill.recognition import edges
from viewfill.recognition.detector import LIVING, Detection
from viewfill.recognition.models import Models
from viewfill.recognition.networks import seen_size
from viewfill.recognition.segmenter import Embedding, Outline
from viewfill.recognition.things import Point, Thing

_LEAST_AREA, _MOST_AREA = 160 * 160, 512 * 512
_TIGHT, _GENEROUS = -1.0, -2.5  # logits
_MOST_ZOOM = 3
_SHARED_LENGTH = 160  # pixels that the segmenter sees along one of the smaller things in a shared view
_CLOSE_UP_LENGTHS = 384, 640  # the same in a close-up: least and most
_MARGIN = 0.12  # of a thing's long side: the context around it
_BOX_ERROR = 0.02  # likewise, how much too tight the detector's box may be
_REACH = 0.06  # likewise, how far it may stick out of its box
_FRINGE = 0.015  # likewise, how far hair may stand off its outline
_CLEAR = 0.8  # the segmenter's own estimate of its overlap with the truth
_HELD = 0.2  # of a body's area: more than this is someone else


class View(NamedTuple):
    """It takes and gives the picture's own coordinates."""

    window: Box
    embedding: Embedding

    @classmethod
    def of(cls, picture: Array, models: Models, window: Box | None = None, area: float = _MOST_AREA) -> "View":
        window = window or Box.of_size(size_of(picture))
        return cls(window, models.embed(picture[window.slices], seen_size(window.size, area)))

    @classmethod
    def around(cls, picture: Array, models: Models, boxes: Sequence[Box], length: float = _SHARED_LENGTH) -> "View":
        """Just the part that holds these boxes, enlarged until the smaller ones are `length` pixels long."""
        window = reduce(Box.__or__, (box.grown(_MARGIN * max(box.size) + 8) for box in boxes))
        window &= Box.of_size(size_of(picture))
        zoom = min(length / np.quantile([max(box.size) for box in boxes], 0.25), _MOST_ZOOM)
        return cls.of(picture, models, window, np.clip(window.area * zoom**2, _LEAST_AREA, _MOST_AREA))

    @classmethod
    def close_up(cls, picture: Array, models: Models, box: Box) -> "View":
        length = max(box.size)
        return cls.around(picture, models, [box], np.clip(length, *_CLOSE_UP_LENGTHS))

    def readings(self, box: Box | None = None, inside: Iterable[Point] = ()) -> list[Outline]:
        """The single answer to a prompt, and then three alternatives."""
        points = [(x - self.window.left, y - self.window.top) for x, y in inside]
        return self.embedding.readings(box and box.within(self.window), points)

    def detected(self, detection: Detection, alone: bool = False) -> Thing:
        """The living are outlined generously: some background costs little, and a hand left behind costs much.

        `alone` says that this is their own close-up, which is sharp enough to show what they hold.
        """
        box = detection.box.grown(_BOX_ERROR * max(detection.box.size)) & self.window
        if detection.kind not in LIVING:
            return self.thing_in(box).named(detection)
        single, *alternatives = self.readings(box)
        return self._traced(fullest(single, alternatives) if alone else single, box, _GENEROUS).named(detection)

    def thing_in(self, box: Box, inside: Iterable[Point] = ()) -> Thing:
        return self._traced(self.readings(box, inside)[0], box, _TIGHT)

    def _traced(self, outline: Outline, box: Box, floor: float) -> Thing:
        """Where the segmenter sees nothing, the box is the best that is known."""
        reach = box.grown(_REACH * max(box.size) + 2) & self.window
        mask = edges.traced(outline, reach.within(self.window), floor)
        whole_box = Thing(box, np.ones(box.size[::-1], bool))
        return whole_box.shaped(reach, mask) if mask.any() else whole_box


def fullest(single: Outline, alternatives: Iterable[Outline]) -> Outline:
    """With the little that clear alternatives add, such as a parcel that the detector has no name for."""
    body = single.coarse > 0
    fuller = [
        each.coarse + _GENEROUS  # no generosity for these, which are hazier
        for each in alternatives
        if each.quality > _CLEAR and np.count_nonzero((each.coarse > 0) & ~body) < _HELD * np.count_nonzero(body)
    ]
    return replace(single, coarse=np.max([single.coarse, *fuller], axis=0))


def with_fringe(thing: Thing, picture: Array) -> Thing:
    width = max(_FRINGE * max(thing.box.size), 1)
    window = thing.box.grown(3 * width) & Box.of_size(size_of(picture))
    return thing.shaped(window, edges.with_fringe(thing.seen_in(window), picture[window.slices], width))
