"""What the pipeline hands back to the API."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box

if TYPE_CHECKING:
    from viewfill.align.hole_groups import Window
    from viewfill.gather.sources import ReferenceFit, Source

KEPT, SYNTHESISED = 0, -1


@dataclass(frozen=True)
class Region:
    """One separate fill."""

    box: tuple[int, int, int, int]  # x, y, width, height
    kind: str | None  # "person", "vehicle" or "animal", if what was there was recognised
    confidence: float  # 0 to 1: how likely it is to have no fault that a person would see
    synthesised_percent: float
    place: str  # in words, such as "top left"
    remedy: str | None = None  # for a doubtful fill, the likely cause and what to do about it

    @property
    def doubtful(self) -> bool:
        return self.remedy is not None


@dataclass(frozen=True)
class Thing:
    """Something that `clean` found in the photo, and its verdict."""

    box: Box
    mask: Mask  # within the box
    label: str  # such as "person" or "bicycle"; "thing" if it was not recognised
    passing: bool
    reason: str  # worded to follow "it": "stands in every view"


@dataclass(frozen=True)
class Outcome:
    """A filled picture, and the account of where its pixels came from."""

    pixels: Array  # HxWxC, in the photo's type, alpha included
    source: Array  # int8 HxW: KEPT, SYNTHESISED, or k for the k-th reference, counting from 1
    confidence: float
    method: str  # the one that ran: "views", "patches" or "3dfill"
    fits: tuple["ReferenceFit", ...] = ()  # one for each reference
    settled: Array | None = None  # Nx3 (x, y, patch size) of Priority-BP's nodes, in the order they were settled
    seconds: dict[str, float] = field(default_factory=dict)  # by step
    aligned: tuple[tuple["Window", "Source"], ...] = ()  # every frame that was aligned at each hole group, used or not
    regions: tuple[Region, ...] = ()
    things: tuple[Thing, ...] = ()
