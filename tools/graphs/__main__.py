"""Write the recognition graphs into the package: python -m tools.graphs [--calibrate PHOTOS]."""

import argparse
import functools
import json
from pathlib import Path

from safetensors.numpy import load_file

from tools.graphs import detr, hiera, sam
from tools.graphs.builder import Layers
from tools.graphs.calibration import measure_ranges
from viewfill.recognition import downloads
from viewfill.recognition.checkpoints import CHECKPOINTS, DETR, SAM
from viewfill.recognition.networks import GRAPHS

_RANGES = Path(__file__).with_name("ranges.json")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calibrate", type=Path, metavar="PHOTOS", help="measure the int8 ranges again on this folder")
    folder = parser.parse_args().calibrate
    downloads.fetch(paths := {each: each.path(None) for each in CHECKPOINTS})
    checkpoints = {checkpoint: load_file(path) for checkpoint, path in paths.items()}
    if folder:
        photos = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
        _RANGES.write_text(json.dumps(measure_ranges(checkpoints[DETR], photos)) + "\n")

    networks = [
        ("detector", DETR, functools.partial(detr.detector, ranges=json.loads(_RANGES.read_text())), True),
        ("encoder", SAM, hiera.encoder, True),
        ("segmenter", SAM, sam.segmenter, False),
        ("memoriser", SAM, sam.memoriser, False),
        ("tracker", SAM, sam.tracker, True),
    ]
    for name, checkpoint, build, has_int8 in networks:
        for stem in [name, f"{name}-int8"] if has_int8 else [name]:
            build(graph := Layers(checkpoints[checkpoint], int8=stem != name))
            (GRAPHS / f"{stem}.onnx").write_bytes(graph.serialised())
            (GRAPHS / f"{stem}.json").write_text(json.dumps(graph.layout, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
