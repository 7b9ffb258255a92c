"""The pictures that explain a result."""

import functools
import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from viewfill.images import Picture, load_picture
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box, size_of
from viewfill.imaging.filters import touched
from viewfill.pipeline.outcome import KEPT, SYNTHESISED

if TYPE_CHECKING:
    from viewfill.result import Result

LONGEST_SIDE = 1400

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_SYNTHESISED_COLOUR = (230, 159, 0)
_REFERENCE_COLOURS = (86, 180, 233), (0, 158, 115), (204, 121, 167), (0, 114, 178), (240, 228, 66)
_MOST_COLOURS = 128
_SURE, _DOUBTFUL = np.array([0, 114, 178]), np.array([213, 94, 0])
_MOST_AVOIDED = 6
_CLOSE_UP_SHARE = 0.3  # of the picture's area; a hole's surroundings larger than this need no close-up
_LEAST_MARGIN = 32


def source_colour(source: int) -> tuple[int, int, int]:
    return _SYNTHESISED_COLOUR if source == SYNTHESISED else _reference_colours()[(source - 1) % _MOST_COLOURS]


@functools.cache
def _reference_colours() -> list[tuple[int, int, int]]:
    """After the first few, each is furthest from all before it, of the colours that are not grey, dark or orange."""

    def lab(colours: Any) -> Array:
        return cv2.cvtColor(np.array([colours], np.float32) / 255, cv2.COLOR_RGB2Lab)[0]

    chosen, options = list(_REFERENCE_COLOURS), list(itertools.product(range(0, 256, 17), repeat=3))
    places = lab(options)
    gaps = np.linalg.norm(places[:, None] - lab([*chosen, _SYNTHESISED_COLOUR]), axis=2)
    room = gaps.min(1) * ((gaps[:, -1] > 40) & (places[:, 0] > 35) & (np.hypot(places[:, 1], places[:, 2]) > 25))
    while len(chosen) < _MOST_COLOURS:
        red, green, blue = options[best := int(room.argmax())]
        chosen.append((red, green, blue))
        room = np.minimum(room, np.linalg.norm(places - places[best], axis=1))
    return chosen


def figures(result: "Result") -> Iterator[tuple[str, Picture]]:
    """Each figure, after its caption."""
    before, after = result.photo, result.picture
    yield "Before", before
    yield "After", after
    if not result.mask.any():
        return
    window = _surroundings(result.mask)
    close_up = after.with_pixels(after.pixels[window])
    if before.size == after.size and result.mask[window].size < _CLOSE_UP_SHARE * result.mask.size:
        yield "Before, close up", before.with_pixels(before.pixels[window])
        yield "After, close up", close_up
    yield "Where each pixel came from, in the colours of the table", _source_map(close_up, result.source[window])
    if result.regions:
        yield "Confidence in each fill, from orange (doubtful) to blue (sure)", _confidence_map(result)
    for avoided in sorted(result.outcome.avoided, key=lambda each: -each.pixels)[:_MOST_AVOIDED]:
        tinted = np.where(avoided.mask[..., None], (avoided.rgb + _DOUBTFUL) // 2, avoided.rgb).astype(np.uint8)
        yield (
            f"What was avoided in {result.report['references'][avoided.index]['name']}, in orange",
            load_picture(tinted),
        )
    if result.aligned:
        aligned = result.aligned()
        caption = f"{aligned.name} as the photo's camera would see it; white where it sees nothing"
        yield caption, aligned.with_pixels(aligned.pixels[window])
    if result.settled is not None and len(result.settled):
        nodes = result.settled - [window[1].start, window[0].start, 0]
        yield "The order in which Priority-BP settled its patches, from violet to yellow", _order_map(close_up, nodes)


def before_and_after(result: "Result") -> Picture:
    """The two side by side, labelled."""
    panels = []
    for label, picture in ("before", result.photo), ("after", result.picture):
        panel = picture.preview(picture.size_within(LONGEST_SIDE)).copy()
        cv2.rectangle(panel, (0, 0), (92, 30), (0, 0, 0), cv2.FILLED)
        cv2.putText(panel, label, (10, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 255, 255), 1, cv2.LINE_AA)
        panels.append(panel)
    gap = np.full_like(panels[0][:, :8], 255)
    return load_picture(np.hstack([panels[0], gap, panels[1]]))


def _surroundings(mask: Mask) -> tuple[slice, slice]:
    box = Box.around(mask)
    return (box.grown(max(_LEAST_MARGIN, max(box.size) // 4)) & Box.of_size(size_of(mask))).slices


def _backdrop(picture: Picture) -> Array:
    """Dim and grey, for colours to be drawn on."""
    grey = cv2.cvtColor(picture.preview(picture.size_within(LONGEST_SIDE)), cv2.COLOR_RGB2GRAY)
    return cv2.cvtColor(grey // 2, cv2.COLOR_GRAY2RGB)


def _source_map(picture: Picture, source: Array) -> Picture:
    canvas = _backdrop(picture)
    small = cv2.resize(source, canvas.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    for number in set(np.unique(small).tolist()) - {KEPT}:
        canvas[small == number] = canvas[small == number] * 0.5 + np.array(source_colour(number)) * 0.75
    return load_picture(canvas)


def _confidence_map(result: "Result") -> Picture:
    canvas = _backdrop(result.picture)
    filled, scale = touched(result.mask, size_of(canvas)), canvas.shape[1] / result.mask.shape[1]
    # The smaller last, since a box may hold other regions.
    for region in sorted(result.regions, key=lambda region: -region.box[2] * region.box[3]):
        x, y, width, height = np.multiply(region.box, scale)
        at = Box.of_points(np.array([(x, y), (x + width, y + height)])).slices
        canvas[at][filled[at]] = _DOUBTFUL + (_SURE - _DOUBTFUL) * region.confidence
    return load_picture(canvas)


def _order_map(picture: Picture, nodes: Array) -> Picture:
    canvas = _backdrop(picture)
    scale = canvas.shape[1] / picture.size[0]
    ranks = np.linspace(0, 255, len(nodes)).astype(np.uint8)
    colours = cv2.applyColorMap(ranks[:, None], cv2.COLORMAP_VIRIDIS)[:, 0, ::-1]
    for (x, y, side), colour in zip(nodes * scale, colours.tolist(), strict=True):
        reach = side / 4  # patches overlap by half, so their middles tile the hole
        cv2.rectangle(canvas, (round(x - reach), round(y - reach)), (round(x + reach), round(y + reach)), colour, -1)
    return load_picture(canvas)
