"""Weights files: safetensors or ONNX, each with its format version and its network's settings. Nothing is unpickled."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from viewfill.errors import InputError
from viewfill.imaging.arrays import Array
from viewfill.learned.networks import DepthHead, InpaintNet, Pose2DNet, Pose3DNet
from viewfill.learned.stored import FORMAT, OnnxNetwork, loaded, settings_in
from viewfill.runtime.outputs import write_file

NETWORKS: dict[str, Any] = {"depth": DepthHead, "pose3d": Pose3DNet, "pose2d": Pose2DNet, "inpaint": InpaintNet}


@dataclass(frozen=True)
class Network:
    """A trained network, whichever engine runs it."""

    run: Callable[..., Tensor]
    settings: dict[str, Any]
    parameters: int

    @property
    def input_side(self) -> int:
        return self.settings["side"] << self.settings.get("doublings", 0)

    def __call__(self, *inputs: Tensor) -> Tensor:
        with torch.no_grad():
            return self.run(*inputs)

    def on_arrays(self, *inputs: Array) -> Array:
        return self(*map(torch.from_numpy, inputs)).numpy()


def find_network(name: str, folder: Path) -> Path | None:
    return next((path for kind in ("safetensors", "onnx") if (path := folder / f"{name}.{kind}").is_file()), None)


def load_network(name: str, folder: Path) -> Network:
    path = find_network(name, folder)
    if path is None:
        raise InputError(f"{folder}: it holds no {name}.safetensors or {name}.onnx. `viewfill train` writes them.")
    return loaded(_read, path)


def load_trained(name: str, folder: Path) -> Any:
    """The frozen torch module of an earlier stage."""
    path = folder / f"{name}.safetensors"
    if not path.is_file():
        raise InputError(f"{folder}: it holds no {path.name}. Train the {name} stage first.")
    return load_module(path)


def load_module(path: Path) -> Any:
    """The torch module in a safetensors file, ready for inference."""
    with safetensors.safe_open(path, "pt") as file:
        module = NETWORKS[path.stem](**settings_in(path, file.metadata() or {}))
    module.load_state_dict(safetensors.torch.load_file(path))
    return module.eval().requires_grad_(False)


def save_module(module: Any, path: Path) -> None:
    tensors = {name: tensor.cpu().contiguous() for name, tensor in module.state_dict().items()}
    write_file(path, safetensors.torch.save(tensors, metadata(module)))


def metadata(module: Any) -> dict[str, str]:
    return {
        "viewfill_format": FORMAT,
        "settings": json.dumps(module.settings),
        "parameters": str(count_parameters(module)),
    }


def count_parameters(module: torch.nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())


def load_onnx(path: Path, content: bytes | None = None) -> Network:
    network = OnnxNetwork(path, content)

    def run(*inputs: Tensor) -> Tensor:
        return torch.from_numpy(network(*(value.numpy() for value in inputs)))

    return Network(run, network.settings, network.parameters)


def _read(path: Path) -> Network:
    if path.suffix == ".onnx":
        return load_onnx(path)
    module = load_module(path)
    return Network(module, module.settings, count_parameters(module))
