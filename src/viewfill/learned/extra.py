"""The check for the optional `train` extra."""

from importlib.util import find_spec

from viewfill.errors import InputError

_MODULES = ("torch", "transformers", "safetensors", "accelerate", "tensorboard", "onnx", "onnxruntime")


def require_extra(purpose: str, modules: tuple[str, ...] = _MODULES) -> None:
    """Say how to install what `purpose` needs, rather than fail on an import."""
    if missing := [name for name in modules if find_spec(name) is None]:
        remedy = "In viewfill's folder, run: pip install '.[train]'"
        raise InputError(f"{purpose} needs {missing[0]}, which is not installed. {remedy}")
