"""With no mask: find what stands in the photo that the other views show to be passing."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from viewfill.align.facets import cut_facets
from viewfill.align.projection import displace, parallax_between, pixel_grid, transform
from viewfill.align.relief import Relief
from viewfill.align.sampling import sample
from viewfill.align.site import Canvas
from viewfill.align.view import Sight
from viewfill.align.warp import Warp
from viewfill.arrays import Array, Mask
from viewfill.boxes import Box
from viewfill.filters import blur, dilate, distance_to, erode
from viewfill.gather.cut import attached, cut_out, parts_of
from viewfill.gather.difference import edge_strength, mismatch, outline_ratio, shaded_like, standing_out
from viewfill.gather.lookalike import locate
from viewfill.gather.palette import colour_bins, odds, palette, strangeness
from viewfill.gather.shadows import find_shadows
from viewfill.gather.sources import Source

_COHESION = 1.5
# Logistic regression on `_Comparison.signs`; docs/architecture.md says how it was fitted.
_SIGN_WEIGHTS = np.array([1.5, 1.1, 1.2, 0.5, 1.5, -4.7, 1.3, 1.3])
_SIGN_BIAS = -10.1
_DOUBTFUL = -2  # log odds down to which a part still goes, if it adjoins one that is surely passing


def find_passers(canvas: Canvas, sources: Sequence[Source], keep: Mask | None) -> Mask:
    """Whole passing things and their shadows, on the canvas."""
    photo = canvas.photo
    if not any((source.warp.sight.valid & photo.valid).any() for source in sources):
        return np.zeros_like(photo.valid)
    comparison = _Comparison(photo, [source.warp for source in sources])
    facets = cut_facets(photo.rgb, 5)
    odd = cut_out(facets, comparison.evidence, _COHESION)
    ours = np.full_like(comparison.evidence, -1)
    for box, part in parts_of(odd):
        np.copyto(ours[box.slices], comparison.evidence_in_photo(box), where=dilate(part, 2))

    whole, cores = np.full_like(ours, -1), np.zeros_like(odd)
    frame = np.pad(np.zeros_like(odd)[2:-2, 2:-2], 2, constant_values=True)
    for box, part in parts_of(cut_out(facets, ours, _COHESION)):
        if keep is not None and keep[box.slices][part].mean() > 0.5:
            continue
        odds_of_passing = comparison.signs(box, part) @ _SIGN_WEIGHTS + _SIGN_BIAS
        if odds_of_passing < _DOUBTFUL or np.mean([_stands_still(canvas, box, part, s.relief) for s in sources]) >= 0.5:
            continue
        whole[box.slices] = np.maximum(whole[box.slices], comparison.evidence_of_whole(box, part))
        # At the frame, depth is least sure and only half of the outline can be checked.
        cores[box.slices] |= part & (odds_of_passing > 1.5 * (part & frame[box.slices]).any())
    things = attached(cut_out(facets, whole, _COHESION), cores)
    if things.any():
        things |= find_shadows(photo, things, comparison.sights, only_darker=True)
    for box, thing in parts_of(things):
        # Bays in an outline are mostly places where the thing happens to look like what is behind it.
        bay = min(0.15 * np.sqrt(thing.sum()), 12)
        things[box.slices] |= erode(dilate(thing, bay), bay)
    return dilate(things, 3) | dilate(things & ~comparison.seen, 6)


class _Comparison:
    """The photo against its aligned references. `evidence` is positive where it differs from them all."""

    def __init__(self, photo: Sight, warps: Sequence[Warp]) -> None:
        self.photo = photo
        self.sights = sights = [shaded_like(warp.sight, photo) for warp in warps]
        apart = np.array([_mismatch(photo, sight) for sight in sights])
        self._least, nearest = apart.min(0), apart.argmin(0)
        self.seen = np.isfinite(self._least)
        self._rival = np.take_along_axis(np.array([sight.rgb for sight in sights]), nearest[None, ..., None], 0)[0]
        self._bins, self._rival_bins = colour_bins(photo.rgb), colour_bins(self._rival)
        among = np.min([np.full_like(self._least, np.inf), *(_mismatch(*pair) for pair in combinations(sights, 2))], 0)
        self._witnessed = among < 0.5 * self._least  # two references agree on something else
        # How much views differ where nothing passes: as much as two references do, or as the texture suggests.
        texture = blur(np.min([edge_strength(sight.rgb) for sight in sights], 0), 2)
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
        views = [sight for sight in self.sights if sight.valid[at][part].mean() > 0.3] or self.sights
        theirs = [palette(colour_bins(view.rgb[at]), near & view.valid[at]) for view in views]
        outlines = [outline_ratio(part, 2, photo, view.rgb[at], view.valid[at])[1] for view in views]
        rarity = strangeness(palette(self._bins[at], self.evidence[at] < -0.2))
        padded = np.pad(part, 8)
        thickness = distance_to(~part).max()
        return np.array([
            min(1 - np.minimum(colours / colours.sum(), 2 * other / max(other.sum(), 1)).sum() for other in theirs),
            np.log(np.median(outlines)),
            self._witnessed[at][part].mean(),
            (rarity[self._bins[at]] - rarity[self._rival_bins[at]])[part].mean(),
            self.evidence[at][part].mean(),
            # How well the views agree all round it. Nothing past the frame or the references' reach counts.
            self.evidence_in_photo(box)[ring].sum() / (dilate(padded, 8) & ~dilate(padded, 2)).sum(),
            np.log(min(thickness, 7)),
            np.log(np.clip(thickness / 7, 1, 2)),
        ])  # fmt: skip

    def evidence_of_whole(self, box: Box, part: Mask) -> Array:
        """Evidence for all of the thing that `part` belongs to: also where it is like the background, or unseen."""
        at = box.slices
        bins = self._bins[at]
        photo, seen, size = self.photo.rgb[at], self.seen[at], min(max(Box.around(part).size), 90)
        distance = distance_to(part) / size
        background = Sight(photo, (self.evidence[at] < 0) & (distance > 0.2))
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
        return (
            np.where(seen, np.maximum(evidence, np.where(reach > 0.5, bridge, -1)), unseen)
            + 2 * part
            - 0.1
            - (distance > 1)
        )


def _mismatch(first: Sight, second: Sight) -> Array:
    return np.where(first.valid & second.valid, mismatch(first.rgb, second.rgb), np.inf)


def _stands_still(canvas: Canvas, box: Box, part: Mask, relief: Relief) -> bool:
    """Whether the reference shows the same thing just where parallax alone could put it."""
    rig, thing = relief.rig, np.zeros_like(canvas.hole)
    thing[box.slices] = part
    canvas_from_host = np.linalg.solve(canvas.photo_from_canvas, rig.host.view_from_canvas)
    thing = sample(thing, transform(canvas_from_host, pixel_grid(rig.host.sight.size)))
    plate_from_host = locate(rig.host.sight.rgb, thing, rig.plate.sight.rgb)
    if plate_from_host is None:
        return False
    here = np.argwhere(thing).mean(0)[::-1]
    there = plate_from_host @ (*here, 1)
    return bool(np.hypot(*(displace(rig.epipole, there, parallax_between(rig.epipole, there, here)) - here)) < 1.5)
