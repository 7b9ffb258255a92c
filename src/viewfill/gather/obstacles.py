"""What stands in a reference that must not be copied: the masked thing itself, or anything the photo contradicts."""

import cv2
import numpy as np

from viewfill.align.facets import cut_facets
from viewfill.align.relief import Relief
from viewfill.align.sampling import sample
from viewfill.align.view import Sight
from viewfill.arrays import Array, Mask
from viewfill.blend.colour import fit_colour
from viewfill.filters import blur, dilate, distance_to, erode, local_mean, resize
from viewfill.gather.cut import cut_out
from viewfill.gather.difference import difference, excess, outline_ratio, relit
from viewfill.gather.lookalike import locate
from viewfill.gather.palette import colour_bins, odds, palette
from viewfill.tune import T

DEBUG = {}
def find_obstacles(relief: Relief, hole: Mask) -> Mask:
    """The pixels of the plate that show an obstacle. `hole` covers the rig's canvas, at any size."""
    host = relief.rig.host.sight
    hole = resize(hole, host.size)
    landing, photo, plate = relief.landing, relief.photo.rgb, relief.rig.plate.sight
    behind_hole, comparable = relief.pull(hole) & plate.valid, relief.photo.valid & plate.valid
    plate = relit(plate, fit_colour(plate.rgb, photo, comparable))
    if not (behind_hole.any() and comparable.any()):
        return relief.blocked

    unlike = difference(plate.rgb, photo)
    noise = float(np.median(unlike[comparable]))
    same = cv2.blur(unlike, (3, 3)) < 8 + 3 * noise
    if (~same & erode(behind_hole, 1)).sum() < 0.02 * behind_hole.sum():
        return dilate(behind_hole, 3)  # it shows just what the photo does

    # Where the two agree inside the hole, that may be background seen through a loose mask.
    thing = hole & ~sample(same & behind_hole, _returning(landing))
    scene_colours = palette(colour_bins(host.rgb), host.valid)
    bins = colour_bins(plate.rgb)
    evidence = _thing_evidence(host, hole, thing, plate, bins, scene_colours, ~(comparable & same))
    intruders = _intruders(plate.rgb, photo, comparable, behind_hole, noise)
    DEBUG.update(thing=evidence is not None, intruders=intruders.sum())
    if evidence is None and not intruders.any():
        return relief.blocked

    if evidence is None:
        evidence = np.full(hole.shape, -T("prior", 0.15), np.float32)
    if intruders.any():
        nearness = np.exp(-distance_to(intruders) / (T("reach", 1.0) * np.sqrt(intruders.sum())))
        look = odds(palette(bins, intruders), scene_colours)[bins] - T("io", 1.5)
        evidence = np.maximum(evidence, np.clip(look, 0, 2) * nearness * T("iw", 0.5) - T("prior", 0.15))
        evidence[intruders] = 2
    evidence[comparable & same] -= 1.5
    evidence[~plate.valid] = 0
    DEBUG.update(evidence=evidence)
    return dilate(_filled(cut_out(cut_facets(plate.rgb, 4), evidence, T("coh", 2))), T("odil", 2))


def _returning(landing: Array) -> Array:
    """Roughly the inverse of a smooth warp."""
    from viewfill.align.projection import pixel_grid
    return 2 * pixel_grid(landing.shape[1::-1]) - landing


def _thing_evidence(host: Sight, hole: Mask, thing: Mask, plate: Sight, bins: Array, scene_colours: Array, unexplained: Mask) -> Array | None:
    """For each pixel of the plate, the evidence that it shows the masked thing; None if the thing is not there."""
    thing_colours = palette(colour_bins(host.rgb), erode(thing, 1))
    look = odds(thing_colours, scene_colours)
    plate_from_host = locate(host.rgb, thing, plate.rgb)
    if plate_from_host is not None:
        carried = cv2.warpAffine(hole.view(np.uint8), plate_from_host, plate.size, flags=cv2.INTER_NEAREST) > 0
        expected = cv2.warpAffine(host.rgb, plate_from_host, plate.size)
        alike = cv2.blur(excess(plate.rgb, expected), (3, 3)) < 20
        nearness = np.exp(-distance_to(carried) / (0.1 * np.sqrt(hole.sum()) + 1))
        DEBUG.update(how='pattern')
        return np.clip(look[bins] - 1, -1, 1.5) * nearness * 0.7 + 2 * (carried & alike) - 0.3 * ~carried
    # A thing that has turned or moved its limbs still wears the colours that the scene lacks.
    telling = thing_colours * (look > T("telling", 2.5))
    recurring = np.minimum(telling, 1.5 * palette(bins, plate.valid & unexplained)).sum()
    DEBUG.update(how='colour', rec=(recurring / max(telling.sum(), 1), telling.sum() / max(thing_colours.sum(), 1)))
    if telling.sum() < 0.15 * thing_colours.sum() or recurring <= T("recur", 0.5) * telling.sum():
        return None
    return np.clip(look[bins] - 0.7, -1, 2)


def _intruders(plate: Array, photo: Array, comparable: Mask, behind_hole: Mask, noise: float) -> Mask:
    """Things that the plate shows beside the hole and the photo does not, if they reach the hole."""
    odd = erode(comparable & (excess(plate, photo, 2) > T("odd", 20) + 4 * noise), 0)
    odd = cv2.morphologyEx(cv2.morphologyEx(odd.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3))), cv2.MORPH_OPEN, np.ones((3, 3)))
    count, parts, stats, _ = cv2.connectedComponentsWithStats(odd)
    touching = np.bincount(parts[dilate(behind_hole, 3)], minlength=count) > 0
    chosen = touching & (stats[:, 4] > T("oddarea", 30)) & (outline_ratio(parts, count, plate, photo, comparable) > T("own", 1.3))
    chosen[0] = False
    return chosen[parts]


def _filled(mask: Mask) -> Mask:
    """`mask` with the gaps that it encloses."""
    from scipy.ndimage import binary_fill_holes
    return binary_fill_holes(mask)
