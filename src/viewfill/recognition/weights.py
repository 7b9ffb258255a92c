"""Lays a checkpoint's tensors out as a graph expects them, in one file that ONNX Runtime maps into memory."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from viewfill.imaging.arrays import Array
from viewfill.runtime.outputs import write_file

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


def write_weights(checkpoint: Mapping[str, Array], layout: Iterable[Placed], folder: Path) -> None:
    content = bytearray()
    for tensor, form, offset in layout:
        content += bytes(offset - len(content)) + in_form(checkpoint[tensor], form).tobytes()
    write_file(folder / "weights", bytes(content))
