"""The image refinement module: a seamless paste, then InpaintNet. Both are worked out small, then enlarged."""

from collections.abc import Callable, Sequence

import numpy as np

from viewfill.images import to_rgb8
from viewfill.imaging.arrays import Array, Mask, to_float
from viewfill.imaging.boxes import Box, scaled, size_of
from viewfill.imaging.filters import blur, cauchy, mean_square, resize, touched
from viewfill.imaging.membrane import membrane

WORKING_SIDE = 512
STRIDE = 16  # InpaintNet takes pictures whose sides are multiples of this
LATENT_CHANNELS = 16
_OTHER_CONTENT = 0.6  # a larger difference at the rim is not one of light
_SHADE_GRIP = 0.95  # how closely the shade follows the rim
_MARGIN = 1 / 12  # of the long side


def context_of(hole: Mask) -> Box:
    """The part of the picture that refinement looks at."""
    return Box.around(hole).grown(max(_MARGIN * max(hole.shape), 2)) & Box.of_size(size_of(hole))


def trust_of(hole: Mask, seen: Mask, confidence: float) -> Array:
    """The trust map of a method that gives one confidence for all that it copied."""
    return np.where(hole, seen * confidence, 1).astype(np.float32)


def pasted(photo: Array, aligned: Array, hole: Mask, valid: Mask, seamless: bool) -> tuple[Array, Array]:
    """Eq. 5 on float pictures, with a smooth guess where nothing is `valid`; and how far to trust each pixel."""
    size, small = size_of(hole), _working_size(hole)
    shared = ~touched(hole | ~valid, small)
    difference = resize(photo - aligned, small)
    agreement = cauchy(blur(mean_square(difference) * shared, 1), _OTHER_CONTENT)
    if seamless:
        aligned = aligned + resize(membrane(difference, shared * agreement * _SHADE_GRIP), size)
    filled, unseen = np.where(hole[..., None], aligned, photo), hole & ~valid
    if unseen.any():
        filled[unseen] = resize(smoothly_filled(resize(filled, small), ~touched(unseen, small)), size)[unseen]
    misfit = mean_square(difference - blur(difference * shared[..., None], 4))
    expected = resize(membrane(cauchy(blur(misfit * shared, 2), 0.05)[..., None], shared * 0.3)[..., 0], size)
    return filled, np.where(hole, expected * valid, 1).astype(np.float32)


def refined(network: Callable[..., Array], filled: Array, hole: Mask, trust: Array, seed: int) -> Array:
    """Eq. 7: `filled`, which is float grey, RGB or CMYK, with InpaintNet's picture in the hole."""
    width, height = small = _working_size(hole)
    planes = np.dstack([to_float(to_rgb8(resize(filled, small))), resize(hole, small), resize(trust, small)])
    batch = np.pad(planes, ((0, -height % STRIDE), (0, -width % STRIDE), (0, 0)), "edge").transpose(2, 0, 1)[None]
    latent = np.random.default_rng(seed).standard_normal(latent_shape(batch.shape), np.float32)
    generated = network(*np.split(batch, (3, 4), 1), latent)
    change = resize((generated - batch[:, :3])[0, :, :height, :width].transpose(1, 2, 0), size_of(hole))
    if filled.shape[2] == 1:
        change = change.mean(2, keepdims=True)
    elif filled.shape[2] == 4:  # more light is less of each coloured ink
        change = np.dstack([-change, np.zeros_like(trust)])
    return filled + change * hole[..., None]


def latent_shape(pictures: Sequence[int]) -> tuple[int, int, int, int]:
    count, _, rows, columns = pictures
    return count, LATENT_CHANNELS, rows // STRIDE, columns // STRIDE


def smoothly_filled(values: Array, known: Mask) -> Array:
    return np.where(known[..., None], values, membrane(values, known))


def _working_size(mask: Mask) -> tuple[int, int]:
    return scaled(size_of(mask), min(WORKING_SIDE / np.sqrt(mask.size), 1))
