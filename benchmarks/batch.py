"""How `viewfill batch` scales: with workers, with and without recognition, and with the number of jobs.

    python benchmarks/batch.py [speed] [memory] [--pairs 100] [--side 1024] [--workers 1 2] [--jobs 1000 10000]

It needs Linux. A core-hour is one of CPU time; the speed-up needs two idle cores.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import cv2
import numpy as np

SPEED_UP_TARGET = 1.6

# The command, followed by what its own process used, and its largest worker's memory.
_MEASURED_COMMAND = """
import pathlib, re, resource, sys, time
from viewfill.cli import main
status = main(sys.argv[1:])
peak = re.search("VmHWM:(.*)kB", pathlib.Path("/proc/self/status").read_text())[1]  # ru_maxrss would be inherited
print(time.process_time(), int(peak) / 1024, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
sys.exit(status)
"""


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float  # of all processes
    coordinator_cpu_seconds: float
    coordinator_megabytes: float  # at its peak
    worker_megabytes: float


def measure(folder: Path, output: str, *arguments: str) -> Measurement:
    """Run a batch on the photos in `folder`."""
    command = [sys.executable, "-c", _MEASURED_COMMAND, "batch", "photos", "-o", output, "--quiet", *arguments]
    started, cpu_before = time.perf_counter(), _cpu_seconds_of_children()
    printed = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout
    seconds, cpu_seconds = time.perf_counter() - started, _cpu_seconds_of_children() - cpu_before
    return Measurement(seconds, cpu_seconds, *map(float, printed.split()))


def speed(folder: Path, pairs: int, side: int, counts: list[int]) -> None:
    inputs = "--masks", "masks", "--references", "references"
    write_pairs(folder / "warm-up", 1, side)
    measure(folder / "warm-up", "out", *inputs)  # on a first run, compiles the inner loops and fetches the models
    write_pairs(folder, pairs, side)
    print(f"{pairs} pairs of {side} px")
    print("recognition  workers  seconds  pictures a core-hour  cores busy  median job, s  a worker's peak, MiB")
    for label, switch in ("on", "--recognise"), ("off", "--no-recognise"):
        runs = {}
        for workers in counts:
            output = f"out-{label}-{workers}"
            run = runs[workers] = measure(folder, output, *inputs, switch, "--workers", str(workers))
            lines = (folder / output / "report.jsonl").read_text().splitlines()
            median = np.median([json.loads(line)["seconds"] for line in lines])
            print(
                f"{label:>11}  {workers:7}  {run.seconds:7.1f}  {3600 * pairs / run.cpu_seconds:20.0f}  "
                f"{run.cpu_seconds / run.seconds:10.2f}  {median:13.2f}  {run.worker_megabytes:20.0f}"
            )
        if {1, 2} <= runs.keys():
            print(f"Speed-up: {runs[1].seconds / runs[2].seconds:.2f} (target: at least {SPEED_UP_TARGET})")


def memory(folder: Path, counts: list[int]) -> None:
    print("   jobs  coordinator's peak, MiB  its CPU, s  a second run's peak, MiB  its CPU, s")
    for count in counts:
        write_small_jobs(folder / str(count), count)
        first, second = (measure(folder / str(count), "out", "--masks", "masks") for _ in range(2))
        print(
            f"{count:7}  {first.coordinator_megabytes:23.1f}  {first.coordinator_cpu_seconds:10.1f}  "
            f"{second.coordinator_megabytes:24.1f}  {second.coordinator_cpu_seconds:10.1f}"
        )


def write_pairs(folder: Path, count: int, side: int) -> None:
    """Seeded crops of the demo pair, each enlarged to a width of `side`."""
    bundle = resources.files("viewfill") / "demo_pair"
    originals = [cv2.imread(str(bundle / name)) for name in ("photo.jpg", "mask.png", "reference.jpg")]
    height, width = originals[0].shape[:2]
    random = np.random.default_rng(0)
    for number in range(count):
        left, right, top, bottom = (random.uniform(0, 0.1, 4) * (width, width, height, height)).astype(int)
        files = f"photos/{number}.jpg", f"masks/{number}.png", f"references/{number}/other.jpg"
        for original, file in zip(originals, files, strict=True):
            crop = original[top : height - bottom, left : width - right]
            scale = side / crop.shape[1]
            _write(folder / file, cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC))


def write_small_jobs(folder: Path, count: int) -> None:
    """Photos of 16 px, each with a mask of its own, in one flat folder: the most for the coordinator to keep."""
    random = np.random.default_rng(0)
    mask = np.zeros((16, 16), np.uint8)
    mask[8, 8] = 255
    for number in range(count):
        _write(folder / f"photos/{number}.png", random.integers(0, 256, mask.shape, np.uint8))
        _write(folder / f"masks/{number}.png", mask)


def _write(file: Path, pixels: np.ndarray) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(cv2.imencode(file.suffix, pixels)[1].tobytes())


def _cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="speed|memory", help="by default, both")
    parser.add_argument("--pairs", type=int, default=100, help="how many pairs to time")
    parser.add_argument("--side", type=int, default=1024, help="their width in pixels")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2], help="the numbers of workers to time")
    parser.add_argument("--jobs", type=int, nargs="+", default=[1000, 10000], help="the sizes to weigh")
    arguments = parser.parse_args()
    parts = set(arguments.parts or ["speed", "memory"])
    if parts - {"speed", "memory"}:
        parser.error("the parts are speed and memory")
    with tempfile.TemporaryDirectory() as scratch:
        if "speed" in parts:
            speed(Path(scratch, "speed"), arguments.pairs, arguments.side, arguments.workers)
        if "memory" in parts:
            memory(Path(scratch, "memory"), arguments.jobs)


if __name__ == "__main__":
    main()
