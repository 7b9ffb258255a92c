"""Run the small networks that ship with the package."""

import functools
from pathlib import Path
from typing import Any

import cv2


@functools.cache
def session(file: Path) -> Any:
    """An ONNX Runtime session on as many threads as OpenCV is allowed. They sleep between runs, and hold no memory."""
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = cv2.getNumThreads()
    settings.enable_cpu_mem_arena = False
    settings.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(file, settings, ["CPUExecutionProvider"])
