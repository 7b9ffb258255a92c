"""Examples for the pose networks: a pair with its depth maps, cropped, mirrored and recoloured at random."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch

from viewfill.arrays import Array, to_float
from viewfill.evaluation.dataset import HOLE_AREAS, TRUTH_SIDE, Sample
from viewfill.filters import resize
from viewfill.images import load_picture
from viewfill.learned.depth import estimate_depth, is_own
from viewfill.learned.depth_models import load_head
from viewfill.learned.geometry import PAPER_FOCAL
from viewfill.learned.tensors import to_array, to_tensor
from viewfill.training.depth_stage import cached_tokens
from viewfill.training.stage import Batch, Run

_TIGHTEST_CROP = 0.7


@dataclass(frozen=True)
class _Crop:
    """A point p of the crop is at `scale * p + centre` in the whole picture."""

    scale: Array
    centre: Array

    def of(self, array: Array, side: int) -> Array:
        length = len(array)
        pace = self.scale * length / side
        origin = (self.centre - self.scale + 1) * length / 2 + (pace - 1) / 2
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(array, np.c_[np.diag(pace), origin], (side, side), None, flags, cv2.BORDER_REPLICATE)

    def lens(self, focal: float) -> Array:
        return np.r_[2 * focal / self.scale, -self.centre / self.scale]


class Pairs:
    def __init__(self, run: Run, side: int) -> None:
        self._run, self._side = run, side
        self._cache = run.cache("views", side, run.depth, after=["depth"])

    def __call__(self, item: tuple[Sample, str], rng: np.random.Generator) -> Batch:
        sample, view = item
        mirror, side = np.array([rng.choice([1, -1]), 1]), self._side
        crops = [_random_crop(mirror, rng) for _ in range(2)]
        stored = [self._view(sample, name) for name in ("photo", view)]
        channels = rng.permutation(3) if rng.random() < 0.3 else np.arange(3)
        photo, reference = (
            to_float(crop.of(one["picture"], side))[..., channels] for crop, one in zip(crops, stored, strict=True)
        )
        depths = [crop.of(one["depth"], side) for crop, one in zip(crops, stored, strict=True)]
        hole = np.roll(stored[0][rng.choice(list(HOLE_AREAS))], rng.integers(-side // 4, side // 4, 2), (0, 1))

        matches = np.zeros((TRUTH_SIDE, TRUTH_SIDE, 3), np.float32)  # weighted, so that they can be averaged
        if (truth := sample.truth(view)) is not None:
            landing = (truth.landing - crops[1].centre) / crops[1].scale
            matches[..., :2], matches[..., 2] = landing * truth.weight[..., None], truth.weight
        planes = {
            "photo": photo,
            "reference": reference,
            "photo_seen": _exposed(photo, rng),
            "reference_seen": _exposed(reference, rng),
            "photo_depth": depths[0] / depths[0].mean(),
            "reference_depth": depths[1] / depths[1].mean(),
            "hole": hole,
            "matches": crops[0].of(matches, side),
        }
        lenses = np.stack([crop.lens(sample.focal or PAPER_FOCAL) for crop in crops])
        return {name: to_tensor(plane) for name, plane in planes.items()} | {
            "lenses": torch.tensor(lenses[None]).float()
        }

    def _view(self, sample: Sample, view: str) -> dict[str, Array]:
        def compute() -> dict[str, Array]:
            picture, size = sample.picture(view), (round(1.25 * self._side),) * 2
            source: str | Array | None = self._run.depth
            if is_own(source):  # the backbone has seen most pictures already, while the head was trained
                head = load_head(self._run.folder)
                source = to_array(head(cached_tokens(self._run, head.settings, sample, view).float()))
            depth = estimate_depth(source, load_picture(picture), size)
            holes = {name: resize(sample.hole(name), (self._side,) * 2) for name in HOLE_AREAS if view == "photo"}
            return {"picture": resize(picture, size), "depth": depth, **holes}

        return self._cache.get(sample, view, compute)


def _random_crop(mirror: Array, rng: np.random.Generator) -> _Crop:
    share = rng.uniform(_TIGHTEST_CROP, 1)
    return _Crop(share * mirror, rng.uniform(share - 1, 1 - share, 2))


def _exposed(picture: Array, rng: np.random.Generator) -> Array:
    """As another exposure and white balance would show it, with some noise."""
    gain = np.exp(rng.normal(0, 0.12) + rng.normal(0, 0.03, 3)).astype(np.float32)
    noise = rng.standard_normal(picture.shape, np.float32) * rng.uniform(0, 0.01)
    return np.clip(picture ** rng.uniform(0.85, 1.2) * gain + noise, 0, 1)
