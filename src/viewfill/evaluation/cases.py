"""Test cases: a true picture, a hole and references, in one of the paper's four splits."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from viewfill.errors import InputError
from viewfill.evaluation.dataset import CASES, HOLE_AREAS, VIEWS
from viewfill.images import encode, format_of, load_mask, load_picture, to_rgb8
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


def read_cases(folder: Path, every: int = 1) -> list[Case]:
    """The cases whose suite's name ends in one of the splits, as "rooms-small-near" does."""
    try:
        entries = json.loads((folder / CASES).read_bytes())
        cases = [
            _case(folder, split, entry)
            for split in SPLITS
            for entry in [entry for entry in entries if entry["suite"].endswith(split)][::every]
        ]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"{folder}: it holds no readable {CASES}. Make one with `viewfill dataset`.") from None
    if not cases:
        raise InputError(f"{folder}: it holds no test cases. Prepare it again with a larger --test-share.")
    return cases


def _case(folder: Path, split: str, entry: dict) -> Case:
    label = f"{entry['suite']}/{entry['name']}"
    if label.count("/") > 1 or "\\" in label or ":" in label:  # it is used as a path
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
