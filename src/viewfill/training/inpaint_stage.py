"""Training InpaintNet and its PatchGAN by Eq. 6, on the fills that the trained alignment makes."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional

import viewfill
from viewfill.evaluation.dataset import HOLE_AREAS, Sample
from viewfill.images import load_picture
from viewfill.imaging.arrays import Array, from_float
from viewfill.imaging.boxes import Box
from viewfill.learned.method import Modules, fill
from viewfill.learned.networks import InpaintNet
from viewfill.learned.networks.inpaint import sample_latent
from viewfill.learned.refinement import trust_of
from viewfill.learned.weights import load_trained
from viewfill.options import Options
from viewfill.training.augmentation import levels, recoloured, windows
from viewfill.training.losses import weighted_mean
from viewfill.training.perceptual import PerceptualLoss
from viewfill.training.presets import Preset
from viewfill.training.stage import Batch, Cache, Run, Stage, Verdict


def inpaint_stage(run: Run) -> Stage:
    preset = run.preset
    for earlier in ("pose3d", "pose2d") if preset.fills == "3dfill" else ():
        load_trained(earlier, run.folder)  # to fail now if it is missing
    network, critic = InpaintNet(width=preset.inpaint.width), PatchGAN(preset.inpaint.width)
    objective = _Objective(network, critic, preset)
    # Real pairs first, as rendered ones show none of a camera's faults.
    shuffled = [run.pairs[place] for place in np.random.default_rng(0).permutation(len(run.pairs))]
    pairs = sorted(shuffled, key=lambda pair: pair[0].focal is not None)[: preset.most_fills]
    sizes = list(HOLE_AREAS)
    items = [(sample, view, sizes[number % len(sizes)]) for number, (sample, view) in enumerate(pairs)]
    cache = run.cache("fills", preset.fills, preset.polish, run.depth, after=["depth", "pose3d", "pose2d"])
    return Stage(network, objective, items, _Fills(run, cache), (preset.lambdas, preset.trunk, preset.fills), critic)


class PatchGAN(nn.Sequential):
    """Scores each patch of a picture, told where its hole is: above zero for real."""

    def __init__(self, width: int) -> None:
        layers: list[nn.Module] = []
        for inputs, outputs in ((4, width), (width, 2 * width), (2 * width, 4 * width)):
            layers += [nn.Conv2d(inputs, outputs, 4, 2, 1), nn.LeakyReLU(0.2)]
        super().__init__(*layers, nn.Conv2d(4 * width, 1, 3, padding=1))


@dataclass(frozen=True)
class _Fills:
    run: Run
    cache: Cache

    def __call__(self, item: tuple[Sample, str, str], rng: np.random.Generator) -> dict[str, Array]:
        """The surroundings of a random pixel of the hole, with room to move a window about."""
        sample, view, size = item
        stored = self.cache.get(sample, f"{view}-{size}", lambda: self._fill(*item))
        side = 3 * self.run.preset.inpaint.side // 2
        shortfall = [(0, max(side - length, 0)) for length in stored["hole"].shape]
        planes = {name: np.pad(np.atleast_3d(plane), [*shortfall, (0, 0)], "reflect") for name, plane in stored.items()}
        shape = planes["hole"].shape[:2]
        centre = np.unravel_index(rng.choice(np.flatnonzero(planes["hole"])), shape)
        top, left = np.clip(np.subtract(centre, side // 2), 0, np.subtract(shape, side))
        whole = np.dstack([planes["filled"], planes["truth"], planes["hole"] * np.uint8(255), planes["trust"]])
        return {"planes": whole[top : top + side, left : left + side]}

    def _fill(self, sample: Sample, view: str, size: str) -> dict[str, Array]:
        truth, reference, hole, preset = sample.picture(), sample.picture(view), sample.hole(size), self.run.preset
        blanked = truth * ~hole[..., None]
        if preset.fills == "auto":
            result = viewfill.fill(blanked, hole, [reference], grow=0)
            box, filled = Box.of_size(hole.shape[::-1]), result.image
            trust = trust_of(hole, result.source > 0, result.confidence)
        else:
            focal = sample.focal and sample.focal * len(truth)
            options = Options(weights=self.run.folder, depth=self.run.depth, polish=preset.polish, focal=focal)
            made = fill(load_picture(blanked), load_picture(reference), hole, options, Modules(inpaint=False))
            box, filled, trust = made.box, made.layer, made.trust
        planes = {"filled": filled, "hole": hole, "truth": truth}
        return {name: plane[box.slices] for name, plane in planes.items()} | {"trust": from_float(trust, np.uint8)}


class _Objective(nn.Module):
    def __init__(self, network: InpaintNet, critic: PatchGAN, preset: Preset) -> None:
        super().__init__()
        self.network, self.critic, self.perceptual = network, critic, PerceptualLoss(preset.trunk, preset.texture)
        self.lambdas, self.side = preset.lambdas, preset.inpaint.side

    def forward(self, batch: Batch) -> Verdict:
        filled, truth, hole, trust = levels(windows(batch["planes"], self.side)).split([3, 3, 1, 1], 1)
        filled, truth = recoloured(filled, truth, chance=0.5)
        generated = filled + hole * (self.network(filled, hole, trust, sample_latent(filled)) - filled)
        patches = functional.avg_pool2d(hole, 8)  # outside the hole, the critic could only guess

        def shown(pictures: Tensor) -> Tensor:
            """Sharpened, or the critic would take long to notice fine detail."""
            detail = pictures - functional.avg_pool2d(pictures, 5, 1, 2, count_include_pad=False)
            return torch.cat([2 * pictures - 1 + 16 * detail, hole], 1)

        # One backward pass serves both players, as each one's loss sees the other detached.
        frozen = {name: parameter.detach() for name, parameter in self.critic.named_parameters()}
        fooling = functional_call(self.critic, frozen, shown(generated)).float()
        real, fake = self.critic(torch.cat([shown(truth), shown(generated.detach())])).float().chunk(2)
        losses = {
            "pixels": self.lambdas[0] * (generated - truth).abs().mean(),
            "features": self.lambdas[1] * self.perceptual(generated, truth),
            "adversary": self.lambdas[2] * weighted_mean(functional.softplus(-fooling), patches),
            "critic": weighted_mean(functional.softplus(-real) + functional.softplus(fake), patches),
        }
        return Verdict(losses, [filled, generated, truth])
