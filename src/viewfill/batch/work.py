"""What a worker does with one job."""

import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import viewfill
from viewfill.batch.job import Job
from viewfill.imaging.boxes import Box
from viewfill.runtime.outputs import write_file

if TYPE_CHECKING:
    from viewfill.result import Result


@dataclass(frozen=True)
class Account:
    """How a job went. Ledgers store it, so a field that is added needs a default."""

    method: str
    confidence: float
    shares: dict[str, float]  # percentages of the filled pixels: by reference, and "synthesised"
    box: list[int] | None  # round the filled pixels: x, y, width, height
    seconds: float
    warnings: list[str]


def do_job(drafts: Path, job: Job) -> tuple[Path, Account]:
    """Write the result as a new file in `drafts`.

    Only the coordinator puts results in place, so a job that a cluster runs twice, or finishes late, does no harm.
    """
    started = time.perf_counter()
    result = _result(job)
    draft = drafts / os.urandom(16).hex()
    write_file(draft, result.encode(job.output))

    report, box = result.report, Box.around(result.mask)
    shares = {"synthesised": report["synthesised_percent"]}
    for entry in report["references"]:
        shares[entry["name"]] = shares.get(entry["name"], 0) + entry["percent"]
    warnings = result.remarks() if box.area else [result.summary()]
    if job.pick_references and not job.references:
        warnings.append("No picture among the references was found to show this scene.")
    return draft, Account(
        method=report["method"],
        confidence=result.confidence,
        shares=shares,
        box=[box.left, box.top, *box.size] if box.area else None,
        seconds=round(time.perf_counter() - started, 3),
        warnings=warnings + result.losses(job.output),
    )


def _result(job: Job) -> "Result":
    match job.command:
        case "clean":
            return viewfill.clean(job.photo, job.references, **job.options)
        case "extend":
            return viewfill.extend(job.photo, job.references, **job.options)
        case "texture":
            return viewfill.texture(job.photo, **job.options)
        case "align":
            return viewfill.align(job.photo, job.references[0], job.mask, **job.options)
        case _:
            return viewfill.fill(job.photo, job.mask, job.references, **job.options)
