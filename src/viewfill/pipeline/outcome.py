"""What the pipeline hands back to the API."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from viewfill.imaging.arrays import Array

if TYPE_CHECKING:
    from viewfill.align.hole_groups import Window
    from viewfill.gather.sources import ReferenceFit, Source

KEPT, SYNTHESISED = 0, -1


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
