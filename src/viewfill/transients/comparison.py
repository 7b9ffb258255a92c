"""A whole photo compared with its aligned references: the evidence from which passers-by are found."""

from collections.abc import Sequence

import cv2
import numpy as np

from viewfill.align.hole_groups import Window
from viewfill.align.photometry import shaded_like
from viewfill.gather.comparison import colour_bins, excess, infer, palette, photo_planes
from viewfill.gather.first_look import with_hole
from viewfill.gather.logistic import share, sigmoid
from viewfill.gather.sources import Source
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box, fitted
from viewfill.imaging.filters import blur, dilate, erode, median, resize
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

    def evidence(self, thing: Thing) -> dict[str, float]:
        """What tells a passer-by from parallax, leaves, water, and someone who only shifts their weight."""
        side = np.sqrt(thing.area)
        box = thing.box.grown(0.4 * side + 6) & Box.of_size(self.photo.size)
        at, part = box.slices, thing.seen_in(box)
        near, ours = dilate(part, 0.3 * side + 2), self.photo.rgb[at]
        ring, colours = near & ~dilate(part, 0.1 * side + 2), palette(colour_bins(ours)[part])
        accounts = []
        for image, change in zip(self.images, self._changes, strict=True):
            valid, theirs, changed = image.valid[at], image.rgb[at], change[at] > self._unlike
            if share(valid, part) > 0.2:
                loosely = excess(ours, theirs, round(0.12 * side) + 1) > self._unlike / 2
                lacking = 1 - np.minimum(colours, 3 * palette(colour_bins(theirs)[near & valid])).sum()
                within = part & valid
                accounts.append((share(changed, within), share(loosely, within), lacking, share(changed, ring & valid)))
        changed, gone, lacking, astir = np.transpose(accounts or [(0, 0, 0, 0)])
        return {
            "fine": share(self.fine[at], part),
            "coarse": share(self.coarse[at], part),
            "changed in some": changed.max(),
            "changed in all": changed.min(),
            "gone in some": np.sqrt(gone.max()),
            "colours lacking": lacking.max(),
            "astir all round": astir.min(),
            "unseen": 1 - share(self.seen[at], part),
            "size": np.log(min(side, 40) / 40),
        }

    def shadows_of(self, things: Mask) -> Mask:
        """The shadows and reflections that hang on to `things`."""
        lacks = [np.where(image.valid, blur(image.grey - self.photo.grey, 2), np.inf) for image in self.images]
        darker = (np.min(lacks, 0) > 2 + 0.03 * self.photo.grey) & self.seen
        shade = ((self.shadow > 0.3) | (self.passing > 0.5)) & darker
        return attached(dilate(erode(shade, 1), 4), dilate(things, 4)) & ~things

    def _inferred(self, area: float) -> list[Array]:
        size = fitted(self.photo.size, area)
        images = [image.resized(size) for image in self.images]
        maps = infer("passers_by", photo_planes(self.photo.resized(size), images))
        return [sigmoid(resize(log_odds, self.photo.size)) for log_odds in maps]


def attached(region: Mask, seeds: Mask) -> Mask:
    """The connected parts of `region` that hold some of `seeds`."""
    count, parts = cv2.connectedComponents(region.view(np.uint8))
    return (np.bincount(parts[seeds & region], minlength=count) > 0)[parts]
