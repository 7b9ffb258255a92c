"""The networks of one process, and what can be asked of them."""

import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import size_of
from viewfill.imaging.filters import resize
from viewfill.options import Progress
from viewfill.recognition import detector, tracker
from viewfill.recognition.checkpoints import DETR, SAM, Checkpoint, fetch_models
from viewfill.recognition.networks import Network
from viewfill.recognition.segmenter import Embedding

Task = Literal["detect", "outline", "track"]
_NETWORKS = {"detect": ["detector"], "outline": ["encoder", "segmenter"], "track": ["encoder", "memoriser", "tracker"]}


class Models:
    """Thread-safe. Pictures are H x W x 3 RGB bytes, of any size. `exact` is float32 throughout, and slower."""

    def __init__(self, paths: Mapping[Checkpoint, Path], exact: bool = False) -> None:
        self._networks = {
            name: Network(name, paths[DETR if task == "detect" else SAM], exact)
            for task, names in _NETWORKS.items()
            for name in names
        }

    def warm(self, *tasks: Task) -> None:
        """Start opening the networks of these tasks in the background."""
        networks = [self._networks[name] for task in tasks for name in _NETWORKS[task]]
        threading.Thread(target=lambda: [network.open() for network in networks]).start()

    def detect(self, picture: Array, area: float = 640 * 480, floor: float = 0.7) -> list[detector.Detection]:
        """The things that score `floor` or more, best first, seen at about `area` pixels. Time follows `area`."""
        return detector.detect(self._networks["detector"], picture, area, floor)

    def embed(self, picture: Array, side: int | tuple[int, int] = 512) -> Embedding:
        """Stretch to a square, or to (width, height), in multiples of 32, and encode. Time follows that area."""
        seen = resize(picture, (side, side) if isinstance(side, int) else side)
        coarse, middle, fine = self._networks["encoder"](picture=np.ascontiguousarray(seen))
        features = {"coarse": coarse, "middle": middle, "fine": fine}
        return Embedding(features, size_of(picture), self._networks["segmenter"])

    def remember(self, embedding: Embedding, mask: Mask) -> tracker.Memory:
        """The thing under `mask`, to `find` in any number of other pictures."""
        return tracker.remember(self._networks["memoriser"], self._networks["tracker"], embedding, mask)


_loaded: dict[Path | None, Models] = {}
_lock = threading.Lock()


def load_models(
    folder: str | os.PathLike[str] | None = None, progress: Progress | None = None, download: bool = True
) -> Models:
    path = None if folder is None else Path(folder)
    with _lock:
        if path not in _loaded:
            _loaded[path] = Models(fetch_models(path))
        return _loaded[path]
