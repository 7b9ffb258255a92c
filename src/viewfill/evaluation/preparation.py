"""Make a data set by 3DFill's protocol, from footage and from rendered rooms."""

import logging
import os
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np

from viewfill.datasets.footage import Footage, find_footage
from viewfill.datasets.protocol import Protocol
from viewfill.datasets.rooms import render_scene
from viewfill.datasets.silhouettes import Silhouettes, load_silhouettes, place_hole
from viewfill.datasets.two_views import TwoViews
from viewfill.errors import InputError
from viewfill.evaluation.dataset import HOLE_AREAS, INDEX, VIEWS, Sample, Split, Truth, write_index
from viewfill.imaging.arrays import Array
from viewfill.options import Progress
from viewfill.runtime.outputs import make_folder

_log = logging.getLogger("viewfill")
_TEXTURE_PHOTOS = 300
_adopted: list["_Maker"] = []  # in a worker process


@dataclass(frozen=True)
class _Views:
    scene: str
    pictures: Sequence[Array]
    truths: Sequence[Truth | None]
    focal: float | None = None


def prepare(
    sources: Sequence[Path], folder: Path, protocol: Protocol, progress: Progress | None = None, workers: int = 0
) -> list[Sample]:
    """Write a data set into `folder`, and return its samples. They are the same with any number of `workers`."""
    if not sources and not protocol.rendered:
        raise InputError("There is nothing to prepare. Give videos or folders of frames, or --rendered N.")
    if (folder / INDEX).exists():
        raise InputError(f"{folder}: it already holds a data set. Delete it, or choose another folder.")
    footage = [scene for source in sources for scene in find_footage(source)]
    maker = _Maker(folder, protocol, footage, load_silhouettes(protocol.masks), _texture_photos(protocol.textures))
    make_folder(folder)

    samples: list[Sample] = []
    count = len(footage) + protocol.rendered
    for number, made in enumerate(_in_processes(maker, count, workers) if workers else map(maker, range(count)), 1):
        samples += made
        if progress:
            progress("preparing", number / count)
    if not samples:
        raise InputError(
            f"No frames {protocol.gap} apart overlap by {protocol.min_overlap:g} to {protocol.max_overlap:g}%. "
            "Change --gap, --min-overlap or --max-overlap."
        )
    write_index(folder, samples)
    return samples


@dataclass(frozen=True)
class _Maker:
    folder: Path
    protocol: Protocol
    footage: Sequence[Footage]
    silhouettes: Silhouettes
    textures: Sequence[Array]

    def __call__(self, number: int) -> list[Sample]:
        """Write the samples of one scene. The rendered ones are numbered after the footage."""
        protocol, samples = self.protocol, []
        rng, is_real = np.random.default_rng([protocol.seed, number]), number < len(self.footage)
        found = (
            _triplets(self.footage[number], protocol) if is_real else [_rendered(number, protocol, rng, self.textures)]
        )
        for place, views in enumerate(found):
            name = f"{number:06}-{place}" if place else f"{number:06}"
            split = _split(views.scene, protocol.test_share)
            samples.append(Sample(self.folder / name, views.scene, split, VIEWS[: len(views.truths)], views.focal))
            holes = {
                size: place_hole(self.silhouettes, protocol.size, areas, rng) for size, areas in HOLE_AREAS.items()
            }
            samples[-1].write(views.pictures, holes, views.truths)
        return samples


def _in_processes(maker: _Maker, count: int, workers: int) -> Iterator[list[Sample]]:
    # The maker goes to each process once, as its textures are large.
    with ProcessPoolExecutor(workers, get_context("spawn"), _adopt, (maker,)) as pool:
        yield from pool.map(_make, range(count))


def _adopt(maker: _Maker) -> None:
    cv2.setNumThreads(1)
    _adopted.append(maker)


def _make(number: int) -> list[Sample]:
    return _adopted[0](number)


def _split(scene: str, test_share: float) -> Split:
    """By the scene's name alone, so that a scene is on the same side in every data set made from it."""
    return "test" if zlib.crc32(os.fsencode(scene)) % 10_000 < 100 * test_share else "train"


def _triplets(footage: Footage, protocol: Protocol) -> Iterator[_Views]:
    """Triplets spread evenly over a scene; pairs, if it is too short for a triplet."""
    count, gap = len(footage.frames), protocol.gap
    length = 3 if count > 2 * gap else 2
    room = count - (length - 1) * gap
    if room < 1:
        _log.info(f"{footage.path}: skipped, as its {count} frames are too few for --gap {gap}.")
        return
    starts = _evenly(room, protocol.per_scene)
    places = sorted({start + k * gap for start in starts for k in range(length)})
    frames = dict(zip(places, footage.read(places, protocol.size), strict=False))
    for start in starts:
        if start + (length - 1) * gap not in frames:
            break
        photo, *references = (frames[start + k * gap] for k in range(length))
        views, indices = TwoViews(photo, references), range(length - 1)
        if protocol.min_overlap <= 100 * np.mean([views.overlap(index) for index in indices]) <= protocol.max_overlap:
            truths = [views.truth(index) if protocol.stereo else None for index in indices]
            yield _Views(footage.path.absolute().stem, [photo, *references], truths)


def _rendered(number: int, protocol: Protocol, rng: np.random.Generator, textures: Sequence[Array]) -> _Views:
    rendering = render_scene(protocol.size, rng, textures)
    return _Views(f"rendered-{protocol.seed}-{number}", rendering.pictures, rendering.truths, rendering.focal)


def _texture_photos(source: Path | None) -> list[Array]:
    scenes = [] if source is None else find_footage(source)[:_TEXTURE_PHOTOS]
    each = _TEXTURE_PHOTOS // max(len(scenes), 1)
    return [photo for scene in scenes for photo in scene.read(_evenly(len(scene.frames), each), 384)]


def _evenly(count: int, most: int) -> list[int]:
    return np.linspace(0, count - 1, min(most, count)).round().astype(int).tolist()
