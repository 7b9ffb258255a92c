"""The examples in docs/batch.md, but for the cluster's, which test_cluster.py runs."""

import runpy
import sys
from pathlib import Path

import pytest
from samples import PAIR_HOLE, opened, painted, stereo_pair, write_clip
from skimage import data


@pytest.fixture(autouse=True)
def layout(put, in_empty_folder):
    hall, left = stereo_pair()
    kitchen = data.astronaut()
    for name, photo in ("hall", hall), ("12-elm-st/kitchen", kitchen[20:200, 100:340]):
        put(f"photos/{name}.jpg", painted(photo, PAIR_HOLE))
        put(f"masks/{name}.png", PAIR_HOLE)
    put("references/hall/left.jpg", left)
    write_clip("references/hall/walk-through.mp4", [left])
    put("references/IMG_0412.jpg", left)
    put("bursts/fountain/1.jpg", hall), put("bursts/fountain/2.jpg", left)
    put("references/IMG_0413.jpg", kitchen[40:220, 90:330])


def test_the_commands(documented, batch, put, report, inline_pool):
    for language in "csv", "jsonl":
        put(f"jobs.{language}", documented(language)[0].encode())
    for line in "".join(block for block in documented("sh") if "viewfill batch" in block).splitlines():
        if "$PORT" not in line:
            batch(line.removeprefix("viewfill batch"))
    assert report()["kitchen.jpg"]["shares"][str(Path("references/IMG_0413.jpg").absolute())] > 50
    sizes = {
        "out/12-elm-st/kitchen.jpg": (240, 180),
        "cleaned/fountain/1.jpg": (240, 180),
        "from-csv/hall.png": (240, 180),
        "from-csv/hall-wide.jpg": (256, 180),
        "from-jsonl/photos/hall.jpg": (240, 180),
        "from-jsonl/tile.png": (96, 96),
    }
    assert {name: opened(name).size for name in sizes} == sizes
    page = (Path(__file__).parents[2] / "docs/batch.md").read_text(encoding="utf-8")
    assert all(f"`{key}`" in page for key in report()["hall.jpg"])


def test_the_script_which_needs_no_main_guard(documented, put):
    runpy.run_path(put("example.py", documented("python")[0].encode()), run_name="__main__")
    assert opened("from-python/hall.jpg").size == (240, 180)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_the_benchmark(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["batch.py", "memory", "--jobs", "2"])
    benchmark = runpy.run_path(Path(__file__).parents[2] / "benchmarks/batch.py", run_name="__main__")
    assert capsys.readouterr().out.splitlines()[1].split()[0] == "2"
    benchmark["write_pairs"](Path("pairs"), 1, 1024)
    assert opened("pairs/photos/0.jpg").size == opened("pairs/references/0/other.jpg").size
    assert opened("pairs/photos/0.jpg").width == 1024
