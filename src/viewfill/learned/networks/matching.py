"""Correlation layers: they turn two pictures into a guess at where each point of one is in the other."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from viewfill.learned.fitting import Guess
from viewfill.learned.geometry import grid
from viewfill.learned.networks.layers import Residual, convolution, halving, silent

_REACH = 2  # cells that the near matcher looks to each side


class NearMatcher(nn.Module):
    """Matches two nearly aligned pictures, on cells of 4x4 pixels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(halving(4, width // 2), halving(width // 2, width), Residual(width))
        self.descriptor = nn.Conv2d(width, width, 1)
        self.head = nn.Sequential(
            nn.Conv2d((2 * _REACH + 1) ** 2 + 2 * width, width, 1),
            nn.ReLU(inplace=True),
            convolution(width, width),
            Residual(width, 2),
            silent(width, 5),
        )

    def encode(self, pictures: Tensor, valid: Tensor) -> Tensor:
        """Features that ignore exposure, and whatever is where `valid` is 0."""
        area = valid.sum((2, 3), keepdim=True) + 1
        centred = (pictures - (pictures * valid).sum((2, 3), keepdim=True) / area) * valid
        contrast = centred.abs().sum((2, 3), keepdim=True).mean(1, keepdim=True) / area + 0.02
        return self.encoder(torch.cat([centred / contrast, valid], 1).contiguous(memory_format=torch.channels_last))

    def forward(self, ours: Tensor, theirs: Tensor) -> Guess:
        """Where each cell of `ours` is in `theirs`. Both come from `encode`."""
        (rows, columns), span = ours.shape[2:], 2 * _REACH + 1
        first, second = (functional.normalize(self.descriptor(features), dim=1) for features in (ours, theirs))
        second = functional.pad(second, (_REACH,) * 4)
        shifted = (second[:, :, y : y + rows, x : x + columns] for y in range(span) for x in range(span))
        likeness = torch.stack([(first * other).sum(1) for other in shifted], -1).permute(0, 3, 1, 2)
        peaks = (12 * likeness.float()).softmax(1)
        found = self.head(torch.cat([4 * peaks.to(ours.dtype), ours, theirs], 1)).float().flatten(2).transpose(1, 2)

        offsets = grid(ours.new_empty(1, 1, span, span)) * span / 2
        flow = (peaks.flatten(2).transpose(1, 2)[..., None] * offsets).sum(2) + found[..., :2]
        across, down = (4 * (found[..., 2:4] / 4).tanh()).exp().unbind(-1)
        sureness = torch.stack([across, found[..., 4] * across, down], -1)
        return Guess(grid(ours) + flow * 2 / columns, sureness * columns / 2)


class FarMatcher(nn.Module):
    """Matches every cell of 8x8 pixels with every other, by its features, its depth and its surroundings."""

    def __init__(self, width: int) -> None:
        super().__init__()
        wide = 2 * width
        blocks = Residual(wide), Residual(wide, 2), Residual(wide)
        self.encoder = nn.Sequential(halving(width + 1, wide), *blocks, nn.Conv2d(wide, wide, 1))

    def forward(self, features: Tensor, inverse_depth: Tensor) -> tuple[Tensor, Tensor]:
        """From the photos followed by the references: batch x N x N logits, and the N cells' centres."""
        depth = functional.avg_pool2d(inverse_depth, 4).to(features.dtype)
        cells = self.encoder(torch.cat([features, depth], 1))
        ours, theirs = functional.normalize(cells.flatten(2), dim=1).chunk(2)
        return 20 * (ours.transpose(1, 2) @ theirs).float(), grid(cells)


def best_matches(logits: Tensor, centres: Tensor) -> tuple[Guess, Tensor]:
    """For each cell, the mean position round its best match, and how strongly the two cells choose each other."""
    cell = 2 / logits.shape[1] ** 0.5
    chances = logits.softmax(2)
    peak = centres[0][chances.argmax(2)]
    across, down = ((centres[:, None, :, axis] - peak[..., axis, None]).abs() < 1.5 * cell for axis in (0, 1))
    near = chances * (across & down)
    landing = torch.stack([(near * centres[:, None, :, axis]).sum(2) for axis in (0, 1)], -1) / near.sum(2)[..., None]
    sureness = ((1 - torch.arange(3, device=logits.device) % 2) / cell).expand(*landing.shape[:2], 3)
    return Guess(landing, sureness), (near * logits.softmax(1)).sum(2)
