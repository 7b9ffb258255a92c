"""Between NumPy arrays and libvips images."""

import numpy as np
import pyvips

from viewfill.imaging.arrays import Array

# libvips would otherwise keep its last hundred operations alive, and whole photos with them.
pyvips.cache_set_max(0)

_INCH = 25.4  # millimetres
_INTERPRETATIONS = {1: ("b-w", "grey16"), 3: ("srgb", "rgb16"), 4: ("cmyk", "cmyk")}


def to_vips(pixels: Array, channels: int, profile: bytes | None = None) -> pyvips.Image:
    """An image that shares the memory of HxWxC `pixels`, whose first `channels` are colour."""
    image = pyvips.Image.new_from_array(np.ascontiguousarray(pixels))
    image = image.copy(interpretation=_INTERPRETATIONS[channels][pixels.dtype == np.uint16])
    set_blob(image, "icc-profile-data", profile)
    return image


def to_array(image: pyvips.Image) -> Array:
    """Compute the image, as HxWxC."""
    return image.numpy().reshape(image.height, image.width, image.bands)


def upright(stored: pyvips.Image, orientation: int) -> pyvips.Image:
    """Apply an EXIF orientation."""
    image = stored.copy()
    image.set_type(pyvips.GValue.gint_type, "orientation", orientation)
    return image.autorot()


def dots_per_inch(image: pyvips.Image) -> tuple[float, float]:
    """Or 72, for a file that does not say: libvips then reports one pixel a millimetre."""
    return (72, 72) if image.xres == 1 else (image.xres * _INCH, image.yres * _INCH)


def with_dots_per_inch(image: pyvips.Image, dots: tuple[float, float]) -> pyvips.Image:
    return image.copy(xres=dots[0] / _INCH, yres=dots[1] / _INCH)


def get_blob(image: pyvips.Image, field: str) -> bytes | None:
    return image.get(field) if image.get_typeof(field) else None


def set_blob(image: pyvips.Image, field: str, content: bytes | None) -> None:
    if content:
        image.set_type(pyvips.GValue.blob_type, field, content)
