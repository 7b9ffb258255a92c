import errno
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from psd_tools import PSDImage
from samples import (
    HOLE,
    PAIR_HOLE,
    displayed,
    error,
    has_magenta,
    opened,
    painted,
    rectangle,
    scene,
    stereo_pair,
    write,
)
from skimage.data import brick, stereo_motorcycle

import viewfill
from viewfill.cli import main

each = pytest.mark.parametrize


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("photo.png", painted(scene(), HOLE))
    write("mask.png", HOLE)


@pytest.fixture
def run(capsys):
    def run(line, status=0):
        assert main(line.split()) == status, capsys.readouterr()
        return capsys.readouterr()

    return run


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def test_fill_writes_everything_and_says_what_it_did(run):
    truth, other = stereo_pair()
    write("a.png", painted(truth, PAIR_HOLE))
    write("b.jpg", other, quality=95)
    write("wall.png", brick()[:180, :240])
    write("hole.png", PAIR_HOLE)
    said = run(
        "fill a.png a.png b.jpg wall.png -m hole.png --grow 0 --save-mask m.png --save-layer l.tif --report r.json"
    )
    assert re.fullmatch(r"a-filled\.png: [\d.]+% from b\.jpg, [\d.]+% synthesised, \d+\.\d s\n", said.out)
    assert "wall.png was not used: " in said.err
    np.testing.assert_array_equal(displayed("a-filled.png")[~PAIR_HOLE], truth[~PAIR_HOLE])
    np.testing.assert_array_equal(displayed("m.png", "L") == 255, PAIR_HOLE)
    np.testing.assert_array_equal(displayed("l.tif", "RGBA")[..., 3] == 255, PAIR_HOLE)
    assert [entry["name"] for entry in json.loads(Path("r.json").read_text())["references"]] == ["b.jpg", "wall.png"]


def test_the_layers_flatten_to_the_result(run):
    run("fill photo.png -m mask.png -o out.png --save-layers out.psd")
    np.testing.assert_array_equal(PSDImage.open("out.psd").composite(force=True).convert("RGB"), displayed("out.png"))


def test_clean_takes_what_to_keep_and_what_to_add(run):
    truth, other = stereo_pair()
    write("a.png", painted(truth, PAIR_HOLE))
    write("b.png", other)
    write("c.png", truth)
    write("thing.png", PAIR_HOLE)
    write("more.png", more := rectangle(10, 10, 9, 9, (240, 180)))
    y, x = np.argwhere(PAIR_HOLE).mean(0)
    for keep in "thing.png", f"{x:.0f},{y:.0f}":
        run(f"clean a.png b.png c.png --keep {keep} -m more.png --box 200,10,9,9 --save-mask m.png")
        removed = displayed("m.png", "L") > 0
        assert removed[more].all() and removed[10:19, 200:209].all() and not removed[PAIR_HOLE].any()


def test_default_names_never_replace_anything(run):
    Path("photo.png").rename("photo.unknown")
    for _ in range(2):
        assert run("fill photo.unknown -m mask.png --quiet").out == ""
    assert {"photo-filled.png", "photo-filled-2.png"} < set(files())


def test_the_photo_is_replaced_only_when_asked(run):
    run("fill photo.png --mask-color #ff00ff --box -2,-2,5,5 -o photo.png --overwrite")
    assert not has_magenta(displayed("photo.png"))


def test_an_empty_mask_writes_the_same_picture(run):
    write("empty.png", HOLE & False)
    assert "empty" in run("fill photo.png -m empty.png -o out.png --report out.html").out
    np.testing.assert_array_equal(displayed("out.png"), displayed("photo.png"))


def test_what_the_format_loses_is_said(run):
    write("deep.png", scene()[..., 0] * np.uint16(257))
    assert "out.jpg: JPEG holds 8 bits" in run("fill deep.png -m mask.png -o out.jpg --quiet").err


def test_a_name_with_an_equals_sign_can_be_avoided(run):
    write("x=1.png", scene())
    write("m=2.png", HOLE)
    run("fill photo.png x=1.png -m mask.png --avoid x=1.png=m=2.png --avoid m=2.png")


@each(
    "line, words",
    [
        ("fill missing.jpg -m mask.png", "missing.jpg"),
        ("fill photo.png cut.jpg -m mask.png", "cut.jpg"),
        ("fill photo.png", "--mask"),
        ("fill photo.png -m mask.png --grwo 2", "--grwo"),
        ("fill photo.png -m mask.png --method best", "best"),
        ("fill photo.png --box 1,2,3", "X,Y,W,H"),
        ("fill photo.png -m mask.png -o mask.png", "--overwrite"),
        ("fill photo.png --box 1,1,2,2 --avoid mask.png --save-mask mask.png", "--overwrite"),
        ("fill photo.png -m mask.png -o out.png --save-mask out.png", "two outputs"),
        ("fill photo.png -m mask.png --save-layer layer.jpg", "transparency"),
        ("fill photo.png -m mask.png --save-layers layers.tif", ".psd"),
        ("fill photo.png -m mask.png --focal 90", "--method 3dfill"),
        ("fill photo.png --click 900,4", "lies outside"),
        ("fill photo.png --kind person --no-recognise", "needs recognition"),
        ("clean photo.png mask.png --keep 1,2,3", "keep must be a point"),
        ("clean photo.png photo.png --keep mask.png -o mask.png", "--overwrite"),
        ("fill photo.png -m mask.png --report report.txt", ".html"),
        ("fill photo.png -m mask.png -o out.bmp", ".png"),
        ("clean photo.png photo.png", "another photo"),
        ("extend photo.png", "--left"),
        ("texture photo.png --size big", "1024x768"),
        ("texture photo.png --size 17000x9 -o long.webp", "long.webp: WebP holds"),
        ("extend photo.png --left 17000 -o long.webp", "long.webp: WebP holds"),
        ("fil photo.png", "fill, clean"),
    ],
)
def test_bad_input_is_status_2_and_a_short_message(run, line, words):
    Path("cut.jpg").write_bytes(write("cut.jpg", stereo_pair()[0]).read_bytes()[:5000])
    before = files()
    said = run(line, status=2)
    assert words in said.err and len(said.err.splitlines()) <= 2
    assert files() == before


def test_a_bad_output_path_is_found_before_the_work(run, monkeypatch):
    monkeypatch.setattr("viewfill.api.fill", None)
    assert "missing" in run("fill photo.png -m mask.png -o missing/out.png", status=2).err


def test_too_much_synthesis_is_status_3_and_no_file(run):
    before = files()
    assert "100%" in run("fill photo.png -m mask.png --max-synthesised 99 --report r.json", status=3).err
    assert files() == before


@each(
    "failure, words",
    [
        (OSError(errno.ENOSPC, "No space left"), "No space left"),
        (KeyboardInterrupt, "Interrupted"),
        (KeyError, "KeyError"),
    ],
)
def test_other_failures_are_status_1_and_no_file(run, monkeypatch, failure, words):
    def fail(_descriptor):
        raise failure

    monkeypatch.setattr(os, "fsync", fail)
    before = files()
    assert words in run("fill photo.png -m mask.png", status=1).err
    assert files() == before


def test_extend_texture_and_align(run):
    run("extend photo.png --left 5 --bottom 3")
    run("texture photo.png --size 80x70 --tile")
    for name, view in zip("ab", stereo_pair(), strict=True):
        write(f"{name}.jpg", view)
    assert "% unseen" in run("align a.jpg b.jpg").out
    sizes = [opened(name).size for name in ("photo-filled.png", "photo-texture.png", "a-aligned.png")]
    assert sizes == [(69, 51), (80, 70), (240, 180)] and opened("a-aligned.png").mode == "RGBA"


def test_a_terminal_gets_a_progress_bar(run, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    terminal = Terminal()
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    run("fill photo.png -m mask.png")
    assert "writing" in terminal.getvalue()


def test_the_demo_recovers_what_the_sign_hides(run):
    run("demo -o shown")
    hidden = displayed("shown/mask.png", "L") > 0
    assert error(displayed("shown/filled.jpg")[hidden], stereo_motorcycle()[0][hidden]) < 20
    assert opened("shown/before-after.jpg").width > 2 * 741
    before = files()
    assert "mask.png" in run("demo -o .", status=2).err
    assert files() == before


def test_help_imports_no_numpy():
    script = (
        "import sys, viewfill.cli as c; c.main(['--help']); c.main(['fill', '-h']); sys.exit('numpy' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0 and "batch" in done.stdout and "--save-layer" in done.stdout


def test_onnx_runtime_is_told_to_report_nothing():
    script = "import os; name = 'ORT_DISABLE_TELEMETRY'; del os.environ[name]; import viewfill; exit(os.environ[name])"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stderr.strip() == b"1"


def test_the_program_exits_with_its_status_and_its_words():
    for line, status, words in ("fill --help", 0, "--save-layer"), ("fill photo.png --grow x", 2, "--grow"):
        done = subprocess.run([sys.executable, "-m", "viewfill", *line.split()], capture_output=True, text=True)
        assert done.returncode == status and words in done.stdout + done.stderr


@each("line", ["--help", "fill --help", "fill photo.png -m mask.png --no-recognise"])
def test_a_closed_pipe_is_no_error(line):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-m", "viewfill", *line.split()], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b"" and (done.returncode == 0 or "--help" in line)


def test_the_version_is_the_packages(run):
    from importlib.metadata import version

    assert run("--version").out.strip() == viewfill.__version__ == version("viewfill")
