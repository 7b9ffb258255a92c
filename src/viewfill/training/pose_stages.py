"""Training Pose3DNet by Eq. 2, and then Pose2DNet by Eq. 4. Known matches, where there are any, supervise both too."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from viewfill.learned.geometry import coarse_from_fine, grid, in_frame, reproject, warped
from viewfill.learned.networks import Pose2DNet, Pose3DNet
from viewfill.learned.networks.pose import cell_means, surround_of
from viewfill.learned.weights import load_trained
from viewfill.training.losses import far_match_loss, near_match_loss, photometric_loss
from viewfill.training.pairs import PairAugmenter, Pairs
from viewfill.training.stage import Batch, Run, Stage, Verdict
from viewfill.training.views import estimated_depths


def pose3d_stage(run: Run) -> Stage:
    schedule = run.preset.pose3d
    network = Pose3DNet(side=schedule.side, width=schedule.width, doublings=run.preset.doublings)
    return _stage(run, network, _Objective3D(network, run.preset.supervision))


def pose2d_stage(run: Run) -> Stage:
    schedule, first = run.preset.pose2d, load_trained("pose3d", run.folder)
    network = Pose2DNet(side=first.settings["side"], width=schedule.width, doublings=run.preset.doublings)
    if first.settings["width"] == schedule.width:
        network.near.load_state_dict(first.near.state_dict())
    return _stage(run, network, _Objective2D(network, first, run.preset.supervision))


def _stage(run: Run, network: Pose3DNet | Pose2DNet, objective: nn.Module) -> Stage:
    pairs = Pairs(run, network.settings["side"])
    augmented = nn.Sequential(PairAugmenter(estimated_depths(run, pairs.pictures), network.settings["side"]), objective)
    return Stage(network, augmented, run.pairs, pairs, (run.preset.supervision, run.depth))


class _Objective3D(nn.Module):
    def __init__(self, network: Pose3DNet, supervision: float) -> None:
        super().__init__()
        self.network, self.supervision = network, supervision

    def forward(self, batch: Batch) -> Verdict:
        estimate = self.network.estimate(*_inputs(batch), passes=1)
        photo, everywhere = batch["photo"], torch.ones_like(batch["hole"])
        coarse, valid = warped(batch["reference"], everywhere, _landing(batch, estimate.pose), photo)
        losses = {"eq2": photometric_loss(coarse, photo, valid, everywhere)}
        if self.supervision:
            assert estimate.logits is not None
            landing, weight = _true_matches(batch, 8)
            weight = weight * in_frame(landing) * (functional.avg_pool2d(batch["hole"], 8).flatten(1) < 0.5)
            losses["far"] = self.supervision * far_match_loss(estimate.logits, landing, weight)
            landing, weight = _true_matches(batch, 4)
            losses["near"] = self.supervision * near_match_loss(estimate.guess, landing, weight * estimate.matchable)
        return Verdict(losses, [photo * (1 - batch["hole"]), batch["reference"], coarse * valid, photo])


class _Objective2D(nn.Module):
    def __init__(self, network: Pose2DNet, first: Pose3DNet, supervision: float) -> None:
        super().__init__()
        self.network, self.first, self.supervision = network, first, supervision

    def forward(self, batch: Batch) -> Verdict:
        photo, hole, lenses = batch["photo"], batch["hole"], batch["lenses"]
        with torch.no_grad():
            pose = self.first.estimate(*_inputs(batch), passes=1).pose
            both = torch.cat([batch["reference_seen"], batch["reference"]], 1)
            coarse, valid = warped(both, torch.ones_like(hole), _landing(batch, pose), photo)
        (coarse_seen, coarse), surround = coarse.chunk(2, 1), surround_of(hole)
        pictures = torch.cat([batch["photo_seen"], coarse_seen])
        masks, still = torch.cat([1 - hole, valid]), torch.zeros_like(lenses[:, 0])
        estimate = self.network.estimate(pictures, masks, surround, lenses[:, 0], still, passes=1)
        fine, valid = warped(coarse, valid, coarse_from_fine(estimate.pose, lenses[:, 0], grid(photo)), photo)
        losses = {"eq4": photometric_loss(fine, photo, valid, surround)}
        if self.supervision:
            depth, (landing, weight) = cell_means(batch["photo_depth"]), _true_matches(batch, 4)
            guess = estimate.guess.carried(reproject(pose, lenses, estimate.guess.landing, depth)[0])
            losses["near"] = 0.1 * self.supervision * near_match_loss(guess, landing, weight * estimate.matchable)
        return Verdict(losses, [photo * (1 - hole), coarse, fine * valid, photo])


def _inputs(batch: Batch) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    return (
        torch.cat([batch["photo_seen"], batch["reference_seen"]]),
        torch.cat([1 - batch["hole"], torch.ones_like(batch["hole"])]),
        torch.cat([batch["photo_depth"], batch["reference_depth"]]),
        batch["lenses"],
        torch.ones_like(batch["lenses"][:, 0, :1]),
    )


def _landing(batch: Batch, pose: Tensor) -> Tensor:
    return reproject(pose, batch["lenses"], grid(batch["photo"]), batch["photo_depth"].flatten(1))[0]


def _true_matches(batch: Batch, cell: int) -> tuple[Tensor, Tensor]:
    """Where each cell's centre truly lands, and how well that is known."""
    matches, centres = batch["matches"], grid(batch["matches"]).mT.unflatten(2, batch["matches"].shape[2:])
    # Stereo may know only a corner of a cell, so average the motion rather than the landing.
    motion, weight = matches[:, :2] - centres * matches[:, 2:], matches[:, 2:]
    motion, weight, centres = (functional.avg_pool2d(plane, cell).flatten(2) for plane in (motion, weight, centres))
    return (centres + motion / (weight + 1e-6)).mT, (2 * weight[:, 0]).clamp_max(1)
