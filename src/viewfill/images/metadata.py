"""What a photo file holds besides its pixels and profile, and is worth writing back."""

import functools
import struct
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from viewfill.images import xmp
from viewfill.images.colour import ColourSpace, fits
from viewfill.images.exif import Exif
from viewfill.images.formats import Format

_IPTC_RESOURCE = b"8BIM\x04\x04\0\0"


class KeptFile:
    """A file as it was when its pixels were decoded. It may be gone or replaced by the time that a result is saved."""

    def __init__(self, file: Path | bytes) -> None:
        self._file = file
        self.read_ahead: list[Future[Any]] = []  # a JPEG's coefficients, for the first who takes them

    @functools.cached_property
    def content(self) -> bytes:
        return self._file if isinstance(self._file, bytes) else self._file.read_bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return KeptFile, (self.content,)


@dataclass(frozen=True)
class Metadata:
    """Only what is listed here reaches an output, so second frames, depth maps and clips never do."""

    format: Format | None = None
    lossless: bool = True
    bits: int | None = None  # in a channel, if fewer than the pixel type holds, as in a 10-bit HEIC
    exif: Exif | None = None
    xmp: bytes | None = None
    extended_xmp: bytes | None = None  # what did not fit in a JPEG's segment
    iptc: bytes | None = None
    dots_per_inch: tuple[float, float] = (72, 72)
    png_chunks: bytes = b""  # gamma, chromaticities and short texts, whole
    orientation: int = 1  # as EXIF counts: how the stored pixels were turned to be upright
    exposure: float = 1  # the power of two that floats were divided by, so that most of them are under 1
    file: KeptFile | None = None  # if a result needs its coefficients or its gain map
    spare_channels: int = 0  # neither colour nor transparency, and not decoded
    damaged: tuple[str, ...] = ()  # the names of the parts that could not be read

    @property
    def focal_35mm(self) -> int | None:
        return self.exif.focal_35mm if self.exif else None

    @property
    def wraps_round(self) -> bool:
        """Whether this is a panorama whose left and right edges join."""
        found = xmp.properties(self.xmp, xmp.PANORAMA)
        whole = found.get("FullPanoWidthPixels")
        is_whole = whole is None or found.get("CroppedAreaImageWidthPixels", whole) == whole
        return is_whole and found.get("ProjectionType", "").lower() in ("equirectangular", "cylindrical")


def described(channels: int, profile: bytes | None, exif: bytes | None, **rest: Any) -> tuple[ColourSpace, Metadata]:
    """The colour space and metadata that a decoder found. Junk in them is noted and left out."""
    space = ColourSpace(channels, profile if profile and fits(profile, channels) else None)
    tags = Exif.read(exif) if exif else None
    parts = {"colour profile": (profile, space.profile), "EXIF": (exif, tags)}
    damaged = tuple(name for name, (found, read) in parts.items() if found and not read)
    return space, Metadata(exif=tags, damaged=damaged, **rest)


def stated_orientation(metadata: Metadata) -> int:
    """1 to 8, from EXIF or else from XMP. Viewers take anything else to mean upright."""
    in_exif = metadata.exif.orientation if metadata.exif else None
    stated = xmp.properties(metadata.xmp, xmp.TIFF).get("Orientation") if in_exif is None else str(in_exif)
    return int(stated) if stated and stated in list("12345678") else 1


def iptc_from_photoshop(block: bytes) -> bytes | None:
    """The captions and credits in a JPEG's Photoshop block. The rest of the block holds a thumbnail."""
    _, found, rest = block.partition(_IPTC_RESOURCE)
    return rest[4 : 4 + int.from_bytes(rest[:4])] if found else None


def iptc_to_photoshop(iptc: bytes) -> bytes:
    return _IPTC_RESOURCE + struct.pack(">I", len(iptc)) + iptc + bytes(len(iptc) % 2)
