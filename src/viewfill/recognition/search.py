"""Looks closer, in windows, for the things that are too small to detect in the whole picture at once."""

import itertools
import math
from collections.abc import Iterable

import numpy as np

from viewfill.imaging.arrays import Array
from viewfill.imaging.boxes import Box, size_of
from viewfill.recognition.detector import Detection
from viewfill.recognition.models import Models
from viewfill.recognition.things import Point, moved

WHOLE_AREA, WINDOW_AREA = 800 * 600, 640 * 480
_FLOOR = 0.7
_BAG_FLOOR = 0.5  # bags are often half hidden, and count only where they touch a person
_BAGS = "backpack", "handbag", "suitcase", "umbrella"
_WINDOW_FLOOR = 0.9  # with less context the detector imagines more
_WINDOW_OVERLAP = 0.25
_BODY = 2  # lengths of a shirt: how far beyond it its wearer may reach


def detect_whole(models: Models, picture: Array, area: float | None = None) -> list[Detection]:
    area = area or float(np.clip(2 * picture.shape[0] * picture.shape[1], WINDOW_AREA / 2, WHOLE_AREA))
    found = models.detect(picture, area, _BAG_FLOOR)
    return [each for each in found if each.score >= _FLOOR or each.label in _BAGS]


def detect_within(
    models: Models, picture: Array, window: Box, area: float = WINDOW_AREA, floor: float = _WINDOW_FLOOR
) -> list[Detection]:
    """Only things that the window shows whole, as far as the picture does."""
    frame = Box.of_size(size_of(picture))
    found = (each._replace(box=moved(each.box, window)) for each in models.detect(picture[window.slices], area, floor))
    margin = 0.01 * max(window.size)
    return [each for each in found if (around := each.box.grown(margin) & frame) & window == around]


def detect_around(models: Models, picture: Array, part: Box) -> list[Detection]:
    """In a window with room for the whole person, if `part` is a piece of their clothing."""
    window = part.grown(_BODY * max(part.size)) & Box.of_size(size_of(picture))
    return detect_within(models, picture, window, WINDOW_AREA / 2, _FLOOR)


def windows(size: tuple[int, int]) -> list[Box]:
    """A grid of overlapping windows, about square. None where the whole was already seen enlarged."""
    pixels = size[0] * size[1]
    if pixels < WINDOW_AREA:
        return []
    count = 4 if pixels < 5e6 else 9
    across = int(np.clip(round((count * size[0] / size[1]) ** 0.5), 1, 2 * count))
    columns, rows = _spans(size[0], across), _spans(size[1], max(round(count / across), 1))
    return [Box(left, top, right, bottom) for (top, bottom), (left, right) in itertools.product(rows, columns)]


def window_at(point: Point, size: tuple[int, int]) -> list[Box]:
    """Of `windows`, the one whose middle is nearest, if there are any."""
    return sorted(windows(size), key=lambda window: math.dist(window.corners.mean(axis=0), point))[:1]


def merged(known: Iterable[Detection], closer: Iterable[Detection]) -> list[Detection]:
    """`known`, and those of `closer` that are neither one of them again nor a part of one."""
    found = list(known)
    for each in sorted(closer, key=lambda each: -each.score):
        if not any(_repeats(each, earlier) for earlier in found):
            found.append(each)
    return found


def _repeats(detection: Detection, earlier: Detection) -> bool:
    shared = (detection.box & earlier.box).area
    # Someone far off may well stand inside the box of someone near.
    is_comparable = detection.box.area > earlier.box.area / 6
    return detection.kind == earlier.kind and is_comparable and shared > 0.7 * detection.box.area


def _spans(length: int, count: int) -> list[tuple[int, int]]:
    span = length / (count - (count - 1) * _WINDOW_OVERLAP)
    return [(round(start), round(start + span)) for start in np.linspace(0, length - span, count)]
