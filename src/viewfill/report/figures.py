"""The pictures that explain a result."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import cv2
import numpy as np

from viewfill.images import Picture, load_picture
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box, size_of
from viewfill.pipeline.outcome import KEPT, SYNTHESISED

if TYPE_CHECKING:
    from viewfill.result import Result

LONGEST_SIDE = 1400

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_SYNTHESISED_COLOUR = (230, 159, 0)
_REFERENCE_COLOURS = (86, 180, 233), (0, 158, 115), (204, 121, 167), (0, 114, 178), (240, 228, 66), (213, 94, 0)
_CLOSE_UP_SHARE = 0.3  # of the picture's area; a hole's surroundings larger than this need no close-up
_LEAST_MARGIN = 32


def source_colour(source: int) -> tuple[int, int, int]:
    return _SYNTHESISED_COLOUR if source == SYNTHESISED else _REFERENCE_COLOURS[(source - 1) % len(_REFERENCE_COLOURS)]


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


def _order_map(picture: Picture, nodes: Array) -> Picture:
    canvas = _backdrop(picture)
    scale = canvas.shape[1] / picture.size[0]
    ranks = np.linspace(0, 255, len(nodes)).astype(np.uint8)
    colours = cv2.applyColorMap(ranks[:, None], cv2.COLORMAP_VIRIDIS)[:, 0, ::-1]
    for (x, y, side), colour in zip(nodes * scale, colours.tolist(), strict=True):
        reach = side / 4  # patches overlap by half, so their middles tile the hole
        cv2.rectangle(canvas, (round(x - reach), round(y - reach)), (round(x + reach), round(y + reach)), colour, -1)
    return load_picture(canvas)
