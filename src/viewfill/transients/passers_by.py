"""With no mask: find what stands in the photo that the other views show to be passing."""

from collections.abc import Sequence

import numpy as np

from viewfill.align.depth_map import DepthMap
from viewfill.align.hole_groups import Window
from viewfill.gather.lookalike import locate
from viewfill.gather.sources import Source
from viewfill.imaging.arrays import Mask
from viewfill.imaging.boxes import Box
from viewfill.imaging.filters import dilate, erode
from viewfill.imaging.graph_cut import attached, cut_out, parts_of
from viewfill.imaging.projection import displace, parallax_between, pixel_grid, transform
from viewfill.imaging.sampling import sample
from viewfill.imaging.superpixels import superpixels_of
from viewfill.transients.comparison import Comparison
from viewfill.transients.shadows import find_shadows

_COHESION = 1.5
# Logistic regression on `Comparison.signs`; docs/architecture.md says how it was fitted.
_SIGN_WEIGHTS = np.array([1.5, 1.1, 1.2, 0.5, 1.5, -4.7, 1.3, 1.3, 2.5])
_SIGN_BIAS = -10.1
_DOUBTFUL = -2  # log odds down to which a part still goes, if it adjoins one that is surely passing


def find_passers(window: Window, sources: Sequence[Source], keep: Mask | None) -> Mask:
    """Whole passing things and their shadows, on the window."""
    photo = window.photo
    if not any((source.warp.image.valid & photo.valid).any() for source in sources):
        return np.zeros_like(photo.valid)
    comparison = Comparison(photo, [source.warp for source in sources])
    superpixels = superpixels_of(photo.rgb, 5)
    odd = cut_out(superpixels, comparison.evidence, _COHESION)
    ours = np.full_like(comparison.evidence, -1)
    for box, part in parts_of(odd):
        np.copyto(ours[box.slices], comparison.evidence_in_photo(box), where=dilate(part, 2))

    whole, cores = np.full_like(ours, -1), np.zeros_like(odd)
    frame = np.pad(np.zeros_like(odd)[2:-2, 2:-2], 2, constant_values=True)
    for box, part in parts_of(cut_out(superpixels, ours, _COHESION)):
        if keep is not None and keep[box.slices][part].mean() > 0.5:
            continue
        odds_of_passing = comparison.signs(box, part) @ _SIGN_WEIGHTS + _SIGN_BIAS
        if (
            odds_of_passing < _DOUBTFUL
            or np.mean([_stands_still(window, box, part, s.depth_map) for s in sources]) >= 0.5
        ):
            continue
        whole[box.slices] = np.maximum(whole[box.slices], comparison.evidence_of_whole(box, part))
        # At the frame, depth is least sure and only half of the outline can be checked.
        cores[box.slices] |= part & (odds_of_passing > 1.5 * (part & frame[box.slices]).any())
    things = attached(cut_out(superpixels, whole, _COHESION), cores)
    if things.any():
        things |= find_shadows(photo, things, comparison.images, only_darker=True)
    for box, thing in parts_of(things):
        # Bays in an outline are mostly places where the thing happens to look like what is behind it.
        bay = min(0.15 * np.sqrt(thing.sum()), 12)
        things[box.slices] |= erode(dilate(thing, bay), bay)
    return dilate(things, 3) | dilate(things & ~comparison.seen, 6)


def _stands_still(window: Window, box: Box, part: Mask, depth_map: DepthMap) -> bool:
    """Whether the reference shows the same thing just where parallax alone could put it."""
    pair, thing = depth_map.pair, np.zeros_like(window.hole)
    thing[box.slices] = part
    window_from_target = np.linalg.solve(window.photo_from_window, pair.target.view_from_window)
    thing = sample(thing, transform(window_from_target, pixel_grid(pair.target.image.size)))
    reference_from_target = locate(pair.target.image.rgb, thing, pair.reference.image.rgb)
    if reference_from_target is None:
        return False
    here = np.argwhere(thing).mean(0)[::-1]
    there = reference_from_target @ (*here, 1)
    return bool(np.hypot(*(displace(pair.epipole, there, parallax_between(pair.epipole, there, here)) - here)) < 1.5)
