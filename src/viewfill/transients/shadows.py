"""The shadow and the reflection of a thing: what is darker than in the references, and hangs on to it."""

from collections.abc import Iterator

import numpy as np

from viewfill.gather.logistic import probability, share
from viewfill.gather.parts import attached, patches_of
from viewfill.imaging.arrays import Mask
from viewfill.imaging.filters import dilate, erode
from viewfill.recognition import Thing
from viewfill.transients.comparison import Comparison

_PENUMBRA = 3


def shadows_of(comparison: Comparison, things: Mask) -> Mask:
    shadows = np.zeros_like(things)
    for patch, evidence in dark_patches(comparison, things):
        if probability("shadow", evidence) > 0.5:
            patch.paint(shadows)
    return dilate(shadows, _PENUMBRA) & ~things


def dark_patches(comparison: Comparison, things: Mask) -> Iterator[tuple[Thing, dict[str, float]]]:
    """Each, with the evidence that it is not just a dark part of the scene that the references put elsewhere."""
    dark = erode(((comparison.shadow > 0.3) | (comparison.passing > 0.5)) & comparison.darker, 1)
    dark = dilate(dark, 1) & attached(dilate(dark, 4), dilate(things, 4)) & ~things
    for patch in patches_of(dark):
        yield patch, comparison.evidence(patch) | {"shadow": share(comparison.shadow[patch.box.slices], patch.mask)}
