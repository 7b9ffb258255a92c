"""Fit the constants of alignment and blending by simultaneous perturbation, for PSNR and straight lines.

Prints the new values, and what they gain on the scenes that were held out.
"""

import argparse
import importlib
from collections.abc import Sequence

import numpy as np

from tools.alignment import cases
from tools.alignment.scoring import filled
from viewfill.evaluation.metrics import lines, psnr
from viewfill.imaging.arrays import Array

_MODULES = [importlib.import_module(f"viewfill.{package}.constants") for package in ("align", "blend")]
_START = {(module, name): value for module in _MODULES for name, value in vars(module).items() if name.isupper()}
_PROBE, _RATE = 0.3, 0.25  # in the log of each constant, and that for each dB
_LINES = 0.05  # the dB that one percent of the straight lines is worth


def merit(logs: Array, some: Sequence[cases.Case]) -> Array:
    """For each case, with each constant multiplied by the exponential of its entry in `logs`."""
    for ((module, name), value), log in zip(_START.items(), logs, strict=True):
        setattr(module, name, value * float(np.exp(log)))
    merits = []
    for case in some:
        picture = filled(case)
        merits.append(psnr(picture, case.truth) + _LINES * (lines(picture, case.truth, case.hole) or 0))
    return np.array(merits)


def fit(train: Sequence[cases.Case], steps: int, batch: int) -> Array:
    """The mean of the later steps, since each one is noisy."""
    rng, path = np.random.default_rng(0), [np.zeros(len(_START))]
    for _ in range(steps):
        some = [train[index] for index in rng.choice(len(train), batch)]
        direction = rng.choice((-1, 1), len(_START))
        gains = merit(path[-1] + _PROBE * direction, some) - merit(path[-1] - _PROBE * direction, some)
        path.append(path[-1] + _RATE * gains.clip(-1, 1).mean() * direction)
    return np.mean(path[len(path) // 2 :], 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    cases.add_arguments(parser)
    parser.add_argument("--steps", type=int, default=400)
    parser.add_argument("--batch", type=int, default=8)
    args = parser.parse_args()
    drawn = cases.cases_from(args)
    logs = fit([case for scene, case in drawn.items() if not cases.is_held_out(scene)], args.steps, args.batch)
    for ((module, name), value), log in zip(_START.items(), logs, strict=True):
        print(f"{module.__name__}: {name} = {value * np.exp(log):.3g}")
    if held_out := [case for scene, case in drawn.items() if cases.is_held_out(scene)]:
        gain = (merit(logs, held_out) - merit(0 * logs, held_out)).mean()
        print(f"On {len(held_out)} held-out scenes, these gain {gain:+.2f} dB.")


if __name__ == "__main__":
    main()
