"""Writing HEIC and AVIF files: the codecs make the pictures, and the rest is added as items."""

import io
import struct
from typing import Any

import numpy as np

from viewfill.images.cicp import Cicp
from viewfill.images.colour import ColourSpace
from viewfill.images.formats import HEIC, Format
from viewfill.images.gain_maps import GainMap
from viewfill.images.heif import APPLE_GAIN_MAP, Heif, Item, Property
from viewfill.images.picture import Picture
from viewfill.images.vips import to_vips

_NO_COLOURS = Cicp(2, 2)  # unspecified, as a gain map's must be
_RGB, _BT601, _FULL_RANGE = 0, 6, 0x80  # the matrices that libheif codes with


def encode_heif(picture: Picture, kind: Format, quality: int | None, gain_map: GainMap | None) -> bytes:
    """With no quality, lossless."""
    file, metadata = _coded(picture, kind, quality), picture.metadata
    file.describe(file.primary, metadata.exif.block() if metadata.exif else None, metadata.xmp)
    if gain_map:
        space = ColourSpace(gain_map.picture.space.channels, cicp=_NO_COLOURS)
        coded = _coded(
            Picture.of(gain_map.picture.colours, picture.name, space, gain_map.picture.metadata), kind, quality
        )
        gains, photo = coded.primary, file.primary
        gains.hidden = True
        file.items += coded.items
        if gain_map.is_apples:
            gains.properties.insert(0, Property(b"auxC", bytes(4) + APPLE_GAIN_MAP + b"\0", essential=True))
            gains.references[b"auxl"] = [photo]
            file.describe(gains, None, gain_map.xmp)
        if gain_map.iso and gain_map.hdr_properties is not None:
            size = Property(b"ispe", struct.pack(">4x2I", *picture.size))
            file.items.append(
                Item(b"tmap", b"\0" + gain_map.iso, [size, *gain_map.hdr_properties], {b"dimg": [photo, gains]})
            )
    return bytes(file)


def _coded(picture: Picture, kind: Format, quality: int | None) -> Heif:
    bits = 8 if picture.pixels.dtype == np.uint8 else picture.metadata.bits or 12
    file = Heif.read(_heic(picture, bits, quality) if kind is HEIC else _avif(picture, bits, quality))
    assert file
    if codes := picture.space.cicp:
        item = file.primary
        rest = (item.find(b"colr", b"nclx") or b"")[4:] or struct.pack(">HB", _BT601 if quality else _RGB, _FULL_RANGE)
        others = [each for each in item.properties if (each.kind, each.body[:4]) != (b"colr", b"nclx")]
        item.properties = [Property(b"colr", struct.pack(">4s2H", b"nclx", *codes[:2]) + rest), *others]
    return file


def _avif(picture: Picture, bits: int, quality: int | None) -> bytes:
    pixels, profile = picture.pixels, picture.space.profile
    if picture.space.channels == 3 or bits > 8:
        settings = {"Q": quality} if quality else {"lossless": True}
        image = to_vips(pixels, picture.space.channels, profile)
        return image.heifsave_buffer(compression="av1", bitdepth=bits, effort=0, keep="icc", **settings)

    from PIL import Image  # libvips would write RGB

    file, grey = io.BytesIO(), Image.fromarray(pixels if pixels.shape[2] == 2 else pixels[..., 0])
    grey.save(file, "AVIF", quality=quality or 100, subsampling="4:0:0", speed=9, icc_profile=profile or b"")
    return file.getvalue()


def _heic(picture: Picture, bits: int, quality: int | None) -> bytes:
    import pillow_heif

    pixels = picture.pixels
    mode = ("L", "LA", "RGB", "RGBA")[pixels.shape[2] - 1] + (";16" if pixels.dtype == np.uint16 else "")
    settings: dict[str, Any] = {"quality": quality, "bit_depth": bits, "icc_profile": picture.space.profile}
    # Several times as quick as the usual settings, as true, and an eighth larger.
    settings["enc_params"] = {"preset": "ultrafast", "tu-intra-depth": 1, "x265:rd": 1}
    if not quality:
        settings |= {"quality": -1, "chroma": 444} | ({"matrix_coefficients": _RGB} if pixels.shape[2] >= 3 else {})
    if picture.space.cicp:  # for the stream's own header
        settings["color_primaries"], settings["transfer_characteristics"], _ = picture.space.cicp
    file = io.BytesIO()
    pillow_heif.encode(mode, picture.size, pixels.tobytes(), file, **settings)
    return file.getvalue()
