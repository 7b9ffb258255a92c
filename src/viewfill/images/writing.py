"""Encoding pictures, with all that the format can hold of them."""

import logging
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pyvips

from viewfill.errors import InputError
from viewfill.images import png
from viewfill.images.colour import SRGB, convert, to_depth
from viewfill.images.containers import with_webp_exif
from viewfill.images.exif import HEADER
from viewfill.images.fitting import fitted
from viewfill.images.formats import AVIF, FORMATS, HEIC, JPEG, PNG, TIFF, Format
from viewfill.images.gain_maps import GainMap, filled_gains, read_gain_map
from viewfill.images.heif_writing import encode_heif
from viewfill.images.jpeg import writing as jpeg
from viewfill.images.jpeg.segments import Segment
from viewfill.images.picture import Picture
from viewfill.images.vips import set_blob, to_vips, with_dots_per_inch
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box
from viewfill.options import DEFAULT_QUALITY

_DAMAGED_GAIN_MAP = "The photo's HDR gain map is damaged, and was left out."
_BAND = 64  # rows compared at once


def encode(
    picture: Picture, kind: Format, quality: int | None = None, strip_metadata: bool = False, filled: Mask | None = None
) -> bytes:
    """The bytes of a file. With no `quality`, a lossless picture stays lossless in every format but JPEG.

    `filled` says that the picture is an edit of the photo that it was made from, and where. Only then is a gain map
    kept, and a JPEG with no `quality` edited in place.
    """
    kind.check_fits(picture.name, picture.size)
    fit, _ = fitted(picture, kind, strip_metadata)
    gain_map = None
    if filled is not None and (found := _gain_map(picture, fit, kind, filled)[0]):
        gain_map = _filled_gain_map(found, picture, filled)
    if kind is JPEG:
        in_place = filled is not None and quality is None and jpeg.is_edited_jpeg(picture)
        metadata = jpeg.with_orientation(fit.metadata, fit.size) if in_place else fit.metadata
        second = (gain_map, _coded_jpeg(gain_map.picture, in_place, quality)) if gain_map else None
        return jpeg.assembled(
            _coded_jpeg(picture if in_place else fit, in_place, quality), metadata, fit.space.profile, second
        )
    if quality is None and not fit.metadata.lossless:
        quality = DEFAULT_QUALITY
    if kind in (AVIF, HEIC):
        return encode_heif(fit, kind, quality, gain_map)
    return _png(fit) if kind is PNG else _tiff(fit) if kind is TIFF else _webp(fit, quality)


def losses(picture: Picture, kind: Format, strip_metadata: bool = False, filled: Mask | None = None) -> list[str]:
    """What of the picture `encode` cannot keep, a sentence for each."""
    fit, lost = fitted(picture, kind, strip_metadata)
    is_edited_jpeg = kind is JPEG and filled is not None and jpeg.is_edited_jpeg(picture)
    if is_edited_jpeg and (reason := jpeg.why_not_in_place(picture.metadata)):
        lost.append(f"The whole JPEG was encoded again, not only the filled blocks, because {reason}.")
    return lost + _gain_map(picture, fit, kind, filled)[1]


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
    small = to_depth(convert(to_depth(picture.resized(size), np.uint8), picture.space, SRGB), np.uint8)
    return encode(Picture.of(small, picture.name, SRGB), kind, quality=90)


def _gain_map(picture: Picture, fit: Picture, kind: Format, filled: Mask | None) -> tuple[GainMap | None, list[str]]:
    """The gain map of the photo's file if the output can hold it, and else why not."""
    original = picture.original or picture
    try:
        found = read_gain_map(original)
    except InputError:
        return None, [_DAMAGED_GAIN_MAP]
    if not found:
        return None, []
    holders = [JPEG] * (not picture.space.has_own_curve) + [HEIC] * found.is_apples
    holders += [each for each in (HEIC, AVIF) if found.hdr_properties is not None and each not in holders]
    if filled is None or _place(picture, filled).size != original.size or picture.space != original.space:
        reason = "it fits only the photo's own view"
    elif kind not in holders:
        reason = f"it can be written only in {' or '.join(each.name for each in holders)}"
    elif found.needs_maker_note and not (fit.metadata.exif and fit.metadata.exif.has_maker_note):
        reason = "it means nothing without the maker note in the EXIF"
    else:
        return found, []
    return None, [f"The photo's HDR gain map was left out: {reason}."]


def _place(picture: Picture, filled: Mask) -> Box:
    """Where the original lies in the picture, which may have been extended."""
    return Box.of_size(picture.size) if picture.size == (picture.original or picture).size else Box.around(~filled)


def _filled_gain_map(gain_map: GainMap, picture: Picture, filled: Mask) -> GainMap | None:
    try:
        gains = gain_map.picture.pixels
    except InputError:
        logging.getLogger("viewfill").warning("%s: %s", picture.name, _DAMAGED_GAIN_MAP)
        return None
    place, changed = _place(picture, filled), filled.copy()
    changed[place.slices] |= _differences(picture.colours[place.slices], (picture.original or picture).colours)
    return replace(gain_map, picture=gain_map.picture.with_pixels(filled_gains(gains, picture.colours, changed, place)))


def _differences(first: Array, second: Array) -> Mask:
    """The pixels themselves are asked, because the picture may have been through other edits than the last."""
    differs = np.zeros(first.shape[:2], bool)
    for rows in (slice(top, top + _BAND) for top in range(0, len(first), _BAND)):
        if (unequal := first[rows] != second[rows]).any():
            differs[rows] = cv2.transform(unequal.view(np.uint8), np.ones((1, first.shape[2]))) > 0
    return differs


def _coded_jpeg(picture: Picture, in_place: bool, quality: int | None) -> list[Segment]:
    if in_place:
        return jpeg.in_place(picture, _differences(picture.pixels, (picture.original or picture).pixels))
    return jpeg.afresh(picture.with_pixels(to_depth(picture.colours, np.uint8)), quality or DEFAULT_QUALITY)


def _image(picture: Picture) -> pyvips.Image:
    image = to_vips(picture.pixels, picture.space.channels, picture.space.profile)
    return with_dots_per_inch(image, picture.metadata.dots_per_inch)


# libvips drops the EXIF tags that it does not know, and invents some, so each format gets its EXIF from us.


def _png(picture: Picture) -> bytes:
    metadata, codes = picture.metadata, picture.space.cicp
    chunks = [
        png.cicp_chunk(codes) if codes else b"",
        metadata.png_chunks,
        png.chunk(b"eXIf", metadata.exif.block().removeprefix(HEADER)) if metadata.exif else b"",
        png.xmp_chunk(metadata.xmp) if metadata.xmp else b"",
    ]
    return png.with_chunks(_image(picture).pngsave_buffer(compression=3, filter="up", keep="icc"), b"".join(chunks))


def _tiff(picture: Picture) -> bytes:
    image, metadata = _image(picture), picture.metadata
    set_blob(image, "xmp-data", metadata.xmp)
    set_blob(image, "iptc-data", metadata.iptc)
    tiff = image.tiffsave_buffer(compression="deflate", level=3, resunit="inch", keep="icc:xmp:iptc")
    return metadata.exif.added_to(tiff) if metadata.exif else tiff


def _webp(picture: Picture, quality: int | None) -> bytes:
    image, exif = _image(picture), picture.metadata.exif
    set_blob(image, "xmp-data", picture.metadata.xmp)
    # The usual effort takes twice as long to gain half a decibel. When lossless, where Q too is effort, it takes
    # twenty times as long to save a fifth of the bytes.
    settings = {"Q": quality, "effort": 1} if quality else {"lossless": True, "Q": 25, "effort": 0}
    webp = image.webpsave_buffer(**settings, exact=True, keep="exif:icc:xmp" if exif else "icc:xmp")
    return with_webp_exif(webp, exif.block().removeprefix(HEADER)) if exif else webp
