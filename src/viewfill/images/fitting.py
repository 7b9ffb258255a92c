"""Fitting a picture to what a format can hold, and saying what that loses."""

from dataclasses import replace

import numpy as np

from viewfill.images import png, xmp
from viewfill.images.colour import SRGB, ColourSpace, to_depth
from viewfill.images.exif import blanked
from viewfill.images.formats import AVIF, HEIC, JPEG, PNG, TIFF, Format
from viewfill.images.jpeg.segments import LONGEST_BODY
from viewfill.images.metadata import Metadata
from viewfill.images.picture import Picture
from viewfill.images.vips import to_array, to_vips
from viewfill.imaging.arrays import Array, white


def fitted(picture: Picture, kind: Format, strip_metadata: bool) -> tuple[Picture, list[str]]:
    """The picture as this format can hold it, converted when it is first needed, and a sentence for each loss."""
    metadata, lost = _fitted_metadata(picture, kind, strip_metadata)
    pixels, alpha = picture.pixels, picture.alpha
    dtype = _storage_type(pixels, kind)
    space = _fitted_space(picture, kind, dtype, lost)
    bits = metadata.bits or 8 * pixels.itemsize
    if bits > kind.bits:
        lost.append(f"{kind.name} holds {kind.bits} bits a channel, not {bits}.")
    if pixels.dtype.kind == "f" and dtype is not np.float32 and (metadata.exposure > 1 or pixels.max() > 1):
        darkened = f"divided by {metadata.exposure:g} and " if metadata.exposure > 1 else ""
        lost.append(f"{kind.name} holds no values over 1, so they were {darkened}clipped.")
    flatten = alpha is not None and not kind.alpha
    if alpha is not None and flatten and alpha.min() < white(alpha.dtype):
        lost.append(f"{kind.name} holds no transparency, so the picture was put on white.")

    def stored(_: int) -> Array:
        converted = picture.in_space(space)
        levels = to_depth(converted.as_exposed if dtype is np.float32 else converted.pixels, dtype)
        return _on_white(levels, space.channels) if flatten else levels

    return replace(picture, space=space, decode=stored, metadata=metadata), lost


def _fitted_space(picture: Picture, kind: Format, dtype: type[np.generic], lost: list[str]) -> ColourSpace:
    space = picture.space
    is_deep_grey_avif = kind is AVIF and space.channels == 1 and dtype != np.uint8  # which neither encoder writes
    if space.channels not in kind.channels or is_deep_grey_avif:
        lost.append(f"{'Grey' if space.channels == 1 else 'CMYK'} was converted to sRGB, to be written as {kind.name}.")
        return SRGB
    if not space.cicp or kind is picture.metadata.format:
        return space
    if not space.has_own_curve:
        return space.by_profile  # which more programs read than the codes
    if kind is PNG or (kind in (AVIF, HEIC) and space.cicp.full_range):
        return replace(space, profile=None)
    if space.cicp.is_hdr:
        lost.append(
            f"The photo's HDR is kept only in HEIC, AVIF and PNG, so its highlights were dimmed for {kind.name}."
        )
    return space.by_profile


def _fitted_metadata(picture: Picture, kind: Format, strip: bool) -> tuple[Metadata, list[str]]:
    metadata = picture.metadata
    if strip:
        colour_chunks = png.plain_chunks(metadata.png_chunks, with_text=False)
        metadata = replace(metadata, exif=None, xmp=None, extended_xmp=None, iptc=None, png_chunks=colour_chunks)
    packet, damaged = None, list(metadata.damaged)
    for name, part in {"XMP": metadata.xmp, "extended XMP": metadata.extended_xmp}.items():
        if part and (text := xmp.without_pictures(part)):
            packet = xmp.merged(packet, text)
        elif part:
            damaged.append(name)
    lost = [f"The photo's {part} is damaged, and was left out." for part in damaged]
    exif = metadata.exif.describing(picture.size) if metadata.exif else None
    if kind is JPEG and exif and len(exif.block()) > LONGEST_BODY:
        shorter = exif.without_maker_note()
        exif = shorter if len(shorter.block()) <= LONGEST_BODY else None
        lost.append(f"The {'maker note' if exif else 'EXIF'} is too long for JPEG, and was left out.")
    if metadata.iptc and kind not in (JPEG, TIFF):
        lost.append(f"{kind.name} holds no IPTC captions.")
    if metadata.spare_channels:
        lost.append(
            "The TIFF's extra channels, such as saved selections, were left out: they may show what was removed."
        )
    iptc = metadata.iptc and blanked(metadata.iptc)  # it has a field for a preview
    return replace(metadata, exif=exif, xmp=packet, extended_xmp=None, iptc=iptc), lost


def _storage_type(pixels: Array, kind: Format) -> type[np.generic]:
    if pixels.dtype == np.uint8 or kind.bits == 8:
        return np.uint8
    return np.float32 if kind is TIFF and pixels.dtype.kind == "f" else np.uint16


def _on_white(pixels: Array, channels: int) -> Array:
    return to_array(to_vips(pixels, channels).flatten(background=0 if channels == 4 else 255))  # CMYK's white: no ink
