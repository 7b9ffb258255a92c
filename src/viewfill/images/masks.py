"""Any mask that people have, as a bool array."""

import functools
from collections.abc import Sequence

import cv2
import numpy as np

from viewfill.errors import InputError
from viewfill.images import xmp
from viewfill.images.colour import ColourSpace, to_rgb8
from viewfill.images.metadata import Metadata
from viewfill.images.picture import Picture
from viewfill.images.reading import PictureSource, load_picture, name_of
from viewfill.imaging.arrays import Array, Mask, white
from viewfill.options import HoleSide, check_size

_ASPECT_TOLERANCE = 0.01
_NEARLY_ALL = 0.9
_OUR_XMP = "urn:viewfill:mask:1"


def load_mask(
    source: PictureSource, size: tuple[int, int], side: HoleSide | None = None, name: str = "the mask"
) -> Mask:
    """The marked pixels, in a picture of (width, height): the bright or the opaque ones, unless `side` says which."""
    name = name_of(source, name)
    if isinstance(source, np.ndarray):
        if source.dtype == bool and source.shape == size[::-1] and side in (None, "white"):
            return np.ascontiguousarray(source).view(np.uint8) != 0  # a copy, in which true is 1
        source = _as_picture(source, name)
    picture = load_picture(source, name)
    _check_aspect(picture.size, size, name)
    pixels, channels = picture.decode(1), picture.space.channels  # not kept: it is as large as the photo
    planes = cv2.split(pixels) if pixels.shape[2] > 1 else [pixels[..., 0]]  # NumPy is slow on interleaved ones
    colours = cv2.split(to_rgb8(pixels[..., :4])) if channels == 4 else planes[:channels]
    alpha = planes[-1] if len(planes) > channels else None
    return _scaled(_marked(colours, alpha, side, name), size)


def load_hole(source: PictureSource, size: tuple[int, int], side: HoleSide | None) -> Mask:
    """As `load_mask`, but refuse a mask that looks inverted, unless the caller has said which part is meant."""
    hole = load_mask(source, size, side)
    is_explicit = side is not None or (isinstance(source, np.ndarray) and source.dtype == bool)
    border = np.concatenate([hole[0], hole[-1], hole[:, 0], hole[:, -1]])
    if not is_explicit and border.mean() >= _NEARLY_ALL and hole.size / 2 < np.count_nonzero(hole) < hole.size:
        raise InputError(
            f"{name_of(source, 'the mask')}: the hole would be most of the picture, so the mask is probably inverted.\n"
            "Say which part is the hole with --hole black, white, transparent or opaque."
        )
    return hole


def widened_mask(mask: Mask, name: str) -> Picture:
    """What was filled, white on black, with a note in its XMP that it has its margin already."""
    note = xmp.new_packet(f'xmlns:viewfill="{_OUR_XMP}" viewfill:Widened="True"')
    return Picture.of(mask[..., None] * np.uint8(255), name, ColourSpace(1), Metadata(xmp=note))


def is_widened(picture: Picture) -> bool:
    """Whether this is a mask that a job saved."""
    return "Widened" in xmp.properties(picture.metadata.xmp, _OUR_XMP)


def _as_picture(array: Array, name: str) -> Array:
    """Masks come in types and ranges that photos do not: bool, int64, floats up to 255."""
    if array.dtype.kind not in "buif" or array.ndim < 2 or array.size == 0 or array.dtype in (np.uint8, np.uint16):
        return array
    check_size(name, (array.shape[1], array.shape[0]))
    if array.dtype == bool:
        return array * np.uint8(255)
    return np.divide(array.clip(0), max(1, array.max()), dtype=np.float32)


def _marked(colours: Sequence[Array], alpha: Array | None, side: HoleSide | None, name: str) -> Mask:
    if side in ("opaque", "transparent"):
        if alpha is None:
            raise InputError(
                f"{name}: it has no transparency, so --hole {side} cannot apply. Use --hole white or black."
            )
        return _strong(alpha) == (side == "opaque")
    is_layer = alpha is not None and alpha.min() <= white(alpha.dtype) / 2
    if alpha is not None and is_layer and side is None:
        return _strong(alpha)
    bright = _strong(functools.reduce(np.maximum, colours))
    marked = ~bright if side == "black" else bright
    return marked & _strong(alpha) if alpha is not None and is_layer else marked


def _strong(levels: Array) -> Mask:
    """Above half of the plane's own maximum. Where that is all of it, as in one flat colour, above half of white."""
    strong = levels > _half(levels.max())
    return levels > _half(levels.dtype.type(white(levels.dtype))) if strong.all() else strong


def _half(level: np.number) -> np.number:
    """In the level's own type, so that comparing with it makes no float copy."""
    return level // 2 if isinstance(level, np.integer) else level / 2


def _check_aspect(mask_size: tuple[int, int], size: tuple[int, int], name: str) -> None:
    if abs(mask_size[0] * size[1] / (mask_size[1] * size[0]) - 1) > _ASPECT_TOLERANCE:
        raise InputError(
            f"{name}: it is {mask_size[0]}x{mask_size[1]}, but its picture displays as {size[0]}x{size[1]}. "
            "Draw the mask on the whole, upright picture."
        )


def _scaled(mask: Mask, size: tuple[int, int]) -> Mask:
    if mask.shape == size[::-1]:
        return mask
    levels = mask * np.uint8(255)
    if size[0] < mask.shape[1]:  # any coverage counts, so that thin strokes survive
        return cv2.resize(levels, size, interpolation=cv2.INTER_AREA) > 0
    return cv2.resize(levels, size, interpolation=cv2.INTER_LINEAR) > 127
