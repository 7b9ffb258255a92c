"""The weights and efforts of a completion."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """Costs are mean squared differences between patches, with colours from 0 to 1."""

    patch_size: int | None = None
    coarse_gap: int = 4
    fine_gap: int = 6
    depth: float = 10
    thin: float = 3
    pairs: int = 600_000
    max_nodes: int = 4000
    texture: float = 2.0
    guess: float = 0.1
    inherit: float = 0.5
    relight: float = 0.5
    max_shift: float = 0.1
    overlap: float = 0.5
    nearness: float = 0.0005
    coherence: float = 0.0002
    variety: float = 0.0
    margin: float = 0.003
    labels: int = 8
    candidates: int = 6
    iterations: int = 2
    sweeps: int = 2
    tries: int = 6
    reach: float = 4
    band: float = 0.35
    alike: float = 0.1
    fine_coherence: float = 0.0002
