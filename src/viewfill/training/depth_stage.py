"""Training the DPT head, on the true depth of rendered rooms and the stereo depth of real pairs."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from viewfill.errors import InputError
from viewfill.evaluation.dataset import Sample
from viewfill.imaging.arrays import Array
from viewfill.learned.depth_models import backbone_tokens, load_backbone
from viewfill.learned.networks import DepthHead
from viewfill.training.augmentation import Crops, exposed, levels, mirrors, moved_holes, recoloured, spread
from viewfill.training.losses import relief_loss, scale_free_loss
from viewfill.training.stage import Batch, Run, Stage, Verdict
from viewfill.training.views import Views

_STEREO_NOISE = 0.7  # in its own units, which are about a pixel of parallax


def depth_stage(run: Run) -> Stage:
    schedule, name = run.preset.depth, run.preset.backbone
    # A rendered photo has one depth map, while each reference of a real photo gives its own.
    items = [
        (sample, view) for sample, view in run.pairs if sample.has_truth(view) and not (sample.focal and view == "far")
    ]
    if not items:
        raise InputError(
            "The data holds no depth. Prepare it with --rendered N or without --no-stereo, or use --depth."
        )
    config = load_backbone(name, run.device).config
    rows = schedule.side // config.patch_size
    head = DepthHead(backbone=name, side=schedule.side, channels=config.hidden_size, rows=rows, width=schedule.width)
    return Stage(head, _Objective(head), items, _Examples(Views(schedule.side)), name)


@dataclass(frozen=True)
class _Examples:
    views: Views

    def __call__(self, item: tuple[Sample, str], rng: np.random.Generator) -> dict[str, Array]:
        sample, view = item
        truth, is_exact = self.views.truth(sample, view), sample.focal is not None
        return {
            "photo": self.views.picture(sample, "photo"),
            "hole": self.views.hole(sample, rng),
            "depth": truth[..., :1],
            "weight": np.ones_like(truth[..., 3:]) if is_exact else truth[..., 3:],
            "is_exact": np.array(is_exact, np.float32),
        }


class _Objective(nn.Module):
    def __init__(self, head: DepthHead) -> None:
        super().__init__()
        self.head = head

    def forward(self, batch: Batch) -> Verdict:
        side, fine = self.head.settings["side"], 4 * self.head.settings["rows"]
        crops = Crops.random(mirrors(batch["photo"]), tightest=0.65, roll=0.03, stretch=0.12)
        photo = exposed(recoloured(crops.of(levels(batch["photo"]), side))[0], 1.5)
        # In use, the photo's hole has been smoothed over.
        hole = moved_holes(batch["hole"], side) * (torch.rand_like(photo[:, :1, :1, :1]) < 0.3)
        photo, weight = spread(photo, 1 - hole), batch["weight"].float()
        total, weight = crops.of(torch.cat([batch["depth"] * weight, weight], 1), fine).split(1, 1)
        truth, is_exact = total / (weight + 1e-6), batch["is_exact"][:, None, None, None]
        truth = torch.where(is_exact > 0, truth / truth.mean((2, 3), keepdim=True), truth)
        weight = weight * (1 - nn.functional.interpolate(hole, (fine, fine)))

        predicted = self.head(backbone_tokens(photo, self.head.settings["backbone"]))
        exact, measured, noise = weight * is_exact, weight * (1 - is_exact), _STEREO_NOISE * (1 - batch["is_exact"])
        losses = {
            "rendered": scale_free_loss(predicted, truth, exact) + 0.3 * relief_loss(predicted, truth, exact, noise),
            "stereo": 0.7 * relief_loss(predicted, truth, measured, noise),
        }
        lifted = (depth - depth.amin((2, 3), keepdim=True) for depth in (predicted, truth))
        return Verdict(losses, [depth / (depth.amax((2, 3), keepdim=True) + 1e-6) for depth in lifted])
