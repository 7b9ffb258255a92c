"""The perceptual loss: five layers of a VGG or ResNet, from timm's published weights.

The trunk is rebuilt from the names and shapes of its weights, since timm itself would bring torchvision along.
"""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import huggingface_hub
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from viewfill.errors import InputError
from viewfill.learned.tensors import standardised

_FILE = "model.safetensors"
_TEXTURE_WINDOW = 32  # pixels


class PerceptualLoss(nn.Module):
    def __init__(self, trunk: str, texture: float = 0) -> None:
        """`trunk` is a name on Hugging Face, such as timm/vgg19.tv_in1k, or a folder that holds its weights.

        `texture` weighs a second distance, between the features' local means. Blurring a detail that is a little out of
        place lowers the first distance, and raises this one.
        """
        super().__init__()
        self._texture = texture
        self._weights = _load(trunk)
        self._is_vgg = "features.0.weight" in self._weights and "features.1.weight" not in self._weights
        if not self._is_vgg and not {"conv1.weight", "bn1.running_mean", "layer4.0.conv1.weight"} <= set(self._weights):
            raise InputError(f"{trunk}: this is no plain VGG or ResNet. Try --trunk timm/resnet18.a1_in1k.")

    def forward(self, generated: Tensor, truth: Tensor) -> Tensor:
        distances = []
        for ours, theirs in zip(self.features(generated), self.features(truth), strict=True):
            difference = ours - theirs
            distance = difference.abs().mean(dtype=torch.float32)
            if self._texture:
                window = max(_TEXTURE_WINDOW * ours.shape[3] // truth.shape[3], 1)
                means = functional.avg_pool2d(difference, window)
                distance = distance + self._texture * (window > 1) * means.abs().mean(dtype=torch.float32)
            # Over each layer's own size, so that one weight suits every trunk.
            distances.append(distance / (theirs.abs().mean(dtype=torch.float32) + 1e-6))
        return torch.stack(distances).mean()

    def features(self, pictures: Tensor) -> list[Tensor]:
        self._weights = {name: weight.to(pictures.device) for name, weight in self._weights.items()}
        return list((self._vgg if self._is_vgg else self._resnet)(standardised(pictures)))

    def _vgg(self, features: Tensor) -> Iterator[Tensor]:
        """relu1_1 to relu5_1. Layers are numbered in a row: a convolution, its ReLU, and at a block's end a pooling."""
        number = 0
        for block in range(5):
            features = self._convolve(
                functional.max_pool2d(features, 2) if block else features, f"features.{number}"
            ).relu()
            yield features
            while f"features.{(number := number + 2)}.weight" in self._weights and block < 4:
                features = self._convolve(features, f"features.{number}").relu()
            number += 1

    def _resnet(self, features: Tensor) -> Iterator[Tensor]:
        """The stem and the four stages."""
        features = self._normalise(self._convolve(features, "conv1", 2), "bn1").relu()
        yield features
        features = functional.max_pool2d(features, 3, 2, 1)
        for stage in range(1, 5):
            for block in count():
                if f"layer{stage}.{block}.conv1.weight" not in self._weights:
                    break
                features = self._block(features, f"layer{stage}.{block}", 2 if stage > 1 and block == 0 else 1)
            yield features

    def _block(self, features: Tensor, name: str, stride: int) -> Tensor:
        depth = 3 if f"{name}.conv3.weight" in self._weights else 2
        branch = features
        for layer in range(1, depth + 1):
            branch = self._convolve(branch, f"{name}.conv{layer}", stride if layer == depth - 1 else 1)
            branch = self._normalise(branch, f"{name}.bn{layer}")
            branch = branch.relu() if layer < depth else branch
        if f"{name}.downsample.0.weight" in self._weights:
            features = self._normalise(self._convolve(features, f"{name}.downsample.0", stride), f"{name}.downsample.1")
        return (branch + features).relu()

    def _convolve(self, features: Tensor, name: str, stride: int = 1) -> Tensor:
        kernel = self._weights[f"{name}.weight"]
        return functional.conv2d(features, kernel, self._weights.get(f"{name}.bias"), stride, kernel.shape[2] // 2)

    def _normalise(self, features: Tensor, name: str) -> Tensor:
        mean, variance, gain, offset = (
            self._weights[f"{name}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
        )
        return functional.batch_norm(features, mean, variance, gain, offset)


def _load(trunk: str) -> dict[str, Tensor]:
    try:
        path = Path(trunk, _FILE) if Path(trunk).is_dir() else huggingface_hub.hf_hub_download(trunk, _FILE)
        weights = safetensors.torch.load_file(path)
    except Exception as error:  # the hub client, the HTTP library and safetensors each raise their own kinds
        raise InputError(
            f"{trunk}: cannot load its {_FILE}, which needs a one-time download from Hugging Face.\n"
            "Name another timm VGG or ResNet, or a folder that holds that file, with --trunk."
        ) from error
    return {
        name: weight.float() for name, weight in weights.items() if not name.startswith(("fc.", "head.", "pre_logits."))
    }
