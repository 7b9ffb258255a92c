"""Reading picture files: the header at once, the pixels on demand."""

import contextlib
import io
import mmap
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyvips

from viewfill.errors import InputError
from viewfill.images import colour, containers, png
from viewfill.images.containers import Content
from viewfill.images.exif import Exif
from viewfill.images.formats import AVIF, HEIC, JPEG, PNG, TIFF, WEBP, Format, identify, is_clip
from viewfill.images.in_memory import check_range
from viewfill.images.metadata import Metadata, described, iptc_from_photoshop
from viewfill.images.picture import Picture
from viewfill.images.vips import dots_per_inch, get_blob, to_array, upright
from viewfill.imaging.arrays import Array
from viewfill.options import check_size

_LOADERS = {JPEG: "jpegload", PNG: "pngload", TIFF: "tiffload", WEBP: "webpload", AVIF: "heifload", HEIC: "heifload"}
_CHANNELS = {"b-w": 1, "grey16": 1, "srgb": 3, "rgb": 3, "rgb16": 3, "scrgb": 3, "cmyk": 4}
_CONVERT = "Convert it to JPEG, PNG, TIFF, WebP, AVIF or HEIC."
_IDENTITY_MATRIX, _DISPLAY_P3 = 0, (12, 13)  # H.273 codes
_SRGB_PRIMARIES, _SRGB_CURVES = (1, 2), (1, 2, 6, 13)  # those that viewers show as sRGB; 2 is "unspecified"


def open_picture(file: Path | bytes, name: str) -> Picture:
    """Read the header and the metadata. A path is read again for the pixels, so that no bytes are held meanwhile."""
    with contents(file, name) as content, _decoding(name):
        kind = _identify(content, name)
        picture = _open_heic(file, name) if kind is HEIC else _open_with_vips(file, name, kind, content)
        check_size(name, picture.size)
        picture = _with_container_facts(picture, content, kind)
    return replace(picture, path=file if isinstance(file, Path) else None)


@contextlib.contextmanager
def contents(file: Path | bytes, name: str) -> Iterator[Content]:
    """The file's bytes, read only where they are looked at."""
    with contextlib.ExitStack() as stack:
        content: Content = b""
        try:
            if isinstance(file, bytes):
                content = file
            elif file.exists() and not file.is_file():
                raise InputError(f"{name}: this is a folder or a device. Give a picture file.")
            elif file.stat().st_size:
                stream = stack.enter_context(file.open("rb"))
                content = stack.enter_context(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
        except OSError as error:
            raise InputError(f"{name}: cannot be read ({error.strerror}). Check the path.") from None
        if not content:
            raise InputError(f"{name}: the file is empty. Copy or export it again.")
        yield content


@contextlib.contextmanager
def _decoding(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (pyvips.Error, ValueError, EOFError, SyntaxError, RuntimeError, OSError) as error:  # the rest: pillow-heif
        raise InputError(
            f"{name}: the file is damaged, cut short or oddly encoded. Copy or export it again."
        ) from error


def _identify(content: Content, name: str) -> Format:
    head = content[:64]
    if is_clip(head):
        raise InputError(f"{name}: a clip can only be a reference. Export the frame that you want as a picture.")
    kind = identify(head)
    if kind is None:
        raise InputError(f"{name}: not a picture in a format that viewfill reads. {_CONVERT}")
    if kind is TIFF and (head[8:11] == b"CR\x02" or ((tags := Exif.read(content)) and tags.is_camera_raw)):
        raise InputError(f"{name}: this is a camera RAW file. Develop it, and export a 16-bit TIFF or a JPEG.")
    return kind


def _load(file: Path | bytes, kind: Format, **options: Any) -> pyvips.Image:
    # Through a source, because libvips reads "[...]" in a file's name as options.
    if isinstance(file, Path):
        source = pyvips.Source.new_from_file(os.fsencode(file))
    else:
        source = pyvips.Source.new_from_memory(file)
    return getattr(pyvips.Image, f"{_LOADERS[kind]}_source")(source, fail_on="error", **options)


def _open_with_vips(file: Path | bytes, name: str, kind: Format, content: Content) -> Picture:
    header = _load(file, kind)
    channels = _CHANNELS.get(header.interpretation, 0)
    if not channels or header.bands - channels not in (0, 1) or header.format not in ("uchar", "ushort", "float"):
        raise InputError(f"{name}: its pixels are of an unusual kind. Convert it to 8- or 16-bit grey, RGB or CMYK.")
    spare_channels = 2 if kind is AVIF and channels == 3 and containers.is_grey_avif(content) else 0
    space, metadata = _described_by_vips(header, channels - spare_channels, kind, content)
    orientation = header.get("orientation") if header.get_typeof("orientation") else 1
    if kind is PNG and metadata.exif:
        orientation = metadata.exif.orientation
    size = (header.height, header.width) if orientation > 4 else (header.width, header.height)
    # Only a turn needs the stored picture whole in memory beside the upright one.
    access = {"memory": True} if orientation > 2 else {"access": "sequential"}

    def decode(most: int) -> Array:
        shrink = max(n for n in (1, 2, 4, 8) if n <= most and size[0] % n == size[1] % n == 0) if kind is JPEG else 1
        with _decoding(name):
            image = upright(_load(file, kind, **access, **({"shrink": shrink} if shrink > 1 else {})), orientation)
            if (image.width * shrink, image.height * shrink) != size:
                raise InputError(f"{name}: the file changed while it was in use. Try again.")
            return check_range(to_array(image[spare_channels:] if spare_channels else image), name)

    return Picture(name, size, space, decode, metadata, opaque=header.bands == channels)


def _described_by_vips(
    header: pyvips.Image, channels: int, kind: Format, content: Content
) -> tuple[colour.ColourSpace, Metadata]:
    iptc = get_blob(header, "iptc-data")
    return described(
        channels,
        profile=get_blob(header, "icc-profile-data"),
        exif=png.exif(content) if kind is PNG else get_blob(header, "exif-data"),
        xmp=png.xmp(content) if kind is PNG else get_blob(header, "xmp-data"),
        iptc=iptc_from_photoshop(iptc) if iptc and kind is JPEG else iptc,
        bits=header.get("bits-per-sample") if kind is AVIF else None,
        dots_per_inch=dots_per_inch(header),
    )


def _open_heic(file: Path | bytes, name: str) -> Picture:
    import pillow_heif  # libvips' wheel cannot decode HEVC

    def parse() -> Any:
        return pillow_heif.open_heif(io.BytesIO(file) if isinstance(file, bytes) else file, convert_hdr_to_8bit=False)

    header = parse()
    size = header.size

    def decode(_: int) -> Array:
        with _decoding(name):
            return np.array(parse()).reshape(size[1], size[0], -1)  # libheif has turned it upright

    info = header.info
    space, metadata = described(
        3 if header.mode.startswith("RGB") else 1,
        profile=info.get("icc_profile"),
        exif=info["exif"],
        xmp=info.get("xmp"),
        bits=info["bit_depth"],
    )
    return Picture(name, size, space, decode, metadata, opaque=not header.has_alpha)


def _with_container_facts(picture: Picture, content: Content, kind: Format) -> Picture:
    space, metadata = picture.space, replace(picture.metadata, format=kind, lossless=kind in (PNG, TIFF))
    if kind is PNG:
        metadata = replace(metadata, png_chunks=png.plain_chunks(content))
    elif kind is WEBP:
        metadata = replace(metadata, lossless=containers.is_lossless_webp(content))
    elif kind is TIFF and (tags := Exif.read(content)):
        metadata = replace(metadata, exif=tags, lossless=not tags.is_lossy)
    elif kind in (AVIF, HEIC) and (codes := containers.heif_colour_codes(content)):
        primaries, curve, matrix = codes
        metadata = replace(metadata, lossless=matrix == _IDENTITY_MATRIX)  # only lossless encoders keep RGB as it is
        if space == colour.SRGB and (primaries, curve) == _DISPLAY_P3:
            space = colour.ColourSpace(3, colour.built_in_profile("p3"))
        elif space.profile is None and not (primaries in _SRGB_PRIMARIES and curve in _SRGB_CURVES):
            metadata = replace(metadata, cicp=(primaries, curve))
    return replace(picture, space=space, metadata=metadata)
