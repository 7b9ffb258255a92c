"""Training the DPT head, on the true depth of rendered rooms and the stereo depth of real pairs."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from viewfill.errors import InputError
from viewfill.evaluation.dataset import Sample
from viewfill.learned.depth_models import backbone_features, load_backbone
from viewfill.learned.networks import DepthHead
from viewfill.learned.tensors import resized, to_tensor
from viewfill.training.losses import relief_loss, scale_free_loss
from viewfill.training.stage import Batch, Run, Stage, Verdict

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
    config = load_backbone(name).config
    rows = schedule.side // config.patch_size
    head = DepthHead(backbone=name, side=schedule.side, channels=config.hidden_size, rows=rows, width=schedule.width)
    return Stage(head, _Objective(head), items, partial(_example, run, head.settings), name)


def cached_tokens(run: Run, settings: dict[str, Any], sample: Sample, view: str) -> Tensor:
    """What the frozen backbone under a head with these settings makes of a picture, as a batch of one."""
    name, side = settings["backbone"], settings["side"]
    cache = run.cache("tokens", name, side)
    stored = cache.get(sample, view, lambda: {"tokens": backbone_features(sample.picture(view), name, side).numpy()})
    return torch.from_numpy(stored["tokens"])[None]


def _example(run: Run, settings: dict[str, Any], item: tuple[Sample, str], rng: np.random.Generator) -> Batch:
    sample, view = item
    truth, side = sample.truth(view), 4 * settings["rows"]
    assert truth is not None
    weight = truth.weight if truth.pose is None else np.ones_like(truth.weight)
    total, weight_there = resized(to_tensor(np.dstack([truth.inverse_depth * weight, weight])), side, side).split(1, 1)
    return {
        "tokens": cached_tokens(run, settings, sample, "photo"),
        "depth": total / (weight_there + 1e-6),
        "weight": weight_there,
        "is_exact": torch.tensor([float(truth.pose is not None)]),
    }


class _Objective(nn.Module):
    def __init__(self, head: DepthHead) -> None:
        super().__init__()
        self.head = head

    def forward(self, batch: Batch) -> Verdict:
        predicted, truth = self.head(batch["tokens"].float()), batch["depth"]
        is_exact = batch["is_exact"][:, None, None, None]
        exact, measured = batch["weight"] * is_exact, batch["weight"] * (1 - is_exact)
        noise = _STEREO_NOISE * (1 - batch["is_exact"])
        losses = {
            "rendered": scale_free_loss(predicted, truth, exact) + 0.3 * relief_loss(predicted, truth, exact, noise),
            "stereo": 0.7 * relief_loss(predicted, truth, measured, noise),
        }
        lifted = (depth - depth.amin((2, 3), keepdim=True) for depth in (predicted, truth))
        return Verdict(losses, [depth / (depth.amax((2, 3), keepdim=True) + 1e-6) for depth in lifted])
