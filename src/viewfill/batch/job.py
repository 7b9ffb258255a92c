"""One job of a batch: plain data that can travel to another machine, and what a worker does with it."""

import contextlib
import hashlib
import json
import math
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import viewfill
from viewfill.errors import InputError
from viewfill.images import format_of, load_picture
from viewfill.imaging.boxes import Box
from viewfill.options import Options, paths_in, read_keep, read_margin, read_size, read_switch
from viewfill.runtime.outputs import write_file

# What each command takes beside its pictures and the common options.
ARGUMENTS = {
    "fill": (),
    "clean": ("keep",),
    "extend": ("left", "right", "top", "bottom"),
    "texture": ("size", "tile"),
    "align": (),
}
_WITH_A_MASK = "fill", "clean", "align"

if TYPE_CHECKING:
    from viewfill.result import Result

# A worker's peak memory in bytes, as benchmarks/batch.py measures it.
_IDLE_WORKER, _MODELS = 300e6, 700e6
_PER_PIXEL = 12  # of the photo, and again for each reference that is held at once
_HELD_REFERENCES = 4


@dataclass(frozen=True)
class Job:
    """A call of `viewfill.fill` or one of its siblings, on files. Making one checks all that needs no picture.

    Attributes:
        photo: The photo, or for "texture", the sample.
        output: The file to write. A relative path is inside the batch's output folder.
        mask: The hole, for "fill" and "align". For "clean", what to remove beside what it finds.
        references: Other pictures or clips of the scene.
        command: "fill", "clean", "extend", "texture" or "align".
        options: That function's keyword arguments.
        pick_references: Take the references from the batch's library.
        problem: Why the job cannot run. It is reported as failed, and the other jobs go on.
    """

    photo: Path
    output: Path
    mask: Path | None = None
    references: Sequence[Path] = ()
    command: str = "fill"
    options: Mapping[str, Any] = field(default_factory=dict)
    pick_references: bool = False
    problem: str | None = None

    def __post_init__(self) -> None:
        settled = {
            "photo": Path(self.photo).absolute(),
            "output": Path(self.output),
            "mask": self.mask and Path(self.mask).absolute(),
            "references": tuple(Path(reference).absolute() for reference in self.references),
            "options": read_options(self.command, self.options, Path.cwd()),
        }
        for name, value in settled.items():
            object.__setattr__(self, name, value)
        format_of(self.output)
        if self.mask and self.command not in _WITH_A_MASK:
            raise InputError(f"{self.command} takes no mask. Leave it out, or use fill.")
        if self.references and self.command == "texture":
            raise InputError("texture takes no references. Leave them out.")
        if self.command == "align" and len(self.references) != 1:
            raise InputError(f"align takes one reference, not {len(self.references)}.")

    @property
    def inputs(self) -> list[Path]:
        """Every file that the job reads."""
        return list(paths_in([self.photo, self.mask, self.references, *self.options.values()]))

    def memory(self) -> int:
        """Roughly the most bytes that a worker needs for this job."""
        pixels = 0
        with contextlib.suppress(InputError):  # the job will fail, and say why
            pixels = math.prod(self.options.get("size") or load_picture(self.photo).size)
        pictures = 1 + (_HELD_REFERENCES if self.pick_references else min(len(self.references), _HELD_REFERENCES))
        recognises = self.options.get("recognise", True) and (pictures > 1 or self.options.keys() & {"click", "kind"})
        return int(_IDLE_WORKER + _MODELS * bool(recognises) + _PER_PIXEL * pixels * pictures)

    def fingerprint(self, folder: Path) -> str:
        """Changes when the job or a file that it reads does, but not when all of it is moved along with `folder`.

        Ledgers store this: a release that computed it otherwise would do every finished job again.
        """

        def describe(path: Path) -> list[Any]:
            contents = sorted(path.glob("*")) if is_folder(path) else [path]  # a folder holds a model's files
            return [seen_from(folder, path), *map(stamp, contents)]

        facts = [self.command, self.photo, self.mask, self.references, self.options]
        return digest(json.dumps(facts, default=describe, sort_keys=True))


def read_options(command: str, keywords: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Check a command's options, and spell them one way: defaults left out, and files as paths from `folder`."""
    if command not in ARGUMENTS:
        raise InputError(f"command must be one of {', '.join(ARGUMENTS)}, not {command!r:.60}.")
    for other, names in ARGUMENTS.items():
        if other != command and (misplaced := [name for name in names if name in keywords]):
            raise InputError(f"{misplaced[0]} is an option of {other}, not of {command}. Set the command, or drop it.")
    own = {name: keywords.get(name) for name in ARGUMENTS[command]}
    common = Options.from_keywords({name: value for name, value in keywords.items() if name not in own}).located(folder)
    common.refuse_ignored(command)
    options = {each.name: value for each in fields(Options) if (value := getattr(common, each.name)) != each.default}
    options |= {name: value for name, given in own.items() if (value := _read_argument(name, given, folder))}
    return options


def is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (Path.is_dir raises for a forbidden path, which must fail one job only)


def stamp(path: Path) -> str | None:
    """What changes when a file is written, or None if there is no file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return f"{status.st_size} {status.st_mtime_ns}"


def seen_from(folder: Path, path: Path) -> str:
    """A name for `path` that stays the same when both are moved. On another Windows drive, that is its own."""
    return os.path.relpath(path, folder) if path.drive == folder.drive else str(path)


def digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:32]


def _read_argument(name: str, value: Any, folder: Path) -> Any:
    if name == "size":
        return read_size(value)
    if value is None:
        return None
    if name == "keep":
        points, masks = read_keep(value)
        kept = (*points, *(folder / mask if isinstance(mask, str | os.PathLike) else mask for mask in masks))
        return kept[0] if len(kept) == 1 else kept
    return read_switch(name, value) if name == "tile" else read_margin(name, value)


@dataclass(frozen=True)
class Account:
    """How a job went. Ledgers store it, so a field that is added needs a default."""

    method: str
    confidence: float
    shares: dict[str, float]  # percentages of the filled pixels: by reference, and "synthesised"
    box: list[int] | None  # round the filled pixels: x, y, width, height
    seconds: float
    warnings: list[str]
    doubts: list[str] = field(default_factory=list)  # for each doubtful region, its place and the likely remedy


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
        doubts=[f"{region.place}: {region.remedy}" for region in result.regions if region.doubtful],
    )


def _result(job: Job) -> "Result":
    match job.command:
        case "clean":
            return viewfill.clean(job.photo, job.references, **({"mask": job.mask} if job.mask else {}), **job.options)
        case "extend":
            return viewfill.extend(job.photo, job.references, **job.options)
        case "texture":
            return viewfill.texture(job.photo, **job.options)
        case "align":
            return viewfill.align(job.photo, job.references[0], job.mask, **job.options)
        case _:
            return viewfill.fill(job.photo, job.mask, job.references, **job.options)
