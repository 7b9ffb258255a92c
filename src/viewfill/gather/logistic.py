"""Weighs named evidence, with the weights that `tools/obstructions/fit.py` writes to `trained/`."""

import functools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from viewfill.imaging.arrays import Array, Mask

TRAINED = Path(__file__).parent / "trained"


def probability(model: str, evidence: Mapping[str, Any]) -> Any:
    """Of numbers, or of maps of one size. Evidence that is not given counts as zero."""
    return sigmoid(sum(contributions(model, evidence).values(), _weights(model)["bias"]))


def contributions(model: str, evidence: Mapping[str, Any]) -> dict[str, Any]:
    """What each piece of evidence adds to the log odds."""
    return {name: _weights(model)[name] * value for name, value in evidence.items()}


def share(values: Array, where: Mask) -> float:
    """The mean of a map over a mask, as evidence: zero if the mask is empty."""
    return float(values[where].mean()) if where.any() else 0.0


def sigmoid(log_odds: Any) -> Any:
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)


@functools.cache
def _weights(model: str) -> dict[str, float]:
    return json.loads((TRAINED / f"{model}.json").read_text(encoding="utf-8"))
