"""How a data set is made. The defaults are the paper's. Imports no NumPy, so that `--help` stays quick."""

from dataclasses import dataclass
from pathlib import Path

from viewfill.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Protocol:
    gap: int = 25
    """Frames from the photo to the near reference, and from that to the far one."""
    per_scene: int = 1
    """The most triplets to take from one scene."""
    min_overlap: float = 60
    """Drop a triplet whose references show less of the photo than this percentage, on average."""
    max_overlap: float = 80
    """Drop one whose references show more."""
    size: int = 512
    """The side of the square pictures."""
    test_share: float = 3
    """The percentage of the scenes kept for testing."""
    masks: Path | None = None
    """COCO's instances JSON, or a folder of PNG masks. By default, drawn figures."""
    stereo: bool = True
    """Measure each real pair's depth and matches, to supervise the depth head and the pose networks."""
    rendered: int = 0
    """Add so many rendered rooms, with true depth and pose."""
    textures: Path | None = None
    """Videos or pictures to cut the rooms' textures from. By default, all are generated."""
    seed: int = 0
    """One seed gives one data set."""

    def __post_init__(self) -> None:
        limits = {"gap": (1, 10**6), "per_scene": (1, 10**6), "size": (64, 2048), "rendered": (0, 10**7)}
        limits |= {"test_share": (0, 100), "max_overlap": (0, 100), "seed": (0, 2**31 - 1)}
        for name, (low, high) in (limits | {"min_overlap": (0, self.max_overlap)}).items():
            if not low <= (value := getattr(self, name)) <= high:
                raise InputError(f"{name} must be from {low} to {high}, not {value}.")
