"""Test cases: a true picture, a hole and references, in a suite such as one of the paper's four splits."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from viewfill.errors import InputError
from viewfill.evaluation.dataset import CASES, HOLE_AREAS, VIEWS
from viewfill.images import FORMATS, encode, format_of, load_mask, load_picture, to_rgb8
from viewfill.imaging.arrays import Array, Mask
from viewfill.runtime.outputs import make_folder, write_file

SPLITS = tuple(f"{size}-{view}" for size in HOLE_AREAS for view in VIEWS)


@dataclass(frozen=True)
class Job:
    """All that a method may see of a case."""

    label: str  # SUITE/NAME
    photo: Array  # black in the hole
    hole: Mask
    references: list[Array]


Filler: TypeAlias = Callable[[Job], Array]


@dataclass(frozen=True)
class Case:
    split: str
    label: str
    truth: Path
    mask: Path
    references: tuple[Path, ...]

    def load(self) -> tuple[Job, Array]:
        """The job, and the truth."""
        truth = read_rgb(self.truth)
        hole = load_mask(self.mask, (truth.shape[1], truth.shape[0]))
        if hole.all() or not hole.any():
            raise InputError(f"{self.mask}: a case's hole must cover some of its picture, but not all.")
        return Job(self.label, truth * ~hole[..., None], hole, [read_rgb(path) for path in self.references]), truth


def read_rgb(path: Path) -> Array:
    return to_rgb8(load_picture(path).colours)


def read_cases(folder: Path, every: int = 1, suites: Sequence[str] = ()) -> list[Case]:
    """The cases whose suite's name ends in one of `suites`: by default the paper's splits, or failing those all."""
    try:
        entries = json.loads((folder / CASES).read_bytes())
        names = dict.fromkeys(entry["suite"] for entry in entries)
        splits = suites or [split for split in SPLITS if any(name.endswith(split) for name in names)] or names
        by_split: dict[str, list[Case]] = {split: [] for split in splits}
        for entry in entries:
            if split := max(filter(entry["suite"].endswith, splits), key=len, default=None):
                by_split[split].append(_case(folder, split, entry))
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        raise InputError(
            f"{folder}: it holds no readable {CASES}. Make one with `viewfill dataset --test-share 100`."
        ) from None
    if not entries:
        raise InputError(f"{folder}: it holds no test cases. Prepare it again with a larger --test-share.")
    if absent := [split for split, cases in by_split.items() if not cases]:
        raise InputError(f"{folder}: it holds no suite {absent[0]!r}. It has {', '.join(names)}.")
    return [case for cases in by_split.values() for case in cases[::every]]


def _case(folder: Path, split: str, entry: dict) -> Case:
    label = f"{entry['suite']}/{entry['name']}"
    if label.count("/") > 1 or not entry["suite"].strip(".") or "\\" in label or ":" in label:  # it is used as a path
        raise ValueError(label)
    first, *others = (folder / name for name in entry["references"])
    return Case(split, label, folder / entry["truth"], folder / entry["mask"], (first, *others))


def export_inputs(cases: Sequence[Case], folder: Path) -> None:
    """Write what our own methods get to see, for another tool to fill."""
    for case in cases:
        job = case.load()[0]
        pictures = {"photo": job.photo, "mask": job.hole * np.uint8(255), "reference": job.references[0]}
        for part, pixels in pictures.items():
            path = folder / f"{job.label}-{part}.png"
            make_folder(path.parent)
            write_file(path, encode(load_picture(pixels), format_of(path)))


def stored_result(folder: Path, job: Job) -> Array:
    """Another tool's result. Only its hole counts, as with ours."""
    paths = (folder / f"{job.label}{suffix}" for kind in FORMATS for suffix in kind.suffixes)
    path = next((path for path in paths if path.is_file()), None)
    if path is None:
        raise InputError(f"{folder}: it holds no {job.label}.png. --write-inputs gives each case to fill.")
    result = read_rgb(path)
    if result.shape != job.photo.shape:
        raise InputError(f"{path}: it must be {job.photo.shape[1]}x{job.photo.shape[0]}, as its case is.")
    return np.where(job.hole[..., None], result, job.photo)
