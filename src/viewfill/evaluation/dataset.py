"""A prepared data set on disk: a folder for each sample, an index, and the test cases."""

import io
import json
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from viewfill.datasets.truth import Truth
from viewfill.errors import InputError
from viewfill.images import encode, format_of, load_picture
from viewfill.imaging.arrays import Array, Mask
from viewfill.runtime.outputs import make_folder, write_file

FORMAT = 1
INDEX, CASES = "dataset.json", "cases.json"
VIEWS = ("near", "far")  # the paper's small view and large view
HOLE_AREAS = {"small": (0.05, 0.15), "large": (0.15, 0.30)}

Split: TypeAlias = Literal["train", "test"]


@dataclass(frozen=True)
class Sample:
    """A photo, its one or two references, and a hole of each size."""

    folder: Path
    scene: str
    split: Split
    views: tuple[str, ...]
    focal: float | None = None  # as a share of the side; known for rendered scenes

    def picture(self, view: str = "photo") -> Array:
        return load_picture(self.folder / f"{view}.jpg").pixels

    def hole(self, size: str) -> Mask:
        return load_picture(self.folder / f"{size}.png").pixels[..., 0] > 0

    def stamp(self) -> tuple[Path, int]:
        """Differs for another sample, and for this one prepared again."""
        return self.folder.absolute(), (self.folder / "photo.jpg").stat().st_mtime_ns

    def has_truth(self, view: str) -> bool:
        return (self.folder / f"{view}.npz").exists()

    def truth(self, view: str) -> Truth | None:
        if not self.has_truth(view):
            return None
        path = self.folder / f"{view}.npz"
        try:
            with np.load(path) as arrays:
                return Truth(**{name: array.astype(np.float32) for name, array in arrays.items()})
        except (OSError, ValueError, TypeError, zipfile.BadZipFile):
            raise InputError(f"{path}: this file is damaged. Run `viewfill dataset` again.") from None

    def write(self, pictures: Sequence[Array], holes: Mapping[str, Mask], truths: Sequence[Truth | None]) -> None:
        make_folder(self.folder)
        files = {f"{view}.jpg": picture for view, picture in zip(("photo", *self.views), pictures, strict=True)}
        files |= {f"{size}.png": hole * np.uint8(255) for size, hole in holes.items()}
        for name, pixels in files.items():
            (self.folder / name).write_bytes(encode(load_picture(pixels), format_of(name)))
        for view, truth in zip(self.views, truths, strict=True):
            path = self.folder / f"{view}.npz"
            path.unlink(missing_ok=True)  # an interrupted run may have left one
            if truth is not None:
                path.write_bytes(_packed(truth))


def _packed(truth: Truth) -> bytes:
    arrays = {field.name: getattr(truth, field.name) for field in fields(truth)}
    file = io.BytesIO()
    np.savez(file, **{name: array.astype(np.float16) for name, array in arrays.items() if array is not None})
    return file.getvalue()


def write_index(folder: Path, samples: Sequence[Sample]) -> None:
    """List the samples, and the test split again as the cases that `viewfill eval` reads."""
    entries = [asdict(sample) | {"folder": sample.folder.name} for sample in samples]
    cases = [
        {
            "suite": f"{size}-{view}",
            "name": sample.folder.name,
            "truth": f"{sample.folder.name}/photo.jpg",
            "mask": f"{sample.folder.name}/{size}.png",
            "references": [f"{sample.folder.name}/{view}.jpg"],
        }
        for sample in samples
        if sample.split == "test"
        for size in HOLE_AREAS
        for view in sample.views
    ]
    write_file(folder / CASES, json.dumps(cases, indent=1).encode())
    write_file(folder / INDEX, json.dumps({"format": FORMAT, "samples": entries}, indent=1).encode())


def read_samples(folder: Path, split: Split) -> list[Sample]:
    try:
        index = json.loads((folder / INDEX).read_bytes())
        version = index["format"]
        samples = [
            Sample(**entry | {"folder": folder / entry["folder"], "views": tuple(entry["views"])})
            for entry in (index["samples"] if version == FORMAT else ())
        ]
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{folder}: this is no prepared data set. Make one with `viewfill dataset`.") from None
    if version != FORMAT:
        raise InputError(f"{folder}: its format is {version}, and this viewfill reads {FORMAT}. Prepare it again.")
    return [sample for sample in samples if sample.split == split]
