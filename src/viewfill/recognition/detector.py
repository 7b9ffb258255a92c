"""Boxes around the things in a picture, from DETR."""

from typing import Literal, NamedTuple

import numpy as np

from viewfill.imaging.arrays import Array
from viewfill.imaging.boxes import Box, size_of
from viewfill.imaging.filters import resize
from viewfill.recognition.networks import Network, seen_size

ThingKind = Literal["person", "vehicle", "animal", "carried", "other"]
LIVING: tuple[ThingKind, ...] = ("person", "animal")

# COCO's categories, by their numbers from 0 to 90. A dash is a number that has none.
_CATEGORIES = """
    - person bicycle car motorcycle airplane bus train truck boat traffic_light fire_hydrant - stop_sign
    parking_meter bench bird cat dog horse sheep cow elephant bear zebra giraffe - backpack umbrella - - handbag tie
    suitcase frisbee skis snowboard sports_ball kite baseball_bat baseball_glove skateboard surfboard tennis_racket
    bottle - wine_glass cup fork knife spoon bowl banana apple sandwich orange broccoli carrot hot_dog pizza donut
    cake chair couch potted_plant bed - dining_table - - toilet - tv laptop mouse remote keyboard cell_phone
    microwave oven toaster sink refrigerator - book clock vase scissors teddy_bear hair_drier toothbrush
"""
_LABELS = [name.replace("_", " ") for name in _CATEGORIES.split()]
_MEMBERS: dict[ThingKind, str] = {
    "person": "person",
    "vehicle": "bicycle,car,motorcycle,airplane,bus,train,truck,boat",
    "animal": "bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe",
    "carried": "backpack,umbrella,handbag,tie,suitcase,frisbee,skis,snowboard,baseball bat,baseball glove,skateboard,"
    "surfboard,tennis racket,cell phone",
}
_KINDS: dict[str, ThingKind] = {label: kind for kind, labels in _MEMBERS.items() for label in labels.split(",")}
# A thing that is half car and half truck is surely a vehicle, so these kinds pool their labels' scores.
_POOLS = np.array([_KINDS[label] if _KINDS.get(label) in ("vehicle", "animal") else label for label in _LABELS])
_SAME_POOL = (_POOLS[:, None] == _POOLS).astype(np.float32)
_DUPLICATE_OVERLAP = 0.7


class Detection(NamedTuple):
    box: Box
    label: str  # COCO's name
    score: float
    kind: ThingKind


def detect(network: Network, picture: Array, area: float, floor: float) -> list[Detection]:
    size = size_of(picture)
    classes, boxes = network(picture=np.ascontiguousarray(resize(picture, seen_size(size, area))))
    classes = classes[:, :-1]  # the last is "nothing"
    scores = (classes @ _SAME_POOL)[np.arange(len(classes)), labels := classes.argmax(axis=1)]
    starts, ends = ((boxes[:, :2] + sign * boxes[:, 2:] / 2) * size for sign in (-1, 1))
    corners = np.hstack([np.floor(starts), np.ceil(ends)]).astype(int).tolist()
    found: list[Detection] = []
    for query in np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= floor)]:
        label, box = _LABELS[labels[query]], Box(*corners[query]) & Box.of_size(size)
        detection = Detection(box, label, min(float(scores[query]), 1.0), _KINDS.get(label, "other"))
        if box.area and not any(_repeats(detection, earlier) for earlier in found):
            found.append(detection)
    return found


def overlap(first: Box, second: Box) -> float:
    """Intersection over union."""
    shared = (first & second).area
    return shared / (first.area + second.area - shared)


def _repeats(detection: Detection, earlier: Detection) -> bool:
    return detection.kind == earlier.kind and overlap(detection.box, earlier.box) > _DUPLICATE_OVERLAP
