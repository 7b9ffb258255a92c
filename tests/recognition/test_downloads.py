"""Fetching, against a hub on this machine that serves small stand-ins for the checkpoints."""

import hashlib
import http.server
import os
import socket
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from huggingface_hub import constants

from viewfill.recognition import ModelsUnavailable, downloads, fetch_models, load_models, models
from viewfill.recognition.checkpoints import Checkpoint

CONTENT = np.random.default_rng(0).bytes(3_500_000)
SMALL = Checkpoint("someone/small", "0" * 40, len(CONTENT), hashlib.sha256(CONTENT).hexdigest())


class Hub(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self)
        self.send_response(200)
        self.end_headers()

    def do_GET(self):
        self.server.requests.append(self)
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(self.server.body)
        time.sleep(self.server.linger)

    def log_message(self, *_):
        pass


@pytest.fixture
def point_at(monkeypatch, tmp_path):
    def point(port):
        endpoint = f"http://127.0.0.1:{port}"
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setenv("HF_ENDPOINT", endpoint)

    monkeypatch.setenv("HF_HOME", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "0")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    return point


@pytest.fixture
def hub(point_at):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.status, server.body, server.linger = [], 200, CONTENT, 0
        server.downloads = lambda: sum(request.command == "GET" for request in server.requests)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        point_at(server.server_port)
        yield server
        server.shutdown()


@pytest.fixture
def path(tmp_path):
    return SMALL.path(tmp_path / "models")


def content_beside(path):
    return [file.name for file in path.parent.iterdir() if file.suffix != ".lock"]


def test_a_checkpoint_is_fetched_once_with_its_size_and_progress(hub, path):
    steps = []
    for _ in range(2):
        downloads.fetch({SMALL: path}, lambda *step: steps.append(step))
    assert path.read_bytes() == CONTENT
    assert hub.downloads() == 1
    assert {step for step, _ in steps} == {"downloading the recognition models (4 MB)"}
    fractions = [fraction for _, fraction in steps]
    assert fractions == sorted(fractions) and len(set(fractions)) > 3 and fractions[-1] == 1


def test_nothing_of_the_users_is_sent(hub, path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_made_up")
    downloads.fetch({SMALL: path})
    plain = {"host", "accept", "accept-encoding", "connection", "user-agent", "x-amzn-trace-id"}
    for request in hub.requests:
        assert request.path.rpartition("/")[0] == f"/someone/small/resolve/{SMALL.revision}"
        assert {name.lower() for name in request.headers} <= plain


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"body": CONTENT[:2_000_000]}, "closed"),
        ({"body": CONTENT[:2_000_000], "linger": 1}, "timed out"),
        ({"body": CONTENT[::-1]}, "not the published file"),
        ({"status": 403, "body": b""}, "HTTP 403"),
    ],
    ids=["cut off", "stalled", "altered", "refused"],
)
def test_a_failed_download_leaves_nothing_and_the_next_one_works(hub, path, fault, cause, monkeypatch):
    vars(hub).update(fault)
    with monkeypatch.context() as patch, pytest.raises(ModelsUnavailable, match=cause):
        patch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 0.5 if hub.linger else 30)
        downloads.fetch({SMALL: path})
    assert content_beside(path) == []
    vars(hub).update(status=200, body=CONTENT, linger=0)
    downloads.fetch({SMALL: path})
    assert path.read_bytes() == CONTENT


def test_cancelling_from_progress_leaves_nothing(hub, path):
    def cancel(step, fraction):
        if fraction > 0.5:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        downloads.fetch({SMALL: path}, cancel)
    assert content_beside(path) == []


def fetch_elsewhere(path, progress="None"):
    script = (
        "import os, pathlib, sys; from viewfill.recognition.downloads import Checkpoint, fetch;"
        f"fetch({{{SMALL!r}: pathlib.Path(sys.argv[1])}}, {progress})"
    )
    return subprocess.Popen([sys.executable, "-c", script, path])


def test_a_killed_download_is_replaced_by_the_next(hub, path):
    assert fetch_elsewhere(path, "lambda step, fraction: fraction > 0.5 and os._exit(9)").wait() == 9
    assert not path.exists()
    downloads.fetch({SMALL: path})
    assert content_beside(path) == [path.name] and path.read_bytes() == CONTENT


def test_parallel_workers_fetch_once(hub, path):
    workers = []

    def hold_the_download_until_the_others_want_it(step, fraction):
        if fraction and not workers:
            workers.extend(fetch_elsewhere(path) for _ in range(2))
            while len(hub.requests) < 4 and all(worker.poll() is None for worker in workers):
                time.sleep(0.02)

    downloads.fetch({SMALL: path}, hold_the_download_until_the_others_want_it)
    assert [worker.wait() for worker in workers] == [0, 0]
    assert hub.downloads() == 1


def test_a_file_that_was_damaged_later_is_fetched_again(hub, path):
    downloads.fetch({SMALL: path})
    assert SMALL.is_at(path)
    path.write_bytes(CONTENT[::-1])
    os.utime(path, (0, 0))
    downloads.fetch({SMALL: path})
    assert path.read_bytes() == CONTENT


def test_a_folder_that_cannot_be_made_is_named(hub, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ModelsUnavailable, match=r"file.small: the recognition models cannot be written"):
        downloads.fetch({SMALL: SMALL.path(tmp_path / "file")})


def test_first_use_downloads_but_a_named_folder_and_the_demo_do_not(hub, tmp_path, monkeypatch):
    monkeypatch.setattr(models, "CHECKPOINTS", [SMALL])
    monkeypatch.setattr(models, "Models", dict)
    with pytest.raises(ModelsUnavailable, match=r"is missing\. Run `viewfill models`"):
        load_models(download=False)
    with pytest.raises(ModelsUnavailable, match=r"is missing\. Run `viewfill models --models "):
        load_models(tmp_path)
    SMALL.path(tmp_path).parent.mkdir()
    SMALL.path(tmp_path).write_bytes(CONTENT[::-1])
    with pytest.raises(ModelsUnavailable, match="not the published file of someone/small"):
        load_models(tmp_path)
    assert hub.requests == []
    assert load_models()[SMALL].read_bytes() == CONTENT
    assert load_models() is load_models(download=False)


def test_a_hub_that_never_answers_is_given_up_and_not_asked_again(point_at, monkeypatch):
    monkeypatch.setattr(downloads, "_JOB_PATIENCE", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        point_at(silent.getsockname()[1])
        with pytest.raises(ModelsUnavailable, match=r"no answer in 0\.2 s"):
            load_models()
        monkeypatch.delattr(downloads, "fetch")
        with pytest.raises(ModelsUnavailable, match=r"no answer in 0\.2 s"):
            load_models()


def test_a_name_lookup_that_hangs_is_given_up(hub, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(downloads, "_JOB_PATIENCE", 0.2)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: released.wait() and [])
    with pytest.raises(ModelsUnavailable, match="no answer"):
        load_models()
    released.set()


def test_offline_mode_is_obeyed(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelsUnavailable, match=r"HF_HUB_OFFLINE is set\)\. Run `viewfill models`"):
        load_models()
    with pytest.raises(ModelsUnavailable, match=r"HF_HUB_OFFLINE is set\)\. Try again"):
        fetch_models()
    assert hub.requests == []
