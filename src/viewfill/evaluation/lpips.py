"""LPIPS on AlexNet (Zhang et al., 2018), from weights that the user supplies."""

import zipfile
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor
from torch.nn import functional

from viewfill.errors import InputError
from viewfill.imaging.arrays import Array
from viewfill.learned.tensors import standardised, to_tensor

_LAYERS = 5


class Lpips:
    def __init__(self, path: Path) -> None:
        """`path` holds AlexNet's conv0.weight and conv0.bias up to conv4, and LPIPS's own lin0 to lin4."""
        try:
            arrays = safetensors.numpy.load_file(path) if path.suffix == ".safetensors" else dict(np.load(path))
            self._kernels, self._biases, self._gains = (
                [torch.tensor(arrays[name.format(layer)]).float() for layer in range(_LAYERS)]
                for name in ("conv{}.weight", "conv{}.bias", "lin{}")
            )
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, safetensors.SafetensorError):
            raise InputError(
                f"{path}: these are not LPIPS weights. It must hold convN.weight, convN.bias and linN, for N to 4."
            ) from None

    def features(self, picture: Array) -> list[Tensor]:
        features, layers = standardised(to_tensor(picture)), []
        for layer, (kernel, bias) in enumerate(zip(self._kernels, self._biases, strict=True)):
            if layer in (1, 2):
                features = functional.max_pool2d(features, 3, 2)
            features = functional.conv2d(features, kernel, bias, 1 if layer else 4, 2 if layer < 2 else 1).relu()
            layers.append(functional.normalize(features[0], dim=0))
        return layers

    def distance(self, ours: list[Tensor], theirs: list[Tensor]) -> float:
        layers = zip(ours, theirs, self._gains, strict=True)
        return sum(float((a - b).square().mean((1, 2)) @ gain.flatten()) for a, b, gain in layers)
