"""Convolutional blocks that the networks share."""

from torch import Tensor, nn


def convolution(inputs: int, outputs: int, dilation: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, 3, padding=dilation, dilation=dilation, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def halving(inputs: int, outputs: int) -> nn.Sequential:
    """An even kernel keeps each new pixel centred on the four that it replaces."""
    layer = nn.Conv2d(inputs, outputs, 4, stride=2, padding=1, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def silent(inputs: int, outputs: int) -> nn.Conv2d:
    """A last layer that starts by giving zeros."""
    layer = nn.Conv2d(inputs, outputs, 3, padding=1)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class Residual(nn.Sequential):
    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__(convolution(width, width, dilation))

    def forward(self, features: Tensor) -> Tensor:
        return features + self[0](features)
