"""EXIF, which is a tree of TIFF directories.

Tags are copied as raw bytes. libvips neither reads nor writes them in TIFF files, and Pillow changes their types and
gives up on the whole block when one tag is malformed, as many cameras' are.
"""

import mmap
import re
import struct
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

HEADER = b"Exif\0\0"

# By signature: the byte order, and the struct code of an offset, which is twice as long in BigTIFF.
_KINDS = {b"II*\0": ("<", "I"), b"MM\0*": (">", "I"), b"II+\0": ("<", "Q"), b"MM\0+": (">", "Q")}
_KINDS |= {b"IIRO": ("<", "I"), b"IIRS": ("<", "I"), b"MMOR": (">", "I"), b"IIU\0": ("<", "I")}  # Olympus, Panasonic
_SHORT, _LONG, _DIRECTORY = 3, 4, 13
# By TIFF type: the bytes in one number, and the numbers in one value (two for fractions).
_WIDTHS = {1: (1, 1), 2: (1, 1), 3: (2, 1), 4: (4, 1), 5: (4, 2), 6: (1, 1), 7: (1, 1), 8: (2, 1), 9: (4, 1)}
_WIDTHS |= {10: (4, 2), 11: (4, 1), 12: (8, 1), 13: (4, 1), 129: (1, 1)}  # the last is Exif 3.0's UTF-8

_SUBFILE_TYPE, _COMPRESSION, _ORIENTATION, _SUBFILES, _DNG_VERSION = 254, 259, 274, 330, 50706
_IMAGE_WIDTH, _PHOTOMETRIC, _PLANAR, _EXTRA_SAMPLES = 256, 262, 284, 338
_SENSOR_DATA = 32803, 34892  # the photometric interpretations of a colour filter array and of linear RAW
_CAMERA, _GPS, _INTEROPERABILITY = 34665, 34853, 40965
_MAKER_NOTE, _WIDTH, _HEIGHT, _FOCAL_35MM = 37500, 40962, 40963, 41989
_CHILDREN = {None: (_CAMERA, _GPS), _CAMERA: (_INTEROPERABILITY,)}
# The first directory also lays out a TIFF's pixels, layers and previews. Only these tags of it describe the photo.
_DESCRIPTIVE = {269, 270, 271, 272, 282, 283, 285, 296, 305, 306, 315, 316, 318, 319, 529, 531, 33432, _CAMERA, _GPS}
_DESCRIPTIVE |= {18246, 18249, *range(40091, 40096)}  # Windows' rating, title, comment, author, keywords and subject
_LOSSY_COMPRESSIONS = (6, 7)  # JPEG inside TIFF
# Some maker notes blank the first byte of their JPEG.
_PICTURE_START = re.compile(rb"\xd8(?=\xff)|\x89PNG\r\n\x1a\n")
_SEGMENT, _MOST_SEGMENTS = re.compile(rb"\xff{1,16}([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL), 64
_LONGEST_VALUE = 1 << 24
_MOST_PADDING = 1 << 13


@dataclass(frozen=True)
class Tag:
    """One entry of a directory."""

    kind: int
    count: int
    content: bytes  # in the byte order of the block that it came from
    place: int = 0  # where in that block it lay


Directory: TypeAlias = dict[int, "Tag | Directory"]


@dataclass(frozen=True)
class Exif:
    """The first directory and those under it. The second, which holds the thumbnail, is never read."""

    order: str  # "<" or ">"
    tags: Directory

    @staticmethod
    def read(block: bytes | mmap.mmap) -> "Exif | None":
        """The readable tags of an EXIF block or a TIFF file, or None if it is neither."""
        if block[:6] == HEADER:
            return Exif.read(block[6:])
        if block[:4] not in _KINDS:
            return None
        order, word = _KINDS[block[:4]]
        place = struct.calcsize(word)  # of the first directory's offset
        if len(block) < 2 * place:
            return None
        return Exif(order, _read_directory(block, order, word, struct.unpack_from(order + word, block, place)[0]))

    @staticmethod
    def joined(first: "Exif", camera: "Exif | None", gps: "Exif | None") -> "Exif":
        """From a block for each directory, as Canon's CR3 files store them."""
        children: Directory = {number: each.tags for number, each in {_CAMERA: camera, _GPS: gps}.items() if each}
        return Exif(first.order, first.tags | children)

    @property
    def orientation(self) -> int | None:
        return self._number(self.tags, _ORIENTATION)

    @property
    def focal_35mm(self) -> int | None:
        return self._number(_camera(self.tags), _FOCAL_35MM)

    @property
    def is_camera_raw(self) -> bool:
        """Whether this TIFF is a RAW file, whose first picture is a preview, or the sensor's data, or missing."""
        is_preview = self._number(self.tags, _SUBFILE_TYPE) == 1 or _IMAGE_WIDTH not in self.tags
        is_sensor_data = self._number(self.tags, _PHOTOMETRIC) in _SENSOR_DATA
        return _DNG_VERSION in self.tags or is_sensor_data or (is_preview and _SUBFILES in self.tags)

    @property
    def extra_samples(self) -> list[int]:
        """What each of a TIFF's channels after the colours holds: 1 or 2 for alpha, 0 for anything else."""
        tag = self.tags.get(_EXTRA_SAMPLES)
        return (
            np.frombuffer(tag.content, f"{self.order}u{_WIDTHS[tag.kind][0]}").tolist() if isinstance(tag, Tag) else []
        )

    @property
    def has_maker_note(self) -> bool:
        return _MAKER_NOTE in _camera(self.tags)

    def content(self, number: int) -> bytes | None:
        tag = self.tags.get(number)
        return tag.content if isinstance(tag, Tag) else None

    @property
    def is_planar(self) -> bool:
        return self._number(self.tags, _PLANAR) == 2

    @property
    def is_lossy(self) -> bool:
        return self._number(self.tags, _COMPRESSION) in _LOSSY_COMPRESSIONS

    def describing(self, size: tuple[int, int], orientation: int = 1) -> "Exif":
        """The tags for an edited picture that is stored at this size, with any picture in them blanked."""
        tags = _without_pictures({number: tag for number, tag in self.tags.items() if number in _DESCRIPTIVE})
        tags[_ORIENTATION] = Tag(_SHORT, 1, struct.pack(self.order + "H", orientation))
        if camera := _camera(tags):
            camera[_WIDTH], camera[_HEIGHT] = (Tag(_LONG, 1, struct.pack(self.order + "I", side)) for side in size)
        return Exif(self.order, tags)

    def without_maker_note(self) -> "Exif":
        camera: Directory = {number: tag for number, tag in _camera(self.tags).items() if number != _MAKER_NOTE}
        return Exif(self.order, self.tags | {_CAMERA: camera}) if self.has_maker_note else self

    def block(self) -> bytes:
        """As JPEG and its kin store it."""
        # Many maker notes hold offsets from the start of the block, so the note stays where it was.
        note = _camera(self.tags).get(_MAKER_NOTE)
        pinned = note if isinstance(note, Tag) and 8 <= note.place <= _MOST_PADDING else None
        lead = bytes(pinned.place - 8) + pinned.content if pinned else b""
        lead += bytes(len(lead) % 2)
        start = 8 + len(lead)
        signature = (b"II*\0" if self.order == "<" else b"MM\0*") + struct.pack(self.order + "I", start)
        return HEADER + signature + lead + _write_directory(self.tags, self.order, start, pinned)

    def added_to(self, tiff: bytes) -> bytes:
        """A TIFF file with these tags too, by way of a new first directory at its end."""
        own = Exif.read(tiff)
        assert own is not None
        padding = bytes(len(tiff) % 2)
        end = len(tiff) + len(padding)
        tags = (self.tags if self.order == own.order else _swapped(self.tags)) | own.tags
        pointer = struct.pack(own.order + "I", end)
        return b"".join([tiff[:4], pointer, memoryview(tiff)[8:], padding, _write_directory(tags, own.order, end)])

    def _number(self, directory: Directory, number: int) -> int | None:
        tag = directory.get(number)
        if isinstance(tag, Tag) and tag.count == 1 and tag.kind in (_SHORT, _LONG):
            return int.from_bytes(tag.content, "little" if self.order == "<" else "big")
        return None


def _camera(tags: Directory) -> Directory:
    camera = tags.get(_CAMERA)
    return camera if isinstance(camera, dict) else {}


def _read_directory(
    block: bytes | mmap.mmap, order: str, word: str, start: int, parent: int | None = None
) -> Directory:
    """Entries that are malformed, or that point outside the block, are skipped."""
    directory: Directory = {}
    head, row = struct.Struct(order + ("H" if word == "I" else word)), struct.Struct(order + "HH" + 2 * word)
    first, room = start + head.size, struct.calcsize(word)  # a value that fits the room of an offset stands there
    if first > len(block):
        return directory
    count = min(head.unpack_from(block, start)[0], 1 << 16, (len(block) - first) // row.size)
    allowance = len(block)  # sound values do not overlap, so together they are no longer than the block
    for entry in range(first, first + count * row.size, row.size):
        number, kind, values, offset = row.unpack_from(block, entry)
        inline = entry + row.size - room
        if number in _CHILDREN.get(parent, ()):
            if kind in (_LONG, _DIRECTORY):
                (offset,) = struct.unpack_from(order + "I", block, inline)
            if number not in directory:
                directory[number] = _read_directory(block, order, word, offset, number)
        elif kind in _WIDTHS:
            length = values * _WIDTHS[kind][0] * _WIDTHS[kind][1]
            place = inline if length <= room else offset
            if length <= min(_LONGEST_VALUE, allowance, len(block) - place):
                directory[number] = Tag(kind, values, block[place : place + length], place)
                allowance -= length
    return directory


def _write_directory(directory: Directory, order: str, start: int, pinned: Tag | None = None) -> bytes:
    """The directory and its values, to be placed at the even offset `start`. The pinned tag's value is elsewhere."""
    entries = struct.pack(order + "H", len(directory))
    values = b""
    for number, tag in sorted(directory.items()):
        place = start + 2 + 12 * len(directory) + 4 + len(values)
        if isinstance(tag, dict):
            entries += struct.pack(order + "HHII", number, _LONG, 1, place)
            values += _write_directory(tag, order, place, pinned)
        elif len(tag.content) <= 4:
            entries += struct.pack(order + "HHI4s", number, tag.kind, tag.count, tag.content)
        elif tag is pinned:
            entries += struct.pack(order + "HHII", number, tag.kind, tag.count, tag.place)
        else:
            entries += struct.pack(order + "HHII", number, tag.kind, tag.count, place)
            values += tag.content + bytes(len(tag.content) % 2)
    return entries + bytes(4) + values


def _swapped(directory: Directory) -> Directory:
    """In the other byte order."""
    return {
        number: _swapped(tag)
        if isinstance(tag, dict)
        else Tag(tag.kind, tag.count, np.frombuffer(tag.content, f"u{_WIDTHS[tag.kind][0]}").byteswap().tobytes())
        for number, tag in directory.items()
    }


def _without_pictures(directory: Directory) -> Directory:
    return {
        number: _without_pictures(tag) if isinstance(tag, dict) else replace(tag, content=blanked(tag.content))
        for number, tag in directory.items()
    }


def blanked(content: bytes) -> bytes:
    """With zeros in place of each JPEG or PNG, so that the offsets in a maker note still hold."""
    kept, end = bytearray(content), 0
    while found := _PICTURE_START.search(content, end):
        end = found.end()
        data, ending = (_first_scan(content, end), b"\xff\xd9") if found[0] == b"\xd8" else (end, b"IEND")
        if data is not None:
            end = last + len(ending) if (last := content.find(ending, data)) >= 0 else len(content)
            kept[found.start() : end] = bytes(end - found.start())
    return bytes(kept)


def _first_scan(content: bytes, start: int) -> int | None:
    """Where the coded data begins, if a JPEG's segments follow. Mere numbers often look like its first marker."""
    for _ in range(_MOST_SEGMENTS):
        if not (segment := _SEGMENT.match(content, start)):
            return None
        start = segment.start(2) + int.from_bytes(segment[2])
        if segment[1] == b"\xda":
            break
    return start
