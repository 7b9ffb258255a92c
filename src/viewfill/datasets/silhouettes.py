"""Person-shaped holes: from COCO's annotations, from a folder of masks, or drawn."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import cv2
import numpy as np

from viewfill.errors import InputError
from viewfill.images import load_mask, load_picture
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box, scaled, size_of
from viewfill.imaging.filters import resize

Silhouettes: TypeAlias = Callable[[np.random.Generator], Mask]

_SMALLEST_PERSON = 4000  # pixels; a smaller one has too rough an outline to enlarge
_ATTEMPTS = 200


def load_silhouettes(source: Path | None) -> Silhouettes:
    """A function that picks a silhouette. With no source, it draws one."""
    if source is None:
        return _drawn_figure
    shapes = _mask_files(source) if source.is_dir() else _coco_people(source)
    if not shapes:
        raise InputError(f"{source}: it holds no people. Give COCO's instances JSON, or a folder of PNG masks.")
    return partial(_one_of, shapes)


def place_hole(silhouettes: Silhouettes, side: int, areas: tuple[float, float], rng: np.random.Generator) -> Mask:
    """A silhouette somewhere in a square picture, covering a share of it within `areas`."""
    for _ in range(_ATTEMPTS):
        shape = silhouettes(rng)
        if not shape.any():
            continue
        shape = shape[Box.around(shape).slices][:, :: rng.choice([1, -1])]
        width, height = scaled(size_of(shape), side * np.sqrt(rng.uniform(*areas) / shape.sum()))
        if max(width, height) > side:
            continue
        hole = np.zeros((side, side), bool)
        left, top = rng.integers(side - width + 1), rng.integers(side - height + 1)
        hole[top : top + height, left : left + width] = resize(np.ascontiguousarray(shape), (width, height))
        if areas[0] <= hole.mean() <= areas[1]:
            return hole
    raise InputError(f"The masks are too thin to cover {areas[0]:.0%} of a picture. Give masks of whole people.")


def _one_of(shapes: Sequence[Callable[[], Mask]], rng: np.random.Generator) -> Mask:
    return shapes[int(rng.integers(len(shapes)))]()


def _mask_files(folder: Path) -> list[Callable[[], Mask]]:
    return [partial(_read_mask, path) for path in sorted(folder.iterdir()) if path.suffix.lower() == ".png"]


def _read_mask(path: Path) -> Mask:
    picture = load_picture(path)
    return load_mask(picture, picture.size)


def _coco_people(path: Path) -> list[Callable[[], Mask]]:
    try:
        coco = json.loads(path.read_bytes())
        people = {category["id"] for category in coco["categories"] if category["name"] == "person"}
        return [
            partial(_filled, [np.reshape(polygon, (-1, 2)) for polygon in entry["segmentation"]])
            for entry in coco["annotations"]
            if entry["category_id"] in people and _is_one_large_figure(entry)
        ]
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{path}: cannot be read as COCO annotations. Give an instances JSON file.") from None


def _is_one_large_figure(annotation: dict[str, Any]) -> bool:
    # COCO gives single objects as polygons, and crowds as run lengths.
    outline = annotation["segmentation"]
    return isinstance(outline, list) and bool(outline) and annotation["area"] >= _SMALLEST_PERSON


def _filled(polygons: Sequence[Array]) -> Mask:
    box = Box.of_points(np.concatenate(polygons))
    canvas = np.zeros(box.size[::-1], np.uint8)
    for polygon in polygons:
        cv2.fillPoly(canvas, [np.rint(polygon - box[:2]).astype(np.int32)], 1)
    return canvas > 0


def _drawn_figure(rng: np.random.Generator) -> Mask:
    """A head, a trunk and four limbs at random angles."""
    canvas = np.zeros((400, 400), np.uint8)
    cv2.circle(canvas, (200, 50), 32, 1, -1)
    cv2.line(canvas, (200, 125), (200, 210), 1, int(rng.integers(85, 120)))
    for offset, y, swing, width in ((40, 110, 1.6, 34), (22, 230, 0.4, 48)):
        for outward in (-1, 1):
            x, angle = 200 + outward * offset, outward * rng.uniform(0, swing)
            cv2.line(canvas, (x, y), (round(x + 130 * np.sin(angle)), round(y + 130 * np.cos(angle))), 1, width)
    return canvas[: rng.integers(220, 400)] > 0
