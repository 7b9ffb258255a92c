"""The samples as the depth and pose stages read them: at one size, and with estimated depth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from viewfill.datasets.truth import TRUTH_SIDE
from viewfill.evaluation.dataset import HOLE_AREAS, Sample
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.filters import resize
from viewfill.learned.depth import is_own
from viewfill.learned.depth_models import backbone_tokens, find_head, run_pretrained
from viewfill.learned.tensors import resized
from viewfill.learned.weights import load_module
from viewfill.training.augmentation import levels
from viewfill.training.batches import in_order
from viewfill.training.stage import Run

_DEPTH_SIDE = 96
_PRETRAINED_SIDE = 512


@dataclass(frozen=True)
class Views:
    side: int

    def picture(self, sample: Sample, view: str) -> Array:
        return resize(sample.picture(view), (self.side, self.side))

    def hole(self, sample: Sample, rng: np.random.Generator) -> Mask:
        return resize(sample.hole(rng.choice(list(HOLE_AREAS))), (TRUTH_SIDE, TRUTH_SIDE))

    def truth(self, sample: Sample, view: str) -> Array:
        """Inverse depth, landing and weight as four channels, which are zero if the pair has no truth."""
        if (truth := sample.truth(view)) is None:
            return np.zeros((TRUTH_SIDE, TRUTH_SIDE, 4), np.float16)
        return np.dstack([truth.inverse_depth, truth.landing, truth.weight]).astype(np.float16)


@dataclass(frozen=True)
class _Pictures:
    views: Views

    def __call__(self, item: tuple[Sample, str], rng: np.random.Generator) -> dict[str, Array]:
        return {"picture": self.views.picture(*item)}


def estimated_depths(run: Run, items: Sequence[tuple[Sample, str]]) -> Tensor:
    """The frozen depth model's inverse depth for each of these pictures, with a mean of 1."""

    @torch.no_grad()
    def compute() -> dict[str, Array]:
        head = load_module(find_head(run.folder)).to(run.device) if is_own(run.depth) else None
        views, maps = Views(head.settings["side"] if head else _PRETRAINED_SIDE), []
        for batch in in_order(items, _Pictures(views), run.preset.depth.batch, run.workers):
            if head:
                depths = head(backbone_tokens(levels(batch["picture"].to(run.device)), head.settings["backbone"]))
            else:
                pictures = batch["picture"].permute(0, 2, 3, 1).numpy()
                found = [run_pretrained(picture, str(run.depth), run.device) for picture in pictures]
                depths = torch.from_numpy(np.stack(found))[:, None]
            depths = resized(depths - depths.amin((2, 3), keepdim=True).clamp_max(0), _DEPTH_SIDE, _DEPTH_SIDE) + 1e-6
            maps.append((depths / depths.mean((2, 3), keepdim=True)).half().cpu())
        return {"depths": torch.cat(maps).numpy()}

    cache = run.cache("depths", run.depth, [sample.stamp() for sample in run.samples], after=["depth"])
    return torch.from_numpy(cache.get(items[0][0], "all", compute)["depths"]).to(run.device)
