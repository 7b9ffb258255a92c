"""A graph from the package and its weights, as an ONNX Runtime session that opens when it is first needed."""

import hashlib
import json
import math
import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2

from viewfill.imaging.arrays import Array
from viewfill.recognition.weights import Placed, write_weights

# ONNX Runtime reports its use to Microsoft, unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

GRAPHS = Path(__file__).with_name("graphs")
_STRIDE = 32
_CPU = "CPUExecutionProvider"
_GPUS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", "ROCMExecutionProvider", "DmlExecutionProvider")


class Network:
    """Call it with named inputs, from any thread. On a CPU it is the int8 graph, if there is one, unless `exact`."""

    def __init__(self, name: str, checkpoint: Path, exact: bool = False) -> None:
        self._name, self._checkpoint, self._exact = name, checkpoint, exact
        self._lock = threading.Lock()
        self._session: Any = None

    def __call__(self, **inputs: Array) -> list[Array]:
        return self.open().run(None, inputs)

    def open(self) -> Any:
        with self._lock:
            if self._session is None:
                self._session = self._open()
            return self._session

    def _open(self) -> Any:
        import onnxruntime

        gpus = [provider for provider in onnxruntime.get_available_providers() if provider in _GPUS]
        graph = GRAPHS / f"{self._name}-int8.onnx"
        if gpus or self._exact or not graph.exists():
            graph = GRAPHS / f"{self._name}.onnx"
        return open_session(graph.read_bytes(), self._prepared(graph), [*gpus, _CPU])

    def _prepared(self, graph: Path) -> Path:
        from huggingface_hub import constants
        from safetensors.numpy import load_file

        layout = graph.with_suffix(".json").read_bytes()
        folder = Path(constants.HF_ASSETS_CACHE, "viewfill", f"{graph.stem}-{hashlib.sha256(layout).hexdigest()[:12]}")
        if not (folder / "weights").is_file():
            folder.mkdir(parents=True, exist_ok=True)
            write_weights(load_file(self._checkpoint), [Placed(*row) for row in json.loads(layout)], folder)
        return folder


def open_session(graph: bytes, weights_folder: Path, providers: Sequence[str]) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cv2.getNumThreads()
    options.log_severity_level = 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(weights_folder))
    return onnxruntime.InferenceSession(graph, options, providers=providers)


def seen_size(size: tuple[int, int], area: float) -> tuple[int, int]:
    """The nearest size of about this area that the networks take, however thin the picture is."""
    cells = area / _STRIDE**2
    across, down = (min(math.sqrt(cells * side / other), cells / 2) for side, other in (size, size[::-1]))
    return max(round(across), 2) * _STRIDE, max(round(down), 2) * _STRIDE
