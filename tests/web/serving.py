"""Servers for the tests to talk to, on loopback, and the files that they are sent."""

import contextlib
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import httpx
import numpy as np
from samples import HOLE, PAIR_HOLE, file_bytes, painted, scene, stereo_pair

from viewfill.options import Options
from viewfill.web.server import Server

PATIENCE = 90  # seconds; the first fill after installing compiles the kernels


def png(pixels):
    return file_bytes(pixels * np.uint8(255) if pixels.dtype == bool else pixels, "PNG")


def unrelated():
    return np.random.default_rng(0).integers(0, 256, (90, 120, 3), np.uint8)


def small_job():
    """A form's files, for a fill with no reference."""
    return {"photo": ("a.png", png(painted(scene(), HOLE))), "mask": ("mask.png", png(HOLE))}


def pair_job():
    left, right = stereo_pair()
    return {
        "photo": ("a.png", png(painted(left, PAIR_HOLE))),
        "mask": ("mask.png", png(PAIR_HOLE)),
        "references": ("b.png", png(right)),
    }


def client_of(link):
    return httpx.Client(base_url=link.partition("#")[0], timeout=PATIENCE, trust_env=False)


@contextlib.contextmanager
def in_thread(token=None, limits=None, projects=None, port=0, **options):
    """Yields the link to a server in this process, whose library a test can watch. Its editor recognises if asked."""
    with tempfile.TemporaryDirectory() as folder:
        options = Options(**{"recognise": False} | options)
        server = Server("127.0.0.1", port, token, limits, projects or Path(folder), options)
        thread = threading.Thread(target=server.run)
        link = server.link()
        thread.start()
        try:
            yield link
        finally:
            server.should_exit = True
            thread.join()


@contextlib.contextmanager
def as_command(*arguments, cwd=None):
    """Yields the process of `viewfill ui`, and the link that it printed. Ends it as Ctrl+C would, if it still runs."""
    command = [sys.executable, "-m", "viewfill", "ui", *arguments, "--port", "0"]
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().split()[-1]
            if process.poll() is None:
                process.send_signal(signal.SIGINT)
                assert (process.communicate(timeout=PATIENCE)[1], process.returncode) == ("", 0)
        finally:
            process.kill()


class HeldFill:
    """Stands in front of the pipeline, and holds each fill until it is released or cancelled."""

    def __init__(self, fill):
        self.started, self.released, self.stopped = threading.Event(), threading.Event(), threading.Event()
        self._fill = fill

    def __call__(self, scene, hole, avoid, options, **keywords):
        self.started.set()
        try:
            while not self.released.wait(0.02):
                options.progress("holding", 0.5)
        finally:
            self.stopped.set()
        return self._fill(scene, hole, avoid, options, **keywords)
