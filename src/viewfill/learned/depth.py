"""Monocular depth from whatever `--depth` names: a model or a map."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from viewfill.errors import InputError
from viewfill.images import FORMATS, Picture, load_picture, name_of
from viewfill.imaging.arrays import Array
from viewfill.imaging.boxes import size_of
from viewfill.imaging.filters import resize
from viewfill.learned.extra import require_extra

_MAP_SUFFIXES = {".npy", *(suffix for kind in FORMATS for suffix in kind.suffixes)}
_ASPECT_TOLERANCE = 0.03
_MODEL_INPUT_SIDE = 1024


def is_own(source: Any) -> bool:
    """Whether `source` asks for our own head."""
    return source is None or (isinstance(source, str) and source == "dpt")


def is_map(source: Any) -> bool:
    """Whether `source` is a depth map, and not a model."""
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix.lower() in _MAP_SUFFIXES and not Path(source).is_dir()
    return source is not None


def estimate_depth(source: Any, picture: Picture, size: tuple[int, int], weights: Path | None = None) -> Array:
    """Inverse depth with a mean of 1. `weights` is a folder that may hold another head than the shipped one."""
    if is_map(source):
        depth = _read_map(source, picture)
    else:
        require_extra("A depth model")
        from viewfill.learned import depth_models

        rgb = picture.preview(picture.size_within(_MODEL_INPUT_SIDE))
        depth = depth_models.run_own(rgb, weights) if is_own(source) else depth_models.run_pretrained(rgb, str(source))
    depth = resize(depth - min(depth.min(), 0), size)
    return depth / depth.mean() if depth.any() else np.ones_like(depth)


def _read_map(source: Any, picture: Picture) -> Array:
    name = name_of(source, "the depth map")
    if isinstance(source, str | os.PathLike) and name.lower().endswith(".npy"):
        try:
            source = np.load(source, allow_pickle=False)
        except (OSError, ValueError, EOFError):
            raise InputError(f"{name}: cannot be read as an array of numbers. Save it with numpy.save.") from None
    levels = source if isinstance(source, np.ndarray) else load_picture(source, name).colours
    if levels.dtype.kind not in "uif" or levels.ndim not in (2, 3) or not levels.size or not np.isfinite(levels).all():
        raise InputError(f"{name}: a depth map is HxW finite numbers, larger where nearer.")
    (width, height), (own_width, own_height) = size_of(levels), picture.size
    if abs(width * own_height / (height * own_width) - 1) > _ASPECT_TOLERANCE:
        raise InputError(
            f"{name}: it is {width}x{height}, but {picture.name} is {own_width}x{own_height}. "
            "Give a depth map of that whole picture."
        )
    return levels.reshape(height, width, -1).mean(2, dtype=np.float32)
