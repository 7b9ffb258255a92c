"""The networks of one process, and what can be asked of them."""

import contextlib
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
from viewfill.recognition import detector, downloads, tracker
from viewfill.recognition.checkpoints import CHECKPOINTS, DETR, SAM, Checkpoint, ModelsUnavailable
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

    def prepare(self) -> None:
        """Write the weights as the graphs expect them, which the first use would otherwise wait for."""
        for network in self._networks.values():
            network.prepare()

    def warm(self, *tasks: Task) -> None:
        """Start opening the networks of these tasks in the background."""
        networks = [self._networks[name] for task in tasks for name in _NETWORKS[task]]

        def open_all() -> None:
            with contextlib.suppress(Exception):  # whoever needs the network meets the same error, and reports it
                for network in networks:
                    network.open()

        threading.Thread(target=open_all).start()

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


_loaded: dict[tuple[Path, ...], Models] = {}


def load_models(
    folder: str | os.PathLike[str] | None = None, progress: Progress | None = None, download: bool = True
) -> Models:
    """This process's models. A `folder` is only read; without one, what is missing is downloaded if `download`.

    Raises:
        ModelsUnavailable: Within a few seconds, if they are not here and the hub does not answer.
    """
    root = None if folder is None else Path(folder).absolute()
    paths = {each: each.path(root) for each in CHECKPOINTS}
    key = tuple(paths.values())
    if key not in _loaded:
        if download and root is None:
            downloads.fetch_for_job(paths, progress)
        for checkpoint, path in paths.items():
            if not checkpoint.is_at(path):
                cause = (
                    f"is not the published file of {checkpoint.repository}" if os.path.lexists(path) else "is missing"
                )
                command = f"viewfill models --models {folder}" if root else "viewfill models"
                raise ModelsUnavailable(f"{path}: this recognition model {cause}. Run `{command}`.")
        _loaded.setdefault(key, Models(paths))
    return _loaded[key]


def fetch_models(folder: Path | None = None, progress: Progress | None = None) -> dict[Checkpoint, Path]:
    """Download what is missing or damaged, into `folder` or the hub's cache, and make it ready for the first job."""
    paths = {each: each.path(folder) for each in CHECKPOINTS}
    downloads.fetch(paths, progress)
    Models(paths).prepare()
    return paths
