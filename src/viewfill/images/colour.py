"""Colour spaces, and conversion between them."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pyvips

from viewfill.images.cicp import Cicp, from_srgb_curve, to_srgb_curve
from viewfill.images.vips import to_array, to_vips
from viewfill.imaging.arrays import Array, from_float, to_float, white

_PROFILE_KINDS = {1: b"GRAY", 3: b"RGB ", 4: b"CMYK"}


@dataclass(frozen=True)
class ColourSpace:
    """What a picture's numbers mean. With no profile or codes they are sRGB, its grey, or plain inks."""

    channels: int  # 1 grey, 3 RGB, 4 CMYK; alpha is not counted
    profile: bytes | None = None  # ICC
    cicp: Cicp | None = None  # which overrides the profile

    @property
    def has_own_curve(self) -> bool:
        """Whether its levels must be converted before `by_profile` describes them, as HDR's must."""
        return self.cicp is not None and not self.cicp.has_srgb_curve

    @property
    def by_profile(self) -> "ColourSpace":
        """The nearest space that needs no codes."""
        return ColourSpace(self.channels, self.cicp.profile if self.channels == 3 else None) if self.cicp else self


SRGB = ColourSpace(3)


def fits(profile: bytes, channels: int) -> bool:
    """Whether this is a whole ICC profile for pictures with so many colour channels."""
    declared_length = int.from_bytes(profile[:4])
    return profile[36:40] == b"acsp" and profile[16:20] == _PROFILE_KINDS[channels] and declared_length <= len(profile)


def built_in_profile(name: str) -> bytes:
    """One of the profiles that libvips carries: "srgb" or "p3"."""
    return pyvips.Image.profile_load(name)


def to_depth(pixels: Array, dtype: type[np.generic]) -> Array:
    """The same brightness in another pixel type."""
    if pixels.dtype == dtype:
        return pixels
    if pixels.dtype == np.uint16 and dtype == np.uint8:  # common on whole photos, so spare the float copy
        return cv2.convertScaleAbs(pixels.reshape(len(pixels), -1), alpha=1 / 257).reshape(pixels.shape)
    return from_float(to_float(pixels), dtype)


def to_rgb8(colours: Array) -> Array:
    """HxWx3 uint8 for looking at grey, RGB or CMYK of any type. Profiles are not applied."""
    return np.ascontiguousarray(_rechannel(to_depth(colours, np.uint8), 3))


def convert(pixels: Array, source: ColourSpace, target: ColourSpace) -> Array:
    """The same colours in another space. Alpha is carried along."""
    if source == target:
        return pixels
    colours, alpha = pixels[..., : source.channels], pixels[..., source.channels :]
    if source.cicp and source.has_own_curve:
        colours = to_srgb_curve(source.cicp)[to_depth(colours, np.uint16)]
    if _profiles_matter(source.by_profile, target.by_profile):
        colours = _through_profiles(colours, source.by_profile, target.by_profile)
    elif source.channels == target.channels and not (source.has_own_curve or target.has_own_curve):
        return pixels
    colours = _rechannel(colours, target.channels)
    if target.cicp and target.has_own_curve:
        colours = from_srgb_curve(target.cicp)[to_depth(colours, np.uint16)]
    return np.dstack([colours, to_depth(alpha, colours.dtype.type)]) if alpha.size else colours


def _profiles_matter(source: ColourSpace, target: ColourSpace) -> bool:
    """False for the many spellings of sRGB, and for a damaged profile, which viewers ignore too."""
    if source.profile == target.profile:
        return False
    levels = np.arange(0, 256, 51, dtype=np.uint8)
    probe = np.stack(np.meshgrid(*[levels] * source.channels), axis=-1).reshape(1, -1, source.channels)
    try:
        managed = _rechannel(_through_profiles(probe, source, target), target.channels)
    except pyvips.Error:
        return False
    return bool(np.abs(managed.astype(int) - _rechannel(probe, target.channels)).max() > 2)


def _through_profiles(colours: Array, source: ColourSpace, target: ColourSpace) -> Array:
    """Colours in the target's profile, or in sRGB if it has none."""
    if source.profile is None:
        colours = _rechannel(colours, 3)
    if colours.dtype.kind == "f":
        colours = to_depth(colours, np.uint16)
    image = to_vips(colours, colours.shape[2], source.profile or built_in_profile("srgb"))
    with tempfile.TemporaryDirectory() as folder:  # libvips takes the target profile only as a file
        file = Path(folder, "target.icc")
        file.write_bytes(target.profile or built_in_profile("srgb"))
        return to_array(image.icc_transform(str(file), embedded=True, depth=8 * colours.itemsize))


def _rechannel(colours: Array, channels: int) -> Array:
    """Between grey, RGB and CMYK by the plain formulas, for pictures with no profile."""
    if colours.shape[2] == channels:
        return colours
    full = colours.dtype.type(white(colours.dtype))
    if colours.shape[2] == 1:
        colours = colours.repeat(3, axis=2)
    elif colours.shape[2] == 4:
        paper = (full - colours[..., 3:]).repeat(3, axis=2)
        colours = cv2.multiply(full - colours[..., :3], paper, scale=1 / float(full))
    if channels == 1:
        return cv2.transform(colours, np.array([[0.299, 0.587, 0.114]])).reshape(*colours.shape[:2], 1)
    if channels == 4:
        return np.dstack([full - colours, np.zeros_like(colours[..., 0])])
    return colours
