"""Carrying a guide from the frame that it was painted on to the other frames of a clip."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from viewfill.align.scene import find_matches
from viewfill.align.view import View
from viewfill.images import Picture
from viewfill.imaging.arrays import Array
from viewfill.imaging.boxes import Box
from viewfill.imaging.projection import magnification, pixel_grid, transform
from viewfill.web.editor.marks import Mark, Polygon, Stroke

_SIDE = 480
_SMALLEST_SIDE = 32  # that the optical flow accepts with room to spare
_MOST_SAMPLES = 400


class ClipMotion:
    """Where each point of a frame lies in its neighbours: the camera's motion, and optical flow for the rest."""

    def __init__(self, frames: Sequence[Picture]) -> None:
        self._views = [View(frame) for frame in frames]
        width, height = frames[0].size_within(_SIDE)
        self._size = max(width, _SMALLEST_SIDE), max(height, _SMALLEST_SIDE)
        self._frame_from_small = Box.of_size(frames[0].size).frame_from_resized(self._size)
        self._small_from_frame = np.linalg.inv(self._frame_from_small)
        self._fields: dict[tuple[int, int], Array] = {}

    def carried(self, mark: Mark) -> Iterator[Mark]:
        """A stroke or a polygon on one frame, and its like on each of the others, following what lies under it."""
        shape, start = mark.shape, mark.frame or 0
        assert isinstance(shape, Stroke | Polygon)
        yield replace(mark, frame=start)
        for frames in range(start + 1, len(self._views)), range(start - 1, -1, -1):
            moved, previous = shape, start
            for frame in frames:
                moved, previous = _moved(moved, self._step(moved, previous, frame)), frame
                yield replace(mark, shape=moved, frame=frame)

    def _step(self, shape: Stroke | Polygon, start: int, end: int) -> Array:
        """The transform that takes what is under `shape` from one frame to the next."""
        canvas = np.zeros(self._size[::-1], np.uint8)
        _moved(shape, self._small_from_frame).draw(canvas, 1)
        if np.count_nonzero(canvas) < _MOST_SAMPLES:  # too little to tell a turn or a scale by
            canvas = cv2.dilate(canvas, np.ones((15, 15), np.uint8))
        # Once it has left the frame, it follows the picture as a whole, and so can come back.
        rows, columns = np.nonzero(canvas if canvas.any() else ~canvas)
        step = max(1, len(rows) // _MOST_SAMPLES)
        rows, columns = rows[::step], columns[::step]
        here, there = np.c_[columns, rows].astype(np.float32), self._field(start, end)[rows, columns].astype(np.float32)
        fitted = cv2.estimateAffinePartial2D(here, there, ransacReprojThreshold=1.5)[0] if len(here) > 1 else None
        return (
            np.eye(3)
            if fitted is None
            else self._frame_from_small @ np.vstack([fitted, (0, 0, 1)]) @ self._small_from_frame
        )

    def _field(self, start: int, end: int) -> Array:
        if (start, end) not in self._fields:
            first, second = self._views[start], self._views[end]
            camera = np.eye(3)
            if matches := find_matches(first, second):
                ours, theirs = (transform(self._small_from_frame, each) for each in (matches.fixed, matches.moving))
                found = cv2.findHomography(ours, theirs, cv2.RANSAC, 3)[0]
                camera = camera if found is None else found
            greys = [cv2.cvtColor(view.picture.preview(self._size), cv2.COLOR_RGB2GRAY) for view in (first, second)]
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            steadied = cv2.warpPerspective(greys[1], camera, self._size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
            flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(greys[0], steadied, None)
            self._fields[start, end] = transform(camera, pixel_grid(self._size) + flow)
        return self._fields[start, end]


def _moved(shape: Stroke | Polygon, matrix: Array) -> Stroke | Polygon:
    points = transform(matrix, shape.points).round(1)
    if isinstance(shape, Polygon):
        return Polygon(points)
    return Stroke(points, int(np.clip(round(shape.width * magnification(matrix, shape.points[0])), 1, 10_000)))
