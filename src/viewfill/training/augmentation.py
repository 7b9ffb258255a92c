"""Random changes to a whole batch. They run on the training device, as a loader could not keep a GPU busy with them."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from viewfill.learned.geometry import grid, in_frame, look


@dataclass(frozen=True)
class Crops:
    """One for each picture. A point p of a crop is at `scale * p + centre` in its picture, once that is rolled."""

    scale: Tensor  # batch x 1 x 2; negative across for a mirror image
    centre: Tensor
    roll: Tensor  # batch x 1

    @classmethod
    def random(cls, mirror: Tensor, tightest: float, roll: float, stretch: float = 0) -> "Crops":
        """`roll` and `stretch` are the spreads of the angle and of the log of the aspect ratio."""
        chance, noise = torch.rand_like(mirror.expand(-1, 1, 3)), torch.randn_like(mirror.expand(-1, 1, 3))
        share = ((1 - (1 - tightest) * chance[..., :1]) * (stretch * noise[..., :2]).exp()).clamp_max(1)
        scale = share * functional.pad(mirror, (0, 1), value=1.0)
        return cls(scale, (1 - share) * (2 * chance[..., 1:] - 1), roll * noise[..., 2])

    def of(self, pictures: Tensor, side: int) -> Tensor:
        return look(pictures, self._points(side)).unflatten(2, (side, side))

    def inside(self, side: int) -> Tensor:
        """1 at the crops' pixels that lie in their pictures."""
        return in_frame(self._points(side)).view(-1, 1, side, side)

    def within(self, points: Tensor) -> Tensor:
        """Where points of the pictures are in the crops."""
        return (_turned(points, -self.roll) - self.centre) / self.scale

    def lenses(self, focal: Tensor) -> Tensor:
        """From each picture's focal length, as a share of its side."""
        return torch.cat([2 * focal[:, None, None] / self.scale, -self.centre / self.scale], 2)

    def _points(self, side: int) -> Tensor:
        return _turned(self.scale * grid(self.scale.new_empty(0, 0, side, side)) + self.centre, self.roll)


def mirrors(like: Tensor) -> Tensor:
    """1 or -1 for each picture, batch x 1 x 1."""
    return 2.0 * (torch.rand(len(like), 1, 1, device=like.device) < 0.5) - 1


def levels(pictures: Tensor) -> Tensor:
    """From 0 to 1. Loaders send bytes, which are a quarter of the traffic."""
    return pictures.float() / 255


def recoloured(*batches: Tensor, chance: float = 0.3) -> list[Tensor]:
    """With the channels of some pictures swapped, alike in every batch."""
    draws = torch.rand(len(batches[0]), 4, 1, 1, device=batches[0].device)
    order = (draws[:, :3] * (draws[:, 3:] < chance)).argsort(dim=1, stable=True)
    return [pictures.gather(1, order.expand_as(pictures)) for pictures in batches]


def exposed(pictures: Tensor, strength: float = 1) -> Tensor:
    """As another exposure and white balance would show them, with some noise."""
    draws = strength * torch.randn(len(pictures), 6, 1, 1, device=pictures.device)
    gain, gamma = (0.12 * draws[:, :1] + 0.03 * draws[:, 1:4]).exp(), (0.1 * draws[:, 4:5]).exp()
    return (pictures**gamma * gain + 0.006 * draws[:, 5:] * torch.randn_like(pictures)).clamp(0, 1)


def moved_holes(holes: Tensor, side: int) -> Tensor:
    """Each hole given to the next picture, mirrored or not, and shifted by up to a quarter of the picture."""
    mirror = mirrors(holes)
    shift = torch.rand_like(mirror.expand(-1, 1, 2)) - 0.5
    crops = Crops(functional.pad(mirror, (0, 1), value=1.0), shift, 0 * mirror[..., 0])
    return (crops.of(holes.float().roll(1, 0), side) > 0.5).float()


def windows(batch: Tensor, side: int) -> Tensor:
    """One random window of all the pictures, mirrored or not, with no resampling."""
    corner = torch.randint(batch.shape[2] - side + 1, (2, 1), device=batch.device)
    rows, columns = corner + torch.arange(side, device=batch.device)
    return batch[:, :, rows][..., torch.where(mirrors(batch)[0, 0] > 0, columns, columns.flip(0))]


def spread(values: Tensor, weight: Tensor) -> Tensor:
    """`values` where `weight` is 1, and elsewhere a smooth mean of those round about."""
    if min(values.shape[2:]) < 4:
        return (values * weight).sum((2, 3), keepdim=True).expand_as(values) / (weight.sum((2, 3), keepdim=True) + 1e-6)
    total, mass = (functional.avg_pool2d(plane, 4, 2, 1) for plane in (values * weight, weight))
    coarse = spread(total / (mass + 1e-6), (2 * mass).clamp_max(1))
    return weight * values + (1 - weight) * functional.interpolate(coarse, values.shape[2:], mode="bilinear")


def _turned(points: Tensor, angle: Tensor) -> Tensor:
    (x, y), cos, sin = points.unbind(-1), angle.cos(), angle.sin()
    return torch.stack([cos * x - sin * y, sin * x + cos * y], -1)
