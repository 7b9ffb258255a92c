"""HEIC and AVIF files as graphs of items (ISO/IEC 23008-12).

The codecs' Python bindings can neither reach an ISO gain map nor write any gain map, so those are moved as items.
"""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from viewfill.images.containers import Content, boxes

XMP = b"application/rdf+xml"
APPLE_GAIN_MAP = b"urn:com:apple:photo:2020:aux:hdrgainmap"
_MONOCHROME = 0x10


class Property(NamedTuple):
    kind: bytes
    body: bytes
    essential: bool = False


@dataclass(eq=False)
class Item:
    """A coded picture, one that is derived from others, or metadata."""

    kind: bytes
    content: bytes = b""
    properties: list[Property] = field(default_factory=list)
    references: dict[bytes, list["Item"]] = field(default_factory=dict)  # by the kind of reference
    hidden: bool = False
    media_type: bytes = b""

    @property
    def parts(self) -> list["Item"]:
        """What it is derived from, such as a grid's tiles."""
        return self.references.get(b"dimg", [])

    def find(self, kind: bytes, prefix: bytes = b"") -> bytes | None:
        """What follows the prefix in such a property of this picture or, if it is a grid, of its first tile."""
        found = [each for item in [self, *self.parts[: self.kind == b"grid"]] for each in item.properties]
        return next((body[len(prefix) :] for name, body, _ in found if name == kind and body.startswith(prefix)), None)

    @property
    def colour_codes(self) -> tuple[int, int, int] | None:
        """The H.273 primaries, transfer curve and matrix."""
        codes = self.find(b"colr", b"nclx") or b""
        return struct.unpack_from(">3H", codes) if len(codes) >= 6 else None

    @property
    def is_apples_gain_map(self) -> bool:
        return self.find(b"auxC", bytes(4) + APPLE_GAIN_MAP) is not None

    @property
    def is_grey_av1(self) -> bool:
        return bool(int.from_bytes((self.find(b"av1C") or b"")[2:3]) & _MONOCHROME)


@dataclass
class Heif:
    brands: bytes  # the body of the file type box
    primary: Item
    items: list[Item]

    @staticmethod
    def read(content: Content) -> "Heif | None":
        """None if the file is damaged, or is only a sequence."""
        try:
            return _read(content)
        except (LookupError, ValueError, struct.error):
            return None

    @property
    def tone_mapped(self) -> Item | None:
        """The item that applies an ISO 21496-1 gain map to the primary picture."""
        found = self.referring_to(self.primary, b"dimg")
        return next((item for item in found if item.kind == b"tmap" and item.parts[:-1] == [self.primary]), None)

    @property
    def gain_map(self) -> Item | None:
        if tone_mapped := self.tone_mapped:
            return tone_mapped.parts[1]
        return next((item for item in self.referring_to(self.primary, b"auxl") if item.is_apples_gain_map), None)

    def referring_to(self, target: Item, kind: bytes) -> list[Item]:
        return [item for item in self.items if target in item.references.get(kind, [])]

    def describe(self, picture: Item, exif: bytes | None, xmp: bytes | None) -> None:
        if exif:
            self.items.append(Item(b"Exif", struct.pack(">I", 6) + exif, references={b"cdsc": [picture]}))
        if xmp:
            self.items.append(Item(b"mime", xmp, references={b"cdsc": [picture]}, media_type=XMP))

    def __bytes__(self) -> bytes:
        numbers = {item: number for number, item in enumerate(self.items, 1)}
        # A tone-mapped picture is the preferred alternative to the one that it is made from.
        groups = [
            _full(b"altr", struct.pack(">4I", len(numbers) + numbers[item], 2, numbers[item], numbers[item.parts[0]]))
            for item in self.items
            if item.kind == b"tmap"
        ]
        references = [
            _box(kind, struct.pack(f">{2 + len(others)}H", number, len(others), *map(numbers.get, others)))
            for item, number in numbers.items()
            for kind, others in item.references.items()
        ]
        described = [
            _full(
                b"iinf", struct.pack(">H", len(numbers)), *(_entry(item, number) for item, number in numbers.items())
            ),
            _full(b"iref", *references) if references else b"",
            _properties(self.items),
            _box(b"grpl", *groups) if groups else b"",
        ]

        def head(start: int) -> bytes:
            places = [struct.pack(">BxH", 0x44, len(numbers))]  # four-byte offsets and lengths
            for item, number in numbers.items():
                places.append(struct.pack(">3H2I", number, 0, 1, start, len(item.content)))
                start += len(item.content)
            first = _full(b"hdlr", struct.pack("4x4s13x", b"pict")), _full(b"pitm", numbers[self.primary].to_bytes(2))
            brands = _box(b"ftyp", self.brands, b"tmap" * bool(groups))
            return brands + _full(b"meta", *first, _full(b"iloc", *places), *described)

        return head(len(head(0)) + 8) + _box(b"mdat", *(item.content for item in self.items))


def _box(kind: bytes, *parts: bytes) -> bytes:
    return b"".join([struct.pack(">I4s", 8 + sum(map(len, parts)), kind), *parts])


def _full(kind: bytes, *parts: bytes, version: int = 0, flags: int = 0) -> bytes:
    return _box(kind, struct.pack(">I", version << 24 | flags), *parts)


def _entry(item: Item, number: int) -> bytes:
    media_type = item.media_type + b"\0" if item.kind == b"mime" else b""
    return _full(b"infe", struct.pack(">H2x4sx", number, item.kind), media_type, version=2, flags=item.hidden)


def _properties(items: list[Item]) -> bytes:
    """An item has few of its own, and tiles share theirs, so seven bits number them all."""
    numbers: dict[bytes, int] = {}
    rows = []
    for number, item in enumerate(items, 1):
        row = [
            essential << 7 | numbers.setdefault(_box(kind, body), len(numbers) + 1)
            for kind, body, essential in item.properties
        ]
        rows += [struct.pack(">HB", number, len(row)) + bytes(row)] if row else []
    return _box(b"iprp", _box(b"ipco", *numbers), _full(b"ipma", struct.pack(">I", len(rows)), *rows))


class _Fields(io.BytesIO):
    """The body of a box that begins with a version and flags."""

    def __init__(self, body: bytes) -> None:
        super().__init__(body)
        self.version, self.flags = self.number(1), self.number(3)

    def number(self, length: int) -> int:
        if len(digits := self.read(length)) < length:
            raise ValueError("the box is cut short")
        return int.from_bytes(digits)

    def id(self, wide_from_version: int) -> int:
        return self.number(4 if self.version >= wide_from_version else 2)


def _children(body: bytes) -> list[tuple[bytes, bytes]]:
    return [(kind, body[start:end]) for kind, start, end in boxes(body)]


def _read(content: Content) -> Heif:
    top = {kind: content[start:end] for kind, start, end in boxes(content) if kind in (b"ftyp", b"meta")}
    meta = dict(_children(top[b"meta"][4:]))
    listing = _Fields(meta[b"iinf"])
    listing.id(1)  # their count
    items = {}
    for entry in (_Fields(body) for _, body in _children(listing.read())):
        number, _, kind = entry.id(3), entry.number(2), entry.read(4)
        media_type = entry.read().split(b"\0")[1] if kind == b"mime" else b""
        items[number] = Item(kind, hidden=bool(entry.flags & 1), media_type=media_type)

    allowance = 2 * len(content)  # sound items hardly overlap
    for number, is_inline, start, length in _extents(_Fields(meta[b"iloc"])):
        piece = (meta[b"idat"] if is_inline else content)[start : start + length if length else None]
        items[number].content += piece
        if (allowance := allowance - len(piece) - 1) < 0:
            raise ValueError("the items overlap")

    header = meta.get(b"iref", bytes(4))
    for kind, body in _children(header[4:]):
        row = _Fields(header[:4] + body)
        item = items[row.id(1)]
        item.references.setdefault(kind, []).extend(items[row.id(1)] for _ in range(row.number(2)))

    listed = _children(meta[b"iprp"])
    properties = _children(dict(listed)[b"ipco"])
    for table in (_Fields(body) for kind, body in listed if kind == b"ipma"):
        width = 2 if table.flags & 1 else 1
        for _ in range(table.number(4)):
            item = items[table.id(1)]
            for _ in range(table.number(1)):
                essential, place = divmod(table.number(width), 1 << (8 * width - 1))
                item.properties += [Property(*properties[place - 1], bool(essential))] if place else []
    return Heif(top[b"ftyp"], items[_Fields(meta[b"pitm"]).id(1)], list(items.values()))


def _extents(table: _Fields) -> Iterator[tuple[int, bool, int, int]]:
    """Each piece of an item: the item's number, whether it lies in the item data box, its start and its length."""
    (offset_size, length_size), (base_size, index_size) = divmod(table.number(1), 16), divmod(table.number(1), 16)
    for _ in range(table.id(2)):
        number, method = table.id(2), table.number(2) & 15 if table.version else 0
        _, base = table.number(2), table.number(base_size)
        for _ in range(table.number(2)):
            table.number(index_size if table.version else 0)
            yield number, method == 1, base + table.number(offset_size), table.number(length_size)
