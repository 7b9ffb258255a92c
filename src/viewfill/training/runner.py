"""A whole training run: the stages in order, each leaving its weights in the run's folder."""

import os
import time
from collections.abc import Collection, Sequence
from pathlib import Path

import torch
from accelerate import Accelerator

from viewfill.errors import InputError
from viewfill.evaluation.dataset import read_samples
from viewfill.learned.depth import is_map, is_own
from viewfill.learned.tensors import has_fast_bfloat16
from viewfill.learned.weights import save_module
from viewfill.runtime.outputs import make_folder
from viewfill.training.depth_stage import depth_stage
from viewfill.training.export import export_onnx
from viewfill.training.inpaint_stage import inpaint_stage
from viewfill.training.loop import Pace, train_stage
from viewfill.training.pose_stages import pose2d_stage, pose3d_stage
from viewfill.training.presets import STAGES, Preset, StageName
from viewfill.training.stage import Run

_BUILDERS = {"depth": depth_stage, "pose3d": pose3d_stage, "pose2d": pose2d_stage, "inpaint": inpaint_stage}


def train(
    datasets: Sequence[Path],
    folder: Path,
    preset: Preset,
    pace: Pace,
    *,
    stages: Collection[StageName] = STAGES,
    depth: str | None = None,
    onnx: bool = False,
) -> list[Path]:
    """Train, or carry on from the checkpoints in `folder`. Returns the weights files that this process wrote."""
    started = time.monotonic()
    if is_map(depth):
        raise InputError(f"{depth}: one depth map cannot serve a whole data set. Name a depth model.")
    samples = [sample for dataset in datasets for sample in read_samples(dataset, "train")]
    if not samples:
        raise InputError("There are no training samples. Give folders made by `viewfill dataset`.")
    make_folder(folder / "checkpoints")
    accelerator, written = _accelerator(), []
    run = Run(folder, samples, preset, depth, str(torch.empty(0, device=accelerator.device).device), pace.workers)
    if pace.seconds and (pace.steps or accelerator.num_processes > 1):
        raise InputError("--seconds cannot go with --steps, nor with several processes. Leave one out.")
    names = [name for name in STAGES if name in stages and (name != "depth" or is_own(depth))]
    epochs = [getattr(preset, name).epochs for name in names]
    for place, name in enumerate(names):
        now, share = time.monotonic(), epochs[place] / sum(epochs[place:])  # of the time that is left
        deadline = pace.seconds and now + share * (started + pace.seconds - now)
        torch.manual_seed(pace.seed)
        stage = _BUILDERS[name](run)
        train_stage(name, stage, run, pace, accelerator, deadline)
        if accelerator.is_main_process:
            written.append(folder / f"{name}.safetensors")
            save_module(stage.network, written[-1])
            if onnx:
                written.append(export_onnx(written[-1]))
        accelerator.wait_for_everyone()
    accelerator.end_training()
    return written


def _accelerator() -> Accelerator:
    """On the GPU if there is one, and in bfloat16 where that is quick, unless `accelerate launch` says otherwise."""
    has_gpu = torch.cuda.is_available()
    is_quick = has_fast_bfloat16("cuda" if has_gpu else "cpu")
    precision = os.environ.get("ACCELERATE_MIXED_PRECISION", "bf16" if is_quick else "no")
    return Accelerator(cpu=not has_gpu, mixed_precision=precision)
