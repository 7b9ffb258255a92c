"""Outlines of the things that boxes and points indicate, from SAM 2."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box, size_of
from viewfill.recognition.networks import Network

Points = Sequence[Sequence[float]]  # each (x, y)
_OUTSIDE, _INSIDE, _TOP_LEFT, _BOTTOM_RIGHT, _PADDING = range(5)
_BATCH = 4  # prompts at once; more only take more memory


@dataclass(frozen=True, eq=False)
class Outline:
    coarse: Array  # logits over the whole picture, at a quarter of the size that the network saw
    size: tuple[int, int]  # the picture's
    quality: float  # the network's own estimate of its intersection over union with the truth
    presence: float = 1.0  # from the tracker: the probability that the thing is in this picture at all

    @functools.cached_property
    def logits(self) -> Array:
        """Float32 at the picture's size, positive on the thing."""
        return cv2.resize(self.coarse, self.size, interpolation=cv2.INTER_LINEAR)

    @property
    def mask(self) -> Mask:
        return self.logits > 0

    @property
    def stability(self) -> float:
        """From 0 to 1: how little the area depends on the threshold. Low for haze, high for a thing with an edge."""
        return float((self.coarse > 1).sum() / max((self.coarse > -1).sum(), 1))


@dataclass(frozen=True, eq=False)
class Embedding:
    """A picture as the segmenter and the tracker see it. Coordinates are the picture's own."""

    features: dict[str, Array]
    size: tuple[int, int]
    segmenter: Network

    @property
    def seen_size(self) -> tuple[int, int]:
        columns, rows = size_of(self.features["coarse"])
        return 16 * columns, 16 * rows

    def outline(self, box: Box | None = None, inside: Points = (), outside: Points = ()) -> Outline:
        """The thing in `box` that holds the points `inside` and none of those `outside`."""
        single, *alternatives = self.readings(box, inside, outside)
        is_ambiguous = box is None and len(inside) + len(outside) == 1
        return max(alternatives, key=lambda outline: outline.quality) if is_ambiguous else single

    def alternatives(self, box: Box | None = None, inside: Points = (), outside: Points = ()) -> list[Outline]:
        """Three readings of one prompt, such as a pocket, the coat and its wearer, in no fixed order."""
        return self.readings(box, inside, outside)[1:]

    def outlines(self, boxes: Sequence[Box]) -> list[Outline]:
        """The thing in each box."""
        prompts = [self._prompt(box, (), ()) for box in boxes]
        batches = (prompts[start : start + _BATCH] for start in range(0, len(prompts), _BATCH))
        return [answers[0] for batch in batches for answers in self._answers(batch)]

    def readings(self, box: Box | None = None, inside: Points = (), outside: Points = ()) -> list[Outline]:
        """The single answer, and then the alternatives."""
        return self._answers([self._prompt(box, inside, outside)])[0]

    def _prompt(self, box: Box | None, inside: Points, outside: Points) -> Array:
        """Rows of x, y and role."""
        rows = [
            (x + 0.5, y + 0.5, role) for role, points in ((_INSIDE, inside), (_OUTSIDE, outside)) for x, y in points
        ]
        if box is not None:
            rows += [(box.left, box.top, _TOP_LEFT), (box.right, box.bottom, _BOTTOM_RIGHT)]
        return np.array([*rows, (0, 0, _PADDING)], float)

    def _answers(self, prompts: Sequence[Array]) -> list[list[Outline]]:
        rows = np.stack(prompts)
        points, roles = (rows[..., :2] / self.size).astype(np.float32), rows[..., 2].astype(np.int64)
        masks, qualities = self.segmenter(**self.features, points=points, roles=roles)
        return [
            [Outline(mask.copy(), self.size, float(quality)) for mask, quality in zip(*answers, strict=True)]
            for answers in zip(masks, qualities, strict=True)
        ]
