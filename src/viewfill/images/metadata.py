"""What a photo file holds besides its pixels and profile, and is worth writing back."""

import struct
from dataclasses import dataclass
from typing import Any

from viewfill.images.colour import ColourSpace, fits
from viewfill.images.exif import Exif
from viewfill.images.formats import Format

_PHOTOSHOP, _IPTC_RESOURCE = b"Photoshop 3.0\0", b"8BIM\x04\x04\0\0"


@dataclass(frozen=True)
class Metadata:
    """Only what is listed here reaches an output, so second frames, gain maps, depth maps and clips never do."""

    format: Format | None = None
    lossless: bool = True
    bits: int | None = None  # in a channel, if fewer than the pixel type holds, as in a 10-bit HEIC
    exif: Exif | None = None
    xmp: bytes | None = None
    iptc: bytes | None = None
    dots_per_inch: tuple[float, float] = (72, 72)
    png_chunks: bytes = b""  # gamma, chromaticities and short texts, whole
    cicp: tuple[int, int] | None = None  # H.273 primaries and transfer curve, where no profile says the same
    damaged: tuple[str, ...] = ()  # the names of the parts that could not be read

    @property
    def focal_35mm(self) -> int | None:
        return self.exif.focal_35mm if self.exif else None


def described(channels: int, profile: bytes | None, exif: bytes | None, **rest: Any) -> tuple[ColourSpace, Metadata]:
    """The colour space and metadata that a decoder found. Junk in them is noted and left out."""
    space = ColourSpace(channels, profile if profile and fits(profile, channels) else None)
    tags = Exif.read(exif) if exif else None
    parts = {"colour profile": (profile, space.profile), "EXIF": (exif, tags)}
    damaged = tuple(name for name, (found, read) in parts.items() if found and not read)
    return space, Metadata(exif=tags, damaged=damaged, **rest)


def iptc_from_photoshop(block: bytes) -> bytes | None:
    """The captions and credits in a JPEG's Photoshop block. The rest of the block holds a thumbnail."""
    _, found, rest = block.partition(_IPTC_RESOURCE)
    return rest[4 : 4 + int.from_bytes(rest[:4])] if found else None


def iptc_to_photoshop(iptc: bytes) -> bytes:
    return _PHOTOSHOP + _IPTC_RESOURCE + struct.pack(">I", len(iptc)) + iptc + bytes(len(iptc) % 2)
