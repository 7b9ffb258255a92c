"""Calls made in processes of their own, so that one that hangs or crashes takes no other with it.

No pool on `multiprocessing` will do. `ProcessPoolExecutor` and loky cannot stop one call, and one death breaks them.
Pebble can, but like them it cannot start inside a Dask worker, which is a daemon, and its workers outlive a parent
that is killed.
"""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, BinaryIO, TypeVar

import cv2

from viewfill.batch.workforce import Workforce
from viewfill.errors import in_words

Answer = TypeVar("Answer")

# Each library reads its own when it is loaded.
_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "VIPS_CONCURRENCY",
)


@dataclass(frozen=True)
class Failure:
    """Why a call has no answer."""

    reason: str


class Crew:
    """Worker processes that stay alive between calls: one for each thread that is calling."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()
        self._disbanded = False

    def call(self, function: Callable[[], Answer], workforce: Workforce) -> Answer | Failure:
        """`function()`, tried again if its process dies. Its own errors and its slowness would only recur."""
        for _ in range(1 + workforce.retries):
            worker = self._hire(workforce.threads)
            try:
                return worker.call(function, workforce.timeout)
            except TimeoutError:
                return Failure(f"Not done after {workforce.timeout:g} s. Raise --timeout, or use --effort fast.")
            except ChildProcessError as death:
                cause = death
            finally:
                self._release(worker)
        return Failure(f"The worker died ({cause}). If memory ran out, use fewer workers.")

    def dismiss_idle(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()

    def disband(self) -> None:
        """End every process now, and start no more."""
        with self._lock:
            self._disbanded = True
            for worker in self._busy:
                worker.kill()
        self.dismiss_idle()

    def _hire(self, threads: int) -> "_Worker":
        with self._lock:
            if self._disbanded:
                raise RuntimeError("The batch has stopped.")
            while self._idle and not (self._idle[-1].is_alive and self._idle[-1].threads == threads):
                self._idle.pop().close()
            worker = self._idle.pop() if self._idle else _Worker(threads)
            self._busy.add(worker)
            return worker

    def _release(self, worker: "_Worker") -> None:
        with self._lock:
            self._busy.remove(worker)
            if worker.is_alive and not self._disbanded:
                self._idle.append(worker)
            else:
                worker.close()


class _Worker:
    def __init__(self, threads: int) -> None:
        self.threads = threads
        environment = dict.fromkeys(_THREAD_LIMITS, str(threads)) | {"PYTHONPATH": os.pathsep.join(sys.path)}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({threads})"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | environment,
            # Out of reach of Ctrl-C, which is the parent's to handle. Each system ignores the other's way.
            process_group=0,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        assert self._process.stdin and self._process.stdout
        self._calls, self._answers = self._process.stdin, self._process.stdout
        self._killed = False

    @property
    def is_alive(self) -> bool:
        return not self._killed and self._process.poll() is None

    def call(self, function: Callable[[], Answer], timeout: float) -> Answer | Failure:
        """Raises TimeoutError if the process had to be killed, and ChildProcessError if it died."""
        message = pickle.dumps(function)
        alarm = threading.Timer(timeout, self.kill)
        alarm.start()
        try:
            self._calls.write(message)
            self._calls.flush()
            return pickle.load(self._answers)
        except (OSError, EOFError, pickle.UnpicklingError):
            status = self._process.wait()
            if self._killed:
                raise TimeoutError from None
            raise ChildProcessError(f"signal {-status}" if status < 0 else f"exit status {status}") from None
        finally:
            alarm.cancel()
            alarm.join()  # lest it go off in the next call

    def kill(self) -> None:
        self._killed = True
        self._process.kill()

    def close(self) -> None:
        self.kill()
        self._process.wait()
        self._answers.close()
        with contextlib.suppress(OSError):  # a call that was never read is still in the buffer
            self._calls.close()


def serve(threads: int) -> None:
    """The main program of a worker: it makes the calls that come on stdin, and answers on stdout."""
    # The pipes move off the standard streams. What a library prints would be taken for an answer, and on Windows,
    # loading a DLL hangs while another thread is reading stdin.
    questions, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    cv2.setNumThreads(threads if threads > 1 else 0)  # on macOS, OpenCV heeds no count but 0, which means no pool
    calls: queue.SimpleQueue[Callable[[], Any]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(questions, calls), daemon=True).start()
    while True:
        pickle.dump(answer(calls.get()), answers)
        answers.flush()


def _listen(pipe: BinaryIO, calls: queue.SimpleQueue[Callable[[], Any]]) -> None:
    """Go on reading during a call: the pipe closes when the parent dies, however it dies, and then so must we."""
    try:
        while True:
            calls.put(pickle.load(pipe))
    finally:
        os._exit(1)


def answer(call: Callable[[], Any]) -> Any:
    """What the call returns, or its error as a Failure of one line."""
    try:
        return call()
    except Exception as error:
        return Failure(" ".join(in_words(error).splitlines()))
