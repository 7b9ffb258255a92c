"""Make the pictures that `viewfill demo` uses: python tools/make_demo_pair.py

The two views are the Middlebury motorcycle pair, from scikit-image. Nothing stands in the way in them, so a road sign
is drawn over the left one. The right one is untouched.
"""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from skimage.data import stereo_motorcycle

FOLDER = Path(__file__).parent.parent / "src" / "viewfill" / "demo_pair"
CENTRE, RADIUS, POLE_RADIUS = (392, 262), 84, 7
SUPERSAMPLING = 4


def road_sign(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """A no-parking sign on a pole, a little turned and lit from the upper left: its colours and its coverage."""
    y, x = (np.indices((height * SUPERSAMPLING, width * SUPERSAMPLING), np.float32) + 0.5) / SUPERSAMPLING
    x, y = x - CENTRE[0], y - CENTRE[1]
    x += 0.025 * y
    across, down = x / (0.94 * RADIUS), y / RADIUS
    distance = np.hypot(across, down)
    pole = (np.abs(x) < POLE_RADIUS) & (y > 0)
    edge = np.hypot(across - 0.03, down) < 1
    face = distance < 1

    colours = np.zeros((*x.shape, 3), np.float32)
    gleam = 55 + 135 * np.exp(-(((x / POLE_RADIUS + 0.35) / 0.55) ** 2))
    shade_under_sign = np.clip(0.45 + (down - 1) * 2.5, 0.45, 1)
    colours[pole] = (gleam * shade_under_sign)[pole, None] * [1, 0.98, 0.96]
    colours[edge] = 70, 68, 68
    colours[face] = 225, 222, 216
    colours[distance < 0.965] = 196, 32, 36
    colours[(distance < 0.76) & (np.abs(across - down) > 0.14)] = 24, 66, 156
    for bolt in (-0.86, 0.86):
        colours[np.hypot(across, down - bolt) < 0.035] = 90, 85, 85
        colours[np.hypot(across + 0.006, down - bolt + 0.008) < 0.024] = 205, 202, 198
    light = 0.9 - 0.13 * (across + down)
    sheen = 38 * np.exp(-((across + 0.45) ** 2 + (down + 0.5) ** 2) / 0.3)
    colours[face] = (colours * light[..., None] + sheen[..., None])[face]

    layer = np.dstack([colours, (pole | edge | face).astype(np.float32)])
    layer = cv2.GaussianBlur(cv2.resize(layer, (width, height), interpolation=cv2.INTER_AREA), (3, 3), 0.5)
    return layer[..., :3], layer[..., 3:]


def main() -> None:
    left, right, _ = stereo_motorcycle()
    colours, coverage = road_sign(*left.shape[:2])
    grain = np.random.default_rng(0).normal(0, 1.5, coverage.shape)
    photo = np.clip(left * (1 - coverage) + colours + grain * coverage, 0, 255).round().astype(np.uint8)
    Image.fromarray(photo).save(FOLDER / "photo.jpg", quality=93, subsampling=0)
    Image.fromarray(right).save(FOLDER / "reference.jpg", quality=93, subsampling=0)
    Image.fromarray(coverage[..., 0] > 0.1).save(FOLDER / "mask.png")


if __name__ == "__main__":
    main()
