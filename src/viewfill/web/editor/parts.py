"""A project's work as numbered parts, each of which is written once however many steps of the history share it.

A part is an array (.npy), a run of bytes, or one of the classes below (its fields, as JSON). In that JSON a list is a
tuple, `{"part": n}` is another part, `{"box": [...]}` a box and `{"pairs": [[key, value], ...]}` a mapping.

The kinds' and the fields' names are the file format. A new field needs a default; any other change, a new `VERSION`
and a migration.
"""

import io
import json
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from viewfill.imaging.boxes import Box
from viewfill.web.editor.fills import Fill, FilledRegion
from viewfill.web.editor.marks import Bitmap, Mark, Polygon, Stroke
from viewfill.web.editor.patches import Patch
from viewfill.web.editor.state import Sheet, Sighting, State, Upload, Work

VERSION = 1

_CLASSES: dict[str, Any] = {
    "work": Work,
    "state": State,
    "sheet": Sheet,
    "upload": Upload,
    "sighting": Sighting,
    "fill": Fill,
    "region": FilledRegion,
    "patch": Patch,
    "mark": Mark,
    "stroke": Stroke,
    "polygon": Polygon,
    "bitmap": Bitmap,
}
_KINDS = {cls: kind for kind, cls in _CLASSES.items()}


class Row(NamedTuple):
    kind: str
    content: bytes


class _Entry(NamedTuple):
    part: Any
    children: frozenset[int]


class Catalogue:
    """The parts that one file holds. A copy goes with each attempt to save, and is kept only if that succeeds."""

    def __init__(self, entries: Mapping[int, _Entry] | None = None) -> None:
        self._entries = dict(entries or {})
        self._numbers = {id(entry.part): number for number, entry in self._entries.items()}

    def copy(self) -> "Catalogue":
        return Catalogue(self._entries)

    def write(self, part: Any, insert: Callable[[Row], int]) -> int:
        """Insert whatever of `part` the file lacks, and return its number."""
        if id(part) in self._numbers:
            return self._numbers[id(part)]
        children = set()

        def refer(child: Any) -> int:
            children.add(number := self.write(child, insert))
            return number

        number = insert(_row(part, refer))
        self._enter(number, part, children)
        return number

    def read(self, number: int, select: Callable[[int], Row]) -> Any:
        if number in self._entries:
            return self._entries[number].part
        children = set()

        def follow(child: int) -> Any:
            children.add(child)
            return self.read(child, select)

        part = _part(select(number), follow)
        self._enter(number, part, children)
        return part

    def sweep(self, root: int) -> set[int]:
        """Forget the parts that `root` does not lead to, and return their numbers."""
        unreached, reached = set(self._entries), {root}
        while reached:
            unreached -= reached
            reached = unreached & set().union(*(self._entries[number].children for number in reached))
        for number in unreached:
            del self._numbers[id(self._entries.pop(number).part)]
        return unreached

    def _enter(self, number: int, part: Any, children: set[int]) -> None:
        self._entries[number], self._numbers[id(part)] = _Entry(part, frozenset(children)), number


def _row(part: Any, refer: Callable[[Any], int]) -> Row:
    if isinstance(part, bytes):
        return Row("bytes", part)
    if isinstance(part, np.ndarray):
        np.save(file := io.BytesIO(), part, allow_pickle=False)
        return Row("array", file.getvalue())
    record = {field.name: _plain(getattr(part, field.name), refer) for field in fields(part)}
    return Row(_KINDS[type(part)], json.dumps(record, separators=(",", ":")).encode())


def _part(row: Row, follow: Callable[[int], Any]) -> Any:
    if row.kind == "bytes":
        return row.content
    if row.kind == "array":
        return np.load(io.BytesIO(row.content), allow_pickle=False)
    return _CLASSES[row.kind](**{name: _value(plain, follow) for name, plain in json.loads(row.content).items()})


def _plain(value: Any, refer: Callable[[Any], int]) -> Any:
    match value:
        case None | int() | float() | str():
            return value
        case np.generic():
            return value.item()
        case Box():
            return {"box": _plain(tuple(value), refer)}
        case tuple():
            return [_plain(each, refer) for each in value]
        case Mapping():
            return {"pairs": _plain(tuple(value.items()), refer)}
    return {"part": refer(value)}


def _value(plain: Any, follow: Callable[[int], Any]) -> Any:
    match plain:
        case list():
            return tuple(_value(each, follow) for each in plain)
        case {"box": sides}:
            return Box(*sides)
        case {"pairs": pairs}:
            return dict(_value(pairs, follow))
        case {"part": number}:
            return follow(number)
    return plain
