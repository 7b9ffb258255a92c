"""Align, assess and examine references for one hole group, until its hole is covered."""

from dataclasses import replace

import numpy as np

from viewfill.align import Scene
from viewfill.align.driver import MISALIGNED
from viewfill.align.hole_groups import HoleGroup
from viewfill.gather.reliability import Offer, assess
from viewfill.gather.sources import ReferenceFit, Sources
from viewfill.gather.strangers import sightings
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.filters import dilate, erode
from viewfill.recognition import Models

_COVERED = 0.97  # the share of the hole beyond which no more views are aligned
_ROOM = 4  # the least radius, in working pixels, of a place where someone could hide


def gather_offers(
    scene: Scene, group: HoleGroup, models: Models | None, depth: Array | None = None, is_wary: bool = False
) -> tuple[list[Offer], list[ReferenceFit]]:
    """What each aligned frame offers, the best first, and how each reference fared."""
    sources, wishes = Sources(scene, group, depth), [reference.prefer for reference in scene.references]
    offers: list[Offer] = []
    for batch in filter(None, sources):
        offers += assess(group.close, batch, offers, wishes, is_wary)
        hole = offers[0].hole
        offers.sort(key=lambda offer: np.where(offer.usable, offer.log_error, 6)[hole].sum())
        left = hole
        for rank, offer in enumerate(offers):
            if models and offer.sightings is None and (searched := _in_question(offer, left)).any():
                offers[rank] = replace(offer, sightings=sightings(models, group, offer, searched))
            left = left & ~offers[rank].usable
        if left.sum() <= (1 - _COVERED) * hole.sum():
            break
    fits = sources.fits
    for index in {offer.source.index for offer in offers}:
        best = next(offer for offer in offers if offer.source.index == index)
        fits[index] = replace(fits[index], rejection=_rejection(best))
    return offers, fits


def _in_question(offer: Offer, needed: Mask) -> Mask:
    """The detector is the dearest step, so it looks only where pixels are needed that nothing vouches for."""
    suspect = needed & offer.image.valid & ~offer.unchanged & ~offer.preferred
    suspect &= ~offer.confirmed | dilate(offer.obstructed, _ROOM)
    return dilate(erode(suspect, _ROOM), _ROOM)


def _rejection(offer: Offer) -> str | None:
    seen = offer.hole & offer.image.valid
    if not seen.any():
        return "it does not see that part of the scene"
    if offer.usable[seen].any():
        return None
    if offer.unchanged[seen].all() and offer.source.depth_map.is_flat and offer.source.rim_error < 2:
        return "it is a duplicate of the photo, with the same thing in the way"
    if not offer.strangers and offer.foreign[seen].mean() > 0.5 and offer.evidence["comparison"][seen].mean() < 0:
        return MISALIGNED
    return "the same part of the scene is hidden in it too"
