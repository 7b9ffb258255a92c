"""Export a trained network to ONNX, and check that ONNX Runtime computes what torch does."""

import inspect
import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor

from viewfill.datasets.rooms import render_scene
from viewfill.imaging.filters import resize
from viewfill.learned.geometry import lens
from viewfill.learned.networks.inpaint import sample_latent
from viewfill.learned.refinement import STRIDE
from viewfill.learned.tensors import to_tensor
from viewfill.learned.weights import load_module, load_onnx, metadata
from viewfill.runtime.outputs import write_file

_TOLERANCE = 5e-3


def export_onnx(weights: Path) -> Path:
    """Write NAME.onnx beside NAME.safetensors. A file that fails the check is not left behind."""
    module, target = load_module(weights), weights.with_suffix(".onnx")
    names, traced = list(inspect.signature(module.forward).parameters), io.BytesIO()
    any_size = {name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in names if weights.stem == "inpaint"}
    # The tracing exporter: the newer one takes minutes over the unrolled pose fits, and this one seconds.
    with warnings.catch_warnings(action="ignore"):
        settings: dict[str, Any] = {
            "input_names": names,
            "dynamic_axes": any_size,
            "opset_version": 18,
            "dynamo": False,
        }
        torch.onnx.export(module, _example(weights.stem, module, 0), traced, **settings)  # type: ignore[arg-type]
    model = onnx.load_from_string(traced.getvalue())
    onnx.helper.set_model_props(model, metadata(module))
    content = model.SerializeToString()

    inputs = _example(weights.stem, module, 1)
    difference = (load_onnx(target, content)(*inputs) - module(*inputs)).abs().max().item()
    if not difference < _TOLERANCE:
        raise RuntimeError(f"{target}: not written, as ONNX Runtime differs from torch by {difference:.2g}.")
    write_file(target, content)
    return target


def _example(name: str, module: Any, seed: int) -> tuple[Tensor, ...]:
    """Inputs from a rendered room. Noise would not do: a pose fitted to it is too unstable to compare."""
    settings, generator = module.settings, torch.Generator().manual_seed(seed)
    if name == "depth":
        return (torch.randn(1, 4, settings["channels"], settings["rows"], settings["rows"], generator=generator),)
    side = STRIDE * (5 + seed) if name == "inpaint" else settings["side"] << settings["doublings"]
    room = render_scene(side, np.random.default_rng(seed))
    pictures = torch.cat([to_tensor(picture) for picture in room.pictures[:2]]).contiguous()
    valid, lenses = torch.ones(2, 1, side, side), lens((1, 1), room.focal).repeat(1, 2, 1)
    if name == "pose3d":
        depth = to_tensor(resize(room.truths[0].inverse_depth, (side, side)))
        return pictures, valid, depth.repeat(2, 1, 1, 1), lenses, torch.ones(1, 1)
    if name == "pose2d":
        return pictures, valid, valid[:1].clone(), lenses[:, 0]
    return pictures[:1], valid[:1], valid[1:] / 2, sample_latent(pictures[:1], generator)
