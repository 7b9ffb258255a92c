"""A JPEG file as the list of its marker segments."""

import re
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from viewfill.images.containers import Content

START, END = b"\xff\xd8", b"\xff\xd9"
BASELINE, EXTENDED, PROGRESSIVE = 0xC0, 0xC1, 0xC2
HUFFMAN_TABLES, END_OF_IMAGE, SCAN, QUANTISATION_TABLES, RESTART_INTERVAL = 0xC4, 0xD9, 0xDA, 0xDB, 0xDD
LONGEST_BODY = 65533

# Within a scan, 0xFF is followed by a zero, by more of itself, or by the number of a restart.
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")


class Segment(NamedTuple):
    marker: int
    body: bytes
    coded: bytes = b""  # what follows a scan's header

    def __bytes__(self) -> bytes:
        return struct.pack(">BBH", 0xFF, self.marker, len(self.body) + 2) + self.body + self.coded

    def length(self) -> int:
        return 4 + len(self.body) + len(self.coded)

    @property
    def is_metadata(self) -> bool:
        return self.marker >= 0xE0


@dataclass(frozen=True)
class Application:
    """A kind of metadata segment, which is known by its marker and by how its body begins."""

    marker: int
    prefix: bytes

    def holding(self, payload: bytes) -> Segment:
        return Segment(self.marker, self.prefix + payload)

    def payloads(self, segments: Iterable[Segment]) -> list[bytes]:
        return [
            body[len(self.prefix) :]
            for marker, body, _ in segments
            if marker == self.marker and body.startswith(self.prefix)
        ]

    def first(self, segments: Iterable[Segment]) -> bytes | None:
        return next(iter(self.payloads(segments)), None)

    @property
    def room(self) -> int:
        return LONGEST_BODY - len(self.prefix)


JFIF = Application(0xE0, b"JFIF\0")
EXIF = Application(0xE1, b"Exif\0\0")
XMP = Application(0xE1, b"http://ns.adobe.com/xap/1.0/\0")
EXTENDED_XMP = Application(0xE1, b"http://ns.adobe.com/xmp/extension/\0")
PROFILE = Application(0xE2, b"ICC_PROFILE\0")
PICTURE_INDEX = Application(0xE2, b"MPF\0")
ISO_GAIN_MAP = Application(0xE2, b"urn:iso:std:iso:ts:21496:-1\0")
PHOTOSHOP = Application(0xED, b"Photoshop 3.0\0")
ADOBE = Application(0xEE, b"Adobe")


def split(content: Content, start: int = 0, header_only: bool = False) -> tuple[list[Segment], int]:
    """The segments of the picture that begins at `start`, and where it ends. Junk between segments is passed over."""
    segments: list[Segment] = []
    found = _MARKER.search(content, start + len(START))
    while found and (marker := found[0][1]) != END_OF_IMAGE and not (header_only and marker == SCAN):
        head = found.end()
        tail = head + max(2, int.from_bytes(content[head : head + 2]))
        found = _MARKER.search(content, tail)
        coded = content[tail : found.start() if found else None] if marker == SCAN else b""
        segments.append(Segment(marker, content[head + 2 : tail], coded))
    return segments, found.end() if found else len(content)


def read_xmp(segments: list[Segment]) -> tuple[bytes | None, bytes | None]:
    """The standard packet, and the extension that it names. The extension's parts may stand anywhere, in any order."""
    standard = XMP.first(segments)
    parts = [part for part in EXTENDED_XMP.payloads(segments) if standard and part[:32] in standard]
    by_offset = {part[36:40]: part[40:] for part in parts}  # after a digest of the whole, and its length
    return standard, b"".join(by_offset[offset] for offset in sorted(by_offset)) or None


def join(segments: Iterable[Segment]) -> bytes:
    return b"".join([START, *map(bytes, segments), END])
