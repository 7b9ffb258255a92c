"""Camera RAW files, developed by LibRaw as they were shot."""

import io
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from viewfill.errors import InputError
from viewfill.images import xmp
from viewfill.images.colour import ColourSpace, built_in_profile
from viewfill.images.containers import Content, boxes
from viewfill.images.exif import Exif
from viewfill.images.formats import TIFF
from viewfill.images.jpeg import segments
from viewfill.images.metadata import Metadata
from viewfill.images.picture import Picture
from viewfill.images.vips import to_array, to_vips, upright
from viewfill.imaging.arrays import Array
from viewfill.imaging.boxes import Box

_ORIENTATIONS = 1, 2, 4, 3, 5, 8, 6, 7  # EXIF's, by LibRaw's "flip"
_SRGB_CURVE = 2.4, 12.92
_XMP_TAG = 700
_DEVELOPING = re.compile(r"ns\.adobe\.com/camera-raw")  # settings that Lightroom would apply to the result once more
_CANON = bytes.fromhex("85c0b687820f11e08111f4ce462b6a48")  # the box of a CR3 file that holds its EXIF
_DEVELOP_IT = "Develop it, and export a 16-bit TIFF or a JPEG."


def open_raw(file: Path | bytes, name: str, content: Content) -> Picture:
    """16-bit sRGB with the camera's white balance and crop. It is not brightened, which would clip highlights."""
    try:
        import rawpy
    except ImportError:
        remedy = "In viewfill's folder, run: pip install '.[raw]'"
        raise InputError(f"{name}: camera RAW files need the extra viewfill[raw]. {remedy}") from None

    def with_libraw(action: Any) -> Any:
        try:
            # From memory, because rawpy takes only names that are text.
            with rawpy.imread(io.BytesIO(file if isinstance(file, bytes) else file.read_bytes())) as raw:
                return action(raw)
        except (rawpy.LibRawError, OSError) as error:
            raise InputError(
                f"{name}: this RAW file is damaged, or of a kind that LibRaw lacks. {_DEVELOP_IT}"
            ) from error

    sizes = with_libraw(lambda raw: raw.sizes)
    orientation, crop = _ORIENTATIONS[sizes.flip & 7], _crop(sizes)
    settings = {"use_camera_wb": True, "no_auto_bright": True, "gamma": _SRGB_CURVE, "output_bps": 16, "user_flip": 0}

    def decode(_: int) -> Array:
        pixels = with_libraw(lambda raw: raw.postprocess(**settings))
        if pixels.shape[:2] != (sizes.height, sizes.width):
            raise InputError(f"{name}: this camera's pixels are not upright squares. {_DEVELOP_IT}")
        pixels = pixels[crop.slices]
        return to_array(upright(to_vips(pixels if pixels.shape[2] == 3 else pixels.repeat(3, 2), 3), orientation))

    size = crop.size[::-1] if orientation > 4 else crop.size
    return Picture(name, size, ColourSpace(3, built_in_profile("srgb")), decode, _metadata(content), opaque=True)


def _crop(sizes: Any) -> Box:
    """What the camera's own JPEG shows. Some sensors have black borders beyond it."""
    whole = Box.of_size((sizes.width, sizes.height))
    left, top = sizes.crop_left_margin - sizes.left_margin, sizes.crop_top_margin - sizes.top_margin
    crop = Box(left, top, left + sizes.crop_width, top + sizes.crop_height)
    return crop if crop.area and crop & whole == crop else whole


def _metadata(content: Content) -> Metadata:
    metadata, exif = Metadata(format=TIFF), _exif(content)
    if not exif:
        return metadata
    packet = exif.content(_XMP_TAG)
    # A RAW file's maker note is about the sensor's data, and may hold previews of any kind.
    return replace(metadata, exif=exif.without_maker_note(), xmp=packet and xmp.without_pictures(packet, _DEVELOPING))


def _exif(content: Content) -> Exif | None:
    if content[:8] == b"FUJIFILM":  # in its preview
        header, _ = segments.split(content, int.from_bytes(content[84:88]), header_only=True)
        return Exif.read(segments.EXIF.first(header) or b"")
    if content[4:11] == b"ftypcrx" and (found := content.find(_CANON)) >= 8:
        _, start, end = next(boxes(content, found - 8))
        blocks = {kind: Exif.read(content[head:tail]) for kind, head, tail in boxes(content, start + len(_CANON), end)}
        return Exif.joined(first, blocks.get(b"CMT2"), blocks.get(b"CMT4")) if (first := blocks.get(b"CMT1")) else None
    return Exif.read(content)
