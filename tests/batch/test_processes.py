"""Real worker processes: their limits, their deaths, and the coordinator's."""

import contextlib
import itertools
import operator
import os
import signal
import subprocess
import sys
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_info

from viewfill.batch import Job, Workforce, pool, run_batch
from viewfill.batch.pool import open_pool, stream
from viewfill.batch.processes import Crew, Failure

RUN = "photos --masks masks --references references -o out"


def script(code):
    """A call that can be sent to a worker, which cannot import the tests."""
    return partial(exec, f"import os, pathlib, time\n{code}", {})


@pytest.fixture
def crew():
    crew = Crew()
    yield crew
    crew.disband()


def test_a_worker_is_kept_between_calls_and_its_threads_are_capped(crew):
    three = Workforce(threads=3)
    process = crew.call(os.getpid, three)
    assert crew.call(partial(print, "not an answer", flush=True), three) is None
    assert crew.call(partial(os.read, 0, 1), three) == b""  # nothing waits on stdin, which would hang Windows
    assert crew.call(partial(int, "x"), three).reason.startswith("ValueError")
    assert crew.call(os.getpid, three) == process != os.getpid()
    assert crew.call(partial(eval, "__import__('cv2').getNumThreads()", {}), three) == 3
    assert {library["num_threads"] for library in crew.call(threadpool_info, Workforce())} == {1}


def test_a_call_is_tried_again_when_its_process_dies(crew):
    dies_at_first = "if not os.path.exists('tried'): pathlib.Path('tried').touch(); os._exit(1)"
    assert crew.call(script(dies_at_first), Workforce(retries=1)) is None
    always_dies = "with open('tries', 'a') as file: file.write('x')\nos.kill(os.getpid(), 9)"
    assert "signal 9" in crew.call(script(always_dies), Workforce(retries=1)).reason
    assert Path("tries").read_text() == "xx"


def test_a_call_that_hangs_is_stopped(crew):
    process = crew.call(os.getpid, Workforce())
    assert "--timeout" in crew.call(script("time.sleep(3600)"), Workforce(timeout=0.1)).reason
    assert not psutil.pid_exists(process)
    assert crew.call(partial(abs, -1), Workforce()) == 1


def test_workers_run_side_by_side_and_a_death_fails_one_call():
    meet = "pathlib.Path('{}').touch()\nwhile not os.path.exists('{}'): time.sleep(0.01)"
    calls = [script(meet.format("a", "b")), script("os._exit(1)"), script(meet.format("b", "a"))]
    with open_pool(Workforce(workers=2, retries=0, timeout=300), 1) as local:
        answers = dict(stream(local, operator.call, calls))
    assert [isinstance(answers[call], Failure) for call in calls] == [False, True, False]


def test_no_more_workers_start_than_fit_in_memory(put, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(pool, "_free_memory", lambda: 8 * 10**9)

    def workers(photo, workforce=None, **options):
        with open_pool(
            workforce or Workforce(), Job(photo, "a.png", None, ["b.png"], options=options).memory()
        ) as local:
            return local.size()

    small, large = put("small.png"), put("large.png", np.zeros((4000, 6000), np.uint8))
    assert 1 < workers(large) < workers(small) < workers(small, recognise=False) < 64
    assert workers(large, Workforce(workers=50)) == 50


def test_items_are_drawn_only_as_workers_come_free(inline_pool):
    endless = itertools.count()
    assert len(list(itertools.islice(stream(inline_pool, abs, endless), 100))) == 100
    assert next(endless) < 110


def test_the_coordinator_keeps_nothing_for_each_job(inline_pool, caplog):
    caplog.set_level("ERROR", "viewfill")  # pytest would keep every warning

    def peak(count):
        tracemalloc.start()
        try:
            assert run_batch((Job(f"{n}.png", f"{n}.png") for n in range(count)), "out").failed == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    # The least of two, because Python's table of interned strings is now and then built anew.
    few, many = (min(peak(count), peak(count)) for count in (110, 500))
    assert many < few + 100_000


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_batch_leaves_no_workers_and_goes_on_where_it_was(pairs, batch, report, results, wait_until, stop):
    expected = pairs(8)
    command = [sys.executable, "-m", "viewfill", "batch", *RUN.split(), "--workers", "2"]
    # A shell starts background jobs with SIGINT ignored, and that is inherited.
    heed_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=heed_interrupts) as coordinator:
        wait_until(lambda: any(Path("out").glob("*.png")) or coordinator.poll())
        workers = psutil.Process(coordinator.pid).children()
        coordinator.send_signal(stop)
        assert b"Traceback" not in coordinator.stderr.read()
    assert workers
    wait_until(lambda: not any(map(is_running, workers)))
    finished = {file.name: file.read_bytes() for file in Path("out").glob("*.png")}
    assert finished.items() <= expected.items()

    batch(f"{RUN} --workers 1")
    assert results() == expected
    assert {name for name, line in report().items() if line["reused"]} == finished.keys()


def is_running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
