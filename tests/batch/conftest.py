import contextlib
import json
import pickle
import time
from concurrent.futures import Future
from pathlib import Path

import numpy as np
import pytest
from samples import HOLE, PAIR_HOLE, painted, scene, stereo_pair, write

import viewfill
from viewfill.batch import run
from viewfill.batch.processes import answer
from viewfill.cli import main


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class InlinePool:
    """Makes each call at once, in this process, and keeps the names of the functions that it ran."""

    def __init__(self):
        self.calls = []

    def size(self):
        return 1

    def submit(self, call):
        call = pickle.loads(pickle.dumps(call))
        self.calls.append(getattr(call.func, "func", call.func).__name__)
        future = Future()
        future.set_result(answer(call))
        return future

    def answer(self, future):
        return future.result()


@pytest.fixture
def inline_pool(monkeypatch):
    """For tests that are not about processes, which are slow to start."""
    pool = InlinePool()
    monkeypatch.setattr(run, "open_pool", lambda *_: contextlib.nullcontext(pool))
    return pool


@pytest.fixture
def put():
    """Writes a small photo, or other pixels or bytes, making its folder."""

    def put(name, content=None):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, bytes):
            path.write_bytes(content)
        else:
            write(path, painted(scene(), HOLE) if content is None else content)
        return path

    return put


@pytest.fixture
def report():
    def report(folder="out"):
        lines = [json.loads(line) for line in Path(folder, "report.jsonl").read_text().splitlines()]
        by_name = {Path(line["photo"]).name: line for line in lines}
        assert len(by_name) == len(lines), "a job was reported twice"
        return by_name

    return report


@pytest.fixture
def batch(capsys):
    """Runs the command, checks its exit status, and returns what it printed."""

    def batch(arguments, status=0):
        returned, said = main(["batch", *arguments.split()]), capsys.readouterr()
        assert returned == status, said
        return said

    return batch


@pytest.fixture
def pairs(put):
    """Writes photos/, masks/ and references/. Returns the files that `fill` makes of them, by name."""

    def pairs(count):
        truth, other = stereo_pair()
        expected = {}
        for number in range(count):
            hole = np.roll(PAIR_HOLE, 3 * number, axis=1)
            photo, mask = put(f"photos/{number}.png", painted(truth, hole)), put(f"masks/{number}.png", hole)
            references = [put(f"references/{number}/other.jpg", other)] if number % 4 else []
            expected[photo.name] = viewfill.fill(photo, mask, references).encode("png")
        return expected

    return pairs


@pytest.fixture
def results():
    """Every file in out/, hidden or not, but for the batch's own records."""

    def results():
        records = {"report.jsonl", "review.html", "ledger.sqlite", "ledger.sqlite-wal"}
        return {
            file.name: file.read_bytes()
            for file in Path("out").rglob("*")
            if file.is_file() and file.name not in records
        }

    return results


@pytest.fixture(scope="session")
def wait_until():
    def wait_until(condition):
        deadline = time.monotonic() + 300  # only so that a broken test ends
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    return wait_until


@pytest.fixture(scope="session")
def documented():
    """The code blocks of docs/batch.md in one language."""
    blocks = (Path(__file__).parents[2] / "docs/batch.md").read_text(encoding="utf-8").split("```")[1::2]
    return lambda language: [block.partition("\n")[2] for block in blocks if block.startswith(language + "\n")]
