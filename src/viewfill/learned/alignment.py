"""The image alignment module: the 3D projection, then the 2D transformation round the hole."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from viewfill.imaging.filters import blur, erode
from viewfill.imaging.membrane import membrane
from viewfill.learned.fitting import Warp
from viewfill.learned.geometry import POSE_SIZE, coarse_from_fine, freedom, grid, look, reproject, warped, whole_pose
from viewfill.learned.networks.pose import surround_of
from viewfill.learned.pair import Pair
from viewfill.learned.polish import detail, polished
from viewfill.learned.tensors import resized, resized_mask, to_array, to_tensor
from viewfill.learned.weights import Network, load_network

# tools/polish_constants.py chooses the polish's constants, here and in polish.py.
# Of the photo and the reference. The network matches across a change of scale of about 1.4; these reach further.
_ZOOMS = ((1, 1), (1.75, 1), (1, 1.75))
_SURE_LIKENESS = 0.6  # above it, no other zoom is tried
_WHOLE_SIDES = (64, 128)  # of the polish over the whole picture
_FAR_WEIGHT = 0.05  # in the last polish of the pose, of pixels that are not round the hole
_FINE_SIDES = (128, 256, 512)  # of the last polish of each pose
_ROUNDS = 2  # of carrying depth into the hole: where a point lands depends on its depth, and the reverse
_DEPTH_BLUR = 1  # unblurred, the rounds amplify the depth's ripples


@dataclass(frozen=True)
class Alignment:
    """Where the reference sees each point of the photo. With no motion in it, the two frames simply coincide."""

    lenses: Tensor
    inverse_depth: Tensor
    pose: Tensor
    motion: Tensor

    def landing(self, points: Tensor) -> Tensor:
        points = coarse_from_fine(self.motion, self.lenses[:, 0], points)
        return reproject(self.pose, self.lenses, points, look(self.inverse_depth, points)[:, 0])[0]

    def view(self, pair: Pair) -> tuple[Tensor, Tensor]:
        """The aligned picture, I_coarse or I_fine, and M_valid."""
        return warped(pair.reference, pair.usable, self.landing(grid(pair.photo)), pair.photo)

    def likeness(self, pair: Pair) -> float:
        """The correlation of the coarse detail of the photo and of the aligned picture."""
        (ours, known), (theirs, valid) = detail(pair.photo, pair.known, 64), detail(*self.view(pair), 64)
        both = known & valid
        ours, theirs = ours[both], theirs[both]
        # The added term keeps a sliver of overlap from passing by chance.
        return float(ours @ theirs / (np.sqrt((ours @ ours) * (theirs @ theirs)) + 0.02 * both.size))

    def misfit(self, pair: Pair) -> float:
        """The mean difference in fine detail round the hole, which is what the polish means to lower."""
        (ours, known), (theirs, valid) = detail(pair.photo, pair.known, 256), detail(*self.view(pair), 256)
        weight = to_array(resized(surround_of(resized(pair.hole, 64, 64)), *known.shape))[..., 0] * known * valid
        return float((np.abs(ours - theirs) * weight).sum() / weight.sum()) if weight.any() else np.inf


def unaligned(pair: Pair) -> Alignment:
    lenses = pair.lenses[:, :1].expand(-1, 2, -1)
    return Alignment(lenses, torch.ones(1, 1, 1, 1), torch.zeros(1, POSE_SIZE), torch.zeros(1, 4))


def align_3d(pair: Pair, weights: Path, polish: bool) -> Alignment:
    alignment = align_whole(pair, weights, polish)
    if not polish:
        return alignment
    region = surround_of(resized(pair.hole, 64, 64)).clamp_min(_FAR_WEIGHT)
    return _with_hole_depth(pair, _polish_3d(pair, alignment, _FINE_SIDES, region))


def align_whole(pair: Pair, weights: Path, polish: bool) -> Alignment:
    """The 3D pose that suits the whole picture, before any of that fit is given up for the hole's surround."""
    network = load_network("pose3d", weights)
    rows, columns = (max(side // 4, 1) for side in pair.photo.shape[2:])
    depth = torch.ones(1, 1, rows, columns) if pair.photo_depth is None else pair.photo_depth
    start = replace(unaligned(pair), lenses=pair.lenses, inverse_depth=depth)
    if pair.photo_depth is None:  # a pose for a flat scene serves to bring the reference's depth over
        start = _with_hole_depth(pair, _posed(network, pair, start))
    if not polish:
        return _with_hole_depth(pair, _posed(network, pair, start))
    candidates = []
    for zooms in _ZOOMS:
        rough = _polish_3d(pair, _posed(network, pair, start, zooms), (64,))
        candidates.append((rough.likeness(pair), rough))
        if candidates[-1][0] > _SURE_LIKENESS:
            break
    return _with_hole_depth(pair, _polish_3d(pair, max(candidates, key=itemgetter(0))[1], _WHOLE_SIDES))


def align_2d(pair: Pair, alignment: Alignment, weights: Path, polish: bool) -> Alignment:
    network, photo_lens = load_network("pose2d", weights), alignment.lenses[:, 0]
    coarse, side = alignment.view(pair), network.input_side
    surround = surround_of(1 - resized_mask(1 - pair.hole, side, side))
    pictures, masks = map(torch.cat, zip((pair.photo, pair.known), coarse, strict=True))
    motion = network(resized(pictures, side, side), resized_mask(masks, side, side), surround, photo_lens)
    if polish:
        motion = polished(
            (pair.photo, pair.known),
            coarse,
            surround,
            lambda points: lambda motion: coarse_from_fine(motion, photo_lens, points),
            motion,
            _FINE_SIDES,
        )
    return replace(alignment, motion=motion)


def _posed(network: Network, pair: Pair, alignment: Alignment, zooms: tuple[float, float] = (1, 1)) -> Alignment:
    """Pose3DNet's pose. Showing it only the middle of a picture is a longer lens, and leaves the pose as it is."""
    side = network.input_side

    def middle(planes: Tensor, zoom: float) -> Tensor:
        margin = round(side * (zoom - 1) / 2)
        return resized(planes, side + 2 * margin, side + 2 * margin)[
            ..., margin : margin + side, margin : margin + side
        ]

    views = (pair.photo, pair.known, alignment.inverse_depth), (pair.reference, pair.usable, pair.reference_depth)
    pictures, valid, depths = (torch.cat(list(map(middle, planes, zooms))) for planes in zip(*views, strict=True))
    lenses = alignment.lenses * torch.tensor(zooms)[:, None]
    pose = network(pictures, (valid > 0.99).float(), depths, lenses, pair.free_focal)
    return replace(alignment, pose=whole_pose(pose))  # an ONNX file of format 1 gives six parts


def _polish_3d(pair: Pair, start: Alignment, sides: Sequence[int], region: Tensor | None = None) -> Alignment:
    free = freedom(pair.free_focal)

    def warp_of(points: Tensor) -> Warp:
        depth = look(start.inverse_depth, points)[:, 0]
        return lambda pose: reproject(pose * free, start.lenses, points, depth)[0]

    views = (pair.photo, pair.known), (pair.reference, pair.usable)
    region = torch.ones(1, 1, 1, 1) if region is None else region
    return replace(start, pose=polished(*views, region, warp_of, start.pose, sides))


def _with_hole_depth(pair: Pair, alignment: Alignment) -> Alignment:
    """Complete the depth in the hole from the reference's, since the reference is what sees behind it."""
    depth, points = alignment.inverse_depth, grid(alignment.inverse_depth)
    trusted = erode(to_array(resized_mask(pair.known, *depth.shape[2:]))[..., 0] > 0, 1)
    for _ in range(_ROUNDS):
        landing, scale = reproject(alignment.pose, alignment.lenses, points, depth.flatten(1))
        carried = look(pair.reference_depth, landing) * scale.clamp(0.2, 5)
        theirs = blur(to_array(carried.view_as(depth)), _DEPTH_BLUR)
        if pair.photo_depth is None or not trusted.any():
            depth = to_tensor(theirs / max(theirs.mean(), 1e-6))
        else:
            ours = to_array(pair.photo_depth)
            theirs *= ours[trusted].mean() / max(theirs[trusted].mean(), 1e-6)
            depth = to_tensor(theirs + membrane(ours - theirs, trusted))
    return replace(alignment, inverse_depth=depth)
