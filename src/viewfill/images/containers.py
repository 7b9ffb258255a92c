"""The chunks of WebP files and the boxes of MP4 and HEIF files, where their codecs do not pass on what we need."""

import mmap
import struct
from collections.abc import Iterator
from typing import TypeAlias

Content: TypeAlias = bytes | mmap.mmap


def is_lossless_webp(content: Content) -> bool:
    return next((kind for kind, _, _ in _chunks(content) if kind in (b"VP8 ", b"VP8L")), None) == b"VP8L"


def with_webp_exif(webp: bytes, exif: bytes) -> bytes:
    """A WebP file with this in place of the EXIF that it has."""
    chunk = struct.pack("<4sI", b"EXIF", len(exif)) + exif + bytes(len(exif) % 2)
    body = b"".join(chunk if kind == b"EXIF" else webp[start:end] for kind, start, end in _chunks(webp))
    return struct.pack("<4sI4s", b"RIFF", 4 + len(body), b"WEBP") + body


def boxes(content: Content, start: int = 0, end: int | None = None) -> Iterator[tuple[bytes, int, int]]:
    """The kind of each box, and where its body starts and ends. In a file that is cut short, one ends past it."""
    end = len(content) if end is None else min(end, len(content))
    while start + 8 <= end:
        (length, kind), head = struct.unpack_from(">I4s", content, start), 8
        if length == 1:
            length, head = int.from_bytes(content[start + 8 : start + 16]), 16
        following = start + max(head, length) if length else end
        yield kind, start + head, following
        start = following


def is_whole_clip(content: Content) -> bool:
    """Whether an MP4 or MOV file has its index and all of its frames. FFmpeg plays on with what there is."""
    ends = {kind: end for kind, _, end in boxes(content) if kind in (b"moov", b"mdat")}
    return b"moov" in ends and max(ends.values()) <= len(content)


def _chunks(webp: Content) -> Iterator[tuple[bytes, int, int]]:
    start = 12
    while start + 8 <= len(webp):
        kind, length = struct.unpack_from("<4sI", webp, start)
        yield kind, start, (start := start + 8 + length + length % 2)
