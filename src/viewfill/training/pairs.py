"""Examples for the pose networks: a pair with its depth maps, cropped, rolled, mirrored and recoloured at random."""

import numpy as np
import torch
from torch import Tensor, nn

from viewfill.evaluation.dataset import Sample
from viewfill.imaging.arrays import Array
from viewfill.learned.geometry import PAPER_FOCAL
from viewfill.training.augmentation import Crops, exposed, levels, mirrors, moved_holes, recoloured
from viewfill.training.stage import Batch, Run
from viewfill.training.views import Views

_TIGHTEST_CROP = 0.6
_ROLL = 0.04


class Pairs:
    """Loads a pair as it is. Its depth maps are named by their places in `pictures`."""

    def __init__(self, run: Run, side: int) -> None:
        self._views = Views(round(1.25 * side))
        self.pictures = [(sample, view) for sample in run.samples for view in ("photo", *sample.views)]
        self._places = {picture: place for place, picture in enumerate(self.pictures)}

    def __call__(self, item: tuple[Sample, str], rng: np.random.Generator) -> dict[str, Array]:
        sample, view = item
        return {
            "photo": self._views.picture(sample, "photo"),
            "reference": self._views.picture(sample, view),
            "places": np.array([self._places[sample, "photo"], self._places[item]]),
            "hole": self._views.hole(sample, rng),
            "truth": self._views.truth(sample, view),
            "focal": np.array(sample.focal or PAPER_FOCAL, np.float32),
        }


class PairAugmenter(nn.Module):
    def __init__(self, depths: Tensor, side: int) -> None:
        super().__init__()
        self._depths, self._side = depths, side

    def forward(self, batch: Batch) -> Batch:
        mirror, side = mirrors(batch["photo"]), self._side
        ours, theirs = crops = [Crops.random(mirror, _TIGHTEST_CROP, _ROLL) for _ in range(2)]
        photo, reference = recoloured(
            ours.of(levels(batch["photo"]), side), theirs.of(levels(batch["reference"]), side)
        )
        depths = [crop.of(self._depths[at].float(), side) for crop, at in zip(crops, batch["places"].T, strict=True)]
        _, landing, weight = batch["truth"].float().split([1, 2, 1], 1)
        landing = theirs.within(landing.flatten(2).mT).mT.reshape(landing.shape)
        return {
            "photo": photo,
            "reference": reference,
            "photo_seen": exposed(photo),
            "reference_seen": exposed(reference),
            "photo_depth": depths[0] / depths[0].mean((2, 3), keepdim=True),
            "reference_depth": depths[1] / depths[1].mean((2, 3), keepdim=True),
            "hole": moved_holes(batch["hole"], side),
            # Weighted, so that they can be averaged. Past the picture's edge, where a rolled crop repeats it, none is.
            "matches": ours.of(torch.cat([landing * weight, weight], 1), side) * ours.inside(side),
            "lenses": torch.cat([crop.lenses(batch["focal"]) for crop in crops], 1),
        }
