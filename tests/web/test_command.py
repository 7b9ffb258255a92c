"""`viewfill ui` as a process of its own."""

import re
import shlex
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from pathlib import Path

import pytest
from samples import opened, scene
from web.serving import as_command, client_of, pair_job, png, small_job

from viewfill.cli import main

DOCS = Path(__file__).parents[2] / "docs"


def shell_blocks(page):
    return re.findall(r"^```sh\n(.*?)^```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return shutil.copytree(resources.files("viewfill") / "demo_pair", tmp_path_factory.mktemp("ui") / "demo")


@pytest.fixture(scope="module")
def running(folder):
    """Started by the command that the editor's manual gives."""
    command = next(line for block in shell_blocks("editor.md") for line in block.splitlines() if ".jpg" in line)
    with as_command(*shlex.split(command, comments=True)[2:], "photo.jpg", cwd=folder) as running:
        yield running


def test_it_opens_the_files_that_it_is_given_and_skips_the_photo_among_the_references(running):
    address, project = running[1].split("#project=")
    assert address.startswith("http://127.0.0.1:")
    with client_of(address) as client:
        shown = client.get(f"/editor/projects/{project}").json()
    assert [shown["photo"]["name"], *(each["name"] for each in shown["references"])] == ["photo.jpg", "reference.jpg"]


def resident_megabytes(process):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="Memory is read from /proc.")
def test_eight_clients_get_the_same_bytes_as_one_and_memory_levels_off(running):
    process, link = running
    wide = png(scene().repeat(20, 0).repeat(20, 1))  # 3.7 MB decoded, so that keeping any of it would show
    jobs = [
        *(("/api/fill", small_job(), {"seed": seed}) for seed in range(4)),
        *(("/api/fill", {"photo": wide}, {"box": f"{x},90,6,6", "grow": 0, "format": "jpg"}) for x in (50, 400, 900)),
        ("/api/fill", pair_job(), {"effort": "fast"}),
        ("/api/extend", {"photo": png(scene())}, {"left": 4}),
        ("/api/fill", {"photo": wide, "mask": b"no picture"}, {}),
    ]

    def send(job):
        with client_of(link) as client:
            response = client.post(job[0], files=job[1], data=job[2])
        return response.status_code, response.content

    one_by_one = [send(job) for job in jobs]
    assert [status for status, _ in one_by_one] == [200] * 9 + [422]
    memory = []
    with ThreadPoolExecutor(8) as pool:
        for _ in range(4):
            assert list(pool.map(send, jobs * 5)) == one_by_one * 5
            memory.append(round(resident_megabytes(process)))
    print("Megabytes after each 50 requests:", memory)
    assert memory[-1] - memory[0] < 80  # keeping the wide photo of each request would add 165


@pytest.mark.skipif(not shutil.which("curl"), reason="There is no curl on PATH.")
def test_the_manuals_requests(running, folder):
    address = running[1].partition("/#")[0]
    script = "\n".join(block for block in shell_blocks("http.md") if "curl" in block)
    script = f"export no_proxy=127.0.0.1\n{script}".replace("http://127.0.0.1:8080", address)
    subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=folder, check=True)
    outputs = re.findall(r"-o (\S+)", script)
    assert len(outputs) == script.count("curl ")
    for name in outputs:
        opened(folder / name).load()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--host", "0.0.0.0"], "needs a token"),
        (["--token", "short"], "16 or more"),
        (["--port", "70000"], "--port must be"),
        (["missing.jpg", "--port", "0"], "missing.jpg: cannot be read"),
    ],
)
def test_bad_usage(arguments, message, capsys, monkeypatch):
    monkeypatch.delenv("VIEWFILL_TOKEN", raising=False)
    assert main(["ui", *arguments]) == 2
    assert message in capsys.readouterr().err


def test_a_port_that_is_taken(capsys):
    with socket.create_server(("127.0.0.1", 0)) as other:
        assert main(["ui", "--port", str(other.getsockname()[1])]) == 2
    assert "Choose another --port" in capsys.readouterr().err
