"""The losses of alignment and of depth."""

import torch
from torch import Tensor
from torch.nn import functional

from viewfill.learned.fitting import Guess
from viewfill.learned.geometry import grid

_LEAST_OVERLAP = 0.25
_WORST_DIFFERENCE = 0.5


def photometric_loss(aligned: Tensor, truth: Tensor, valid: Tensor, region: Tensor) -> Tensor:
    """Eq. 2 where `region` is everything, and Eq. 4 where it is 1 - M_big.

    As published, both fall to zero when nothing projects into view. Here they are means over the valid pixels, and
    an overlap below a quarter of the region is made up with bad pixels.
    """
    weight = (valid * region).flatten(1)
    total = ((aligned - truth).abs().mean(1).flatten(1) * weight).sum(1)
    shortfall = (_LEAST_OVERLAP * region.flatten(1).sum(1) - weight.sum(1)).clamp_min(0)
    return ((total + _WORST_DIFFERENCE * shortfall) / (weight.sum(1) + shortfall + 1e-6)).mean()


def near_match_loss(guess: Guess, landing: Tensor, weight: Tensor) -> Tensor:
    """The negative log-likelihood of the true landing, under a Cauchy distribution round the guess."""
    misses = guess.deviations(guess.landing - landing).square().sum(-1)
    return weighted_mean(1.5 * misses.log1p() - (guess.sureness[..., 0] * guess.sureness[..., 2]).log(), weight)


def far_match_loss(logits: Tensor, landing: Tensor, weight: Tensor) -> Tensor:
    """Cross-entropy with the true landing, which is shared among the four cells round it."""
    side = round(logits.shape[1] ** 0.5)
    centres = grid(logits.new_empty(1, 1, side, side))
    across, down = (1 - (landing[:, :, None] - centres[:, None, :side, :1]).abs() * side / 2).clamp_min(0).unbind(-1)
    shares = (down[..., None] * across[:, :, None]).flatten(2)
    return weighted_mean(-(shares * (logits.log_softmax(2) + logits.log_softmax(1))).sum(2) / 2, weight)


def relief_loss(predicted: Tensor, truth: Tensor, weight: Tensor, noise: Tensor) -> Tensor:
    """The difference in inverse depth up to scale and an added plane, which is all that uncalibrated stereo gives.

    A picture counts for less when its true relief is not well above its `noise`, as when the camera only turned.
    """
    (ours, _), (theirs, spread) = _relief(predicted, weight), _relief(truth, weight)
    weight = weight * (spread**2 / (spread**2 + noise[:, None, None, None] ** 2 + 1e-9))
    return weighted_mean((ours - theirs).abs().log1p(), weight)


def scale_free_loss(predicted: Tensor, truth: Tensor, weight: Tensor) -> Tensor:
    """The difference in inverse depth up to scale, and in its slopes at three scales, which keeps edges sharp."""
    difference = predicted / predicted.mean((2, 3), keepdim=True) - truth
    loss = weighted_mean(difference.abs(), weight)
    for _ in range(3):
        for axis in (2, 3):
            loss = loss + weighted_mean(difference.diff(dim=axis).abs(), weight.narrow(axis, 1, weight.shape[axis] - 1))
        difference, weight = functional.avg_pool2d(difference, 2), functional.avg_pool2d(weight, 2)
    return loss


def _relief(depth: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    """`depth` less its best plane, over its mean size; and that size."""
    basis = functional.pad(grid(depth), (0, 1), value=1.0)
    with torch.autocast(depth.device.type, enabled=False):
        weighted = basis.mT * weight.flatten(2)
        normal = weighted @ basis + 1e-3 * torch.eye(3, device=depth.device)
        plane = torch.linalg.solve_ex(normal, weighted @ depth.flatten(2).mT).result
        relief = depth - (basis @ plane).view_as(depth)
    spread = (relief.abs() * weight).sum((2, 3), keepdim=True) / (weight.sum((2, 3), keepdim=True) + 1e-6)
    return relief / (spread + 1e-3), spread


def weighted_mean(values: Tensor, weight: Tensor) -> Tensor:
    return (values * weight).sum() / (weight.sum() + 1e-6)
