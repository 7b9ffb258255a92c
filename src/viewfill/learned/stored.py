"""What every weights file records, and running an ONNX file. Neither needs torch."""

import functools
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np

from viewfill.errors import InputError
from viewfill.imaging.arrays import Array
from viewfill.options import Options

Loaded = TypeVar("Loaded")

FORMAT = "2"  # in format 1, the pose networks have no doublings, and an exported Pose3DNet no free_focal
SHIPPED = Path(__file__).parent / "trained"


def folder_of(options: Options) -> Path:
    return Path(options.weights or SHIPPED)


def settings_in(path: Path, metadata: Mapping[str, str]) -> dict[str, Any]:
    if (version := metadata.get("viewfill_format")) not in ("1", FORMAT):
        raise InputError(f"{path}: its format is {version}, and this viewfill reads 1 to {FORMAT}. Train it again.")
    return json.loads(metadata["settings"])


class OnnxNetwork:
    def __init__(self, path: Path, content: bytes | None = None) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = cv2.getNumThreads()  # which batch workers have capped
        content = content or path.read_bytes()
        self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.settings, self.parameters = settings_in(path, metadata), int(metadata["parameters"])

    def __call__(self, *inputs: Array) -> Array:
        slots = zip(self._session.get_inputs(), inputs, strict=False)  # see FORMAT
        return self._session.run(None, {slot.name: np.ascontiguousarray(value) for slot, value in slots})[0]


def auto_refiner(folder: str | os.PathLike[str] | None) -> OnnxNetwork:
    """InpaintNet as trained on the default method's fills."""
    path = Path(folder or SHIPPED / "auto", "inpaint.onnx")
    if not path.is_file():
        raise InputError(f"{folder}: it holds no {path.name}. `viewfill train --fills auto --onnx` writes it.")
    return loaded(OnnxNetwork, path)


def loaded(read: Callable[[Path], Loaded], path: Path) -> Loaded:
    """What `read` makes of a weights file. It is shared, and read again only once the file has been written again."""
    return _loaded(read, path.absolute(), path.stat().st_mtime_ns)


@functools.lru_cache(maxsize=8)
def _loaded(read: Callable[[Path], Any], path: Path, modified: int) -> Any:
    try:
        return read(path)
    except InputError:
        raise
    except Exception as error:  # neither safetensors nor ONNX Runtime has a base class for its errors
        raise InputError(f"{path}: it is damaged, or not the {path.stem} network. Copy or train it again.") from error
