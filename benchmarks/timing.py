"""Time each feature through each interface, and print the table in docs/benchmarks.md. Needs Linux and the dev extra.

    python benchmarks/timing.py [WORD...] [--only command|python|http] [--cpu]

With words, only the rows whose names hold one of them run. The pictures are the demo pair, scaled, with grain. Every
row goes from files to a file. A command is a whole process, with its imports and the loading of the models, and the
peak memory is its own. Python and the server have loaded the models and done a small job before.
"""

import argparse
import compileall
import contextlib
import functools
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from urllib.parse import urljoin

import av
import cv2
import httpx
import numpy as np
import psutil

import viewfill
from viewfill import api
from viewfill.options import Options

DEMO = resources.files("viewfill") / "demo_pair"
COMMAND = [sys.executable, "-m", "viewfill"]
INTERFACES = ("command", "python", "http")
SIGN = (392 / 741, 262 / 500)  # where the demo's road sign stands, as shares of the photo's sides

# A process inherits its parent's peak memory, so a small one starts the command.
LAUNCHER = """
import json, resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024]))
"""


def picture(name, megapixels):
    small = cv2.imread(str(DEMO / name))
    scale = (megapixels * 1e6 / small[..., 0].size) ** 0.5
    scaled = cv2.resize(small, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    grain = np.random.default_rng(len(name)).integers(0, 8, (64, *scaled.shape[1:]), np.uint8)
    for top in range(0, len(scaled), 64):
        band = scaled[top : top + 64]
        cv2.add(band, grain[: len(band)], band)
    return scaled


def hole_of(shape, height, width):
    """A line across the picture for "thin", a disc of that area for "5%", or for a number so many spots."""
    hole = np.zeros((height, width), np.uint8)
    if shape == "thin":
        cv2.line(hole, (0, height // 4), (width, height * 3 // 4), 255, max(width // 300, 2))
    elif isinstance(shape, int):
        for x, y in np.random.default_rng(0).uniform(0.02, 0.98, (shape, 2)):
            cv2.circle(hole, (int(x * width), int(y * height)), round(0.07 * width / shape**0.5), 255, -1)
    else:
        radius = int((float(shape.rstrip("%")) / 100 * width * height / np.pi) ** 0.5)
        cv2.circle(hole, (width * 3 // 4, height // 2), radius, 255, -1)
    return hole


def written(name, pixels):
    cv2.imwrite(name, pixels)
    return Path(name)


@functools.cache
def photo_file(megapixels):
    return written(f"photo-{megapixels}.jpg", picture("photo.jpg", megapixels))


@functools.cache
def marked_files(megapixels, shape):
    """The photo with something painted over the hole, and the hole."""
    photo = picture("photo.jpg", megapixels)
    hole = hole_of(shape, *photo.shape[:2])
    photo[hole > 0] = (255, 0, 255)
    return written(f"photo-{megapixels}-{shape}.jpg", photo), written(f"mask-{megapixels}-{shape}.png", hole)


@functools.cache
def reference_files(megapixels, count):
    view = picture("reference.jpg", megapixels)
    crops = (view[step : step - count, 2 * step :] for step in range(count))
    return [written(f"reference-{megapixels}-{count}-{step}.jpg", crop) for step, crop in enumerate(crops)]


@functools.cache
def clip_file(seconds=30, rate=30):
    """A pan in 4K. One second of it is encoded and repeated, which costs as much to read and far less to make."""
    view = picture("reference.jpg", 12)
    with av.open("clip.mp4", "w") as clip:
        stream = clip.add_stream("libx264", rate, {"preset": "veryfast"}, width=3840, height=2160)
        frames = (av.VideoFrame.from_ndarray(view[300:2460, 8 * n : 8 * n + 3840], "bgr24") for n in range(rate))
        packets = [packet for frame in [*frames, None] for packet in stream.encode(frame)]
        for second in range(seconds):
            for packet in packets:
                again = av.Packet(bytes(packet))
                again.stream, again.time_base, again.is_keyframe = stream, packet.time_base, packet.is_keyframe
                again.pts, again.dts = packet.pts + second * rate, packet.dts + second * rate
                clip.mux(again)
    return Path("clip.mp4")


@dataclass
class Job:
    """Options are by their Python names. A Path among them is a file."""

    name: str
    photo: Path
    references: list[Path]
    options: dict = field(default_factory=dict)
    suffix: str = "jpg"

    def arguments(self):
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in self.options.items()]
        return [self.name, self.photo, *self.references, *flags, "-o", f"out.{self.suffix}"]

    def call(self):
        others = {"texture": {}, "align": {"reference": next(iter(self.references), None)}}
        references = others.get(self.name, {"references": self.references})
        getattr(viewfill, self.name)(self.photo, **references, **self.options).save(f"out.{self.suffix}")

    def post(self, link):
        fields = [("sample" if self.name == "texture" else "photo", self.photo), *self.options.items()]
        fields += [("references", reference) for reference in self.references]
        files = [(name, (path.name, path.read_bytes())) for name, path in fields if isinstance(path, Path)]
        data = {name: value for name, value in fields if not isinstance(value, Path)} | {"format": self.suffix}
        address = urljoin(link, f"/api/{self.name}")
        httpx.post(address, files=files, data=data, timeout=300, trust_env=False).raise_for_status()


@dataclass
class Bare:
    """A command that is no job."""

    words: list[str]

    def arguments(self):
        return self.words


class Stroke:
    """What the editor's server does for a stroke: a fill on a scene that it keeps."""

    def __init__(self, job):
        self._scene, self._mask = api.load_scene(job.photo, job.references, Options()), job.options["mask"]
        self.call()

    def call(self):
        api.fill_scene(self._scene.with_photo(self._scene.photo), self._mask, Options())


def fill(megapixels, shape, references=1, suffix="jpg", **options):
    photo, mask = marked_files(megapixels, shape)
    views = [clip_file()] if references == "clip" else reference_files(megapixels, references)
    return Job("fill", photo, views, {"mask": mask, **options}, suffix)


def unmasked(name, megapixels, references=1, suffix="jpg", **options):
    return Job(name, photo_file(megapixels), reference_files(megapixels, references), options, suffix)


def click_on_sign(megapixels):
    size = cv2.imread(photo_file(megapixels)).shape[1::-1]
    return unmasked("fill", megapixels, click="{:.0f},{:.0f}".format(*np.multiply(SIGN, size)))


def texture(side):
    return Job("texture", written("sample.png", picture("photo.jpg", 0.4)[-200:, :200]), [], {"size": f"{side}x{side}"})


FIRST_RUN = "demo, first run"
ROWS = {  # each row's name, what makes its job, and the interfaces that it goes through
    "--help": (lambda: Bare(["--help"]), ["command"]),
    "fill --help": (lambda: Bare(["fill", "--help"]), ["command"]),
    FIRST_RUN: (lambda: Bare(["demo"]), ["command"]),
    "fill, 1024 px, 5% hole": (lambda: fill(0.71, "5%"), INTERFACES),
    "fill, 1024 px, 5% hole, fast": (lambda: fill(0.71, "5%", effort="fast"), INTERFACES),
    "fill, 1024 px, 5% hole, no reference": (lambda: fill(0.71, "5%", 0), INTERFACES),
    "fill, 2 MP, 5% hole, 4 references": (lambda: fill(2, "5%", 4), INTERFACES),
    "fill, 2 MP, 5% hole, 30 references": (lambda: fill(2, "5%", 30), ["command"]),
    "fill, 12 MP, 1% hole": (lambda: fill(12, "1%"), INTERFACES),
    "fill, 12 MP, 1% hole, no recognition": (lambda: fill(12, "1%", recognise=False), INTERFACES),
    "fill, 12 MP, 10% hole": (lambda: fill(12, "10%"), INTERFACES),
    "fill, 12 MP, 10% hole, no reference": (lambda: fill(12, "10%", 0), INTERFACES),
    "fill, 12 MP, thin line": (lambda: fill(12, "thin"), ["command"]),
    "fill, 12 MP, 5,000 holes": (lambda: fill(12, 5000, 0), INTERFACES),
    "fill, 12 MP, a 30 s 4K clip": (lambda: fill(12, "1%", "clip"), INTERFACES),
    "fill, 12 MP, to lossy WebP": (lambda: fill(12, "1%", suffix="webp"), INTERFACES),
    "fill, 12 MP, to HEIC": (lambda: fill(12, "1%", suffix="heic"), INTERFACES),
    "fill, 12 MP, by click": (lambda: click_on_sign(12), INTERFACES),
    "fill, 12 MP, by kind": (lambda: unmasked("fill", 12, 0, kind="vehicle"), INTERFACES),
    "fill, 120 MP, 1% hole": (lambda: fill(120, "1%"), ["command"]),
    "clean, 12 MP, 2 references": (lambda: unmasked("clean", 12, 2), INTERFACES),
    "align, 12 MP": (lambda: unmasked("align", 12, suffix="tif"), ["command", "python"]),
    "extend, 2 MP by 200 px": (lambda: unmasked("extend", 2, right=200), INTERFACES),
    "texture, 1024 px square": (lambda: texture(1024), INTERFACES),
    "texture, 4000 px square": (lambda: texture(4000), INTERFACES),
    "editor's stroke, 12 MP, 2% hole": (lambda: Stroke(fill(12, "2%")), ["python"]),
    "editor's stroke, 12 MP, 2% hole, no reference": (lambda: Stroke(fill(12, "2%", 0)), ["python"]),
}


def run_command(arguments, cold):
    """Seconds, CPU seconds and peak MiB."""
    cache = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=".")} if cold else {}
    launch = [sys.executable, "-c", LAUNCHER, *COMMAND, *arguments]
    done = subprocess.run(launch, capture_output=True, text=True, env=os.environ | cache)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def timed(work, process):
    """Seconds, and the CPU seconds of that process."""
    started, used = time.perf_counter(), sum(process.cpu_times()[:2])
    work()
    return time.perf_counter() - started, sum(process.cpu_times()[:2]) - used


@contextlib.contextmanager
def server():
    """Its link and its process."""
    command = [*COMMAND, "ui", "--port", "0", "--no-browser"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"VIEWFILL_PROJECTS": "."}) as ui:
        try:
            yield next(word for line in ui.stdout for word in line.split() if word.startswith("http")), ui
        finally:
            ui.terminate()


def main(words, only, cpu):
    wanted = [only] if only else INTERFACES
    compileall.compile_dir(Path(viewfill.__file__).parent, quiet=1)  # as pip does, and an editable install does not
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), server() as (link, ui):
        for small in fill(0.1, "5%", 0), click_on_sign(0.3):
            small.call()
            small.post(link)
        print("| Work | Command | Python | HTTP | Command's peak MiB |\n|---|---|---|---|---|")
        for name, (make, interfaces) in ROWS.items():
            if words and not any(word in name for word in words):
                continue
            job, taken, peak = make(), {}, ""
            for interface in (each for each in interfaces if each in wanted):
                if interface == "command":
                    *taken[interface], mebibytes = run_command(job.arguments(), cold=name == FIRST_RUN)
                    peak = f"{mebibytes:.0f}"
                elif interface == "python":
                    taken[interface] = timed(job.call, psutil.Process())
                else:
                    taken[interface] = timed(functools.partial(job.post, link), ui)
            cells = [f"{taken[each][cpu]:.2f}" if each in taken else "" for each in INTERFACES]
            print("|", " | ".join([name, *cells, peak]), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--only", choices=INTERFACES)
    parser.add_argument("--cpu", action="store_true", help="CPU seconds, which mean more on a busy machine")
    main(**vars(parser.parse_args()))
