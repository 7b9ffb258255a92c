"""3DFill's two warps, for training and inference alike.

Points are (..., N, 2), from -1 to 1 across a picture's frame, so that nothing depends on its resolution. A lens is
(fx, fy, cx, cy) in the same units, and `lenses` stacks the photo's and the reference's.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from viewfill.imaging.projection import project

PAPER_FOCAL = 750 / 512  # as a share of the long side
POSE_SIZE = 10
_BEHIND = 9.0  # where points behind the reference's camera land: far outside its frame


def lens(size: tuple[int, int], focal: float | None = None) -> Tensor:
    """The intrinsics K of a picture of (width, height), from its focal length in pixels."""
    focal = focal or PAPER_FOCAL * max(size)
    return torch.tensor([2 * focal / size[0], 2 * focal / size[1], 0, 0])


def grid(like: Tensor) -> Tensor:
    """The centres of the pixels of a batch of pictures, row by row: 1 x N x 2."""
    y, x = ((2 * torch.arange(count, device=like.device) + 1) / count - 1 for count in like.shape[2:])
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), -1).view(1, -1, 2)


def reproject(pose: Tensor, lenses: Tensor, points: Tensor, inverse_depth: Tensor) -> tuple[Tensor, Tensor]:
    """Eq. 1: where the reference sees points of the photo, and their depth there over their depth here.

    `pose` is (..., POSE_SIZE). It starts with the paper's translation and angles about x, y and z, applied in that
    order. Then comes what the paper assumes: a plane added to the inverse depth, which a relative depth model leaves
    open, and the log of a factor on both focal lengths.
    """
    translation, angles, (across, down, offset) = (pose[..., k : k + 3, None].unbind(-2) for k in (0, 3, 6))
    zoom = pose[..., 9:, None].exp()
    x, y = (_rays(lenses[..., 0, :], points) / zoom).unbind(-1)
    x, y, scale = project(_rotation(angles), translation, x, y, inverse_depth + across * x + down * y + offset)
    landing = _points(lenses[..., 1, :], zoom * torch.stack([x, y], -1))
    return torch.where(scale[..., None] > 0.05, landing, _BEHIND), scale


def whole_pose(start: Tensor) -> Tensor:
    """A pose from its first parts, such as the paper's six."""
    return functional.pad(start, (0, POSE_SIZE - start.shape[-1]))


def freedom(free_focal: Tensor) -> Tensor:
    """1 for each part of a pose that may change, from 1 for each pair (batch x 1) whose lenses are only assumed."""
    return functional.pad(free_focal, (POSE_SIZE - 1, 0), value=1.0)


def coarse_from_fine(motion: Tensor, photo_lens: Tensor, points: Tensor) -> Tensor:
    """The inverse of Eq. 3, which sampling needs. `motion` is (..., 4): angle, shift and log scale."""
    angle, shift_x, shift_y, zoom = motion[..., None].unbind(-2)
    rays = _rays(photo_lens, points)
    x, y = rays[..., 0] - shift_x, rays[..., 1] - shift_y
    cos, sin = angle.cos() / zoom.exp(), angle.sin() / zoom.exp()
    return _points(photo_lens, torch.stack([cos * x + sin * y, cos * y - sin * x], -1))


def look(pictures: Tensor, points: Tensor) -> Tensor:
    """Bilinear samples, batch x channels x N, repeating each picture past its edges."""
    return functional.grid_sample(pictures, points[:, None], padding_mode="border", align_corners=False)[:, :, 0]


def in_frame(points: Tensor) -> Tensor:
    return (points.abs().amax(-1) < 1).float()


def warped(pictures: Tensor, valid: Tensor, landing: Tensor, like: Tensor) -> tuple[Tensor, Tensor]:
    """`pictures` at the `landing` of each pixel of `like`, and the paper's M_valid."""
    shape = like.shape[2:]
    lands_well = (look(valid, landing) > 0.99) * in_frame(landing)[:, None]
    return look(pictures, landing).unflatten(2, shape), lands_well.unflatten(2, shape)


def _rays(lens: Tensor, points: Tensor) -> Tensor:
    return (points - lens[..., None, 2:]) / lens[..., None, :2]


def _points(lens: Tensor, rays: Tensor) -> Tensor:
    return rays * lens[..., None, :2] + lens[..., None, 2:]


def _rotation(angles: Sequence[Tensor]) -> list[list[Tensor]]:
    (cx, cy, cz), (sx, sy, sz) = torch.stack(tuple(angles)).cos(), torch.stack(tuple(angles)).sin()
    return [
        [cz * cy, cz * sy * sx - sz * cx, cz * sy * cx + sz * sx],
        [sz * cy, sz * sy * sx + cz * cx, sz * sy * cx - cz * sx],
        [-sy, cy * sx, cy * cx],
    ]
