"""The few facts about a file that its codec does not pass on."""

import mmap
import re
import struct
import zlib
from typing import TypeAlias

Content: TypeAlias = bytes | mmap.mmap

_PNG_COLOUR_CHUNKS = (b"gAMA", b"cHRM", b"sRGB", b"cICP")
_PNG_TEXT_CHUNKS = (b"tEXt", b"iTXt")
_PNG_HEADER_END = 33  # the signature and IHDR
_LONGEST_TEXT = 1000  # a longer one may be an encoded picture


def png_chunks(content: Content, with_text: bool = True) -> bytes:
    """The chunks that say how to display a PNG with no profile, and its short texts, such as the author's name."""
    kept = b""
    start = _PNG_HEADER_END if content[:4] == b"\x89PNG" else 0
    while start + 12 <= len(content):
        length, kind = struct.unpack_from(">I4s", content, start)
        end = start + 12 + length
        if length <= _LONGEST_TEXT and kind in _PNG_COLOUR_CHUNKS + _PNG_TEXT_CHUNKS * with_text:
            chunk = content[start:end]
            is_sound = zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:])
            if is_sound and not chunk[8:].startswith((b"XML:", b"Raw profile")):  # those are read as XMP and EXIF
                kept += chunk
        start = end
    return kept


def with_png_chunks(png: bytes, chunks: bytes) -> bytes:
    return b"".join([png[:_PNG_HEADER_END], chunks, memoryview(png)[_PNG_HEADER_END:]]) if chunks else png


def with_jfif_header(jpeg: bytes, dots_per_inch: tuple[float, float]) -> bytes:
    """libvips records a JPEG's print size only in EXIF, which not every photo has."""
    across, down = (min(max(1, round(dots)), 65535) for dots in dots_per_inch)
    header = struct.pack(">2sH5s2sBHH2x", b"\xff\xe0", 16, b"JFIF", b"\1\1", 1, across, down)
    return b"".join([jpeg[:2], header, memoryview(jpeg)[2:]])


def is_lossless_webp(content: Content) -> bool:
    start = 12
    while start + 8 <= len(content):
        kind, length = struct.unpack_from("<4sI", content, start)
        if kind.startswith(b"VP8") and kind != b"VP8X":
            return kind == b"VP8L"
        start += 8 + length + length % 2
    return False


def heif_colour_codes(content: Content) -> tuple[int, int, int] | None:
    """The H.273 primaries, transfer curve and matrix of a HEIC or AVIF file."""
    box = re.search(rb"colrnclx(.{6})", content[: 1 << 16], re.DOTALL)
    return struct.unpack(">3H", box[1]) if box else None
