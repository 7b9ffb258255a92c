"""What the pipeline hands back to the API."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box

if TYPE_CHECKING:
    from viewfill import recognition
    from viewfill.align.hole_groups import Window
    from viewfill.gather.sources import ReferenceFit, Source

KEPT, SYNTHESISED = 0, -1
STANDS, UNSEEN = "stands in every view", "is where no reference sees"


@dataclass(frozen=True)
class Region:
    """One separate fill."""

    box: tuple[int, int, int, int]  # x, y, width, height
    kind: str | None  # "person", "vehicle" or "animal", if what was there was recognised
    confidence: float  # 0 to 1: how likely it is to have no fault that a person would see
    synthesised_percent: float
    place: str  # in words, such as "top left"
    remedy: str | None = None  # for a doubtful fill, the likely cause and what to do about it
    evidence: dict[str, float] = field(default_factory=dict, repr=False, compare=False)  # behind the confidence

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
    kind: str | None = None
    carried: tuple[str, ...] = ()  # the labels of what goes with it


@dataclass(frozen=True)
class Avoided:
    """What was in the way in one frame of a reference, at one hole group."""

    index: int  # of the reference
    labels: tuple[str, ...]  # of the things that were recognised
    pixels: int  # of the hole
    rgb: Array  # the frame as the photo's camera would see it, small
    mask: Mask  # on `rgb`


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
    avoided: tuple[Avoided, ...] = ()
    recognition: str = "off"  # or "on", or "unavailable"
    recognition_failure: str | None = None


def with_kinds(regions: Sequence[Region], things: Sequence["Thing | recognition.Thing"]) -> tuple[Region, ...]:
    """Each region with the kind of the largest recognised thing that it holds."""

    def kind_in(x: int, y: int, width: int, height: int) -> str | None:
        box = Box(x, y, x + width, y + height)
        held = [each for each in known if 2 * (each.box & box).area > min(each.box.area, box.area)]
        return max(held, key=lambda each: each.box.area).kind if held else None

    known = [thing for thing in things if thing.kind in ("person", "vehicle", "animal")]
    return tuple(replace(region, kind=kind_in(*region.box)) if known else region for region in regions)
