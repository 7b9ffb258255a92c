"""Lays a checkpoint's tensors out as a graph expects them, in one file that ONNX Runtime maps into memory."""

import functools
import hashlib
import io
import json
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from safetensors import safe_open

from viewfill.imaging.arrays import Array
from viewfill.recognition.checkpoints import own_cache
from viewfill.runtime.outputs import write_files

WEIGHTS_FILE = "weights"
Form = Literal["plain", "matrix", "int8", "int8 matrix", "steps"]
_LEVELS = 63  # seven bits: with eight, pairs of products overflow on processors that have AVX2 but not VNNI


class Placed(NamedTuple):
    tensor: str
    form: Form
    offset: int


def in_form(tensor: Array, form: Form) -> Array:
    """A matrix has its outputs last. Int8 is rounded to `steps`, one for each output."""
    if form == "plain":
        return tensor
    rows = tensor.reshape(len(tensor), -1)
    if form == "matrix":
        return rows.T
    steps = np.maximum(np.abs(rows).max(axis=1), 1e-12) / _LEVELS
    if form == "steps":
        return steps
    levels = np.rint(rows / steps[:, None]).astype(np.int8)
    return levels.T if form == "int8 matrix" else levels.reshape(tensor.shape)


def laid_out(tensor: Callable[[str], Array], layout: Iterable[Placed]) -> bytes:
    content = io.BytesIO()
    for name, form, offset in layout:
        content.seek(offset)
        content.write(in_form(tensor(name), form).tobytes())
    return content.getvalue()


def prepared(graph: Path, checkpoint: Path) -> Path:
    """The same graph beside its weights, which are written on first use."""
    content, layout = graph.read_bytes(), graph.with_suffix(".json").read_bytes()
    name = f"{graph.stem}-{hashlib.sha256(content + layout).hexdigest()[:12]}"

    def written(folder: Path) -> Path:
        files = folder / WEIGHTS_FILE, folder / graph.name
        if not all(file.is_file() for file in files):
            folder.mkdir(parents=True, exist_ok=True)
            with safe_open(checkpoint, "numpy") as tensors:
                weights = laid_out(tensors.get_tensor, (Placed(*row) for row in json.loads(layout)))
            write_files(dict(zip(files, (weights, content), strict=True)))
        return files[1]

    try:
        return written(own_cache() / name)
    except OSError:  # a home that cannot be written, as in many containers
        return written(Path(_scratch().name, name))


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="viewfill-", ignore_cleanup_errors=True)
