"""Removal jobs whose answer is known, drawn from any folder of photo sets and clips."""

import argparse
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from viewfill.align import Scene
from viewfill.datasets.silhouettes import Silhouettes, load_silhouettes
from viewfill.images import Reference, load_picture
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box, fitted, scaled, size_of
from viewfill.imaging.filters import erode, resize

_MOST_FRAMES = 40  # kept of a clip, evenly spaced
_MOST_PIXELS = 500e3
_HELD_OUT = 6  # one scene in so many


@dataclass(frozen=True)
class Case:
    truth: Array
    hole: Mask
    references: Sequence[Array]
    slack: int = 0  # how far the hole reaches past the thing in it

    def scene(self) -> Scene:
        photo = np.where(erode(self.hole, self.slack)[..., None], np.uint8((255, 0, 255)), self.truth)
        return Scene(load_picture(photo), [Reference("", (load_picture(view),)) for view in self.references])


def find_scenes(folder: Path) -> list[Path]:
    """Each clip at or below `folder`, and each folder of two or more JPEG files."""
    return [path for path in sorted(folder.rglob("*")) if path.suffix == ".mp4" or len(list(path.glob("*.jpg"))) > 1]


def is_held_out(scene: Path) -> bool:
    return _number(scene) % _HELD_OUT == 0


def read_views(scene: Path) -> list[Array]:
    if scene.is_dir():
        views = [cv2.imread(str(path)) for path in sorted(scene.glob("*.jpg"))]
    else:
        clip, views = cv2.VideoCapture(str(scene)), []
        step = -(-int(clip.get(cv2.CAP_PROP_FRAME_COUNT)) // _MOST_FRAMES)
        while (frame := clip.read())[0]:
            views.append(frame[1])
            for _ in range(step - 1):
                clip.grab()
    return [cv2.cvtColor(resize(view, fitted(size_of(view), _MOST_PIXELS)), cv2.COLOR_BGR2RGB) for view in views]


def read_silhouettes(folder: Path | None) -> Silhouettes:
    """The PNG masks in `folder`, decoded once; or drawn figures."""
    if folder is None:
        return load_silhouettes(None)
    shapes = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) > 127 for path in sorted(folder.glob("*.png"))]
    return lambda rng: shapes[rng.integers(len(shapes))]


def draw_case(views: Sequence[Array], silhouettes: Silhouettes, rng: np.random.Generator, references: int = 1) -> Case:
    """One view with a figure cut out of it, and views from nearby in the sequence."""
    first = int(rng.integers(len(views)))
    gaps = np.abs(np.arange(len(views)) - first)
    chance = (gaps > 0) * np.exp(-gaps / (1 + len(views) / 6))
    others = rng.choice(len(views), min(references, len(views) - 1), replace=False, p=chance / chance.sum())
    zoom = max(480 / min(size_of(views[first])), 1)
    truth, *rest = (resize(views[index], scaled(size_of(views[index]), zoom)) for index in (first, *others))
    return Case(truth, draw_hole(silhouettes, size_of(truth), rng), rest)


def draw_hole(silhouettes: Silhouettes, size: tuple[int, int], rng: np.random.Generator) -> Mask:
    """A figure over 3% to 28% of the picture, or as much as fits."""
    shape = silhouettes(rng)
    shape = np.ascontiguousarray(shape[Box.around(shape).slices][:, :: rng.choice([1, -1])])
    zoom = np.sqrt(np.exp(rng.uniform(np.log(0.03), np.log(0.28))) * size[0] * size[1] / shape.sum())
    width, height = scaled(size_of(shape), min(zoom, *np.divide(size, size_of(shape)) * 0.95))
    left, top = (int(rng.beta(2, 2) * room) for room in (size[0] - width, size[1] - height))
    hole = np.zeros(size[::-1], bool)
    hole[top : top + height, left : left + width] = resize(shape, (width, height))
    return hole


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scenes", type=Path, help="a folder of photo sets and clips")
    parser.add_argument("--silhouettes", type=Path, help="a folder of PNG masks; by default, drawn figures")
    parser.add_argument("--references", type=int, default=1)
    parser.add_argument("--slack", type=int, default=0, help="pixels by which masks are loose")
    parser.add_argument("--every", type=int, default=1, help="take every Nth scene")


def cases_from(args: argparse.Namespace) -> dict[Path, Case]:
    """One case of each scene, the same on every run."""
    silhouettes, drawn = read_silhouettes(args.silhouettes), {}
    for scene in find_scenes(args.scenes)[:: args.every]:
        case = draw_case(read_views(scene), silhouettes, np.random.default_rng(_number(scene)), args.references)
        drawn[scene] = replace(case, slack=args.slack)
    return drawn


def _number(scene: Path) -> int:
    return zlib.crc32(scene.stem.encode())
