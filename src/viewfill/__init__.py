"""Remove things from photos by recovering what was behind them from other photos."""

import importlib
import os
import sys
import types
from typing import TYPE_CHECKING, Any

from viewfill.errors import InputError, OutputError, SynthesisLimitError

if TYPE_CHECKING:
    from viewfill import mrf
    from viewfill.api import align, clean, extend, fill, texture
    from viewfill.result import Result

# ONNX Runtime reports its use to Microsoft, unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "OutputError",
    "Result",
    "SynthesisLimitError",
    "align",
    "clean",
    "extend",
    "fill",
    "mrf",
    "texture",
]


def __getattr__(name: str) -> Any:
    """Import on first use, so that `viewfill --help` does not wait for NumPy."""
    if name == "mrf":
        return importlib.import_module("viewfill.mrf")
    if name in __all__:
        return getattr(importlib.import_module("viewfill.api"), name)
    raise AttributeError(f"module 'viewfill' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


class _Package(types.ModuleType):
    def __setattr__(self, name: str, value: Any) -> None:
        # Importing the subpackage `viewfill.align` would otherwise hide the function of that name.
        if not (name == "align" and isinstance(value, types.ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
