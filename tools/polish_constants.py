"""Choose the constants of 3DFill's polish, one at a time, on the test cases of prepared data sets.

    python tools/polish_constants.py CASES... [--every N] [--weights DIR]

Prints each candidate's gain in PSNR over the values so far. One is taken if it gains twice its standard error.
"""

import argparse
import functools
from pathlib import Path

import numpy as np

from viewfill.evaluation.cases import read_cases
from viewfill.evaluation.metrics import psnr
from viewfill.images import load_picture
from viewfill.learned import alignment, polish
from viewfill.learned.method import Modules, fill
from viewfill.learned.pair import make_pair
from viewfill.options import Options

CANDIDATES = [
    (alignment, "_SURE_LIKENESS", [0.4, 0.6, 1]),
    (alignment, "_WHOLE_SIDES", [(64, 128), (128, 256)]),
    (alignment, "_FINE_SIDES", [(128, 256, 512), (256, 512)]),
    (alignment, "_FAR_WEIGHT", [0.01, 0.05, 0.25]),
    (polish, "_DAMPING", [0.01, 0.1, 1]),
    (polish, "_NOISE", [0.05, 0.15, 0.45]),
    (polish, "_LEAST_CONTRAST", [0.02, 0.08, 0.3]),
    (polish, "_NEIGHBOURHOOD", [3, 7]),
    (polish, "_STRIDE", [1, 1.5]),
    (polish, "_STEPS", [4, 8]),
    (polish, "_PLAIN_PERCENT", [30, 60, 80]),
]
MODULES = Modules(inpaint=False, rejection=False)  # each would hide some of a poor alignment


def scorer(case, options):
    job, truth = case.load()
    pictures = load_picture(job.photo), load_picture(job.references[0]), job.hole
    pair = make_pair(*pictures, options)
    return lambda: psnr(fill(*pictures, options, MODULES, pair).layer, truth)


def remember_poses():
    """Pose3DNet runs before any polish, so its answers are the same in every trial."""
    posed, answers = alignment._posed, {}

    @functools.wraps(posed)
    def remembered(network, pair, start, zooms):
        if (id(pair), zooms) not in answers:
            answers[id(pair), zooms] = posed(network, pair, start, zooms)
        return answers[id(pair), zooms]

    alignment._posed = remembered


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="+", type=Path)
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--weights", type=Path)
    arguments = parser.parse_args()
    options = Options(method="3dfill", weights=arguments.weights)
    scorers = [scorer(case, options) for folder in arguments.cases for case in read_cases(folder, arguments.every)]
    remember_poses()

    best = np.array([score() for score in scorers])
    print(f"{best.mean():.2f} dB on {len(best)} cases")
    for module, name, values in CANDIDATES:
        chosen = getattr(module, name)
        for value in [value for value in values if value != chosen]:
            setattr(module, name, value)
            scores = np.array([score() for score in scorers])
            gain, error = (scores - best).mean(), (scores - best).std() / np.sqrt(len(best))
            print(f"  {name} {value} against {chosen}: {gain:+.3f} ± {error:.3f} dB", flush=True)
            if gain > 2 * error:
                best, chosen = scores, value
        setattr(module, name, chosen)
        print(f"{name} = {chosen}: {best.mean():.2f} dB")


if __name__ == "__main__":
    main()
