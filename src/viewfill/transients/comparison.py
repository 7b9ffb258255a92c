"""A whole photo compared with its aligned references: the evidence from which passers-by are found."""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations

import cv2
import numpy as np

from viewfill.align.hole_groups import Window
from viewfill.align.photometry import shaded_like
from viewfill.gather.comparison import difference, excess, infer, photo_planes
from viewfill.gather.first_look import with_hole
from viewfill.gather.logistic import share, sigmoid
from viewfill.gather.sources import Source
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box, fitted
from viewfill.imaging.filters import blur, dilate, distance_to, erode, median, resize
from viewfill.recognition import Thing
from viewfill.runtime.threads import each

_FINE, _COARSE = 300e3, 60e3  # areas: the network knows things of 15 to 250 pixels


class Comparison:
    """`fine`, `coarse` and `shadow` are the network's probabilities, on the window."""

    def __init__(self, window: Window, sources: Sequence[Source]) -> None:
        self.photo, _ = with_hole(window, window.size)
        self.images = each(lambda source: shaded_like(source.warp.visible, window.photo), sources)
        self.seen = np.any([image.valid for image in self.images], 0)
        (self.fine, near_shadow), (self.coarse, far_shadow) = each(self._inferred, (_FINE, _COARSE))
        self.passing, self.shadow = np.maximum(self.fine, self.coarse), np.maximum(near_shadow, far_shadow)
        self._changes = [cv2.blur(excess(self.photo.rgb, image.rgb), (3, 3)) for image in self.images]
        noise = median(np.min(self._changes, 0)[::4, ::4].ravel())
        self._unlike = min(4 + self.photo.rgb[::4, ::4].mean() / 10, 12) + 3 * noise
        self._doubt = np.min([source.warp.doubt for source in sources], 0)

    @cached_property
    def darker(self) -> Mask:
        """Where the photo is darker than every reference that sees it."""
        lacks = [np.where(image.valid, blur(image.grey - self.photo.grey, 2), np.inf) for image in self.images]
        return (np.min(lacks, 0) > 2 + 0.03 * self.photo.grey) & self.seen

    @cached_property
    def changed(self) -> Mask:
        """Where the photo differs from every reference that sees it."""
        differs = [
            (change > self._unlike) | ~image.valid for change, image in zip(self._changes, self.images, strict=True)
        ]
        return np.all(differs, 0) & self.seen

    def evidence(self, thing: Thing) -> dict[str, float]:
        """What tells a passer-by from parallax, leaves, water, and someone who only shifts their weight."""
        side = np.sqrt(thing.area)
        box = thing.box.grown(0.6 * side + 8) & Box.of_size(self.photo.size)
        at, part = box.slices, thing.seen_in(box)
        distance, ours, rim = distance_to(part), self.photo.rgb[at], dilate(part, 1) & ~erode(part, 2)
        ring = (distance > 0.1 * side + 2) & (distance < 0.3 * side + 6)
        accounts, views = [], []
        for image, change in zip(self.images, self._changes, strict=True):
            valid, theirs, changed = image.valid[at], image.rgb[at], change[at] > self._unlike
            if share(valid, part) > 0.2:
                gone = excess(ours, theirs, round(0.12 * side) + 1) > self._unlike / 2
                edges = [share(_edges(rgb), rim & valid) + 4 for rgb in (ours, theirs)]
                shares = share(changed, part & valid), share(gone, part & valid), share(changed, ring & valid)
                accounts.append((*shares, edges[0] / edges[1]))
                views.append((theirs, valid))
        changed, gone, astir, outline = np.transpose(accounts or [(0, 0, 0, 1)])
        agreeing = [(difference(a, b) < self._unlike) & sees & too for (a, sees), (b, too) in combinations(views, 2)]
        return {
            "fine": share(self.fine[at], part),
            "coarse": share(self.coarse[at], part),
            "changed": changed.max(),
            "gone": np.sqrt(gone.max()),
            "outline": np.log(outline).mean(),
            "references agree": share(np.any([~part, *agreeing], 0), part) * changed.max(),
            "astir all round": astir.min(),
            "unseen": 1 - share(self.seen[at], part),
            "depth doubt": np.log1p(share(self._doubt[at], distance < 0.6 * side + 8)),
            "size": np.log(min(side, 40) / 40),
        }

    def _inferred(self, area: float) -> list[Array]:
        size = fitted(self.photo.size, area)
        images = [image.resized(size) for image in self.images]
        maps = infer("passers_by", photo_planes(self.photo.resized(size), images))
        return [sigmoid(resize(log_odds, self.photo.size)) for log_odds in maps]


def _edges(rgb: Array) -> Array:
    """Capped, so that the whole of an outline counts and not its few strongest stretches."""
    return np.minimum(cv2.morphologyEx(rgb, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max(2), 80)
