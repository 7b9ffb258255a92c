"""A DPT head: four layers of a vision transformer, reassembled at four scales and fused into inverse depth."""

from typing import Any

from torch import Tensor, nn
from torch.nn import functional

from viewfill.learned.networks.layers import Residual, convolution, silent


class DepthHead(nn.Module):
    def __init__(self, *, backbone: str, side: int, channels: int, rows: int, width: int) -> None:
        """`backbone` turns a picture of `side` squared pixels into `rows` squared tokens of `channels`."""
        super().__init__()
        self.settings: dict[str, Any] = {
            "backbone": backbone,
            "side": side,
            "channels": channels,
            "rows": rows,
            "width": width,
        }
        self.reassemble = nn.ModuleList(
            nn.Sequential(nn.Dropout2d(0.1), nn.Conv2d(channels, width * factor**2, 1), nn.PixelShuffle(factor))
            for factor in (2, 2, 1, 1)
        )
        self.fuse = nn.ModuleList(Residual(width, dilation) for dilation in (1, 1, 1, 2))
        self.finish = nn.Sequential(convolution(width, width), silent(width, 4), nn.PixelShuffle(2))

    def forward(self, tokens: Tensor) -> Tensor:
        """From batch x 4 x channels x rows x rows to positive inverse depth, four times as fine."""
        fused = None
        for level in (3, 2, 1, 0):
            features = self.reassemble[level](tokens[:, level])
            if fused is not None:
                features = features + functional.interpolate(fused, features.shape[2:], mode="bilinear")
            fused = self.fuse[level](features)
        return functional.softplus(self.finish(fused).float() + 1)
