"""What an evaluation found."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Column:
    name: str
    digits: int
    group: str = ""


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    rows: dict[str, list[float | None]]  # None where nothing was measured


@dataclass(frozen=True)
class Score:
    """One way of filling, on one case."""

    row: str
    split: str
    case: str
    psnr: float
    ssim: float
    lpips: float | None
    seconds: float
    lines: float | None
    wrong: float | None
    foreign: float | None
    detail: float | None


@dataclass
class Findings:
    tables: list[Table] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    gallery: dict[str, list[tuple[str, bytes]]] = field(default_factory=dict)  # for a case, captions and JPEG files
