"""Fit the model that says how far a line runs into a hole, or compare settings of the recipe.

    python tools/synthesis.py fit PICTURES [--silhouettes MASKS]
    python tools/synthesis.py compare PICTURES --lpips WEIGHTS [--border] texture=4.5 traced_pixels=0,pairs=50000

PICTURES is any folder of photos. Each is reduced to 512 px and given seeded holes. Needs the train extra.
"""

import argparse
import contextlib
import json
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from torch.nn import functional

from viewfill.batch.folders import PICTURES, is_one_of, walk
from viewfill.datasets.silhouettes import Silhouettes, load_silhouettes, place_hole
from viewfill.evaluation.lpips import Lpips
from viewfill.images import load_picture
from viewfill.imaging.arrays import Array, Mask, to_float
from viewfill.patches import completion, strokes
from viewfill.patches.crop import Crop
from viewfill.patches.lines import HALF_WIDTH, STEP, find_lines, look
from viewfill.patches.multiscale import synthesise
from viewfill.patches.pyramid import Level
from viewfill.patches.recipe import PHOTO

SIDE = 512
HOLES = 7  # for each picture, of which one is a border
HIDDEN, STEPS, BATCH = 16, 4000, 512
SLACK = 1.5  # pixels by which a line may miss the true one


def pictures_in(folder: Path) -> Iterator[Array]:
    for file in walk(folder):
        if is_one_of(file, PICTURES):
            picture = load_picture(file)
            yield picture.preview(picture.size_within(SIDE))


def person(shape: tuple[int, ...], silhouettes: Silhouettes, rng: np.random.Generator) -> Mask:
    side = min(shape[:2])
    margins = [((length - side) // 2, (length - side + 1) // 2) for length in shape[:2]]
    return np.pad(place_hole(silhouettes, side, (0.05, 0.25), rng), margins)


def border(shape: tuple[int, ...], rng: np.random.Generator) -> Mask:
    """A strip along one side, as `extend` makes."""
    hole = np.zeros(shape[:2], bool)
    turned = np.rot90(hole, int(rng.integers(4)))
    turned[: int(len(turned) * rng.uniform(0.06, 0.25))] = True
    return hole


def examples(picture: Array, hole: Mask) -> Iterator[tuple[dict[str, Array], Array]]:
    """The evidence at each step of each line, and from 0 to 1 whether to draw it there.

    It should be drawn where the truth has its edge, and it is nearer to the truth than the estimate is.
    """
    with mock.patch.object(strokes.Strokes, "on", side_effect=StopIteration) as on, contextlib.suppress(StopIteration):
        synthesise(Crop(picture.copy(), hole, ~hole, ~hole), PHOTO, np.random.default_rng(0), lambda _: None)
    level: Level | None = on.call_args.args[0] if on.called else None
    if not level or level.scale > 1 or not (lines := find_lines(level)):
        return
    line, step = np.nonzero(strokes.steps_of(lines))
    profile, _, seen = lines.profiles(level.features, level.known)
    profile, seen, points = profile[line, :, :3], seen[line], lines.points(line, STEP * step)
    edge, sideways = strokes.edge_of(profile, seen), (points[:, 1] - points[:, 0])[:, None]
    truths = [look(to_float(picture), points + shift * sideways) for shift in (0, -SLACK, SLACK)]

    def shown(colours: Array) -> Array:
        return np.einsum("muc,muc->m", np.diff(colours, axis=1), edge)

    def error(colours: Array, truth: Array) -> Array:
        return np.sqrt(np.einsum("muc,mu->m", np.square(colours - truth), seen) / (2 * HALF_WIDTH + 1))

    present = np.max([shown(truth) for truth in truths], 0) / (shown(profile) + 1e-6)
    drawn = np.min([error(profile, truth) for truth in truths], 0)
    left = error(look(level.features, points)[..., :3], truths[0])
    better = 1 + 3 * (left - drawn) / (left + drawn + 0.01)
    yield strokes.evidence(lines, level), np.clip(2 * present - 0.3, 0, 1) * np.clip(better, 0, 1)


def fit(folder: Path, silhouettes: Silhouettes) -> None:
    rng = np.random.default_rng(0)
    found: list[tuple[dict[str, Array], Array]] = []
    for picture in pictures_in(folder):
        for hole in border(picture.shape, rng), *(person(picture.shape, silhouettes, rng) for _ in range(HOLES - 1)):
            found += examples(picture, hole)
    names = list(found[0][0])
    inputs = np.vstack([np.stack(list(evidence.values()), 1, dtype=np.float32) for evidence, _ in found])
    mean, spread = inputs.mean(0, np.float64), inputs.std(0, np.float64) + 1e-6
    x, y = torch.tensor((inputs - mean) / spread).float(), torch.tensor(np.hstack([y for _, y in found])).float()

    torch.manual_seed(0)
    first, second = torch.nn.Linear(len(names), HIDDEN), torch.nn.Linear(HIDDEN, 1)
    network = torch.nn.Sequential(first, torch.nn.ReLU(), second, torch.nn.Flatten(0))
    optimiser = torch.optim.AdamW(network.parameters(), 0.02, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, STEPS)
    for rows in torch.randint(len(x), (STEPS, BATCH)):
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(network(x[rows]), y[rows]).backward()
        optimiser.step()
        schedule.step()
    print(f"{len(x)} steps of lines, loss {functional.binary_cross_entropy_with_logits(network(x), y).item():.4f}")

    weights = first.weight.detach().numpy() / spread
    rows_by_name = dict(zip(names, weights.T, strict=True)) | {
        "bias": first.bias.detach().numpy() - weights @ mean,
        "output": np.append(second.weight.detach().numpy(), second.bias.item()),
    }
    text = ",\n".join(
        f' "{name}": {json.dumps(row.astype(float).round(4).tolist())}' for name, row in rows_by_name.items()
    )
    Path(strokes.__file__).with_suffix(".json").write_text(f"{{\n{text}\n}}\n")


def compare(cases: list[tuple[Array, Mask]], lpips: Lpips, settings: list[str]) -> None:
    print(f"{'':40}   LPIPS   PSNR  CPU seconds")
    for setting in "", *settings:
        changes = {name: json.loads(value) for name, value in (p.split("=") for p in setting.split(",") if p)}
        rows = []
        for truth, hole in cases:
            filled, started = truth.copy(), time.process_time()
            with mock.patch.object(completion, "PHOTO", replace(PHOTO, **changes)):
                completion.complete(filled, hole)
            seconds, error = time.process_time() - started, np.square(to_float(filled) - to_float(truth)).mean()
            distance = lpips.distance(lpips.features(filled), lpips.features(truth))
            rows.append((distance, -10 * np.log10(error), seconds))
        print("{:40}  {:.4f}  {:5.2f}  {:11.3f}".format(setting or "as it is", *np.mean(rows, 0)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["fit", "compare"])
    parser.add_argument("pictures", type=Path)
    parser.add_argument("settings", nargs="*", help="to compare: fields of the recipe, as name=value,name=value")
    parser.add_argument("--silhouettes", type=Path, help="a folder of masks, or COCO's JSON; by default, drawn ones")
    parser.add_argument("--lpips", type=Path, help="the weights that `viewfill eval` takes")
    parser.add_argument("--border", action="store_true", help="compare on borders, not on people's shapes")
    arguments = parser.parse_intermixed_args()
    silhouettes, rng = load_silhouettes(arguments.silhouettes), np.random.default_rng(1)
    if arguments.job == "fit":
        fit(arguments.pictures, silhouettes)
    elif arguments.lpips is None:
        parser.error("compare needs --lpips")
    else:
        cases = [
            (picture, border(picture.shape, rng) if arguments.border else person(picture.shape, silhouettes, rng))
            for picture in pictures_in(arguments.pictures)
        ]
        compare(cases, Lpips(arguments.lpips), arguments.settings)


if __name__ == "__main__":
    main()
