"""What stands in a reference and must not be copied: the masked thing itself, and whatever the photo contradicts."""

import cv2
import numpy as np

from viewfill.align.depth_map import DepthMap
from viewfill.align.photometry import lit_like
from viewfill.align.view import WindowedView
from viewfill.gather.difference import difference, excess, in_shadow, ownership
from viewfill.gather.lookalike import locate
from viewfill.gather.palette import colour_bins, odds, palette
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.filters import dilate, distance_to, erode, median, resize
from viewfill.imaging.graph_cut import attached, cut_out
from viewfill.imaging.superpixels import superpixels_of

_BENEFIT_OF_DOUBT = 0.15  # the evidence against an obstacle, where there is no other


def find_obstacles(depth_map: DepthMap, hole: Mask) -> Mask:
    """The pixels of the reference that show an obstacle. `hole` covers the pair's window, at any size."""
    target, photo = depth_map.pair.target.image, depth_map.photo
    hole, reference = resize(hole, target.size), lit_like(depth_map.pair.reference.image, photo)
    behind_hole, comparable = depth_map.pull(hole) & reference.valid, photo.valid & reference.valid
    if not (behind_hole.any() and comparable.any()):
        return np.zeros_like(hole)
    unlike = difference(reference.rgb, photo.rgb)
    noise = median(unlike[comparable])
    same = cv2.blur(unlike, (3, 3)) < 8 + 3 * noise
    if (~same & erode(behind_hole, 1)).sum() < 0.02 * behind_hole.sum():
        return dilate(behind_hole, 3)  # it shows just what the photo does

    # Where the two agree inside the hole, that may be background within a loose mask.
    thing = hole & ~_landed(depth_map.landing[same & behind_hole], hole.shape)
    explained = comparable & same
    bins, target_bins = colour_bins(reference.rgb), colour_bins(target.rgb)
    scene_colours, thing_colours = palette(target_bins, target.valid), palette(target_bins, erode(thing, 1))
    look = odds(thing_colours, scene_colours)

    evidence, slack = np.full(hole.shape, -_BENEFIT_OF_DOUBT, np.float32), 0.0
    if (reference_from_target := locate(target.rgb, thing, reference.rgb)) is not None:
        evidence = _pattern_evidence(target, hole, reference, reference_from_target, look[bins])
    elif _colours_recur(thing_colours, look, palette(bins, reference.valid & ~explained)):
        # Found by colour alone, a thing lacks its dull parts and the shadow at its foot.
        evidence, slack = np.clip(look[bins] - 0.7, -1, 2), 0.08
    intruders = _intruders(reference, photo, behind_hole, noise, scene_colours)
    if intruders.any():
        evidence = np.maximum(
            evidence, _intruder_evidence(intruders, odds(palette(bins, intruders), scene_colours)[bins])
        )
    evidence = (evidence - 1.5 * explained) * reference.valid
    if evidence.max() <= 0:
        return np.zeros_like(hole)
    found = cut_out(superpixels_of(reference.rgb, 4), evidence, 2)
    return dilate(found, 2 + slack * np.sqrt(found.sum()))


def _landed(points: Array, shape: tuple[int, ...]) -> Mask:
    """The pixels that points fall on, without pinholes."""
    hit = np.zeros(shape, bool)
    x, y = np.rint(points).astype(int).clip(0, (shape[1] - 1, shape[0] - 1)).T
    hit[y, x] = True
    return erode(dilate(hit, 1), 1)


def _pattern_evidence(
    target: WindowedView, hole: Mask, reference: WindowedView, reference_from_target: Array, look: Array
) -> Array:
    """The thing is where the hole's content recurs, and near there in its own colours."""
    carried = cv2.warpAffine(hole.view(np.uint8), reference_from_target, reference.size, flags=cv2.INTER_NEAREST) > 0
    alike = (
        cv2.blur(excess(reference.rgb, cv2.warpAffine(target.rgb, reference_from_target, reference.size)), (3, 3)) < 20
    )
    nearness = np.exp(-distance_to(carried) / (0.1 * np.sqrt(hole.sum()) + 1))
    return 0.7 * np.clip(look - 1, -1, 1.5) * nearness + 2 * (carried & alike) - 0.3 * ~carried


def _colours_recur(thing: Array, look: Array, unexplained: Array) -> bool:
    """A thing that has turned or moved its limbs still wears the colours that the scene lacks, in like amounts."""
    telling = thing * (look > 2.5)
    recurring = np.minimum(telling, 1.5 * unexplained).sum()
    return bool(telling.sum() > 0.15 * thing.sum() and recurring > 0.5 * telling.sum())


def _intruders(reference: WindowedView, photo: WindowedView, behind_hole: Mask, noise: float, scene: Array) -> Mask:
    """What the reference shows beside the hole and the photo does not, if it reaches the hole."""
    comparable = reference.valid & photo.valid
    odd = comparable & (
        np.minimum(excess(reference.rgb, photo.rgb, 2), excess(in_shadow(reference, photo), photo.rgb, 2))
        > 20 + 4 * noise
    )
    odd = attached(dilate(erode(dilate(odd, 1), 2), 1), dilate(behind_hole, 3))
    count, parts, stats, _ = cv2.connectedComponentsWithStats(odd.view(np.uint8))
    in_reference = ownership(parts, count, reference.rgb, photo.rgb, comparable, scene) > 0.35
    return odd & (in_reference & (stats[:, cv2.CC_STAT_AREA] > 30))[parts]


def _intruder_evidence(intruders: Mask, look: Array) -> Array:
    """An intruder goes on behind the hole, in its own colours, for about as far as it is large."""
    nearness = np.exp(-distance_to(intruders) / np.sqrt(intruders.sum()))
    return np.where(intruders, 2, np.clip(look - 1.5, 0, 2) * nearness / 2 - _BENEFIT_OF_DOUBT)
