"""What every weights file records, and running an ONNX file. Neither needs torch."""

import functools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from viewfill.errors import InputError
from viewfill.imaging.arrays import Array
from viewfill.options import Options

FORMAT = "1"
SHIPPED = Path(__file__).parent / "trained"


def folder_of(options: Options) -> Path:
    return Path(options.weights or SHIPPED)


def settings_in(path: Path, metadata: Mapping[str, str]) -> dict[str, Any]:
    if (version := metadata.get("viewfill_format")) != FORMAT:
        raise InputError(f"{path}: its format is {version}, and this viewfill reads {FORMAT}. Train it again.")
    return json.loads(metadata["settings"])


class OnnxNetwork:
    def __init__(self, content: bytes, path: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = cv2.getNumThreads()  # which batch workers have capped
        self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.settings, self.parameters = settings_in(path, metadata), int(metadata["parameters"])

    def __call__(self, *inputs: Array) -> Array:
        slots = zip(self._session.get_inputs(), inputs, strict=True)
        return self._session.run(None, {slot.name: np.ascontiguousarray(value) for slot, value in slots})[0]


@functools.cache  # read-only
def auto_refiner() -> OnnxNetwork:
    """InpaintNet as trained on the default method's fills."""
    path = SHIPPED / "auto" / "inpaint.onnx"
    return OnnxNetwork(path.read_bytes(), path)
