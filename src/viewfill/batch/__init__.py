"""Many jobs, on this machine or a Dask cluster, in a run that can be stopped and started again."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from viewfill.batch.folders import Folders
    from viewfill.batch.job import Job
    from viewfill.batch.job_list import read_jobs
    from viewfill.batch.run import run_batch
    from viewfill.batch.workforce import Workforce

__all__ = ["Folders", "Job", "Workforce", "read_jobs", "run_batch"]

_HOMES = {"Folders": "folders", "Job": "job", "Workforce": "workforce", "read_jobs": "job_list", "run_batch": "run"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `viewfill batch --help` does not wait for NumPy."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
