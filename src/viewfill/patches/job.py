"""One synthesis: a window of pixels, and the role of each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.filters import dilate

Report: TypeAlias = Callable[[float], None]  # takes the fraction done, and may raise to cancel


@dataclass(frozen=True)
class Job:
    """A pixel that is neither known nor hole is void: nothing has to agree with it."""

    pixels: Array  # HxWxC in the picture's own type, filled in place
    hole: Mask
    known: Mask  # context that the fill has to agree with
    usable: Mask  # may be copied; all of it is known
    layout: Callable[[Array], Array] | None = None  # where these (x, y) should be copied from, if not from nearby


def rim_of(hole: Mask, known: Mask) -> Mask:
    """The known pixels next to the hole."""
    return dilate(hole, 1) & known


def share_of(progress: Report | None, index: int, count: int) -> Report:
    """Progress within one of `count` equal steps, reported as progress of the whole."""
    return lambda fraction: progress((index + fraction) / count) if progress else None
