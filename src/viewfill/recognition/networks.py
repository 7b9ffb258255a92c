"""A graph from the package and its weights, as an ONNX Runtime session that opens when it is first needed."""

import math
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2

from viewfill.imaging.arrays import Array
from viewfill.recognition.weights import prepared

GRAPHS = Path(__file__).with_name("graphs")
_STRIDE = 32
_HUNGRY = ("detector", "encoder")  # these would keep 150 MB of scratch memory through the rest of the job
_CPU = "CPUExecutionProvider"
# By default CUDA times every way of convolving anew for each input size.
_GPUS: tuple[tuple[str, dict[str, str]], ...] = (
    ("CUDAExecutionProvider", {"cudnn_conv_algo_search": "HEURISTIC"}),
    ("ROCMExecutionProvider", {}),
)


class Network:
    """Call it with named inputs, from any thread. On a CPU it is the int8 graph, if there is one, unless `exact`."""

    def __init__(self, name: str, checkpoint: Path, exact: bool = False) -> None:
        self._name, self._checkpoint, self._exact = name, checkpoint, exact
        self._lock = threading.Lock()
        self._session: Any = None

    def __call__(self, **inputs: Array) -> list[Array]:
        import onnxruntime

        options = onnxruntime.RunOptions()
        if self._name in _HUNGRY:
            options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
        return self.open().run(None, inputs, options)

    def open(self) -> Any:
        with self._lock:
            if self._session is None:
                self._session = self._open()
            return self._session

    def prepare(self, exact: bool = False) -> Path:
        int8 = GRAPHS / f"{self._name}-int8.onnx"
        is_quick = int8.exists() and not (exact or self._exact)
        return prepared(int8 if is_quick else GRAPHS / f"{self._name}.onnx", self._checkpoint)

    def _open(self) -> Any:
        import onnxruntime

        if gpus := [provider for provider in _GPUS if provider[0] in onnxruntime.get_available_providers()]:
            session = open_session(self.prepare(exact=True), gpus)
            if session.get_providers() != [_CPU]:  # as it is where the provider is installed, but its driver is not
                return session
        return open_session(self.prepare())


def open_session(graph: Path, gpus: Sequence[Any] = ()) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for a program that imported it before viewfill could turn that off
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cv2.getNumThreads()
    options.enable_mem_pattern = False  # it holds a block for each input size, and ours vary
    options.log_severity_level = 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph, options, providers=[*gpus, _CPU])


def seen_size(size: tuple[int, int], area: float) -> tuple[int, int]:
    """The nearest size of about this area that the networks take, however thin the picture is."""
    cells = area / _STRIDE**2
    across, down = (min(math.sqrt(cells * side / other), cells / 2) for side, other in (size, size[::-1]))
    return max(round(across), 2) * _STRIDE, max(round(down), 2) * _STRIDE
