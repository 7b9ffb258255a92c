"""Fetches checkpoints from the Hugging Face hub.

The hub's own `hf_hub_download` retries for minutes with no network, sends the user's token, and verifies no checksum.
"""

import contextlib
import logging
import threading
import time
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import Future
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub import constants

from viewfill.options import Progress
from viewfill.recognition.checkpoints import FILE, Checkpoint, ModelsUnavailable

_JOB_PATIENCE = 3.0  # seconds for the hub's first answer, when a job could go on without it
_PATIENCE = 30.0
_RETRY_AFTER = 120.0  # seconds for which a process's later jobs do not ask again
_REMEDY = "Try again with a network, or fetch them on another machine with --models and copy that folder."
_JOB_REMEDY = "Run `viewfill models` with a network, or name a folder that holds them with --models."

_log = logging.getLogger(__name__)
_failures: dict[tuple[Path, ...], tuple[float, str]] = {}


def fetch_for_job(paths: Mapping[Checkpoint, Path], progress: Progress | None) -> None:
    """As `fetch`, but it gives up soon, and a batch with no network waits once rather than at every picture."""
    key = tuple(paths.values())
    if key in _failures and time.monotonic() < _failures[key][0]:
        raise ModelsUnavailable(_failures[key][1])
    try:
        fetch(paths, progress, _JOB_PATIENCE)
    except ModelsUnavailable as error:
        message = str(error).replace(_REMEDY, _JOB_REMEDY)
        _failures[key] = time.monotonic() + _RETRY_AFTER, message
        raise ModelsUnavailable(message) from None


def fetch(paths: Mapping[Checkpoint, Path], progress: Progress | None = None, patience: float = _PATIENCE) -> None:
    """Make each path hold its checkpoint. Of several processes that ask at once, one downloads and the others wait."""
    missing = [each for each, path in paths.items() if not each.is_at(path)]
    if not missing:
        return
    _reach_hub(missing[0], patience)
    total, done = sum(each.size for each in missing), 0
    step = f"downloading the recognition models ({total / 1e6:.0f} MB)"
    _log.info("Downloading the recognition models (%.0f MB), once.", total / 1e6)
    for checkpoint in missing:
        with contextlib.closing(_download(checkpoint, paths[checkpoint])) as counts:
            for count in counts:
                if progress:
                    progress(step, (done + count) / total)
        done += checkpoint.size


def _reach_hub(checkpoint: Checkpoint, patience: float) -> None:
    """Any answer will do. It is awaited on a thread, since a socket's timeout does not cover looking up the name."""
    session, url = hub.get_session(), hub.hf_hub_url(checkpoint.repository, "config.json", revision=checkpoint.revision)
    answer: Future[object] = Future()

    def ask() -> None:
        try:
            answer.set_result(session.head(url, timeout=2 * patience, follow_redirects=False))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    try:
        answer.result(patience)
    except Exception as error:
        cause = "HF_HUB_OFFLINE is set" if constants.HF_HUB_OFFLINE else str(error) or f"no answer in {patience:g} s"
        raise _failed(cause) from None


def _download(checkpoint: Checkpoint, path: Path) -> Generator[int, None, None]:
    """Yields the bytes so far, and 0 while another process has the turn. The file appears whole or not at all."""
    from filelock import FileLock, Timeout

    lock, draft = FileLock(path.with_name(f".{FILE}.lock")), path.with_name(f".{FILE}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        while not lock.is_locked:
            with contextlib.suppress(Timeout):
                lock.acquire(timeout=0.25)
            yield 0
        if checkpoint.is_at(path):
            return
        with draft.open("wb") as file:
            for chunk in _chunks(checkpoint):
                file.write(chunk)
                yield file.tell()
        if not checkpoint.is_at(draft):
            raise _failed(f"what came is not the published file of {checkpoint.repository}")
        draft.replace(path)
    except OSError as error:
        raise ModelsUnavailable(
            f"{path.parent}: the recognition models cannot be written here ({error.strerror}). "
            "Make room, or choose another folder with `viewfill models --models`."
        ) from None
    finally:
        if lock.is_locked:
            with contextlib.suppress(OSError):
                draft.unlink()
            lock.release()


def _chunks(checkpoint: Checkpoint) -> Iterator[bytes]:
    url = hub.hf_hub_url(checkpoint.repository, FILE, revision=checkpoint.revision)
    try:
        with hub.get_session().stream("GET", url, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT) as response:
            if response.status_code != 200:
                raise ConnectionError(f"HTTP {response.status_code} for {checkpoint.repository}")
            yield from response.iter_bytes(1 << 20)
    except Exception as error:  # the classes differ with the hub's choice of HTTP library
        raise _failed(str(error) or type(error).__name__) from None


def _failed(cause: str) -> ModelsUnavailable:
    return ModelsUnavailable(f"The recognition models could not be downloaded ({cause}). {_REMEDY}")
