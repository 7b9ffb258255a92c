"""Each case needs a fresh process, so they share one tiny kernel rather than compile the package's."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import logging, sys
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from viewfill.runtime.kernels import kernel

@kernel
def first_twice(values):
    return values[0] * 2

logging.basicConfig(level=logging.INFO)
arrays = [np.full(3, 21, dtype) for dtype in sys.argv[1:]]
print(*(f"{value:g}" for value in ThreadPoolExecutor().map(first_twice, arrays)))
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)

    def start(*dtypes, **variables):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
        environment |= {"NUMBA_THREADING_LAYER": "workqueue", **variables}
        command = [sys.executable, tmp_path / "script.py", *dtypes]
        return subprocess.Popen(command, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    return start


def test_first_runs_at_once_then_a_silent_one(start, tmp_path):
    firsts = [run.communicate() for run in [start("int32", "float64"), start("float64", "int32")]]
    assert [printed for printed, _ in firsts] == ["42 42\n"] * 2
    assert any("Compiling" in logged for _, logged in firsts)
    start("int32", "float64").communicate()  # replaces any entry that the race spoilt
    assert start("int32", "float64").communicate() == ("42 42\n", "")

    one, other = sorted(tmp_path.glob("__pycache__/*.nbc"))[:2]
    contents = one.read_bytes(), other.read_bytes()
    other.write_bytes(contents[0])
    one.write_bytes(contents[1])
    assert start("int32", "float64").communicate()[0] == "42 42\n"


def test_with_nowhere_to_cache(start, tmp_path):
    blocker = tmp_path / "__pycache__"
    blocker.touch()  # a file in the folder's place stops even root
    printed, logged = start("int32", HOME=str(blocker), XDG_CACHE_HOME=str(blocker)).communicate()
    assert printed == "42\n" and "NUMBA_CACHE_DIR" in logged
