"""The few facts in JPEG, WebP, HEIF and MP4 files that their codecs do not pass on."""

import mmap
import re
import struct
from typing import TypeAlias

Content: TypeAlias = bytes | mmap.mmap

_HEIF_HEADER = 1 << 16  # bytes; the boxes that describe the images come first
_MONOCHROME = 0x10


def jfif_segment(dots_per_inch: tuple[float, float]) -> bytes:
    across, down = (min(max(1, round(dots)), 65535) for dots in dots_per_inch)
    return struct.pack(">2sH5s2sBHH2x", b"\xff\xe0", 16, b"JFIF", b"\1\1", 1, across, down)


def exif_segment(block: bytes) -> bytes:
    return struct.pack(">2sH", b"\xff\xe1", len(block) + 2) + block


def with_segments(jpeg: bytes, segments: bytes) -> bytes:
    return b"".join([jpeg[:2], segments, memoryview(jpeg)[2:]])


def is_lossless_webp(content: Content) -> bool:
    start = 12
    while start + 8 <= len(content):
        kind, length = struct.unpack_from("<4sI", content, start)
        if kind.startswith(b"VP8") and kind != b"VP8X":
            return kind == b"VP8L"
        start += 8 + length + length % 2
    return False


def is_whole_clip(content: Content) -> bool:
    """Whether an MP4 or MOV file has its index and all of its frames. FFmpeg plays on with what there is."""
    start, has_index = 0, False
    while start + 16 <= len(content):
        length, kind, long_length = struct.unpack_from(">I4sQ", content, start)
        start += max(8, {0: len(content) - start, 1: long_length}.get(length, length))
        has_index |= kind == b"moov"
        if start > len(content) and kind in (b"moov", b"mdat"):
            return False
    return has_index


def heif_colour_codes(content: Content) -> tuple[int, int, int] | None:
    """The H.273 primaries, transfer curve and matrix of a HEIC or AVIF file."""
    box = re.search(rb"colrnclx(.{6})", content[:_HEIF_HEADER], re.DOTALL)
    return struct.unpack(">3H", box[1]) if box else None


def is_grey_avif(content: Content) -> bool:
    """Whether every image in the file is monochrome, as alpha always is. libvips decodes it to RGB regardless."""
    settings = re.findall(rb"av1C\x81.(.)", content[:_HEIF_HEADER], re.DOTALL)
    return bool(settings) and all(flags[0] & _MONOCHROME for flags in settings)
