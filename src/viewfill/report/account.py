"""Where a result's pixels came from, as plain data and in words."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from viewfill import __version__
from viewfill.images import Picture, Reference
from viewfill.imaging.arrays import Mask
from viewfill.pipeline.outcome import KEPT, SYNTHESISED, Outcome

Report: TypeAlias = dict[str, Any]

_NOTHING_FILLED = {
    "fill": "the hole is empty, so the picture is unchanged",
    "clean": "nothing was found to be passing, so the picture is unchanged",
    "texture": "cut from the sample, with nothing synthesised",
    "align": "the reference sees nothing of this view",
}


def describe(
    job: str, photo: Picture, references: Sequence[Reference], outcome: Outcome, mask: Mask, seconds: float
) -> Report:
    """What `--report` writes. Percentages are of the filled pixels, or for `align`, of the whole picture."""
    sources = outcome.source if job == "align" else outcome.source[mask]

    def share(source: int) -> float:
        return 100 * int(np.count_nonzero(sources == source)) / max(1, sources.size)

    return {
        "viewfill": __version__,
        "job": job,
        "photo": photo.name,
        "size": [mask.shape[1], mask.shape[0]],
        "method": outcome.method,
        "filled_pixels": int(np.count_nonzero(mask)),
        "synthesised_percent": share(SYNTHESISED),
        "unseen_percent": share(KEPT),
        "confidence": float(outcome.confidence),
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
            }
            for place, (reference, fit) in enumerate(zip(references, outcome.fits, strict=False), 1)
        ],
        "seconds": {step: round(taken, 3) for step, taken in (outcome.seconds | {"total": seconds}).items()},
    }


def summary(report: Report) -> str:
    """Such as "94% from b.jpg, 6% synthesised, 0.8 s"."""
    if not report["filled_pixels"]:
        return _NOTHING_FILLED[report["job"]]
    used = sorted((entry for entry in report["references"] if entry["percent"]), key=lambda entry: -entry["percent"])
    parts = [f"{percent(entry['percent'])} from {entry['name']}" for entry in used]
    rest = "unseen" if report["job"] == "align" else "synthesised"
    return ", ".join([*parts, f"{percent(report[rest + '_percent'])} {rest}", f"{report['seconds']['total']:.1f} s"])


def remarks(report: Report) -> list[str]:
    """Which references were not used, and why: a sentence for each reason."""
    unused: dict[str, list[str]] = {}
    for entry in report["references"]:
        if not entry["percent"] and (report["filled_pixels"] or entry["rejection"]):
            unused.setdefault(entry["rejection"] or "it gave no pixel of the hole", []).append(entry["name"])
    return [
        f"{names[0]} was not used: {reason}."
        if len(names) == 1
        else f"{', '.join(names)} were not used (each: {reason})."
        for reason, names in unused.items()
    ]


def percent(share: float) -> str:
    """Rounded, but never to 0% or 100% from anything else."""
    if share in (0, 100) or 1 <= share <= 99:
        return f"{share:.0f}%"
    return f"{min(max(share, 0.1), 99.9):.1f}%"
