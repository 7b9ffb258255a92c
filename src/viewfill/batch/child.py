"""The main program of a worker process: it makes the calls that come on stdin, and answers on stdout."""

import os
import pickle
import queue
import sys
import threading
from collections.abc import Callable
from typing import Any, BinaryIO

import cv2

from viewfill.batch.processes import Failure
from viewfill.errors import in_words


def serve(threads: int) -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that what a library prints is not taken for an answer
    cv2.setNumThreads(threads)
    calls: queue.SimpleQueue[Callable[[], Any]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(sys.stdin.buffer, calls), daemon=True).start()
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


if __name__ == "__main__":
    serve(threads=int(sys.argv[1]))
