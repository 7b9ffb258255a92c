"""Between NumPy pictures and the networks' tensors, which are batch x channels x rows x columns, from 0 to 1."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from viewfill.imaging.arrays import Array, to_float

_IMAGENET_MEAN, _IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def to_tensor(pixels: Array) -> Tensor:
    """A picture or a mask as a batch of one."""
    levels = pixels.astype(np.float32) if pixels.dtype == bool else to_float(pixels)
    return torch.from_numpy(np.atleast_3d(levels)).permute(2, 0, 1)[None]


def to_array(batch: Tensor) -> Array:
    """The first picture of a batch, HxWxC."""
    return np.ascontiguousarray(batch[0].permute(1, 2, 0).numpy())


def resized(batch: Tensor, rows: int, columns: int) -> Tensor:
    return functional.interpolate(batch, (rows, columns), mode="bilinear", antialias=rows < batch.shape[2])


def resized_mask(mask: Tensor, rows: int, columns: int) -> Tensor:
    """1 only where all that a new pixel covers was 1."""
    return (resized(mask, rows, columns) > 0.99).float()


def standardised(pictures: Tensor) -> Tensor:
    """As networks trained on ImageNet expect."""
    channels = zip(pictures.unbind(1), _IMAGENET_MEAN, _IMAGENET_SPREAD, strict=True)
    return torch.stack([(channel - mean) / deviation for channel, mean, deviation in channels], 1)


def has_fast_bfloat16(device: str = "cpu") -> bool:
    """Whether the device computes in bfloat16 itself. Emulating it is slower than float32."""
    if device == "cpu":
        return getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()
    return torch.cuda.is_bf16_supported(including_emulation=False)
