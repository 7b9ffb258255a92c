"""How hot loops are compiled."""

import contextlib
import functools
import logging
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])
INDEX = np.uint64  # Numba checks signed indices for wrapping round, which stops loops from being vectorised


def kernel(function: Function) -> Function:
    """Compile on first use, releasing the GIL, and cache on disk where there is a place to.

    Never `parallel=True`: called from several threads, it aborts the process on Numba's workqueue layer.
    A kernel may only call kernels of its own file, because the cache misses edits to other files.
    """
    compiled: Any = numba.njit(nogil=True, fastmath=True, error_model="numpy")(function)
    try:
        compiled._cache = _DiskCache(function)  # what `cache=True` does, with a sturdier cache
    except RuntimeError:
        # Neither the package's folder nor the user's is writable. The system's temporary folder is no substitute:
        # the cache is machine code, which another user could replace.
        compiled._cache = _NoCache()
    return compiled


class _DiskCache(FunctionCache):
    """Numba's cache, but quicker to load, and proof against several first runs at once and against a full disk."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba's own version first loads its whole compiler, for 0.3 s. Cached code needs only the runtime.
        rtsys.initialize(target_context)
        try:
            found = self._load_overload(sig, target_context)
        except OSError:  # such as another user's files
            found = None
        # Two processes can claim one numbered file for different argument types.
        if found is not None and tuple(found.signature.args) == tuple(sig):
            return found
        _say_once("Compiling inner loops for this computer. This takes some seconds, on the first run only.")
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(sig, data)


class _NoCache(NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        _say_once("Compiling inner loops. To do that only once, set NUMBA_CACHE_DIR to a folder that you can write.")


@functools.cache
def _say_once(reason_for_waiting: str) -> None:
    logging.getLogger("viewfill").info(reason_for_waiting)
