"""A finished fill: what it changed, and the account of each separate region of it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from viewfill.imaging.arrays import Array
from viewfill.web.editor.marks import Bitmap, Mark
from viewfill.web.editor.patches import Patch


@dataclass(frozen=True, eq=False)
class FilledRegion:
    """One separate part of a fill, which the user can judge and do over."""

    id: int
    shape: Bitmap
    place: str  # in words, such as "top left"
    doubt: str | None  # if it may well have a fault, the likely cause and the remedy
    is_partly_synthesised: bool
    copied: Array  # Nx4, a sample of where its pixels came from: the picture's id, the frame, x and y


@dataclass(frozen=True, eq=False)
class Fill:
    """What one fill changed, and what asked for it."""

    id: int
    marks: tuple[Mark, ...]
    guides: tuple[Mark, ...]  # all that was marked as never to be copied, on any picture, when it was made
    patches: tuple[Patch, ...]
    regions: tuple[FilledRegion, ...]
    replaces: tuple[int, ...]  # the earlier regions that it covers
    summary: str
    accounts: Mapping[int, str]  # how each reference served, in words
    legend: Mapping[int, str]  # the name of each source that still shows once it is made, those of earlier fills too

    @property
    def nbytes(self) -> int:
        return sum(patch.pixels.nbytes + patch.source.nbytes for patch in self.patches)


def patches_of(fills: Iterable[Fill]) -> list[Patch]:
    """Oldest first."""
    return [patch for fill in fills for patch in fill.patches]
