"""The settings of a batch that do not affect its pictures. Imports no NumPy, so that `--help` stays quick."""

from dataclasses import dataclass

from viewfill.errors import InputError


@dataclass(frozen=True)
class Workforce:
    """Who does the work, and within what limits.

    Attributes:
        workers: How many processes to run here. By default, as many as the cores and the memory allow.
        scheduler: The address of a Dask scheduler, whose workers are used instead.
        threads: How many threads a job may use.
        timeout: Seconds after which a job is stopped, and fails.
        retries: How often a job is tried again when its process dies.
    """

    workers: int | None = None
    scheduler: str | None = None
    threads: int = 1
    timeout: float = 1800
    retries: int = 2

    def __post_init__(self) -> None:
        for name, least in ("workers", 1), ("threads", 1), ("retries", 0):
            if (count := getattr(self, name)) is not None and count < least:
                raise InputError(f"{name} must be {least} or more, not {count}.")
        if not 0 < self.timeout <= 1_000_000:
            raise InputError(f"timeout must be above 0 and at most 1000000 seconds, not {self.timeout:g}.")
        if self.workers and self.scheduler:
            raise InputError("A cluster brings its own workers. Give --workers or --scheduler, not both.")
