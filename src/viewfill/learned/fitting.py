"""Gauss-Newton steps for the few parameters of a warp. Differentiable, and made of operations that ONNX has."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import torch
from torch import Tensor

# From parameters (..., batch, P) to where some fixed points land (..., batch, N, 2).
Warp: TypeAlias = Callable[[Tensor], Tensor]

_NUDGE = 1e-3
_DAMPING = 30.0
_RELATIVE_DAMPING = 1e-6  # holds still what the matches hardly tell, such as the plane when the camera only turned


@dataclass(frozen=True)
class Guess:
    """Where a network thinks that each point lands, and how surely in each direction."""

    landing: Tensor  # batch x N x 2
    sureness: Tensor  # batch x N x 3: the upper triangle of a matrix that turns a miss into standard deviations

    def carried(self, landing: Tensor) -> "Guess":
        """The same guess in another frame, which is turned and scaled too little to change its sureness."""
        return Guess(landing, self.sureness)

    def deviations(self, miss: Tensor) -> Tensor:
        a, b, c = self.sureness.unbind(-1)
        return torch.stack([a * miss[..., 0] + b * miss[..., 1], c * miss[..., 1]], -1)


def linearised(warp: Warp, parameters: Tensor) -> tuple[Tensor, Tensor]:
    """Where the points land, and how that changes with each parameter (P x batch x N x 2)."""
    count = parameters.shape[-1]
    nudges = _NUDGE * torch.eye(count + 1, dtype=parameters.dtype, device=parameters.device)[:, 1:]
    landings = warp(parameters + nudges[:, None])
    return landings[0], (landings[1:] - landings[0]) / _NUDGE


def gauss_newton_step(slopes: Tensor, misses: Tensor, weights: Tensor, damping: Tensor | float) -> Tensor:
    """The change of parameters that best cancels `misses` (batch x M), given their `slopes` (P x batch x M)."""
    count = len(slopes)
    identity = torch.eye(count, device=slopes.device)
    with torch.autocast(slopes.device.type, enabled=False):
        system = (slopes * weights).transpose(0, 1) @ torch.cat([slopes, -misses[None]]).permute(1, 2, 0)
    system = system + torch.nn.functional.pad(identity * damping, (0, 1))
    for pivot in range(count):  # Gauss-Jordan, as ONNX has no solver. A positive definite system needs no pivoting.
        row = system[:, pivot : pivot + 1] / system[:, pivot : pivot + 1, pivot : pivot + 1]
        system = torch.where(identity[:, pivot : pivot + 1] > 0, row, system - system[:, :, pivot : pivot + 1] * row)
    return system[:, :, count]


def fit(warp: Warp, start: Tensor, guess: Guess, weights: Tensor, tolerances: Sequence[float]) -> Tensor:
    """Parameters that bring the points where `guess` says, with one robust step at each tolerance.

    Gradients reach the guess through the last step alone, which is exact enough once the fit has settled.
    """
    parameters = start
    for tolerance in tolerances:
        parameters = parameters.detach()
        landing, slopes = linearised(warp, parameters)
        misses = guess.deviations(landing - guess.landing)
        robust = weights / (1 + misses.detach().square().sum(-1) / tolerance**2)
        per_axis = robust[..., None].expand_as(misses).flatten(1)
        slopes = guess.deviations(slopes).flatten(2)
        stiffest = (slopes.detach().square() * per_axis.detach()).sum(2).amax(0)
        damping = _DAMPING + _RELATIVE_DAMPING * stiffest[:, None, None]
        parameters = parameters + gauss_newton_step(slopes, misses.flatten(1), per_axis, damping)
    return parameters
