"""A thing in a picture, and which things go with a person."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from viewfill.imaging.arrays import Mask
from viewfill.imaging.boxes import Box
from viewfill.imaging.filters import dilate
from viewfill.recognition.detector import Detection, ThingKind

Point = tuple[int, int]
_MOUNTS = ("bicycle", "motorcycle")
_HANGING = ("backpack", "handbag")
_FINGERTIPS = 0.62  # of a person's height, from the top: a bag that starts lower lies on the ground


@dataclass(frozen=True, eq=False)
class Thing:
    box: Box
    mask: Mask  # of the box's size
    label: str | None = None  # COCO's name, if the detector knows the thing
    kind: ThingKind | None = None
    score: float = 0.0
    carried: tuple[str, ...] = ()  # the labels of what is included with it

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    def paint(self, mask: Mask) -> None:
        """Add it to a mask of the whole picture."""
        mask[self.box.slices] |= self.mask

    def named(self, detection: Detection) -> "Thing":
        return replace(self, label=detection.label, kind=detection.kind, score=detection.score)

    def carrying(self, item: "Thing") -> "Thing":
        return replace(self | item, carried=(*self.carried, item.label or "thing"))

    def moved(self, window: Box) -> "Thing":
        """A thing that was found in a crop, in the coordinates of the picture that `window` was cut from."""
        return replace(self, box=moved(self.box, window))

    def seen_in(self, window: Box) -> Mask:
        """Its mask in any other box."""
        seen, shared = np.zeros(window.size[::-1], bool), self.box & window
        if shared.area:
            seen[shared.within(window).slices] = self.mask[shared.within(self.box).slices]
        return seen

    def holds(self, point: Point, slack: float = 0) -> bool:
        return bool(self.seen_in(box_at(point).grown(slack)).any())

    def touches(self, other: "Thing", slack: float) -> bool:
        window = self.box.grown(slack) & other.box.grown(slack)
        return bool(window.area and (dilate(self.seen_in(window), slack) & other.seen_in(window)).any())

    def __or__(self, other: "Thing") -> "Thing":
        box = self.box | other.box
        return self.shaped(box, self.seen_in(box) | other.seen_in(box))

    def __sub__(self, other: "Thing") -> "Thing":
        return self.shaped(self.box, self.mask & ~other.seen_in(self.box))

    def shaped(self, window: Box, mask: Mask) -> "Thing":
        """The same thing with another mask, which fills `window`."""
        tight = Box.around(mask)
        return replace(self, box=moved(tight, window), mask=mask[tight.slices].copy())


def box_at(point: Point) -> Box:
    return Box(*point, point[0] + 1, point[1] + 1)


def moved(box: Box, window: Box) -> Box:
    """A box that was counted from the corner of `window`, in the picture's own coordinates."""
    return Box(box.left + window.left, box.top + window.top, box.right + window.left, box.bottom + window.top)


def carrier(item: Detection, detections: Sequence[Detection]) -> Detection | None:
    """The person who, by their boxes, carries or rides `item`."""
    people = [person for person in detections if person.kind == "person" and _may_carry(person.box, item)]
    # Of two who overlap it as much, the smaller is the likelier: the larger's box may merely be in front.
    return max(people, key=lambda person: ((_reach(person.box) & item.box).area, -person.box.area), default=None)


def _reach(person: Box) -> Box:
    return person.grown(0.04 * max(person.size))


def _may_carry(person: Box, item: Detection) -> bool:
    box = item.box
    if item.label in _MOUNTS:
        is_astride = box.left < (person.left + person.right) / 2 < box.right and person.top < box.top
        feet_are_up = 0.03 < (box.bottom - person.bottom) / box.size[1] < 0.6
        return is_astride and feet_are_up and 0.45 < box.size[1] / person.size[1] < 1.3
    is_upright = person.size[1] > 2 * person.size[0]
    if item.label in _HANGING and is_upright and box.top > person.top + _FINGERTIPS * person.size[1]:
        return False
    # An umbrella that is much wider than a person is tall shades a stall or a table.
    return item.kind == "carried" and (_reach(person) & box).area > 0 and max(box.size) < 1.1 * max(person.size)
