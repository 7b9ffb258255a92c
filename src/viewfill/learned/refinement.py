"""The image refinement module: a seamless paste, then InpaintNet. Both are worked out small, then enlarged."""

import numpy as np
import torch
from torch.nn import functional

from viewfill.arrays import Array, Mask
from viewfill.blend.membrane import membrane
from viewfill.boxes import scaled, size_of
from viewfill.filters import blur, cauchy, resize
from viewfill.images import to_rgb8
from viewfill.learned.networks.inpaint import STRIDE, sample_latent
from viewfill.learned.pair import WORKING_SIDE, smoothly_filled
from viewfill.learned.tensors import to_array, to_tensor
from viewfill.learned.weights import Network


def pasted(photo: Array, aligned: Array, hole: Mask, valid: Mask, seamless: bool) -> tuple[Array, Array]:
    """Eq. 5 on float pictures, with a smooth guess where nothing is `valid`; and how far to trust each pixel."""
    size, small = size_of(hole), _working_size(hole)
    shared = _wholly(valid & ~hole, small)
    difference = resize(photo - aligned, small)
    agreement = cauchy(blur((difference**2).mean(2) * shared, 1), 0.3)
    if seamless:
        aligned = aligned + resize(membrane(difference, shared * agreement * 0.7), size)
    filled, unseen = np.where(hole[..., None], aligned, photo), hole & ~valid
    if unseen.any():
        filled[unseen] = resize(smoothly_filled(resize(filled, small), _wholly(~unseen, small)), size)[unseen]
    misfit = (difference - blur(difference * shared[..., None], 4)) ** 2
    expected = resize(membrane(cauchy(blur(misfit.mean(2) * shared, 2), 0.05)[..., None], shared * 0.3)[..., 0], size)
    return filled, np.where(hole, expected * valid, 1).astype(np.float32)


def refined(network: Network, filled: Array, hole: Mask, trust: Array, seed: int) -> Array:
    """Eq. 7: `filled`, which is float grey, RGB or CMYK, with InpaintNet's picture in the hole."""
    width, height = small = _working_size(hole)
    planes = to_rgb8(resize(filled, small)), resize(hole, small), resize(trust, small)
    padding = 0, -width % STRIDE, 0, -height % STRIDE
    rgb, *masks = (functional.pad(to_tensor(plane), padding, "replicate") for plane in planes)
    generated = network(rgb, *masks, sample_latent(rgb, torch.Generator().manual_seed(seed)))
    change = resize(to_array(generated - rgb)[:height, :width], size_of(hole))
    if filled.shape[2] == 1:
        change = change.mean(2, keepdims=True)
    elif filled.shape[2] == 4:  # more light is less of each coloured ink
        change = np.dstack([-change, np.zeros_like(trust)])
    return filled + change * hole[..., None]


def _working_size(mask: Mask) -> tuple[int, int]:
    return scaled(size_of(mask), min(WORKING_SIDE / np.sqrt(mask.size), 1))


def _wholly(mask: Mask, size: tuple[int, int]) -> Mask:
    return resize((~mask).astype(np.float32), size) == 0
