"""Depth models: our DPT head on a frozen vision transformer, and those that transformers can load."""

import functools
import threading
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor

from viewfill.errors import InputError
from viewfill.imaging.arrays import Array
from viewfill.imaging.filters import resize
from viewfill.learned.extra import OFFLINE
from viewfill.learned.stored import SHIPPED
from viewfill.learned.tensors import has_fast_bfloat16, standardised, to_tensor
from viewfill.learned.weights import Network, find_network, load_network

_loading = threading.Lock()  # transformers changes torch's default type while it builds a model


def find_head(weights: Path | None) -> Path:
    """The depth head in that folder, or else the shipped one."""
    return (weights and find_network("depth", weights)) or SHIPPED / "depth.safetensors"


def load_head(weights: Path | None) -> Network:
    return load_network("depth", find_head(weights).parent)


def run_own(rgb: Array, weights: Path | None) -> Array:
    head = load_head(weights)
    side = head.settings["side"]
    return head(backbone_tokens(to_tensor(resize(rgb, (side, side))), head.settings["backbone"]))[0, 0].numpy()


def load_backbone(name: str, device: str = "cpu") -> Any:
    return _pretrained("AutoModel", name, torch.bfloat16 if has_fast_bfloat16(device) else torch.float32, device)


@torch.no_grad()
def backbone_tokens(pictures: Tensor, name: str) -> Tensor:
    """The patch tokens after each quarter of a vision transformer: batch x 4 x channels x rows x columns."""
    backbone = load_backbone(name, str(pictures.device))
    with torch.autocast(pictures.device.type, enabled=False):
        states = backbone(standardised(pictures).to(backbone.dtype), output_hidden_states=True).hidden_states
    rows = pictures.shape[2] // backbone.config.patch_size
    tokens = torch.stack([states[(len(states) - 1) * quarter // 4][:, -rows * rows :] for quarter in (1, 2, 3, 4)], 1)
    return torch.nn.functional.layer_norm(tokens.float(), tokens.shape[3:]).mT.unflatten(3, (rows, rows))


def load_model(name: str, device: str = "cpu") -> Any:
    return _pretrained("AutoModelForDepthEstimation", name, torch.float32, device)


@torch.no_grad()
def run_pretrained(rgb: Array, name: str, device: str = "cpu") -> Array:
    model, processor = load_model(name, device), _pretrained("AutoImageProcessor", name)
    inputs = processor(images=rgb, return_tensors="pt", input_data_format="channels_last")
    predicted = model(**inputs.to(device)).predicted_depth.squeeze().cpu()
    # Relative models predict inverse depth, and metric ones distance.
    is_metric = getattr(model.config, "depth_estimation_type", None) == "metric"
    is_metric |= model.config.model_type in ("glpn", "zoedepth")
    return (1 / predicted.clamp_min(1e-3) if is_metric else predicted).numpy()


@functools.lru_cache(maxsize=4)  # read-only, and slower to load than to run
def _pretrained(auto_class: str, name: str, dtype: torch.dtype | None = None, device: str | None = None) -> Any:
    keywords: dict[str, Any] = {} if dtype is None else {"use_safetensors": True, "dtype": dtype}
    keywords |= {"trust_remote_code": False, "local_files_only": OFFLINE.is_set()}
    with _loading:
        transformers.logging.disable_progress_bar()
        try:
            loaded = getattr(transformers, auto_class).from_pretrained(name, **keywords)
        except Exception as error:  # the hub client, the HTTP library and each model raise their own kinds
            cause = str(error).strip().partition("\n")[0][:120]
            raise InputError(
                f"{name}: cannot load this model ({cause}).\n"
                "It needs a one-time download from Hugging Face, or a folder with its config and safetensors weights."
            ) from error
    return loaded.to(device) if device else loaded
