"""Training schedules. Imports no NumPy, so that `--help` stays quick."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

StageName: TypeAlias = Literal["depth", "pose3d", "pose2d", "inpaint"]
PresetName: TypeAlias = Literal["cpu", "gpu", "paper"]
Fills: TypeAlias = Literal["3dfill", "auto"]
STAGES: tuple[StageName, ...] = get_args(StageName)


@dataclass(frozen=True)
class Schedule:
    """One stage. The optimiser is Adam, with the paper's betas of 0.9 and 0.999."""

    epochs: int
    batch: int  # in each process
    rate: float
    width: int  # of the network's first layer
    side: int  # of the square pictures that it is trained on


@dataclass(frozen=True)
class Preset:
    depth: Schedule
    pose3d: Schedule
    pose2d: Schedule
    inpaint: Schedule
    anneal: bool  # warm the rates up, then lower them to zero
    supervision: float  # the weight of known matches, beside the self-supervised Eqs. 2 and 4
    lambdas: tuple[float, float, float]  # Eq. 6: pixels, features, adversary
    texture: float  # within the features' term, the weight of their local means
    critic_rate: float
    trunk: str  # of the perceptual loss
    most_fills: int | None  # how many of the pairs InpaintNet sees, as each must first be aligned on a CPU
    polish: bool  # whether those alignments are polished
    fills: Fills = "3dfill"  # the method whose fills InpaintNet learns to refine
    backbone: str = "facebook/dinov2-small"
    doublings: int = 1  # in use, the pose networks go on to match at twice their side, so many times


PRESETS: dict[PresetName, Preset] = {
    # The paper gives no batch sizes or widths, and trains no depth head.
    "paper": Preset(
        depth=Schedule(epochs=20, batch=16, rate=1e-3, width=128, side=518),
        pose3d=Schedule(epochs=120, batch=16, rate=1e-4, width=128, side=512),
        pose2d=Schedule(epochs=30, batch=16, rate=1e-4, width=128, side=512),
        inpaint=Schedule(epochs=50, batch=16, rate=1e-3, width=64, side=512),
        anneal=False,
        supervision=0,
        lambdas=(1, 200, 0.01),
        texture=0,
        critic_rate=1e-4,
        trunk="timm/vgg19.tv_in1k",
        most_fills=None,
        polish=False,
        doublings=0,
    ),
    "cpu": Preset(
        depth=Schedule(epochs=14, batch=16, rate=3e-3, width=40, side=224),
        pose3d=Schedule(epochs=5, batch=8, rate=4e-3, width=32, side=128),
        pose2d=Schedule(epochs=1, batch=8, rate=1e-3, width=32, side=128),
        inpaint=Schedule(epochs=35, batch=8, rate=2e-3, width=16, side=128),
        anneal=True,
        supervision=1,
        lambdas=(1, 0.5, 0.001),
        texture=3,
        critic_rate=1e-4,
        trunk="timm/resnet18.a1_in1k",
        most_fills=160,
        polish=True,
    ),
    # The small networks made wider and finer, in batches large enough to keep a GPU busy.
    "gpu": Preset(
        depth=Schedule(epochs=30, batch=64, rate=2e-3, width=80, side=280),
        pose3d=Schedule(epochs=30, batch=64, rate=4e-3, width=48, side=192),
        pose2d=Schedule(epochs=4, batch=64, rate=5e-4, width=48, side=192),
        inpaint=Schedule(epochs=30, batch=32, rate=2e-3, width=24, side=256),
        anneal=True,
        supervision=1,
        lambdas=(1, 0.5, 0.001),
        texture=3,
        critic_rate=1e-4,
        trunk="timm/resnet18.a1_in1k",
        most_fills=3000,
        polish=True,
    ),
}
