"""A photo compared with its aligned references: the evidence from which passers-by are found."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from viewfill.align.photometry import agreement, shaded_like
from viewfill.align.view import WindowedView
from viewfill.align.warp import Warp
from viewfill.gather.difference import edge_strength, mismatch, outline_ratio, standing_out
from viewfill.gather.palette import colour_bins, odds, palette, strangeness
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box
from viewfill.imaging.filters import blur, dilate, distance_to, erode

_WELL_ALIGNED = 0.85  # agreement


class Comparison:
    """The photo against its aligned references. `evidence` is positive where it differs from them all."""

    def __init__(self, photo: WindowedView, warps: Sequence[Warp]) -> None:
        self.photo = photo
        self.images = images = [shaded_like(warp.image, photo) for warp in warps]
        self._alignment = np.mean(sorted(agreement(photo, image) for image in images)[-2:])
        apart = np.array([_mismatch(photo, image) for image in images])
        self._least, nearest = apart.min(0), apart.argmin(0)
        self.seen = np.isfinite(self._least)
        self._rival = np.take_along_axis(np.array([image.rgb for image in images]), nearest[None, ..., None], 0)[0]
        self._bins, self._rival_bins = colour_bins(photo.rgb), colour_bins(self._rival)
        among = np.min([np.full_like(self._least, np.inf), *(_mismatch(*pair) for pair in combinations(images, 2))], 0)
        self._witnessed = among < 0.5 * self._least  # two references agree on something else
        # How much views differ where nothing passes: as much as two references do, or as the texture suggests.
        texture = blur(np.min([edge_strength(image.rgb) for image in images], 0), 2)
        usual = np.minimum(among, 0.25 * texture + np.median(self._least[self.seen]))
        surprise = np.log((self._least + 1) / (1.3 * usual + 12))
        self.evidence = np.where(self.seen, surprise.clip(-1, 1.2), -0.03).astype(np.float32)

    def evidence_in_photo(self, box: Box) -> Array:
        """The evidence, less where it is the reference that has colours foreign to the place."""
        at = box.slices
        rarity = strangeness(palette(self._bins[at], self.evidence[at] < -0.2))
        foreign = blur(rarity[self._bins[at]] - rarity[self._rival_bins[at]], 1)
        return np.minimum(self.evidence[at], np.maximum(0.7 * foreign + 0.3 + 4 * self._witnessed[at], -1))

    def signs(self, box: Box, part: Mask) -> Array:
        """What tells a passer-by from parallax, leaves, water, and things that stand in a reference."""
        at = box.slices
        photo = self.photo.rgb[at]
        ring = dilate(part, 8) & ~dilate(part, 2)
        colours, near = palette(self._bins[at], part), dilate(part, 4)
        views = [image for image in self.images if image.valid[at][part].mean() > 0.3] or self.images
        theirs = [palette(colour_bins(view.rgb[at]), near & view.valid[at]) for view in views]
        outlines = [outline_ratio(part, 2, photo, view.rgb[at], view.valid[at])[1] for view in views]
        rarity = strangeness(palette(self._bins[at], self.evidence[at] < -0.2))
        padded = np.pad(part, 8)
        thickness = distance_to(~part).max()
        return np.array([
            # The share of its colours that no reference has there.
            min(1 - np.minimum(colours / colours.sum(), 2 * other / max(other.sum(), 1)).sum() for other in theirs),
            np.log(np.median(outlines)),
            self._witnessed[at][part].mean(),
            (rarity[self._bins[at]] - rarity[self._rival_bins[at]])[part].mean(),
            self.evidence[at][part].mean(),
            # How well the views agree all round it. Nothing past the frame or the references' reach counts.
            self.evidence_in_photo(box)[ring].sum() / (dilate(padded, 8) & ~dilate(padded, 2)).sum(),
            np.log(min(thickness, 7)),
            np.log(np.clip(thickness / 7, 1, 2)),
            # Where even the best references line up badly, a difference says less.
            min(self._alignment - _WELL_ALIGNED, 0),
        ])  # fmt: skip

    def evidence_of_whole(self, box: Box, part: Mask) -> Array:
        """Evidence for all of the thing that `part` belongs to: also where it is like the background, or unseen."""
        at = box.slices
        bins = self._bins[at]
        photo, seen, size = self.photo.rgb[at], self.seen[at], min(max(Box.around(part).size), 90)
        distance = distance_to(part) / size
        background = WindowedView(photo, (self.evidence[at] < 0) & (distance > 0.2))
        own_colours = odds(palette(bins, part), palette(bins, background.valid))[bins] - 0.5
        look = np.maximum(own_colours, standing_out(photo, background) - 1).clip(-1, 2)
        nearness = np.exp(-6 * distance)
        edges = blur(edge_strength(photo), 1.5)
        # Flat colours agree by chance, and texture only if it is the same thing.
        settled = (self._least[at] < 0.25 * edges) & (edges > 20)
        evidence = np.minimum(self.evidence_in_photo(box), nearness) + look * nearness * ~settled
        # Where no reference reaches there is only its look to go by, and leaving feet is worse than taking ground.
        busy = np.log(edges / (1.2 * np.median(edges) + 4) + 0.3)
        reach = np.exp(-1.5 * distance_to((distance < 0.35) & dilate(erode(~seen, 6), 6)) / size)
        unseen = np.maximum(look, busy) * reach
        bridge = np.minimum(unseen - 0.3, self.evidence[at] + 0.8)
        evidence = np.where(seen, np.maximum(evidence, np.where(reach > 0.5, bridge, -1)), unseen)
        return evidence + 2 * part - (distance > 1) - 0.1


def _mismatch(first: WindowedView, second: WindowedView) -> Array:
    return np.where(first.valid & second.valid, mismatch(first.rgb, second.rgb), np.inf)
