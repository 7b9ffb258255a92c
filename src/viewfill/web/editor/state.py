"""One moment of a project. States never change and share their parts, so the undo history is simply a list of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from viewfill.errors import InputError
from viewfill.images import Picture, encode_preview
from viewfill.images.formats import is_clip
from viewfill.imaging.arrays import Array
from viewfill.options import FEWEST_POINTS
from viewfill.web.editor.fills import Fill
from viewfill.web.editor.marks import Mark, Region
from viewfill.web.problems import Refusal

_THUMBNAIL_SIDE = 320


@dataclass(frozen=True, eq=False)
class Upload:
    """A file as it arrived."""

    name: str
    content: bytes
    size: tuple[int, int]
    frames: int
    thumbnail: bytes

    @classmethod
    def of(cls, name: str, content: bytes, frames: tuple[Picture, ...]) -> Self:
        """Making the thumbnail reads the whole file, so a damaged one is refused at once."""
        thumbnail = encode_preview(frames[0], frames[0].size_within(_THUMBNAIL_SIDE))
        return cls(name, content, frames[0].size, len(frames), thumbnail)

    @property
    def is_clip(self) -> bool:
        return is_clip(self.content[:64])

    @property
    def nbytes(self) -> int:
        return len(self.content) + len(self.thumbnail)


@dataclass(frozen=True, eq=False)
class Sheet:
    """A picture and the work done on it, which it keeps when another picture becomes the photo."""

    id: int
    upload: Upload
    hole: tuple[Mark, ...] = ()  # painted, and not yet filled
    avoid: tuple[Mark, ...] = ()
    fills: tuple[Fill, ...] = ()
    passers_by: Mapping[int, Region] = field(default_factory=dict)  # found, and neither accepted nor dropped yet
    crowded: bool = False  # whether so many were found that the references must hold some too
    points: Mapping[int, Array] = field(default_factory=dict)  # matches from this picture, by the other's id

    def guiding_points(self, reference: int) -> Array | None:
        """The matches with that picture, once there are enough to align it."""
        points = self.points.get(reference)
        return points if points is not None and len(points) >= FEWEST_POINTS else None

    def fills_up_to(self, id: int) -> tuple[Fill, ...]:
        """That fill and those before it. 0 is none."""
        ids = [0, *(fill.id for fill in self.fills)]
        if id not in ids:
            raise Refusal(404, "That fill has been undone.")
        return self.fills[: ids.index(id)]


@dataclass(frozen=True, eq=False)
class State:
    """The pictures, and which of them is the photo. The others are its references."""

    sheets: tuple[Sheet, ...] = ()
    photo_id: int | None = None

    @property
    def photo(self) -> Sheet:
        if self.photo_id is None:
            raise InputError("There is no photo yet. Add one first.")
        return self.sheet(self.photo_id)

    @property
    def references(self) -> tuple[Sheet, ...]:
        return tuple(sheet for sheet in self.sheets if sheet.id != self.photo_id)

    def sheet(self, id: int) -> Sheet:
        for sheet in self.sheets:
            if sheet.id == id:
                return sheet
        raise Refusal(404, "That picture is no longer in the project.")

    def changing(self, id: int, **changes: Any) -> "State":
        changed = replace(self.sheet(id), **changes)
        return replace(self, sheets=tuple(changed if sheet.id == id else sheet for sheet in self.sheets))

    def with_sheets(self, sheets: tuple[Sheet, ...]) -> "State":
        """The photo stays the photo. If it is not among them, the first still picture takes its place."""
        stills = [sheet.id for sheet in sheets if not sheet.upload.is_clip]
        return State(sheets, self.photo_id if self.photo_id in stills else next(iter(stills), None))

    def without(self, id: int) -> "State":
        removed = self.sheet(id)
        return self.with_sheets(tuple(sheet for sheet in self.sheets if sheet is not removed))

    def with_photo(self, id: int) -> "State":
        upload = self.sheet(id).upload
        if upload.is_clip:
            raise InputError(f"{upload.name}: a clip can only be a reference.")
        return replace(self, photo_id=id)

    def marked(self, id: int, layer: str, mark: Mark) -> "State":
        return self.changing(id, **{layer: (*getattr(self.sheet(id), layer), mark)})

    def with_points(self, reference: int, points: Array) -> "State":
        return self.changing(self.photo.id, points={**self.photo.points, self.sheet(reference).id: points})

    def judged(self, passers_by: list[int], accept: bool) -> "State":
        """Accepted passers-by become part of the hole."""
        photo = self.photo
        accepted = [Mark(region) for id, region in photo.passers_by.items() if accept and id in passers_by]
        rest = {id: region for id, region in photo.passers_by.items() if id not in passers_by}
        return self.changing(photo.id, hole=(*photo.hole, *accepted), passers_by=rest)

    def parts(self) -> Iterator[Any]:
        """All that takes up memory. Each part has `nbytes`."""
        for sheet in self.sheets:
            yield sheet.upload
            yield from sheet.fills
            yield from (mark.shape for mark in (*sheet.hole, *sheet.avoid))
            yield from sheet.passers_by.values()
            yield from sheet.points.values()
