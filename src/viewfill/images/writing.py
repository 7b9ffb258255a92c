"""Encoding pictures, with all that the format can hold of them."""

import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyvips

from viewfill.images import containers, png
from viewfill.images.colour import SRGB, to_depth
from viewfill.images.exif import HEADER
from viewfill.images.formats import AVIF, FORMATS, HEIC, JPEG, PNG, TIFF, WEBP, Format
from viewfill.images.metadata import Metadata, iptc_to_photoshop
from viewfill.images.picture import Picture
from viewfill.images.vips import set_blob, to_array, to_vips, with_dots_per_inch
from viewfill.imaging.arrays import Array, white
from viewfill.options import DEFAULT_QUALITY

_JPEG_SEGMENT = 65500  # bytes


def encode(picture: Picture, kind: Format, quality: int | None = None, strip_metadata: bool = False) -> bytes:
    """The bytes of a file. With no `quality`, a lossless picture stays lossless in every format but JPEG."""
    kind.check_fits(picture.name, picture.size)
    picture, _ = _fitted(picture, kind, strip_metadata)
    lossless = quality is None and picture.metadata.lossless
    quality = quality or DEFAULT_QUALITY
    if kind is HEIC:
        return _encode_heic(picture, quality, lossless)
    if kind is AVIF and picture.space.channels == 1:
        return _encode_grey_avif(picture, 100 if lossless else quality)

    metadata, exif = picture.metadata, picture.metadata.exif
    image = _with_metadata(picture, kind)
    # libvips drops the EXIF tags that it does not know, and invents some, so where we can, we add EXIF ourselves.
    keep = "all" if exif and kind in (WEBP, AVIF) else "icc:xmp:iptc"
    if kind is JPEG:
        segments = containers.jfif_segment(metadata.dots_per_inch) if picture.space.channels < 4 else b""  # not CMYK
        segments += containers.exif_segment(exif.block()) if exif else b""
        return containers.with_segments(image.jpegsave_buffer(Q=quality, keep=keep), segments)
    if kind is PNG:
        chunks = metadata.png_chunks + (png.chunk(b"eXIf", exif.block().removeprefix(HEADER)) if exif else b"")
        return png.with_chunks(image.pngsave_buffer(compression=3, filter="up", keep=keep), chunks)
    if kind is TIFF:
        tiff = image.tiffsave_buffer(compression="deflate", level=3, resunit="inch", keep=keep)
        return exif.added_to(tiff) if exif else tiff
    set_blob(image, "exif-data", exif.block() if exif else None)
    if kind is WEBP:
        # When lossless, Q too is effort. The usual effort takes twenty times as long, to save a fifth of the bytes.
        settings = {"lossless": True, "Q": 25, "effort": 0} if lossless else {"Q": quality, "smart_subsample": True}
        return image.webpsave_buffer(**settings, exact=True, keep=keep)
    bits = _bits(picture)
    return image.heifsave_buffer(compression="av1", Q=quality, lossless=lossless, bitdepth=bits, effort=0, keep=keep)


def losses(picture: Picture, kind: Format, strip_metadata: bool = False) -> list[str]:
    """What of the picture `encode` cannot keep, a sentence for each."""
    return _fitted(picture, kind, strip_metadata)[1]


def suffix_for(picture: Picture, needs_alpha: bool = False) -> str:
    """The suffix for a result when the user names none: that of the photo's file, if it serves."""
    own = Path(picture.name).suffix
    named = [kind for kind in FORMATS if own.lower() in kind.suffixes]
    kind = named[0] if named else picture.metadata.format or PNG
    if needs_alpha and not kind.alpha:
        return PNG.suffixes[0]
    return own if named else kind.suffixes[0]


def encode_preview(picture: Picture, size: tuple[int, int], kind: Format = JPEG) -> bytes:
    """The picture for a browser: this size, 8-bit sRGB, with no metadata."""
    small = picture.with_pixels(to_depth(picture.resized(size), np.uint8)).in_space(SRGB)
    return encode(small, kind, quality=90, strip_metadata=True)


def _fitted(picture: Picture, kind: Format, strip_metadata: bool) -> tuple[Picture, list[str]]:
    """The picture as this format can hold it, converted when it is first needed, and what that loses."""
    metadata, lost = _fitted_metadata(picture, kind, strip_metadata)
    pixels, space = picture.pixels, picture.space
    dtype = _storage_type(pixels, kind)
    bits = picture.metadata.bits or 8 * pixels.itemsize
    if bits > kind.bits:
        lost.append(f"{kind.name} holds {kind.bits} bits a channel, not {bits}.")
    alpha = picture.alpha
    flatten = alpha is not None and not kind.alpha
    if alpha is not None and flatten and alpha.min() < white(alpha.dtype):
        lost.append(f"{kind.name} holds no transparency, so the picture was put on white.")

    def stored(_: int) -> Array:
        return _on_white(to_depth(pixels, dtype), space.channels) if flatten else to_depth(pixels, dtype)

    fitted = replace(picture, decode=stored, metadata=metadata)
    is_deep_grey_avif = kind is AVIF and space.channels == 1 and dtype != np.uint8  # which neither encoder writes
    if space.channels not in kind.channels or is_deep_grey_avif:
        lost.append(f"{'Grey' if space.channels == 1 else 'CMYK'} was converted to sRGB, to be written as {kind.name}.")
        fitted = fitted.in_space(SRGB)
    return fitted, lost


def _fitted_metadata(picture: Picture, kind: Format, strip: bool) -> tuple[Metadata, list[str]]:
    metadata = picture.metadata
    if strip:
        colour_chunks = png.plain_chunks(metadata.png_chunks, with_text=False)
        metadata = replace(metadata, exif=None, xmp=None, iptc=None, png_chunks=colour_chunks)
    exif = metadata.exif.describing(picture.size) if metadata.exif else None
    xmp, damaged = None, metadata.damaged
    if metadata.xmp:
        from viewfill.images.xmp import without_pictures  # XML parsers are slow to import

        xmp = without_pictures(metadata.xmp)
        damaged += () if xmp else ("XMP",)
    lost = [f"The photo's {part} is damaged, and was left out." for part in damaged]
    if kind is JPEG and xmp and len(xmp) > _JPEG_SEGMENT:
        xmp = None
        lost.append("The XMP is too long for JPEG, and was left out.")
    if kind is JPEG and exif and len(exif.block()) > _JPEG_SEGMENT:
        exif = None
        lost.append("The EXIF is too long for JPEG, and was left out.")
    if metadata.iptc and kind not in (JPEG, TIFF):
        lost.append(f"{kind.name} holds no IPTC captions.")
    if metadata.cicp and kind is not HEIC:
        lost.append("The photo's HDR or wide-gamut tag is kept only in HEIC, so its colours will look different.")
    return replace(metadata, exif=exif, xmp=xmp), lost


def _storage_type(pixels: Array, kind: Format) -> type[np.generic]:
    if pixels.dtype == np.uint8 or kind.bits == 8:
        return np.uint8
    return np.float32 if kind is TIFF and pixels.dtype.kind == "f" else np.uint16


def _on_white(pixels: Array, channels: int) -> Array:
    return to_array(to_vips(pixels, channels).flatten(background=0 if channels == 4 else 255))  # CMYK's white: no ink


def _bits(picture: Picture) -> int:
    """For AVIF and HEIC, which hold 8, 10 or 12."""
    return 8 if picture.pixels.dtype == np.uint8 else picture.metadata.bits or 12


def _with_metadata(picture: Picture, kind: Format) -> pyvips.Image:
    metadata = picture.metadata
    image = to_vips(picture.pixels, picture.space.channels, picture.space.profile)
    image = with_dots_per_inch(image, metadata.dots_per_inch)
    set_blob(image, "xmp-data", metadata.xmp)
    set_blob(image, "iptc-data", iptc_to_photoshop(metadata.iptc) if metadata.iptc and kind is JPEG else metadata.iptc)
    return image


def _encode_grey_avif(picture: Picture, quality: int) -> bytes:
    from PIL import Image  # libvips would write RGB

    pixels, metadata, file = picture.pixels, picture.metadata, io.BytesIO()
    exif = metadata.exif.without_orientation().block() if metadata.exif else None  # else Pillow rewrites every tag
    parts = {"icc_profile": picture.space.profile, "exif": exif, "xmp": metadata.xmp}
    settings = {"quality": quality, "subsampling": "4:0:0", "speed": 9} | {name: it for name, it in parts.items() if it}
    Image.fromarray(pixels if pixels.shape[2] == 2 else pixels[..., 0]).save(file, "AVIF", **settings)
    return file.getvalue()


def _encode_heic(picture: Picture, quality: int, lossless: bool) -> bytes:
    import pillow_heif

    pixels, metadata = picture.pixels, picture.metadata
    mode = ("L", "LA", "RGB", "RGBA")[pixels.shape[2] - 1] + (";16" if pixels.dtype == np.uint16 else "")
    settings: dict[str, Any] = {"quality": quality, "bit_depth": _bits(picture), "xmp": metadata.xmp}
    settings["enc_params"] = {"preset": "ultrafast"}  # seven times as quick, as true, and an eighth larger
    if lossless:
        settings |= {"quality": -1, "chroma": 444} | ({"matrix_coefficients": 0} if pixels.shape[2] >= 3 else {})
    if metadata.cicp:
        settings["color_primaries"], settings["transfer_characteristics"] = metadata.cicp
    if metadata.exif:
        settings["exif"] = metadata.exif.block()
    file = io.BytesIO()
    pillow_heif.encode(mode, picture.size, pixels.tobytes(), file, icc_profile=picture.space.profile, **settings)
    return file.getvalue()
