"""Gather photo sets and clips into one folder of scenes, and outline real things in them with the segmenter."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from viewfill.imaging.arrays import Array
from viewfill.imaging.boxes import scaled, size_of
from viewfill.recognition import Models, load_models

_MOST_VIEWS, _SIDE = 10, 900
_CLICKS = 10


def views_of(source: Path) -> list[Array]:
    if source.is_dir():
        pictures = [cv2.imread(str(path)) for path in sorted(source.iterdir()) if path.suffix in (".jpg", ".png")]
    else:
        pictures = list(_frames(cv2.VideoCapture(str(source))))
    chosen = pictures[:: np.clip(len(pictures) // _MOST_VIEWS, 1, 12)][:_MOST_VIEWS]
    return [
        cv2.resize(each, scaled(size_of(each), min(1, _SIDE / max(each.shape))), interpolation=cv2.INTER_AREA)
        for each in chosen
    ]


def things_in(models: Models, rgb: Array) -> Array:
    """A level for each thing that has a clear outline and a size that someone might mask."""
    rng, embedding, labels = np.random.default_rng(0), models.embed(rgb, 448), np.zeros(rgb.shape[:2], np.uint8)
    boxes = [found.box for found in models.detect(rgb, 400 * 300)][:_CLICKS]
    clicks = rng.uniform(0.1, 0.9, (_CLICKS, 2)) * size_of(rgb)
    for outline in [*embedding.outlines(boxes), *(embedding.outline(inside=[click]) for click in clicks)]:
        mask = outline.mask
        if (
            outline.quality > 0.7
            and outline.stability > 0.8
            and 0.002 < mask.mean() < 0.15
            and labels[mask].mean() < 0.1
        ):
            labels[mask] = labels.max() + 1
    return labels


def _frames(clip: cv2.VideoCapture) -> Iterator[Array]:
    while (frame := clip.read()[1]) is not None:
        yield frame


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", type=Path, help="each a folder of photos of one place, or a clip")
    parser.add_argument("-o", "--output", type=Path, required=True)
    args, models = parser.parse_args(), load_models()
    for source in args.sources:
        scene, views = args.output / source.stem, views_of(source)
        scene.mkdir(parents=True, exist_ok=True)
        for number, view in enumerate(views):
            cv2.imwrite(
                str(scene / f"{number:02}.jpg"), view, [cv2.IMWRITE_JPEG_QUALITY, 84, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
            )
            if number % 5 == 1:
                cv2.imwrite(str(scene / f"{number:02}-things.png"), things_in(models, view[..., ::-1]))


if __name__ == "__main__":
    main()
