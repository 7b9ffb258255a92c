"""How hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, cached on disk, releasing the GIL.

    Never `parallel=True`: called from several threads, it aborts the process on Numba's workqueue layer.
    A kernel may only call kernels of its own file, because the cache misses edits to other files.
    """
    return numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")(function)
