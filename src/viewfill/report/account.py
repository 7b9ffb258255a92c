"""Where a result's pixels came from, as plain data."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from viewfill import __version__
from viewfill.images import Picture, Reference
from viewfill.imaging.arrays import Mask
from viewfill.pipeline.outcome import KEPT, SYNTHESISED, Avoided, Outcome, Region, Thing

Report: TypeAlias = dict[str, Any]


def describe(
    job: str, photo: Picture, references: Sequence[Reference], outcome: Outcome, mask: Mask, seconds: float
) -> Report:
    """What `--report` writes. Percentages are of the filled pixels, or for `align`, of the whole picture."""
    sources = outcome.source if job == "align" else outcome.source[mask]
    filled = int(np.count_nonzero(mask))

    def share(source: int) -> float:
        return 100 * int(np.count_nonzero(sources == source)) / max(1, sources.size)

    return {
        "viewfill": __version__,
        "job": job,
        "photo": photo.name,
        "size": [mask.shape[1], mask.shape[0]],
        "method": outcome.method,
        "filled_pixels": filled,
        "synthesised_percent": share(SYNTHESISED),
        "unseen_percent": share(KEPT),
        "confidence": float(outcome.confidence),
        "regions": [_region(region) for region in outcome.regions],
        "things": [_thing(thing) for thing in outcome.things],
        "recognition": outcome.recognition,
        "recognition_failure": outcome.recognition_failure,
        "references": [
            {
                "number": reference.number or place,
                "name": reference.name,
                "frames": len(reference.frames),
                "percent": share(place),
                "matches": int(fit.matches),
                "geometry": fit.geometry,
                "rim_error": None if fit.rim_error is None else float(fit.rim_error),
                "rejection": fit.rejection,
                **_avoided([each for each in outcome.avoided if each.index == place - 1], filled),
            }
            for place, (reference, fit) in enumerate(zip(references, outcome.fits, strict=False), 1)
        ],
        "seconds": {step: round(taken, 3) for step, taken in (outcome.seconds | {"total": seconds}).items()},
    }


def _avoided(avoided: Sequence[Avoided], filled: int) -> dict[str, Any]:
    """Of a clip, the frames may be in the way at the same place, so they do not add up past the whole."""
    share = min(100 * sum(each.pixels for each in avoided) / max(filled, 1), 100)
    return {"avoided_percent": share, "avoided": [label for each in avoided for label in each.labels]}


def _region(region: Region) -> dict[str, Any]:
    names = "kind", "confidence", "synthesised_percent", "place", "doubtful", "remedy"
    return {"box": list(region.box)} | {name: getattr(region, name) for name in names}


def _thing(thing: Thing) -> dict[str, Any]:
    box = [thing.box.left, thing.box.top, *thing.box.size]
    return {
        "box": box,
        "label": thing.label,
        "carried": list(thing.carried),
        "removed": thing.passing,
        "reason": thing.reason,
    }
