"""Depth models: our DPT head on a frozen vision transformer, and those that transformers can load."""

import functools
import threading
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor

from viewfill.arrays import Array
from viewfill.errors import InputError
from viewfill.filters import resize
from viewfill.learned.stored import SHIPPED
from viewfill.learned.tensors import has_fast_bfloat16, standardised, to_tensor
from viewfill.learned.weights import Network, find_network, load_network

_loading = threading.Lock()  # transformers changes torch's default type while it builds a model


def load_head(weights: Path | None) -> Network:
    return load_network("depth", weights if weights and find_network("depth", weights) else SHIPPED)


def run_own(rgb: Array, weights: Path | None) -> Array:
    head = load_head(weights)
    return head(backbone_features(rgb, head.settings["backbone"], head.settings["side"])[None].float())[0, 0].numpy()


def load_backbone(name: str) -> Any:
    return _pretrained("AutoModel", name, torch.bfloat16 if has_fast_bfloat16() else torch.float32)


@torch.no_grad()
def backbone_features(rgb: Array, name: str, side: int) -> Tensor:
    """The patch tokens after each quarter of a vision transformer: 4 x channels x rows x columns."""
    backbone = load_backbone(name)
    pixels = standardised(to_tensor(resize(rgb, (side, side)))).to(backbone.dtype)
    states = backbone(pixels, output_hidden_states=True).hidden_states
    rows = side // backbone.config.patch_size
    tokens = torch.cat([states[(len(states) - 1) * quarter // 4][:, -rows * rows :] for quarter in (1, 2, 3, 4)])
    tokens = torch.nn.functional.layer_norm(tokens.float(), tokens.shape[2:])
    return tokens.transpose(1, 2).unflatten(2, (rows, rows)).half()


def load_model(name: str) -> Any:
    return _pretrained("AutoModelForDepthEstimation", name, torch.float32)


@torch.no_grad()
def run_pretrained(rgb: Array, name: str) -> Array:
    model, processor = load_model(name), _pretrained("AutoImageProcessor", name)
    inputs = processor(images=rgb, return_tensors="pt", input_data_format="channels_last")
    predicted = model(**inputs).predicted_depth.squeeze()
    # Relative models predict inverse depth, and metric ones distance.
    is_metric = getattr(model.config, "depth_estimation_type", None) == "metric"
    is_metric |= model.config.model_type in ("glpn", "zoedepth")
    return (1 / predicted.clamp_min(1e-3) if is_metric else predicted).numpy()


@functools.lru_cache(maxsize=4)  # read-only, and slower to load than to run
def _pretrained(auto_class: str, name: str, dtype: torch.dtype | None = None) -> Any:
    keywords = {} if dtype is None else {"use_safetensors": True, "dtype": dtype}
    with _loading:
        transformers.logging.disable_progress_bar()
        try:
            return getattr(transformers, auto_class).from_pretrained(name, trust_remote_code=False, **keywords)
        except Exception as error:  # the hub client, the HTTP library and each model raise their own kinds
            cause = str(error).strip().partition("\n")[0][:120]
            raise InputError(
                f"{name}: cannot load this model ({cause}).\n"
                "It needs a one-time download from Hugging Face, or a folder with its config and safetensors weights."
            ) from error
