"""The file formats, and what each can hold."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from viewfill.errors import InputError


@dataclass(frozen=True)
class Format:
    """A picture file format."""

    name: str
    suffixes: tuple[str, ...]
    media_type: str
    signature: bytes  # a regular expression for how its files begin
    bits: int  # the most in a channel
    channels: tuple[int, ...]  # of colour: 1 grey, 3 RGB, 4 CMYK
    alpha: bool = True
    longest_side: int = 10_000_000

    def check_fits(self, name: str, size: tuple[int, int]) -> None:
        """Refuse a picture that is too long for this format."""
        if max(size) > self.longest_side:
            raise InputError(f"{name}: {self.name} holds at most {self.longest_side} pixels a side. Use PNG or TIFF.")

    def __reduce__(self) -> tuple[Any, ...]:
        """Formats are told apart by identity, in another process too."""
        return format_of, (self.suffixes[0],)


JPEG = Format("JPEG", (".jpg", ".jpeg", ".jpe", ".jfif"), "image/jpeg", rb"\xff\xd8\xff", 8, (1, 3, 4), False, 65500)
PNG = Format("PNG", (".png",), "image/png", rb"\x89PNG", 16, (1, 3))
TIFF = Format("TIFF", (".tif", ".tiff"), "image/tiff", rb"II[*+]\x00|MM\x00[*+]", 32, (1, 3, 4))
WEBP = Format("WebP", (".webp",), "image/webp", rb"RIFF....WEBP", 8, (3,), longest_side=16383)
AVIF = Format("AVIF", (".avif",), "image/avif", rb"....ftyp(....){0,8}avi[fs]", 12, (1, 3), longest_side=16384)
HEIC = Format(
    "HEIC", (".heic", ".heif", ".hif"), "image/heic", rb"....ftyp(he[iv].|m[is]f1)", 12, (1, 3), longest_side=16384
)
FORMATS = (JPEG, PNG, TIFF, WEBP, AVIF, HEIC)  # AVIF before HEIC, whose generic brands it shares

_RAW_SUFFIXES = ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .iiq .kdc .mos .mrw .nef .nrw .orf .pef .raf .rw2 .rwl .srw"
READABLE_SUFFIXES = (*(suffix for kind in FORMATS for suffix in kind.suffixes), *_RAW_SUFFIXES.split())
# Canon's three, Fujifilm, Olympus, Panasonic and Leica, Minolta, Phase One.
_RAW_SIGNATURE = rb"II\*\0....CR\x02|....ftypcrx|II....HEAPCCDR|FUJIFILM|IIR[OS]|MMOR|IIU\0|\0MRM|II\*\0....IIII"


def format_of(name: str | Path) -> Format:
    """The format that a file name asks for. A bare suffix or format name, such as "jpg", serves too."""
    suffix = "." + str(name).rpartition(".")[2].lower()
    for candidate in FORMATS:
        if suffix in candidate.suffixes:
            return candidate
    suffixes = ", ".join(candidate.suffixes[0] for candidate in FORMATS)
    raise InputError(f"{name}: cannot write this kind of file. End the name with one of {suffixes}.")


def identify(head: bytes) -> Format | None:
    """The format of a file that begins with these bytes, whatever its name says."""
    return next((candidate for candidate in FORMATS if re.match(candidate.signature, head, re.DOTALL)), None)


def is_camera_raw(head: bytes) -> bool:
    """Whether a file that begins with these bytes is RAW. Other RAW files begin as any TIFF does."""
    return bool(re.match(_RAW_SIGNATURE, head, re.DOTALL))


def is_clip(head: bytes) -> bool:
    """Whether a file that begins with these bytes is an MP4 or MOV clip. Canon's RAW files ("crx") look like one."""
    return head[4:8] in (b"ftyp", b"moov", b"mdat", b"wide", b"free") and head[8:11] != b"crx" and not identify(head)
