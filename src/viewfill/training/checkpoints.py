"""Checkpoints: a stage's networks, its optimiser and its step, in one safetensors file that appears whole."""

from pathlib import Path

import safetensors.torch
import torch
from torch import nn

from viewfill.errors import InputError
from viewfill.runtime.outputs import write_file

FORMAT = "1"


def save_checkpoint(
    path: Path, trained: nn.Module, optimiser: torch.optim.Optimizer, step: int, fraction: float, recipe: str
) -> None:
    tensors = {f"module/{name}": tensor for name, tensor in trained.state_dict().items()}
    for number, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{number}/{name}": tensor for name, tensor in state.items()}
    tensors = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    facts = {"viewfill_format": FORMAT, "step": str(step), "fraction": str(fraction), "recipe": recipe}
    write_file(path, safetensors.torch.save(tensors, facts))


def resume(path: Path, trained: nn.Module, optimiser: torch.optim.Optimizer, recipe: str) -> tuple[int, float]:
    """Load the checkpoint, if there is one, and return the steps taken and the share of the stage that they were."""
    if not path.exists():
        return 0, 0
    try:
        with safetensors.safe_open(path, "pt") as file:
            facts = file.metadata() or {}
    except safetensors.SafetensorError:
        facts = {}
    if (facts.get("viewfill_format"), facts.get("recipe")) != (FORMAT, recipe):
        raise InputError(
            f"{path}: it is damaged, or from other data or settings. Delete it to train this stage afresh."
        )
    module, state = {}, dict[int, dict[str, torch.Tensor]]()
    for key, tensor in safetensors.torch.load_file(path).items():
        match key.split("/"):
            case ["module", name]:
                module[name] = tensor
            case ["optimiser", number, name]:
                state.setdefault(int(number), {})[name] = tensor
    trained.load_state_dict(module)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return int(facts["step"]), float(facts.get("fraction", 0))
