"""3DFill from end to end: align, paste, refine."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch

from viewfill.images import Picture
from viewfill.imaging.arrays import Array, Mask, from_float, to_float, white
from viewfill.imaging.boxes import Box
from viewfill.imaging.projection import pixel_grid
from viewfill.imaging.sampling import sample
from viewfill.learned.alignment import Alignment, align_2d, align_3d, align_whole, unaligned
from viewfill.learned.pair import Pair, make_pair
from viewfill.learned.refinement import context_of, pasted, refined
from viewfill.learned.stored import folder_of
from viewfill.learned.weights import load_network
from viewfill.options import Options

_LEAST_LIKENESS = 0.35  # polishing brings an unrelated picture up to about 0.25
_POINTS_AT_ONCE = 500_000


@dataclass(frozen=True)
class Modules:
    """Which parts run. Only the ablations leave any out."""

    align_3d: bool = True
    align_2d: bool = True
    seamless: bool = True
    inpaint: bool = True
    rejection: bool = True  # of a reference that does not fit


@dataclass(frozen=True)
class Filled:
    layer: Array  # the photo's colour channels, with the hole filled
    seen: Mask
    confidence: float
    trust: Array  # of each pixel of `box`
    box: Box


def fill(
    photo: Picture,
    reference: Picture,
    hole: Mask,
    options: Options,
    modules: Modules | None = None,
    pair: Pair | None = None,
) -> Filled:
    """`pair` saves estimating depth again, when one job is run in several ways."""
    modules, weights = modules or Modules(), folder_of(options)
    options.report("estimating depth", 0.0)
    pair = pair or make_pair(photo, reference, hole, options)
    options.report("aligning", 0.4)
    alignment = _alignment(pair, weights, modules, options.polish)
    if options.polish:  # it can end in a worse minimum than the one that the networks found
        alignment = min(alignment, _alignment(pair, weights, modules, False), key=lambda each: each.misfit(pair))

    options.report("refining", 0.8)
    box = context_of(hole)
    aligned, valid = _aligned(alignment, photo, reference, box)
    valid &= not modules.rejection or _is_related(pair, alignment, weights)
    inside = hole[box.slices]
    filled, trust = pasted(to_float(photo.colours[box.slices]), aligned, inside, valid, modules.seamless)
    if modules.inpaint:
        filled = refined(load_network("inpaint", weights).on_arrays, filled, inside, trust, options.seed)
    layer, seen = photo.colours.copy(), np.zeros_like(hole)
    layer[box.slices][inside], seen[box.slices] = from_float(filled[inside], layer.dtype), inside & valid
    return Filled(layer, seen, float(trust[inside].mean().clip(0, 1)), trust, box)


def _alignment(pair: Pair, weights: Path, modules: Modules, polish: bool) -> Alignment:
    alignment = align_3d(pair, weights, polish) if modules.align_3d else unaligned(pair)
    return align_2d(pair, alignment, weights, polish) if modules.align_2d else alignment


def _aligned(alignment: Alignment, photo: Picture, reference: Picture, box: Box) -> tuple[Array, Mask]:
    """I_fine over `box` at full resolution, in one sampling of the reference through both warps, and M_valid."""
    points = (2 * (pixel_grid(box.size) + np.array(box[:2], np.float32)) + 1) / np.array(photo.size, np.float32) - 1
    parts = torch.from_numpy(points).view(1, -1, 2).split(_POINTS_AT_ONCE, 1)
    landing = torch.cat([alignment.landing(part) for part in parts], 1).view(points.shape).nan_to_num(9).numpy()
    valid = (np.abs(landing[..., 0]) < 1) & (np.abs(landing[..., 1]) < 1)
    positions = ((landing.clip(-1, 1) + 1) * np.array(reference.size, np.float32) - 1) / 2
    if reference.alpha is not None:
        valid &= ~sample(reference.alpha < white(reference.alpha.dtype) / 2, positions)
    return to_float(sample(reference.colours, positions, cv2.INTER_CUBIC)), valid


def _is_related(pair: Pair, alignment: Alignment, weights: Path) -> bool:
    """Likeness is of the whole picture, so the pose polished on the whole picture has the last word.

    A true reference can look unrelated under a rough pose, or under one fitted round the hole at the cost of the rest.
    """
    if alignment.likeness(pair) > _LEAST_LIKENESS:
        return True
    return align_whole(pair, weights, polish=True).likeness(pair) > _LEAST_LIKENESS
