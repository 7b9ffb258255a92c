"""The one training loop. Each step's examples follow from the seed and its number, so a run resumes exactly."""

import logging
import math
import time
from dataclasses import dataclass

import torch
from accelerate import Accelerator
from torch import nn
from torch.utils.tensorboard import SummaryWriter

from viewfill.options import Progress
from viewfill.training.batches import resident, shuffled
from viewfill.training.checkpoints import resume, save_checkpoint
from viewfill.training.presets import Schedule, StageName
from viewfill.training.stage import Run, Stage, Verdict

_log = logging.getLogger("viewfill")
_WARM_UP = 0.05  # of the steps
_REPORTS = 20  # in a stage
_LARGEST_GRADIENT = 2.0
_ENDLESS = 10**9


@dataclass(frozen=True)
class Pace:
    """How a run goes about its stages."""

    seed: int = 0
    steps: int | None = None  # in place of the preset's epochs
    workers: int = 0
    checkpoint_seconds: float = 60
    progress: Progress | None = None
    seconds: float | None = None  # for the whole run, loading included, in place of the preset's epochs
    resident: bool = False  # whether to keep all the examples on the training device


def train_stage(
    name: StageName, stage: Stage, run: Run, pace: Pace, accelerator: Accelerator, deadline: float | None = None
) -> None:
    """With a `deadline` on the monotonic clock, the rates follow the time that is left, and not the steps."""
    schedule: Schedule = getattr(run.preset, name)
    processes, leads, device = accelerator.num_processes, accelerator.is_main_process, accelerator.device
    steps = pace.steps or math.ceil(schedule.epochs * len(stage.items) / (schedule.batch * processes))
    steps = _ENDLESS if deadline else steps
    rates = {stage.network: schedule.rate} | ({stage.critic: run.preset.critic_rate} if stage.critic else {})
    trained = nn.ModuleList(rates)
    stage.objective.to(device)
    optimiser = torch.optim.Adam([{"params": module.parameters()} for module in trained], betas=(0.9, 0.999))
    checkpoint = run.folder / "checkpoints" / f"{name}.safetensors"
    recipe = f"{schedule}, {stage.recipe}, {len(stage.items)} items, {steps} steps, seed {pace.seed}"
    done, spent = resume(checkpoint, trained, optimiser, recipe)
    if done and leads:
        _log.info(f"{name}: resuming after step {done}")
    if spent == 1:
        return

    objective, optimiser = accelerator.prepare(stage.objective, optimiser)
    mine = range(done * processes + accelerator.process_index, steps * processes, processes)
    source = stage.items, stage.example, schedule.batch, run.workers, pace.seed, mine
    loader = resident(*source, device) if pace.resident else shuffled(*source)
    journal = _Journal(name, run, done) if leads else None
    started = saved_at = time.monotonic()
    for step, batch in enumerate(loader, done + 1):
        fraction = step / steps
        if deadline:
            fraction = min(spent + (1 - spent) * (time.monotonic() - started) / max(deadline - started, 1e-9), 1)
        _seed(hash((pace.seed, step, accelerator.process_index)), device)
        for group, rate in zip(optimiser.param_groups, rates.values(), strict=True):
            group["lr"] = rate * (_annealed(fraction) if run.preset.anneal else 1)
        verdict = objective({key: value.to(device) for key, value in batch.items()})
        accelerator.backward(sum(verdict.losses.values()))
        # A wild pose can put a point on the camera's plane, where the projection has no gradient.
        if accelerator.clip_grad_norm_(trained.parameters(), _LARGEST_GRADIENT).isfinite():
            optimiser.step()
        optimiser.zero_grad()
        if journal:
            journal.record(step, fraction, verdict)
            if fraction == 1 or time.monotonic() - saved_at >= pace.checkpoint_seconds:
                save_checkpoint(checkpoint, trained, optimiser, step, fraction, recipe)
                saved_at = time.monotonic()
            if pace.progress:
                pace.progress(name, fraction)
        if fraction == 1:
            break
    if journal:
        journal.close()
    accelerator.free_memory()


def _seed(seed: int, device: torch.device) -> None:
    """Only the device in use: torch.manual_seed takes milliseconds over those that are absent."""
    (torch.cuda if device.type == "cuda" else torch.default_generator).manual_seed(seed)


def _annealed(fraction: float) -> float:
    return min(fraction / _WARM_UP, 1, 0.02 + 2 * (1 - fraction))


class _Journal:
    """Mean losses and a sheet of pictures, to TensorBoard and the log, some times a stage."""

    def __init__(self, name: str, run: Run, done: int) -> None:
        self._name, self._reports = name, 0
        self._writer = SummaryWriter(str(run.folder / "logs" / name), purge_step=done + 1)
        self._started = time.monotonic()
        self._recent: list[torch.Tensor] = []

    def record(self, step: int, fraction: float, verdict: Verdict) -> None:
        self._recent.append(torch.stack([loss.detach().float() for loss in verdict.losses.values()]))
        if int(fraction * _REPORTS) == self._reports and len(self._recent) < 500:
            return
        self._reports = int(fraction * _REPORTS)
        means = dict(zip(verdict.losses, torch.stack(self._recent).nanmean(0).tolist(), strict=True))
        self._recent.clear()
        for loss, mean in means.items():
            self._writer.add_scalar(f"{self._name}/{loss}", mean, step)
        rows = torch.cat([pictures[:4].detach().float() for pictures in verdict.pictures], 3)
        self._writer.add_image(self._name, torch.cat(list(rows), 1).clamp(0, 1).cpu(), step)
        self._writer.flush()
        figures = ", ".join(f"{loss} {mean:.4f}" for loss, mean in means.items())
        _log.info(f"{self._name} {fraction:.0%}, step {step}, {time.monotonic() - self._started:.0f} s: {figures}")

    def close(self) -> None:
        self._writer.close()
