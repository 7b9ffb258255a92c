"""What the pipeline hands back to the API."""

from dataclasses import dataclass, field

from viewfill.arrays import Array

KEPT, SYNTHESISED = 0, -1


@dataclass(frozen=True)
class ReferenceFit:
    """How one reference served."""

    matches: int = 0  # features that it shares with the photo
    geometry: str | None = None  # the model that aligned it, in words
    rim_error: float | None = None  # its mean difference from the photo round the hole, in 8-bit levels
    rejection: str | None = None  # why it gave no pixel, worded to follow "b.jpg was not used: "


@dataclass(frozen=True)
class Outcome:
    """A filled picture, and the account of where its pixels came from."""

    pixels: Array  # HxWxC, in the photo's type, alpha included
    source: Array  # int8 HxW: KEPT, SYNTHESISED, or k for the k-th reference, counting from 1
    confidence: float
    method: str  # the one that ran: "views", "patches" or "3dfill"
    fits: tuple[ReferenceFit, ...] = ()  # one for each reference
    settled: Array | None = None  # Nx3 (x, y, patch size) of Priority-BP's nodes, in the order they were settled
    seconds: dict[str, float] = field(default_factory=dict)  # by step
