"""What 3DFill needs beyond the package: the optional `train` extra, and leave to download models."""

import threading
from importlib.util import find_spec

from viewfill.errors import InputError

_MODULES = ("torch", "transformers", "accelerate", "tensorboard", "onnx")
OFFLINE = threading.Event()


def stay_offline() -> None:
    """From now on, this process uses only the depth models that are already on the machine."""
    OFFLINE.set()


def require_extra(purpose: str) -> None:
    """Say how to install what `purpose` needs, rather than fail on an import."""
    if missing := [name for name in _MODULES if find_spec(name) is None]:
        remedy = "In viewfill's folder, run: pip install '.[train]'"
        raise InputError(f"{purpose} needs {missing[0]}, which is not installed. {remedy}")
