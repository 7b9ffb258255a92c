"""Reading picture files: the header at once, the pixels on demand."""

import contextlib
import io
import math
import mmap
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyvips

from viewfill.errors import InputError
from viewfill.images import png
from viewfill.images.cicp import Cicp
from viewfill.images.colour import ColourSpace
from viewfill.images.containers import Content, is_lossless_webp
from viewfill.images.exif import Exif
from viewfill.images.formats import AVIF, HEIC, JPEG, PNG, TIFF, WEBP, Format, identify, is_camera_raw, is_clip
from viewfill.images.heif import Heif
from viewfill.images.jpeg import segments
from viewfill.images.metadata import KeptFile, Metadata, described, iptc_from_photoshop, stated_orientation
from viewfill.images.picture import Picture
from viewfill.images.raw import open_raw
from viewfill.images.vips import dots_per_inch, get_blob, to_array, upright
from viewfill.imaging.arrays import Array
from viewfill.options import check_size

_LOADERS = {JPEG: "jpegload", PNG: "pngload", TIFF: "tiffload", WEBP: "webpload", AVIF: "heifload"}
_CHANNELS = {"b-w": 1, "grey16": 1, "srgb": 3, "rgb": 3, "rgb16": 3, "scrgb": 3, "cmyk": 4}
_CONVERT = "Convert it to JPEG, PNG, TIFF, WebP, AVIF or HEIC."
_IDENTITY_MATRIX, _UNSPECIFIED = 0, (2, 2, 2)  # H.273 codes
_ALPHA = 2, 1  # among the meanings of a TIFF's extra samples


def open_picture(file: Path | bytes, name: str) -> Picture:
    """Read the header and the metadata. A path is read again for the pixels, so that no bytes are held meanwhile."""
    with contents(file, name) as content, _decoding(name):
        picture = _open(file, name, content)
        check_size(name, picture.size)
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
    except (pyvips.Error, ValueError, LookupError, EOFError, SyntaxError, RuntimeError, OSError) as error:
        # All but the first are pillow-heif's.
        raise InputError(
            f"{name}: the file is damaged, cut short or oddly encoded. Copy or export it again."
        ) from error


def _open(file: Path | bytes, name: str, content: Content) -> Picture:
    head = content[:64]
    if is_clip(head):
        raise InputError(f"{name}: a clip can only be a reference. Export the frame that you want as a picture.")
    kind = identify(head)
    tags = Exif.read(content) if kind is TIFF else None
    if is_camera_raw(head) or (tags and tags.is_camera_raw):
        return open_raw(file, name, content)
    if kind is None:
        raise InputError(f"{name}: not a picture in a format that viewfill reads. {_CONVERT}")
    return _open_heic(file, name, content) if kind is HEIC else _open_with_vips(file, name, kind, content, tags)


def _load(file: Path | bytes, kind: Format, **options: Any) -> pyvips.Image:
    # Through a source, because libvips reads "[...]" in a file's name as options.
    if isinstance(file, Path):
        source = pyvips.Source.new_from_file(os.fsencode(file))
    else:
        source = pyvips.Source.new_from_memory(file)
    if kind is TIFF:  # else libtiff may allocate only 50 MB, and Photoshop keeps all of its layers in one tag
        options["unlimited"] = True
    return getattr(pyvips.Image, f"{_LOADERS[kind]}_source")(source, fail_on="error", **options)


def _open_with_vips(file: Path | bytes, name: str, kind: Format, content: Content, tags: Exif | None) -> Picture:
    header = _load(file, kind)
    heif = Heif.read(content) if kind is AVIF else None
    colours, alpha, spare = _bands(header, name, heif, tags)
    space, metadata = _described_by_vips(header, len(colours), kind, content)
    if kind is AVIF:
        space, metadata = _with_heif_facts(space, metadata, heif, file)
    else:  # libheif has turned an AVIF upright
        if tags:
            metadata = replace(metadata, exif=tags, lossless=not tags.is_lossy, spare_channels=spare)
        metadata = replace(metadata, orientation=stated_orientation(metadata))
    orientation, bands = metadata.orientation, colours + alpha
    size = (header.height, header.width) if orientation > 4 else (header.width, header.height)
    if kind is JPEG:
        metadata = replace(metadata, file=KeptFile(file))
    elif header.format == "float":
        check_size(name, size)
        metadata = replace(metadata, exposure=_exposure(header[: len(colours)]))
    # Only a turn needs the stored picture whole in memory beside the upright one.
    access = {"memory": True} if orientation > 2 else {"access": "sequential"}

    def decode(most: int) -> Array:
        shrink = max(n for n in (1, 2, 4, 8) if n <= most and size[0] % n == size[1] % n == 0) if kind is JPEG else 1
        with _decoding(name):
            source = metadata.file.content if metadata.file and most == 1 else file
            image = upright(_load(source, kind, **access, **({"shrink": shrink} if shrink > 1 else {})), orientation)
            if (image.width * shrink, image.height * shrink) != size:
                raise InputError(f"{name}: the file changed while it was in use. Try again.")
            if len(bands) < image.bands:
                image = image[bands[0]].bandjoin([image[band] for band in bands[1:]])
            pixels = to_array(image)
        if pixels.dtype.kind == "f":
            if not np.isfinite([pixels.min(), pixels.max()]).all():
                raise InputError(f"{name}: some of its values are infinite or not numbers. Replace them.")
            pixels[..., : len(colours)] /= metadata.exposure
        return pixels

    return Picture(name, size, space, decode, metadata, opaque=not alpha)


def _bands(header: pyvips.Image, name: str, heif: Heif | None, tags: Exif | None) -> tuple[list[int], list[int], int]:
    """Which of the decoded bands are colour and which is alpha, and how many others a TIFF has."""
    channels = _CHANNELS.get(header.interpretation, 0)
    extra = tags.extra_samples if tags else []
    if len(extra) != header.bands - channels:  # a band that nothing describes is alpha by custom
        extra = [_ALPHA[0]] if header.bands == channels + 1 else []
    if not channels or header.bands != channels + len(extra) or header.format not in ("uchar", "ushort", "float"):
        raise InputError(f"{name}: its pixels are of an unusual kind. Convert it to 8- or 16-bit grey, RGB or CMYK.")
    if channels == 1 and extra and tags and tags.is_planar:  # libvips 8.18 would mix up the rows
        raise InputError(f"{name}: a grey TIFF cannot be read with its channels stored apart. Save it interleaved.")
    alpha = [channels + place for place, meaning in enumerate(extra) if meaning in _ALPHA][:1]
    is_grey = heif and heif.primary.is_grey_av1  # which libvips decodes to RGB regardless
    return list(range(1 if is_grey else channels)), alpha, len(extra) - len(alpha)


def _exposure(colours: pyvips.Image) -> float:
    """What to divide floats by so that only highlights are over 1. Dividing by a power of two loses nothing."""
    step = max(1, min(colours.width, colours.height) // 256)
    bright = float(np.percentile(np.nan_to_num(to_array(colours.subsample(step, step)), posinf=0), 90))
    return 2.0 ** math.ceil(math.log2(bright)) if bright > 1 else 1


def _described_by_vips(
    header: pyvips.Image, channels: int, kind: Format, content: Content
) -> tuple[ColourSpace, Metadata]:
    found: dict[str, Any] = {field: get_blob(header, f"{field}-data") for field in ("exif", "xmp", "iptc")}
    found["lossless"] = kind in (PNG, TIFF) or (kind is WEBP and is_lossless_webp(content))
    if kind is JPEG:
        found["xmp"], found["extended_xmp"] = segments.read_xmp(segments.split(content, header_only=True)[0])
        found["iptc"] = found["iptc"] and iptc_from_photoshop(found["iptc"])
    elif kind is PNG:
        found |= {"exif": png.exif(content), "xmp": png.xmp(content), "png_chunks": png.plain_chunks(content)}
    elif kind is AVIF:
        found["bits"] = header.get("bits-per-sample")
    profile = get_blob(header, "icc-profile-data")
    space, metadata = described(channels, profile, format=kind, dots_per_inch=dots_per_inch(header), **found)
    return replace(space, cicp=png.cicp(content) if kind is PNG else None), metadata


def _open_heic(file: Path | bytes, name: str, content: Content) -> Picture:
    import pillow_heif  # libvips' wheel cannot decode HEVC

    def parse(source: Path | bytes) -> Any:
        return pillow_heif.open_heif(
            io.BytesIO(source) if isinstance(source, bytes) else source, convert_hdr_to_8bit=False
        )

    header = parse(file)
    size, info = header.size, header.info
    channels = 3 if header.mode.startswith("RGB") else 1
    found = described(
        channels, info.get("icc_profile"), info["exif"], xmp=info.get("xmp"), bits=info["bit_depth"], format=HEIC
    )
    space, metadata = _with_heif_facts(*found, Heif.read(content), file)

    def decode(most: int) -> Array:
        with _decoding(name):
            decoded = parse(metadata.file.content if metadata.file and most == 1 else file)
            return np.array(decoded).reshape(size[1], size[0], -1)  # libheif has turned it upright

    return Picture(name, size, space, decode, metadata, opaque=not header.has_alpha)


def _with_heif_facts(
    space: ColourSpace, metadata: Metadata, heif: Heif | None, file: Path | bytes
) -> tuple[ColourSpace, Metadata]:
    primaries, curve, matrix = (heif and heif.primary.colour_codes) or _UNSPECIFIED
    if space.profile is None and not (codes := Cicp(primaries, curve)).is_srgb:
        space = replace(space, cicp=codes)
    kept = KeptFile(file) if heif and heif.gain_map else None
    return space, replace(metadata, lossless=matrix == _IDENTITY_MATRIX, file=kept)  # only lossless encoders keep RGB
