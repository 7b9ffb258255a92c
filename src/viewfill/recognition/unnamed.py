"""The thing under a click where the detector has no name for it: a sign, a bollard, a bin."""

import math

import numpy as np

from viewfill.imaging.boxes import Box
from viewfill.recognition import edges
from viewfill.recognition.segmenter import Outline
from viewfill.recognition.things import Point, Thing, moved
from viewfill.recognition.views import View
from viewfill.runtime.threads import each

_CLEAR = 0.8  # the segmenter's own estimate of its overlap with the truth
_STABLE = 0.6
_LEANING = 0.05  # the clarity to give up for e times the area
_WIDER = 0.12  # of a box's long side
_MOST_OF_PICTURE = 0.5
_MOST_OF_BORDER = 0.15  # sky, ground and walls run out of the frame
_POST_WIDTH = 0.35  # of what it holds up


def pieces_at(view: View, point: Point) -> list[Thing]:
    """The thing at `point`, and then the post that holds it up, if any. Nothing, if that is background.

    A point alone tends to give a part, such as one stripe of a sign. So the box around each of its readings is a prompt
    too, and so is a wider one.
    """
    readings = view.readings(inside=[point])[1:]
    if _is_background(max(readings, key=lambda one: one.quality)):
        return []
    boxes = {_box_of(view, one) for one in readings if _area(one) and not _is_background(one)}
    boxes |= {box.grown(_WIDER * max(box.size)) & view.window for box in boxes}
    prompted = each(lambda box: view.readings(box, [point]), sorted(boxes))
    answers = [answer for answers in prompted for answer in answers if _logit_at(view, answer, point) > -1]
    if not (best := max(filter(_is_a_thing, answers), key=_merit, default=None)):
        return []
    thing = view.thing_in(_box_of(view, best), [point])
    return [thing, *_posts(view, thing)]


def part_at(view: View, point: Point) -> Box:
    """Around the clearest reading of `point` alone, which is often just a part of a thing."""
    clearest = max(view.readings(inside=[point]), key=lambda one: (_area(one) > 0, one.quality))
    return _box_of(view, clearest)


def _merit(outline: Outline) -> float:
    """How clear it is, with a leaning to the larger."""
    return outline.quality * outline.stability + _LEANING * math.log(_area(outline))


def _posts(view: View, thing: Thing) -> list[Thing]:
    width, height = thing.box.size
    if (y := thing.box.bottom + round(0.2 * height)) >= view.window.bottom:
        return []
    cell = view.window.size[0] * 4 / view.embedding.seen_size[0]
    lowest = np.nonzero(thing.mask[-max(height // 30, 1) :])[1]
    for x in thing.box.left + width // 2, thing.box.left + round(lowest.mean()):
        for outline in sorted(view.readings(inside=[(x, y)])[1:], key=lambda one: -one.quality):
            box = _box_of(view, outline)
            is_slender = 0 < box.size[0] < _POST_WIDTH * width + 2 * cell and box.size[1] > max(
                3 * box.size[0], 0.4 * height
            )
            if is_slender and outline.stability > _STABLE:
                post = view.thing_in(box._replace(top=min(box.top, thing.box.bottom)), [(x, y)])
                return [post] if post.touches(thing, 0.05 * height) else []
    return []


def _is_a_thing(outline: Outline) -> bool:
    return outline.quality > _CLEAR and outline.stability > _STABLE and not _is_background(outline)


def _is_background(outline: Outline) -> bool:
    mask = outline.coarse > 0
    inner = mask[1:-1, 1:-1]  # the outermost cells are unreliable
    border = np.concatenate([inner[0], inner[-1], inner[:, 0], inner[:, -1]])
    return bool(mask.mean() > _MOST_OF_PICTURE or border.mean() > _MOST_OF_BORDER)


def _logit_at(view: View, outline: Outline, point: Point) -> float:
    rows, columns = outline.coarse.shape
    x, y = (np.subtract(point, view.window[:2]) * (columns, rows)) // view.window.size
    return float(outline.coarse[y, x])


def _area(outline: Outline) -> int:
    return int(np.count_nonzero(outline.coarse > 0))


def _box_of(view: View, outline: Outline) -> Box:
    """From the coarse logits, since a reading of the background would be slow to trace at full size."""
    cells = Box.around(edges.solid(outline))
    scale = np.divide(view.window.size, outline.coarse.shape[::-1])
    return moved(Box(*np.rint(np.tile(scale, 2) * cells).astype(int).tolist()), view.window)
