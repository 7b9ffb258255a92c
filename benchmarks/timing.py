"""Time every job through every interface, and print the table in docs/benchmarks.md. Linux only; needs the dev extra.

    python benchmarks/timing.py [WORD...]     only the rows whose names hold one of these words

The pictures are the demo pair, scaled, with grain. Each row runs in a process of its own, twice, and the second run
counts. Its peak memory covers both, and the inputs.
"""

import functools
import json
import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
from importlib import resources
from pathlib import Path

import cv2
import numpy as np

DEMO = resources.files("viewfill") / "demo_pair"
COMMAND = str(Path(sys.executable).with_name("viewfill"))


def picture(name, megapixels):
    small = cv2.imread(str(DEMO / name))
    scale = (megapixels * 1e6 / small[..., 0].size) ** 0.5
    scaled = cv2.resize(small, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    grain = np.random.default_rng(len(name)).integers(0, 8, (64, *scaled.shape[1:]), np.uint8)
    for top in range(0, len(scaled), 64):
        band = scaled[top : top + 64]
        cv2.add(band, grain[: len(band)], band)
    return scaled


def job(megapixels, shape):
    """The photo with something painted over the hole, the hole, and the reference."""
    photo = picture("photo.jpg", megapixels)
    height, width = photo.shape[:2]
    hole = np.zeros((height, width), np.uint8)
    if shape == "thin":
        cv2.line(hole, (0, height // 4), (width, height * 3 // 4), 1, max(width // 300, 2))
    elif shape == "fifty":
        for x, y in np.random.default_rng(0).uniform(0.05, 0.95, (50, 2)):
            cv2.circle(hole, (int(x * width), int(y * height)), width // 100, 1, -1)
    else:
        radius = int((float(shape.rstrip("%")) / 100 * width * height / np.pi) ** 0.5)
        cv2.circle(hole, (width * 3 // 4, height // 2), radius, 1, -1)
    photo[hole.view(bool)] = (255, 0, 255)
    return photo, hole.view(bool), picture("reference.jpg", megapixels)


def files(megapixels, shape):
    photo, hole, reference = job(megapixels, shape)
    names = ["photo.jpg", "mask.png", "reference.jpg"]
    for name, pixels in zip(names, (photo, hole * np.uint8(255), reference), strict=True):
        cv2.imwrite(name, pixels)
    return names


def python_fill(megapixels, shape, references=1, **options):
    import viewfill

    photo, hole, reference = job(megapixels, shape)
    views = [reference[step : step - references or None, 2 * step :] for step in range(references)]
    return lambda: viewfill.fill(photo, hole, views, **options)


def python_job(name, megapixels, **options):
    import viewfill

    photo, reference = picture("photo.jpg", megapixels), picture("reference.jpg", megapixels)
    others = {"texture": [(1024, 1024)], "align": [reference]}.get(name, [[reference]])
    return lambda: getattr(viewfill, name)(photo[-200:, :200] if name == "texture" else photo, *others, **options)


def command(*arguments, cold=False):
    def run():
        cache = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=".")} if cold else {}
        subprocess.run([COMMAND, *arguments], check=True, capture_output=True, env=os.environ | cache)

    return run


def command_fill(megapixels, shape):
    photo, mask, reference = files(megapixels, shape)
    return command("fill", photo, reference, "-m", mask, "-o", "out.jpg")


def http_fill(megapixels, shape):
    import httpx

    from viewfill.web.server import Server

    server = Server("127.0.0.1", 0, None)
    threading.Thread(target=server.run, daemon=True).start()
    address = server.link() + "api/fill"
    parts = dict(zip(("photo", "mask", "references"), files(megapixels, shape), strict=True))
    upload = {field: (name, Path(name).read_bytes()) for field, name in parts.items()}
    return lambda: httpx.post(address, files=upload, timeout=60, trust_env=False).raise_for_status()


def editor_stroke(megapixels, shape, references):
    """What the editor's server does for a stroke: a fill on a scene that it keeps."""
    from viewfill import api
    from viewfill.options import Options

    photo, hole, reference = job(megapixels, shape)
    scene = api.load_scene(photo, [reference][:references], Options())
    return lambda: api.fill_scene(scene.with_photo(scene.photo), hole, Options())


row = functools.partial
ROWS = {
    "Python fill, 0.3 MP, 10% hole": row(python_fill, 0.3, "10%"),
    "Python fill, 0.3 MP, 10% hole, fast": row(python_fill, 0.3, "10%", effort="fast"),
    "Python fill, 0.3 MP, 10% hole, no reference": row(python_fill, 0.3, "10%", 0),
    "Python fill, 2 MP, 5% hole, 4 references": row(python_fill, 2, "5%", 4),
    "Python fill, 2 MP, 5% hole, 30 references": row(python_fill, 2, "5%", 30),
    "Python fill, 12 MP, 10% hole": row(python_fill, 12, "10%"),
    "Python fill, 12 MP, 10% hole, no reference": row(python_fill, 12, "10%", 0),
    "Python fill, 12 MP, thin line": row(python_fill, 12, "thin"),
    "Python fill, 12 MP, fifty holes": row(python_fill, 12, "fifty"),
    "Python fill, 50 MP, 10% hole": row(python_fill, 50, "10%"),
    "Python clean, 2 MP": row(python_job, "clean", 2),
    "Python align, 12 MP": row(python_job, "align", 12),
    "Python extend, 2 MP by 200 px": row(python_job, "extend", 2, right=200),
    "Python texture, 1024 px square": row(python_job, "texture", 0.4),
    "Command --help": row(command, "--help"),
    "Command demo, first run": row(command, "demo", cold=True),
    "Command fill, 1024 px, 5% hole": row(command_fill, 0.71, "5%"),
    "Command fill, 12 MP, 1% hole": row(command_fill, 12, "1%"),
    "Command fill, 120 MP, 1% hole": row(command_fill, 120, "1%"),
    "HTTP fill, 1024 px, 5% hole": row(http_fill, 0.71, "5%"),
    "HTTP fill, 12 MP, 1% hole": row(http_fill, 12, "1%"),
    "Editor stroke, 12 MP, 2% hole": row(editor_stroke, 12, "2%", 1),
    "Editor stroke, 12 MP, 2% hole, no reference": row(editor_stroke, 12, "2%", 0),
}


def measure(name):
    work = ROWS[name]()
    if "first run" not in name:
        work()
    started = time.perf_counter()
    work()
    seconds = time.perf_counter() - started
    whose = resource.RUSAGE_CHILDREN if name.startswith("Command") else resource.RUSAGE_SELF
    print(json.dumps([seconds, resource.getrusage(whose).ru_maxrss / 1024]))


def main(words):
    print("| Work | Seconds | Peak MiB |\n|---|---|---|")
    for name in ROWS:
        if not words or any(word in name for word in words):
            with tempfile.TemporaryDirectory() as folder:
                script = [sys.executable, Path(__file__).resolve(), "--row", name]
                seconds, peak = json.loads(subprocess.check_output(script, cwd=folder))
            print(f"| {name} | {seconds:.2f} | {peak:.0f} |", flush=True)


if __name__ == "__main__":
    measure(sys.argv[2]) if sys.argv[1:2] == ["--row"] else main(sys.argv[1:])
