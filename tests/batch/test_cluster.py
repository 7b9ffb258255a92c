"""A real Dask scheduler and workers on loopback, started with the commands in the docs."""

import contextlib
import os
import signal
import socket
import string
import subprocess
import sys
from pathlib import Path

import pytest

from viewfill.batch import Folders, Job, Workforce, run_batch
from viewfill.errors import ClusterLostError

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")


class Cluster:
    def __init__(self, commands):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.address = f"tcp://127.0.0.1:{port}"
        values = {"HEAD": "127.0.0.1", "HERE": "127.0.0.1", "PORT": port, "CORES": 1}
        self._commands = [string.Template(command).substitute(values) for command in commands]
        self.processes = []

    def command(self, start):
        return next(command for command in self._commands if command.startswith(start))

    def start(self, role, *flags):
        command = [sys.executable, "-m", *self.command(f"dask {role}").split(), *flags]
        environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(Path.cwd())}
        self.processes.append(subprocess.Popen(command, env=environment, process_group=0))
        return self.processes[-1]


def kill(process):
    """With its children, as when a machine goes down: a nanny would start its worker again."""
    if process.returncode is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture
def cluster(documented, in_empty_folder):
    cluster = Cluster(block for block in documented("sh") if "$PORT" in block)
    with dask.config.set({"distributed.comm.timeouts.connect": "300s"}):
        yield cluster
    for process in cluster.processes:
        kill(process)


def test_a_worker_killed_in_mid_run_loses_no_job(cluster, pairs, batch, report, results):
    cluster.start("scheduler")
    workers = {name: cluster.start("worker", "--name", name) for name in ("first", "second")}
    expected = pairs(12)
    with distributed.Client(cluster.address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=300)
        names = {address: facts["name"] for address, facts in client.scheduler_info()["workers"].items()}
        killed = []

        def kill_a_busy_worker(step, _):
            busy = [names[address] for address, tasks in client.processing().items() if tasks]
            if step.startswith("filling") and results() and busy and not killed:
                killed.append(busy[0])
                kill(workers[busy[0]])

        jobs = Folders(Path("photos"), Path("out"), Path("masks"), Path("references")).jobs()
        tally = run_batch(jobs, "out", workforce=Workforce(scheduler=cluster.address), progress=kill_a_busy_worker)
    assert killed
    assert (tally.done, tally.failed) == (12, 0)
    assert report().keys() == expected.keys()
    assert results() == expected

    Path("out/5.png").unlink()
    command = cluster.command("viewfill batch").removeprefix("viewfill batch")
    assert "1 done, 11 up to date" in batch(command).out
    assert results() == expected
    assert batch(f"{command} --seed 1 --timeout 0.001", status=1).err.count("Not done after") == 12


def test_a_cluster_with_no_workers_is_waited_for_and_its_loss_ends_the_run(cluster, put, caplog):
    scheduler = cluster.start("scheduler")
    distributed.Client(cluster.address, set_as_default=False).close()  # waits for it to start

    def kill_when_waited_for(record):
        if "Waiting for one" in record.getMessage():
            kill(scheduler)
        return True

    caplog.handler.addFilter(kill_when_waited_for)
    with contextlib.ExitStack() as stack, pytest.raises(ClusterLostError):
        stack.callback(caplog.handler.removeFilter, kill_when_waited_for)
        stack.enter_context(dask.config.set({"distributed.comm.timeouts.connect": "5s"}))
        run_batch([Job(put("a.png"), "a.png")], "out", workforce=Workforce(scheduler=cluster.address))
    assert not [record for record in caplog.records if record.exc_info and record.name == "distributed.client"]


def test_no_scheduler_at_the_address(batch, put):
    put("photos/a.png")
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        deaf.bind(("127.0.0.1", 0))
        said = batch(f"photos -o out --scheduler tcp://127.0.0.1:{deaf.getsockname()[1]}", status=2)
    assert "no Dask scheduler answers" in said.err
