"""How well a click selects a person: python benchmarks/clicks.py PEOPLE [--scenes FOLDER] | --cases FOLDER.

PEOPLE holds NAME.jpg and NAME-people.png, which numbers each person's pixels. With --scenes, each person is cut out and
pasted into one of that folder's photos. --cases measures the `strangers` of a benchmark folder with a cases.json.
A click is good if the hole covers 97% of the person and is no more than 1.4 times their area.
"""

import argparse
import itertools
import json
import time
from pathlib import Path

import cv2
import numpy as np

from viewfill.errors import InputError
from viewfill.images import load_picture
from viewfill.imaging.boxes import Box, fitted, scaled, size_of
from viewfill.imaging.filters import distance_to, resize
from viewfill.options import Options
from viewfill.pipeline.holes import find_hole, grow
from viewfill.pipeline.selection import select
from viewfill.recognition import Models, fetch_models


def read(path):
    return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)


def blended(scene, colours, alpha):
    return (colours * alpha[..., None] + scene * (1 - alpha[..., None])).round().astype(np.uint8)


def in_place(folder):
    for path in sorted(folder.glob("*-people.png")):
        photo, labels = read(str(path).replace("-people.png", ".jpg")), cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        for label in np.unique(labels)[1:]:
            yield f"{path.stem}-{label}", photo, labels == label


def pasted(people, folder):
    random, scenes = np.random.default_rng(0), sorted(folder.rglob("*.jpg"))
    for name, photo, person in people:
        box, scene = Box.around(person), read(scenes[random.integers(len(scenes))])
        if cv2.connectedComponents(person.view(np.uint8))[0] > 2 or box.size[1] < 200:
            continue  # partly hidden, or too small to enlarge
        scene = resize(scene, fitted(size_of(scene), 1024 * 768))
        size = scaled(box.size, random.uniform(0.25, 0.55) * len(scene) / box.size[1])
        left, top = (int(random.integers(side - own)) for side, own in zip(size_of(scene), size, strict=True))
        place, alpha = Box(left, top, left + size[0], top + size[1]).slices, np.zeros(scene.shape[:2], np.float32)
        alpha[place] = cv2.GaussianBlur(resize(person[box.slices].astype(np.float32), size), None, 0.7)
        scene[place] = blended(scene[place], resize(photo[box.slices], size), alpha[place])
        yield name, scene, alpha > 0.5


def strangers(folder):
    for case in json.loads((folder / "cases.json").read_text()):
        if case["suite"] == "strangers":
            layer = cv2.imread(str(folder / case["layers"][0]), cv2.IMREAD_UNCHANGED)
            alpha = layer[..., 3] / 255
            yield case["name"], blended(read(folder / case["truth"]), layer[..., 2::-1], alpha), alpha > 0.5


def measure(name, photo, person, random, models):
    """Cover and area, as selected and as grown, for a click at least half as deep in the body as can be."""
    depth = distance_to(~np.pad(person, 1))[1:-1, 1:-1]
    y, x = random.choice(np.argwhere(depth >= depth.max() / 2))
    picture, options = load_picture(photo), Options(click=[(x, y)])
    try:
        hole = find_hole(picture, None, options, select(picture, options, models))
    except InputError as error:
        print(f"{name}: {error}")
        hole = np.zeros_like(person)
    holes = hole, grow(hole, options.growth(size_of(photo)))
    return [((each & person).sum() / person.sum(), each.sum() / person.sum()) for each in holes]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("people", nargs="?", type=Path)
    source.add_argument("--cases", type=Path)
    parser.add_argument("--scenes", type=Path)
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--float32", action="store_true", help="to compare with the int8 networks")
    chosen = parser.parse_args()
    cases = strangers(chosen.cases) if chosen.cases else in_place(chosen.people)
    cases = pasted(cases, chosen.scenes) if chosen.scenes else cases

    models = Models(fetch_models(), exact=chosen.float32)
    random, started = np.random.default_rng(0), time.process_time()
    figures = np.array([measure(*case, random, models) for case in itertools.islice(cases, 0, None, chosen.every)])
    for title, (cover, area) in zip(("as selected", "as grown"), figures.transpose(1, 2, 0), strict=True):
        good = np.count_nonzero((cover >= 0.97) & (area <= 1.4))
        print(f"{title}: {good} of {len(cover)} good; median cover {np.median(cover):.1%}, area {np.median(area):.2f}")
    print(f"{(time.process_time() - started) / len(figures):.2f} CPU seconds a click")


if __name__ == "__main__":
    main()
