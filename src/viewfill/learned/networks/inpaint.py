"""InpaintNet: features of the filled picture, at several levels, modulate a Gaussian latent on its way to a picture."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from viewfill.learned.networks.layers import Residual, halving, silent
from viewfill.learned.refinement import LATENT_CHANNELS, latent_shape

_SOFTENINGS = 4


class InpaintNet(nn.Module):
    """It generates a correction to the filled picture, and so starts as the identity."""

    def __init__(self, *, width: int) -> None:
        super().__init__()
        self.settings = {"width": width}
        widths = [width, 2 * width, 3 * width, 4 * width]
        self.conditions = nn.ModuleList(
            [
                halving(8, width),
                *(nn.Sequential(halving(a, b), Residual(b, 1 + (b > 2 * width))) for a, b in pairwise(widths)),
            ]
        )
        self.generator = nn.ModuleList(_Modulated(a, b) for a, b in pairwise([LATENT_CHANNELS, *widths[::-1]]))
        self.finish = silent(width, 3 + _SOFTENINGS)

    def forward(self, filled: Tensor, hole: Tensor, trust: Tensor, latent: Tensor) -> Tensor:
        """The paper's I_g. `trust` is 1 on known pixels, 0 on invented ones, and between on those of the reference."""
        bands = _bands(filled)
        features = torch.cat([2 * filled - 1, 8 * bands[0], hole, trust], 1).contiguous(
            memory_format=torch.channels_last
        )
        conditions = []
        for level in self.conditions:
            conditions.append(features := level(features))
        for level, condition in zip(self.generator, reversed(conditions), strict=True):
            latent = level(latent, condition)
        found = functional.interpolate(self.finish(latent).float(), scale_factor=2, mode="bilinear")
        # Sharpening or softening each band of detail takes the network one number, where redrawing it takes many.
        return filled + 0.1 * found[:, :3] + sum(found[:, 3 + k, None].tanh() * band for k, band in enumerate(bands))


class _Modulated(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.mix = nn.Sequential(
            nn.Conv2d(inputs, width, 3, padding=1, bias=False), nn.BatchNorm2d(width, affine=False)
        )
        self.modulation = nn.Conv2d(width, 2 * width, 1)

    def forward(self, latent: Tensor, condition: Tensor) -> Tensor:
        gain, offset = self.modulation(condition).chunk(2, 1)
        return functional.silu(
            functional.interpolate(self.mix(latent), condition.shape[2:], mode="bilinear") * gain + offset
        )


def _bands(pictures: Tensor) -> list[Tensor]:
    """The detail of each octave, finest first, all at full size."""
    levels, small = [pictures], pictures
    for _ in range(_SOFTENINGS):
        small = functional.avg_pool2d(small, 4, 2, 1, count_include_pad=False)
        levels.append(functional.interpolate(small, pictures.shape[2:], mode="bilinear"))
    return [fine - coarse for fine, coarse in pairwise(levels)]


def sample_latent(like: Tensor, generator: torch.Generator | None = None) -> Tensor:
    return torch.randn(latent_shape(like.shape), generator=generator, device=like.device)
