"""One moment of a project. States never change and share their parts, so the undo history is simply a list of them."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from viewfill.errors import InputError
from viewfill.images import Picture, encode_preview
from viewfill.images.formats import is_clip
from viewfill.imaging.arrays import Array
from viewfill.options import FEWEST_POINTS
from viewfill.web.editor.fills import Fill, FilledRegion
from viewfill.web.editor.marks import Bitmap, Mark, painted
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
class Sighting:
    """Something that the search for passers-by found, and what it made of it."""

    id: int
    shape: Bitmap
    label: str
    passing: bool
    reason: str  # worded to follow "it"


@dataclass(frozen=True, eq=False)
class Sheet:
    """A picture and the work done on it, which it keeps when another picture becomes the photo."""

    id: int
    upload: Upload
    hole: tuple[Mark, ...] = ()  # painted, and not yet filled
    avoid: tuple[Mark, ...] = ()
    fills: tuple[Fill, ...] = ()
    approved: tuple[int, ...] = ()  # doubtful regions that the user found to be fine
    sightings: tuple[Sighting, ...] = ()  # that the user has not yet decided on
    points: Mapping[int, Array] = field(default_factory=dict)  # matches from this picture, by the other's id

    @cached_property
    def is_painted(self) -> bool:
        if any(mark.erase for mark in self.hole):
            return bool(painted(self.hole, self.upload.size).any())
        return bool(self.hole)

    @property
    def regions(self) -> list[tuple[Fill, FilledRegion]]:
        """The filled regions that no later fill has covered, each after its fill."""
        covered = {id for fill in self.fills for id in fill.replaces}
        return [(fill, region) for fill in self.fills for region in fill.regions if region.id not in covered]

    def avoided_in(self, frame: int) -> tuple[Mark, ...]:
        return tuple(mark for mark in self.avoid if mark.frame in (None, frame))

    def guiding_points(self, reference: int) -> Array | None:
        """The matches with that picture, once there are enough to align it. On a clip, they are in its first frame."""
        points = self.points.get(reference)
        return points if points is not None and len(points) >= FEWEST_POINTS else None

    def fills_up_to(self, id: int) -> tuple[Fill, ...]:
        """That fill and those before it. 0 is none."""
        ids = [0, *(fill.id for fill in self.fills)]
        if id not in ids:
            raise Refusal(404, "That fill has been undone.")
        return self.fills[: ids.index(id)]

    def as_after(self, fill: int) -> "Sheet":
        return replace(self, fills=self.fills_up_to(fill))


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

    @cached_property
    def bulk(self) -> frozenset[Upload | Fill]:
        """The parts that take up much memory."""
        return frozenset(
            [*(sheet.upload for sheet in self.sheets), *(fill for each in self.sheets for fill in each.fills)]
        )

    def sheet(self, id: int) -> Sheet:
        for sheet in self.sheets:
            if sheet.id == id:
                return sheet
        raise Refusal(404, "That picture is no longer in the project.")

    def pairing(self, reference: Sheet) -> Hashable:
        """All that decides whether a reference aligns."""
        points = None if self.photo_id is None else self.photo.guiding_points(reference.id)
        return self.photo_id, reference.id, None if points is None else points.tobytes()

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

    def marked(self, id: int, layer: str, *marks: Mark) -> "State":
        return self.changing(id, **{layer: (*getattr(self.sheet(id), layer), *marks)})

    def clicked(self, id: int, layer: str, mark: Mark) -> "State":
        """To take away a thing that a click marked is to drop that mark, so that its neighbours stay whole."""
        marks = getattr(self.sheet(id), layer)
        others = tuple(other for other in marks if other.erase or not other.is_like(mark))
        if mark.erase and len(others) < len(marks):
            return self.changing(id, **{layer: others})
        return self.marked(id, layer, mark)

    def with_points(self, reference: int, points: Array) -> "State":
        return self.changing(self.photo.id, points={**self.photo.points, self.sheet(reference).id: points})

    def approving(self, region: int) -> "State":
        return self.changing(self.photo.id, approved=(*self.photo.approved, region))

    def judged(self, remove: Collection[int], keep: Collection[int]) -> "State":
        """The sightings to remove become paint. Those found to be passing come with their margin."""
        photo = self.photo
        marks = [Mark(each.shape, widened=each.passing) for each in photo.sightings if each.id in remove]
        rest = tuple(each for each in photo.sightings if each.id not in (*remove, *keep))
        return self.changing(photo.id, hole=(*photo.hole, *marks), sightings=rest)


@dataclass(frozen=True, eq=False)
class Work:
    """All of a project that is kept on disk."""

    history: tuple[State, ...] = (State(),)
    position: int = 0  # in the history
    settings: Mapping[str, Any] = field(default_factory=dict)  # those that the user has set
    is_demo: bool = False
    # No id is ever used twice, even after an undo, so that a tile's address always means the same pixels.
    last_picture_id: int = 0
    last_id: int = 0  # of fills, regions and sightings

    @property
    def state(self) -> State:
        return self.history[self.position]

    @cached_property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in frozenset().union(*(state.bulk for state in self.history)))

    def followed_by(self, state: State) -> "Work":
        """With one more step, in place of any that were undone."""
        return replace(self, history=(*self.history[: self.position + 1], state), position=self.position + 1)

    def travelled(self, steps: int) -> "Work":
        """After an undo (-1) or a redo (1)."""
        return replace(self, position=min(max(self.position + steps, 0), len(self.history) - 1))
