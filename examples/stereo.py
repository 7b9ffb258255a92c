"""Stereo matching with `viewfill.mrf`: Priority-BP beside plain BP, on Middlebury's motorcycle pair.

    python examples/stereo.py [--reduction 8] [--labels 128]

Each pixel of the left view is a node, and each label is a disparity in fractions of a pixel. Needs scikit-image.
"""

import argparse
import time
from typing import Any, NamedTuple

import cv2
import numpy as np
from skimage.data import stereo_motorcycle

from viewfill import mrf

LARGEST_DISPARITY = 64  # in the full-size pair's pixels
MISMATCH_LIMIT = 0.1  # a worse match than this is an occlusion, and costs no more
SMOOTHNESS, JUMP = 0.03, 2.0  # the cost of a pixel of disparity between neighbours, up to this many pixels

VARIANTS: dict[str, dict[str, Any]] = {
    "plain BP": {"schedule": False, "prune": False},
    "scheduling only": {"prune": False},
    "pruning only": {"schedule": False},
    "Priority-BP": {},
}


class Row(NamedTuple):
    name: str
    energy: float
    wrong: float  # percent of pixels more than one (reduced) pixel from the measured disparity
    seconds: float  # of processor time


def stereo_problem(left: np.ndarray, right: np.ndarray, disparities: np.ndarray) -> mrf.Problem:
    """Truncated differences in colour, and truncated differences in disparity between neighbours."""
    height, width = left.shape[:2]

    def mismatch(disparity: float) -> np.ndarray:
        shift = np.array([[1, 0, disparity], [0, 1, 0]])
        moved = cv2.warpAffine(right, shift, (width, height), borderMode=cv2.BORDER_REPLICATE)
        return np.minimum(np.abs(left - moved).mean(2), MISMATCH_LIMIT).ravel()

    def apart(labels_a: np.ndarray, labels_b: np.ndarray) -> np.ndarray:
        return np.abs(disparities[labels_a][:, :, None] - disparities[labels_b][:, None])

    node = np.arange(height * width).reshape(height, width)
    return mrf.Problem(
        unary=np.stack([mismatch(disparity) for disparity in disparities], 1),
        edges=np.vstack([np.c_[node[:, :-1].flat, node[:, 1:].flat], np.c_[node[:-1].flat, node[1:].flat]]),
        pairwise=lambda p, q, labels_p, labels_q: SMOOTHNESS * np.minimum(apart(labels_p, labels_q), JUMP),
        alike=lambda nodes, labels: apart(labels, labels) < 0.3,
    )


def compare(reduction: int, labels: int) -> list[Row]:
    """Solve one problem with scheduling and pruning each on and off."""
    *views, measured = stereo_motorcycle()
    size = (measured.shape[1] // reduction, measured.shape[0] // reduction)
    left, right = (cv2.resize(view, size, interpolation=cv2.INTER_AREA).astype(np.float32) / 255 for view in views)
    truth = cv2.resize(measured, size, interpolation=cv2.INTER_NEAREST_EXACT).ravel() / reduction
    disparities = np.linspace(0, LARGEST_DISPARITY / reduction, labels, dtype=np.float32)
    problem = stereo_problem(left, right, disparities)

    def row(name: str, chosen: np.ndarray, seconds: float) -> Row:
        errors = np.abs(disparities[chosen] - truth)[np.isfinite(truth)]
        return Row(name, problem.energy(chosen), 100 * float(np.mean(errors > 1)), seconds)

    rows = [row("each pixel alone", problem.unary.argmin(1), 0)]
    for name, options in VARIANTS.items():
        start = time.process_time()
        solution = mrf.solve(problem, confusion_margin=MISMATCH_LIMIT / 2, prune_margin=2 * MISMATCH_LIMIT, **options)
        rows.append(row(name, solution.labels, time.process_time() - start))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description="Priority-BP beside plain BP on a stereo pair.")
    parser.add_argument("--reduction", type=int, default=8, help="shrink the pictures this many times")
    parser.add_argument("--labels", type=int, default=128, help="how many disparities to choose among")
    print(f"{'':18}{'energy':>8}{'% wrong':>9}{'seconds':>9}")
    for row in compare(**vars(parser.parse_args())):
        print(f"{row.name:18}{row.energy:8.1f}{row.wrong:9.1f}{row.seconds:9.1f}")


if __name__ == "__main__":
    main()
