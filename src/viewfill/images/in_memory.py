"""Pictures that are already in memory: NumPy arrays and PIL images."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from viewfill.errors import InputError
from viewfill.images.colour import ColourSpace
from viewfill.images.files import open_picture
from viewfill.images.metadata import described, stated_orientation
from viewfill.images.picture import Picture
from viewfill.images.vips import to_array, to_vips, upright
from viewfill.imaging.arrays import Array
from viewfill.options import check_size

_TYPES = (np.uint8, np.uint16, np.float32, np.float64)
_MAY_NEED_THEIR_FILE = "JPEG", "MPO", "HEIF", "AVIF"  # as Pillow names them
_OVERSHOOT = 0.5  # resampling rings a little beyond 0 and 1


def from_array(array: Array, name: str) -> Picture:
    """HxW or HxWx{1,2,3,4}: grey or RGB, then alpha. The array is shared where it can be, and never written."""
    if array.ndim not in (2, 3) or array.shape[2:] > (4,) or array.size == 0:
        raise InputError(f"{name}: an array of shape {array.shape} is no picture. Give HxW, or HxWxC with C up to 4.")
    if array.dtype.type not in _TYPES:
        raise InputError(f"{name}: its type is {array.dtype}. Give uint8, uint16, or float32 or float64 from 0 to 1.")
    check_size(name, (array.shape[1], array.shape[0]))
    pixels = _plain(array, name)
    space = ColourSpace(3 if pixels.shape[2] >= 3 else 1)
    return Picture.of(pixels, name, space, channel_axis=array.ndim == 3)


def from_pil(image: Any, name: str) -> Picture:
    """A PIL image, turned upright, with its profile and metadata."""
    check_size(name, image.size)
    if 0 in image.size:
        raise InputError(f"{name}: the picture has no pixels.")
    try:
        image.load()
        converted = image.convert(_working_mode(image))
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{name}: cannot be decoded ({error}). Open it again, as grey, RGB or CMYK.") from error
    array = np.array(converted)
    if converted.mode == "I":
        array = array.clip(0, 65535).astype(np.uint16)
    pixels = _plain(array, name)
    xmp = image.info.get("xmp")
    space, metadata = described(
        4 if converted.mode == "CMYK" else 3 if pixels.shape[2] >= 3 else 1,
        profile=image.info.get("icc_profile"),
        exif=image.info.get("exif"),
        xmp=xmp.encode() if isinstance(xmp, str) else xmp,
        lossless=image.format in (None, "PNG", "TIFF", "BMP", "GIF"),
    )
    if image.format != "TIFF" and (orientation := stated_orientation(metadata)) > 1:  # Pillow turns a TIFF itself
        pixels = to_array(upright(to_vips(pixels, space.channels), orientation))
    path = Path(name) if getattr(image, "filename", None) == name else None
    picture = Picture.of(pixels, name, space, metadata, path)
    return _as_edit_of(path, picture) if path and image.format in _MAY_NEED_THEIR_FILE else picture


def _as_edit_of(file: Path, picture: Picture) -> Picture:
    """The coefficients and the gain map are only in the file. What the caller has drawn counts as one more edit."""
    try:
        original = open_picture(file.read_bytes(), picture.name)
    except (InputError, OSError):
        return picture
    stored = original.metadata
    channels = original.space.channels + (not original.opaque)
    is_alike = (original.size, original.space, channels) == (picture.size, picture.space, picture.pixels.shape[2])
    if not (stored.file and is_alike):
        return picture
    metadata = replace(picture.metadata, format=stored.format, orientation=stored.orientation, file=stored.file)
    return Picture.of(picture.pixels, picture.name, picture.space, metadata, file, original=original)


def _check_range(pixels: Array, name: str) -> Array:
    """Refuse floats that are not brightness from 0 to 1."""
    if pixels.dtype.kind == "f" and not -_OVERSHOOT <= pixels.min() <= pixels.max() <= 1 + _OVERSHOOT:
        raise InputError(
            f"{name}: its values run from {pixels.min():g} to {pixels.max():g}. Give finite floats from 0 to 1."
        )
    return pixels


def _plain(array: Array, name: str) -> Array:
    # Numba compiles anew for read-only or strided arrays, and OpenCV refuses the other byte order.
    plain = np.require(array, array.dtype.type, ["C_CONTIGUOUS", "ALIGNED", "WRITEABLE", "ENSUREARRAY"])
    return _check_range(plain.reshape(*array.shape[:2], -1), name)


def _working_mode(image: Any) -> str:
    if image.mode in ("CMYK", "F"):
        return image.mode
    if image.mode.startswith("I"):
        return "I"
    return ("L" if image.mode in ("1", "L", "LA", "La") else "RGB") + "A" * image.has_transparency_data
