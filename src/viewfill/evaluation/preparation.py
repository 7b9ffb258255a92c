"""Make a data set by 3DFill's protocol, from footage and from rendered rooms."""

import logging
import os
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from viewfill.arrays import Array
from viewfill.errors import InputError
from viewfill.evaluation.dataset import HOLE_AREAS, INDEX, VIEWS, Sample, Split, Truth, write_index
from viewfill.evaluation.footage import Footage, find_footage
from viewfill.evaluation.protocol import Protocol
from viewfill.evaluation.rooms import render_scene
from viewfill.evaluation.silhouettes import load_silhouettes, place_hole
from viewfill.evaluation.two_views import TwoViews
from viewfill.options import Progress

_log = logging.getLogger("viewfill")
_TEXTURE_PHOTOS = 300


@dataclass(frozen=True)
class _Views:
    scene: str
    pictures: Sequence[Array]
    truths: Sequence[Truth | None]
    focal: float | None = None


def prepare(
    sources: Sequence[Path], folder: Path, protocol: Protocol, progress: Progress | None = None
) -> list[Sample]:
    """Write a data set into `folder`, and return its samples."""
    if not sources and not protocol.rendered:
        raise InputError("There is nothing to prepare. Give videos or folders of frames, or --rendered N.")
    if (folder / INDEX).exists():
        raise InputError(f"{folder}: it already holds a data set. Delete it, or choose another folder.")
    footage = [scene for source in sources for scene in find_footage(source)]
    silhouettes, textures = load_silhouettes(protocol.masks), _texture_photos(protocol.textures)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot make this folder ({error.strerror}). Choose another.") from None

    samples: list[Sample] = []
    count = len(footage) + protocol.rendered
    for number in range(count):
        if progress:
            progress("preparing", number / count)
        is_real = number < len(footage)
        rng = np.random.default_rng([protocol.seed, number])
        found = _triplets(footage[number], protocol) if is_real else [_rendered(number, protocol, rng, textures)]
        for views in found:
            names, split = VIEWS[: len(views.truths)], _split(views.scene, protocol.test_share)
            sample = Sample(folder / f"{len(samples):06}", views.scene, split, names, views.focal)
            holes = {size: place_hole(silhouettes, protocol.size, areas, rng) for size, areas in HOLE_AREAS.items()}
            sample.write(views.pictures, holes, views.truths)
            samples.append(sample)
    if not samples:
        raise InputError(
            f"No frames {protocol.gap} apart overlap by {protocol.min_overlap:g} to {protocol.max_overlap:g}%. "
            "Change --gap, --min-overlap or --max-overlap."
        )
    write_index(folder, samples)
    return samples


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
    starts = np.linspace(0, room - 1, min(protocol.per_scene, room)).round().astype(int).tolist()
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
    return [photo for scene in scenes for photo in scene.read(range(len(scene.frames))[:1], 384)]
