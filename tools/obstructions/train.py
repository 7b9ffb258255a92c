"""Train the two comparison networks for a set time, on jobs that the other cores stage as it goes."""

import argparse
import mmap
import multiprocessing
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from numpy.random import Generator
from threadpoolctl import threadpool_limits
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from tools.obstructions import backdrops
from tools.obstructions.network import Comparer, export
from tools.obstructions.samples import LABELS, SIDE, obstruction_samples, passer_samples
from tools.obstructions.sprites import Sprites, is_held_out
from viewfill.gather.comparison import PLANES

_SHAPE = PLANES + LABELS, SIDE, SIDE
_COLOUR_PLANES = 0, 7, 12, 17
_SLOTS = 256
_ALIGNING_SHARE = 0.25  # of a worker's time
_RATE = 0.012


def obstruction_loss(maps: Tensor, labels: Tensor) -> Tensor:
    covered, weight, error, foreign, counts = (labels.float() / 255).unbind(1)
    log_variance = maps[:, 1].clamp(-3, 8) + 4
    surprise = (((255 * error) ** 2 + 4) * torch.exp(-log_variance) + log_variance) * 0.03
    copying = (surprise + 0.5 * cross_entropy(maps[:, 2], foreign, reduction="none")) * counts
    return torch.stack([_outline_loss(maps[:, 0], covered, weight), copying.sum() / (counts.sum() + 1)])


def passer_loss(maps: Tensor, labels: Tensor) -> Tensor:
    passing, weight, shadow, shadow_weight, _ = (labels.float() / 255).unbind(1)
    return torch.stack(
        [_outline_loss(maps[:, 0], passing, weight), 0.4 * _outline_loss(maps[:, 1], shadow, shadow_weight)]
    )


def _outline_loss(logits: Tensor, truth: Tensor, weight: Tensor) -> Tensor:
    """Cross-entropy, and an overlap for each picture so that small things count too."""
    found, truth_weighted = logits.sigmoid() * weight, truth * weight
    overlap = (2 * (found * truth).sum((1, 2)) + 30) / ((found + truth_weighted).sum((1, 2)) + 30)
    return (cross_entropy(logits, truth, reduction="none") * weight).sum() / weight.sum() + 0.08 * (1 - overlap.mean())


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised. PyTorch's own takes no convolutions."""

    def __init__(self, parameters: Iterable[Tensor], rate: Tensor) -> None:
        super().__init__(parameters, {"lr": rate})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        alike: dict[Any, list[Tensor]] = {}
        for weight in self.param_groups[0]["params"]:
            alike.setdefault(weight.shape, []).append(weight)
        rate = self.param_groups[0]["lr"]
        decay = 1 - 0.03 * rate
        for weights in alike.values():
            slope = torch.stack([weight.grad for weight in weights]).flatten(2)
            if not (state := self.state[weights[0]]):
                state["momentum"] = torch.zeros_like(slope)
            momentum = state["momentum"].lerp_(slope, 0.08)
            step = slope.lerp(momentum, 0.92).to(torch.bfloat16 if slope.is_cuda else slope.dtype)
            step = step / (step.norm(dim=(1, 2), keepdim=True) + 1e-9)
            for _ in range(5):
                gram = step @ step.mT
                step = torch.baddbmm(
                    step, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), step, beta=3.4445
                )
            changes = (step * rate).float().view(len(weights), *weights[0].shape)
            for weight, change in zip(weights, changes, strict=True):
                weight.mul_(decay).sub_(change)


class Trainee:
    """A network, with the latest samples for it on the device."""

    def __init__(
        self, name: str, outputs: int, loss: Callable[[Tensor, Tensor], Tensor], args: argparse.Namespace
    ) -> None:
        self.name, self.loss = name, loss
        self.network = Comparer(outputs).to(args.device, memory_format=torch.channels_last)
        if args.resume:
            self.network.load_state_dict(torch.load(args.resume / f"{name}.pt"))
        inner = {
            weight for name, weight in self.network.named_parameters()
            if weight.ndim == 4 and not name.startswith(("head", "down.0", "look.0"))
        }  # fmt: skip
        rest = [weight for weight in self.network.parameters() if weight not in inner]
        self.rates = [torch.zeros((), device=args.device) for _ in range(2)]
        self.optimisers = (
            Muon([each for each in self.network.parameters() if each in inner], self.rates[0]),
            torch.optim.Adam(rest, self.rates[1], fused=True, capturable=self.rates[1].is_cuda),
        )
        self.pool = torch.zeros((args.pool, *_SHAPE), dtype=torch.uint8, device=args.device)
        self.chosen = torch.arange(args.batch, device=args.device)
        self.losses = torch.zeros(2, device=args.device)  # a running mean
        self.received, self._run = 0, self._descend

    def capture(self) -> None:
        """Record a step as a CUDA graph. Its kernels are so small that launching them takes longer than they do."""
        with torch.cuda.stream(torch.cuda.Stream()):
            for _ in range(3):
                self._descend()
        torch.cuda.synchronize()
        self._graph = torch.cuda.CUDAGraph()
        self.network.zero_grad()
        with torch.cuda.graph(self._graph):
            self._descend()
        self._run = self._graph.replay

    def step(self, pace: float) -> None:
        self.chosen.random_(min(self.received, len(self.pool)))
        for rate, share in zip(self.rates, (1, 0.3), strict=True):
            rate.fill_(_RATE * share * pace)
        self._run()

    def _descend(self) -> None:
        batch, half = self.pool[self.chosen], len(self.chosen) // 2
        batch[:half] = batch[:half].flip(3)
        for first in _COLOUR_PLANES:  # red for blue, in a quarter of them
            batch[::4, first : first + 3] = batch[::4, first : first + 3].flip(1)
        with torch.autocast("cuda", torch.bfloat16, enabled=batch.is_cuda, cache_enabled=False):
            maps = self.network(batch[:, :PLANES].contiguous(memory_format=torch.channels_last))
        losses = self.loss(maps.float(), batch[:, PLANES:])
        self.network.zero_grad()
        losses.sum().backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1)
        for optimiser in self.optimisers:
            optimiser.step()
        self.losses.lerp_(losses.detach(), 0.01)

    def __str__(self) -> str:
        return f"{self.name}: {self.received} samples, losses {self.losses.cpu().numpy().round(4)}"


def _stage_jobs(
    rng: Generator,
    stock: deque[backdrops.Backdrop],
    scenes: list[Path],
    sprites: Sprites,
    slots: Any,
    free: Any,
    full: Any,
) -> None:
    started, aligning = time.perf_counter(), 0.0
    while True:
        if aligning < _ALIGNING_SHARE * (time.perf_counter() - started) or len(stock) < 4:
            before = time.perf_counter()
            stock.extend(filter(None, [backdrops.aligned(rng, scenes[rng.integers(len(scenes))], sprites)]))
            aligning += time.perf_counter() - before
        for number, make in (0, obstruction_samples), (1, passer_samples):
            suited = [
                each
                for each in stock
                if number == 0 or each.hole is None or (not rng.integers(8) and not each.standing)
            ]
            if suited and rng.random() < min(0.75, len(suited) / 12):
                backdrop = suited[rng.integers(len(suited))]
            else:
                backdrop = backdrops.from_tripod(sprites.textures[rng.integers(len(sprites.textures))])
            for sample in make(rng, sprites, backdrop):
                slots[slot := free.get()] = sample
                full.put((number, slot))


def _keep_staging(seed: list[int], *rest: Any) -> None:
    """A freak scene must not cost the run a worker."""
    rng = np.random.default_rng(seed)
    stock: deque[backdrops.Backdrop] = deque(maxlen=300)
    while True:
        try:
            _stage_jobs(rng, stock, *rest)
        except (cv2.error, ValueError, IndexError, ArithmeticError):
            traceback.print_exc(-2)


def _receive(trainees: list[Trainee], slots: Any, free: Any, full: Any, enough: float = np.inf) -> None:
    with torch.cuda.stream(torch.cuda.Stream() if trainees[0].pool.is_cuda else None):
        while min(trainee.received for trainee in trainees) < enough:
            number, slot = full.get()
            trainee = trainees[number]
            trainee.pool[trainee.received % len(trainee.pool)] = torch.from_numpy(slots[slot])
            trainee.received += 1
            free.put(slot)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "scenes", "people", "silhouettes", "output":
        parser.add_argument(name, type=Path)
    parser.add_argument("--resume", type=Path, help="an earlier output folder")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--eager", action="store_true", help="record no CUDA graph")
    for name, default in ("seconds", 500), ("workers", 14), ("batch", 64), ("pool", 8000), ("seed", 0):
        parser.add_argument(f"--{name}", type=int, default=default)
    args, started = parser.parse_args(), time.perf_counter()

    cv2.setNumThreads(0)
    threadpool_limits(1)
    scenes = [scene for scene in sorted(args.scenes.iterdir()) if not is_held_out(scene.name)]
    sprites = Sprites.load(scenes, args.people, args.silhouettes, held_out=False)
    backdrops.aligned(np.random.default_rng(0), scenes[0], sprites)  # compiles the kernels once, for all the workers
    slots = np.frombuffer(mmap.mmap(-1, _SLOTS * int(np.prod(_SHAPE))), np.uint8).reshape(_SLOTS, *_SHAPE)
    context = multiprocessing.get_context("fork")
    free, full = context.SimpleQueue(), context.SimpleQueue()
    for slot in range(_SLOTS):
        free.put(slot)
    for worker in range(args.workers):
        context.Process(
            target=_keep_staging, args=([args.seed, worker], scenes, sprites, slots, free, full), daemon=True
        ).start()

    torch.backends.cudnn.benchmark = True
    trainees = [Trainee("obstructions", 3, obstruction_loss, args), Trainee("passers_by", 2, passer_loss, args)]
    _receive(trainees, slots, free, full, 4 * args.batch)
    for trainee in trainees if args.device == "cuda" and not args.eager else ():
        torch.cuda.synchronize()
        trainee.capture()
    threading.Thread(target=_receive, args=(trainees, slots, free, full), daemon=True).start()
    steps = 0
    while (done := (time.perf_counter() - started) / args.seconds) < 1:
        steps += 1
        for trainee in trainees:
            trainee.step(min(steps / 60, 1, 1.6 * (1 - done)))
        trainees[0].losses.cpu()  # waits, so that the schedule follows the device and not the queue
        if steps % 1000 == 1:
            print(
                f"{done:.0%}, {steps} steps, {len(multiprocessing.active_children())} workers",
                *trainees,
                sep="; ",
                flush=True,
            )
    print(f"{steps} steps", *trainees, sep="; ")
    for trainee in trainees:
        torch.save(trainee.network.cpu().state_dict(), args.output / f"{trainee.name}.pt")
    for trainee in trainees:
        export(trainee.network, args.output / f"{trainee.name}.onnx")


if __name__ == "__main__":
    main()
