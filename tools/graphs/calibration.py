"""The ranges of the detector's activations, which its int8 graph needs, measured on a folder of photos."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from tools.graphs.builder import Layers
from tools.graphs.detr import Ranges, Trunk
from viewfill.imaging.arrays import Array
from viewfill.imaging.boxes import fitted, size_of
from viewfill.recognition.networks import open_session
from viewfill.recognition.weights import WEIGHTS_FILE, laid_out

_PHOTOS = 40
_CLIPPED = 1e-5  # of each picture's values, at either end


def measure_ranges(checkpoint: Mapping[str, Array], photos: Sequence[Path]) -> Ranges:
    trunk = Trunk(g := Layers(checkpoint, int8=False))
    trunk.features()
    g.output(**{f"of {name}": value for name, value in trunk.activations.items()})
    extremes = []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, WEIGHTS_FILE).write_bytes(laid_out(checkpoint.__getitem__, g.layout))
        Path(folder, "trunk.onnx").write_bytes(g.serialised())
        session = open_session(Path(folder, "trunk.onnx"))
        for photo in photos[:: max(1, len(photos) // _PHOTOS)]:
            picture = cv2.imread(str(photo), cv2.IMREAD_COLOR_RGB)
            picture = cv2.resize(picture, fitted(size_of(picture), 400 * 300), interpolation=cv2.INTER_AREA)
            activations = session.run(None, {"picture": picture})
            extremes.append([np.quantile(each, [_CLIPPED, 1 - _CLIPPED]) for each in activations])
    lowest, highest = np.quantile(extremes, 0.1, axis=0)[:, 0], np.quantile(extremes, 0.9, axis=0)[:, 1]
    return {
        name: (round(min(float(low), 0), 4), round(float(high), 4))
        for name, low, high in zip(trunk.activations, lowest, highest, strict=True)
    }
