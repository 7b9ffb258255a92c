"""Align, assess and examine references for one hole group, until its hole is covered."""

from dataclasses import replace

import numpy as np

from viewfill.align import Scene
from viewfill.align.driver import MISALIGNED
from viewfill.align.hole_groups import HoleGroup
from viewfill.gather.reliability import Offer, assess
from viewfill.gather.sources import ReferenceFit, Sources
from viewfill.gather.strangers import sightings
from viewfill.gather.tracking import Tracking
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.filters import dilate, erode
from viewfill.recognition import Models

_COVERED = 0.97  # the share of the hole beyond which no more views are aligned
_SUSPECT = -2  # the network's log odds
_RECURRING = 0.045, 0.015  # of the hole, to be worth tracking: if the network suspects nothing, and if it does
_ROOM = 4  # the least radius, in working pixels, of a place where someone could hide


def gather_offers(
    scene: Scene,
    group: HoleGroup,
    models: Models | None,
    depth: Array | None = None,
    is_wary: bool = False,
    is_passing: bool = False,
) -> tuple[list[Offer], list[ReferenceFit]]:
    """What each aligned frame offers, the best first, and how each reference fared.

    What `is_passing` is known not to stand in the references, and is not tracked.
    """
    sources, wishes = Sources(scene, group, depth), [reference.prefer for reference in scene.references]
    offers: list[Offer] = []
    tracking = Tracking(models, group.wide) if models and not is_passing else None
    for batch in filter(None, sources):
        offers += assess(group.close, batch, offers, wishes, is_wary)
        hole = offers[0].hole
        offers.sort(key=lambda offer: np.where(offer.usable, offer.log_error, 6)[hole].sum())
        left = hole
        for rank in range(len(offers)):
            # Recognition is the dearest step, so it looks only where pixels are needed that nothing vouches for.
            if models:
                vouched = np.any([offer.vouched for offer in offers], 0)
                offers[rank] = _examined(models, group, offers[rank], left & ~vouched)
            if tracking:
                has_recurred = any(offer.masked_thing is not None for offer in offers)
                offers[rank] = _tracked(tracking, offers[rank], left, has_recurred)
            left = left & ~offers[rank].usable
        if left.sum() <= (1 - _COVERED) * hole.sum():
            break
    fits = sources.fits
    for index in {offer.source.index for offer in offers}:
        best = next(offer for offer in offers if offer.source.index == index)
        fits[index] = replace(fits[index], rejection=_rejection(best))
    return offers, fits


def _examined(models: Models, group: HoleGroup, offer: Offer, needed: Mask) -> Offer:
    searched = _roomy(needed & offer.image.valid & ~offer.unchanged & ~offer.preferred)
    if offer.sightings is None and searched.any():
        return replace(offer, sightings=sightings(models, group, offer, searched))
    return offer


def _tracked(tracking: Tracking, offer: Offer, needed: Mask, has_recurred: bool) -> Offer:
    settled = [
        offer.preferred,
        offer.unchanged,
        offer.loose,
        *offer.companions,
        *(each.outline for each in offer.strangers),
    ]
    open_to_doubt = _roomy(needed & offer.image.valid & ~np.any(settled, 0))
    if offer.tracked is None and (open_to_doubt & offer.usable).any():
        is_suspect = np.percentile(offer.evidence["comparison"][open_to_doubt], 95) > _SUSPECT
        if has_recurred or tracking.recurrence(offer, open_to_doubt) > _RECURRING[bool(is_suspect)]:
            return replace(offer, tracked=tracking.sighting(offer))
    return offer


def _roomy(mask: Mask) -> Mask:
    return dilate(erode(mask, _ROOM), _ROOM)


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
