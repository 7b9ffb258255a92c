"""Every option, with its one name, default and meaning. Imports no NumPy, so that `--help` stays quick."""

import difflib
import math
import numbers
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, get_args

from viewfill.errors import InputError

MAX_MEGAPIXELS = 250
MAX_REFERENCES = 64
FEWEST_POINTS = 4  # placed by hand, that can align a reference
DEFAULT_QUALITY = 95
GUIDES = "avoid", "prefer", "points"  # the options that hold (reference, value) pairs

Method: TypeAlias = Literal["auto", "3dfill", "patches"]
Effort: TypeAlias = Literal["best", "fast"]
HoleSide: TypeAlias = Literal["white", "black", "opaque", "transparent"]
Kind: TypeAlias = Literal["person", "vehicle", "animal"]
Point: TypeAlias = tuple[int, int]
Progress: TypeAlias = Callable[[str, float], None]

_HOLE = "box click kind mask_color with_shadow"
_IGNORED_BY_JOB = {  # the options' names, and what to do instead
    "clean": {"with_shadow": "It removes shadows anyway, so leave it out."},
    "extend": {_HOLE: "It takes no hole. Use fill."},
    "texture": {
        _HOLE: "It takes no hole. Use fill.",
        "avoid prefer points": "Crop the sample, or make that part transparent.",
        "method depth refine crowded": "It takes no reference, so leave it out.",
    },
    "align": {"method refine patch_size max_synthesised": "It fills nothing, so leave it out."},
}


@dataclass(frozen=True, eq=False)
class Options:
    """How a job is done. Numbers and switches may be given as text, as forms and job lists hold them.

    Attributes:
        method: "auto" gives the best result, "3dfill" runs the paper's networks, "patches" Priority-BP alone.
        effort: "fast" is for previews and huge batches.
        seed: One seed gives one result.
        patch_size: The side of Priority-BP's patches. By default it follows from the picture and the hole.
        depth: A depth model's name or folder, or a depth map of the first reference.
        polish: With "3dfill", refine the networks' poses.
        refine: Touch up the fill with a small network, which brings it nearer the truth on average but softens it.
        focal: With "3dfill", the photo's focal length in pixels. By default, from its EXIF.
        weights: The folder of the trained networks of "3dfill", or of `refine`.
        recognise: Recognise things, so as not to copy them. Off, a job goes by geometry alone and downloads nothing.
        models: A folder that holds the recognition models. By default they are downloaded on first use.
        progress: Called with the step's name and the fraction done. It may raise to cancel the job.
        hole: Which part of the mask is the hole. By default, the bright or the opaque part.
        box: Rectangles (x, y, width, height) to add to the hole.
        click: Points (x, y). The whole thing at each is added to the hole.
        kind: "person", "vehicle" or "animal". Everything of these kinds is added to the hole.
        mask_color: Colours, as "#rrggbb" or (r, g, b), whose pixels are added to the hole.
        color_tolerance: How far from `mask_color` a pixel may be, in 8-bit levels. By default 0, or 48 in a lossy file.
        grow: Pixels to widen the hole by. By default 0.25% of the long side, at least 2.
        with_shadow: Extend the hole over the thing's shadow and reflection.
        crowded: Be warier of what the references show. Recognised people are kept out without it.
        avoid: Masks of pixels never to copy from: of the photo, or as {reference: mask}.
        prefer: {reference: mask of the photo} where that reference is to be used.
        points: {reference: rows of (photo x, y, reference x, y)}, matches placed by hand.
        max_synthesised: Fail if more than this percentage of the hole would be invented.
        quality: Encode a lossy file anew, from 1 to 100. By default a JPEG keeps all but its edited blocks.
        strip_metadata: Write no metadata but the colour profile.
    """

    method: Method = "auto"
    effort: Effort = "best"
    seed: int = 0
    patch_size: int | None = None
    depth: Any = None
    polish: bool = True
    refine: bool = False
    focal: float | None = None
    weights: str | os.PathLike[str] | None = None
    recognise: bool = True
    models: str | os.PathLike[str] | None = None
    progress: Progress | None = None

    hole: HoleSide | None = None
    box: tuple[tuple[int, int, int, int], ...] = ()
    click: tuple[Point, ...] = ()
    kind: tuple[Kind, ...] = ()
    mask_color: tuple[tuple[int, int, int], ...] = ()
    color_tolerance: int | None = None
    grow: int | None = None
    with_shadow: bool = False
    crowded: bool = False

    # Each is held as (reference or None, value) pairs. A reference is named by its path, or its number from 1.
    avoid: tuple[tuple[Any, Any], ...] = ()
    prefer: tuple[tuple[Any, Any], ...] = ()
    points: tuple[tuple[Any, Any], ...] = ()

    max_synthesised: float | None = None
    quality: int | None = None
    strip_metadata: bool = False

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is None:
                object.__setattr__(self, field.name, field.default)
            elif value is not field.default and field.name in _READERS:
                object.__setattr__(self, field.name, _read(field.name, value, _READERS[field.name]))

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        """Options from a caller's keywords. A name that is no option is refused, not ignored."""
        known = [field.name for field in fields(cls)]
        for name in keywords:
            if name not in known:
                close = difflib.get_close_matches(name, known, n=1)
                remedy = f"Did you mean {close[0]!r}?" if close else f"The options are {', '.join(known)}."
                raise InputError(f"There is no option {name!r}. {remedy}")
        return cls(**keywords)

    def refuse_ignored(self, job: str) -> Self:
        """Refuse an option that this job, or its method, would ignore."""
        ignored = [(job, names, remedy) for names, remedy in _IGNORED_BY_JOB.get(job, {}).items()]
        method = f"the method {self.method}"
        if self.method != "3dfill":
            ignored.append((method, "focal polish", "Add --method 3dfill, or leave it out."))
        if self.method != "3dfill" and not self.refine:
            ignored.append((method, "weights", "Add --method 3dfill or --refine, or leave it out."))
        if self.method != "auto" and job != "clean":  # which finds its hole from the views, whatever fills it
            guides = "prefer points crowded" + " depth" * (self.method == "patches")
            ignored.append((method, guides, "Use the method auto, or leave it out."))
        for culprit, names, remedy in ignored:
            for name in names.split():
                if self._is_set(name) and (job, name, self.method) != ("texture", "method", "patches"):
                    raise InputError(f"{name} does not apply to {culprit}. {remedy}")
        return self

    def _is_set(self, name: str) -> bool:
        value, default = getattr(self, name), getattr(Options, name)
        return value is not None if default is None else value != default

    def located(self, folder: Path) -> Self:
        """The same options with each file's name as a Path from `folder`."""

        def path(name: Any) -> Any:
            return folder / name if isinstance(name, str | os.PathLike) else name

        changes: dict[str, Any] = {
            name: [(key if str(key).isdigit() else path(key), path(file)) for key, file in getattr(self, name)]
            for name in GUIDES
        }
        is_file = isinstance(self.depth, str | os.PathLike) and os.path.lexists(path(self.depth))  # not a model's name
        changes |= {"weights": path(self.weights), "models": path(self.models)}
        return replace(self, **changes, depth=path(self.depth) if is_file else self.depth)

    def report(self, step: str, fraction: float) -> None:
        if self.progress:
            self.progress(step, fraction)

    def growth(self, size: tuple[int, int]) -> int:
        """By how many pixels to widen the hole in a photo of this size."""
        return max(2, round(0.0025 * max(size))) if self.grow is None else self.grow

    def colour_reach(self, lossless: bool) -> int:
        """How far from `mask_color` a pixel may be. Compression smears a painted colour."""
        if self.color_tolerance is not None:
            return self.color_tolerance
        return 0 if lossless else 48


def paths_in(value: Any) -> Iterator[Path]:
    """Every Path in a value, however deep in lists and tuples."""
    if isinstance(value, Path):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from paths_in(item)


def read_margin(side: str, pixels: Any) -> int:
    """How far `extend` reaches on one side."""
    return _read(side, pixels, _whole(0))


def read_switch(name: str, value: Any) -> bool:
    """A yes or no that is an argument of one job, such as `tile`."""
    return _read(name, value, _yes_or_no)


def read_size(size: Any) -> tuple[int, int]:
    """A picture's (width, height), from a pair or from "WxH"."""
    return _read("size", size, _size)


def read_keep(keep: Any) -> tuple[tuple[Point, ...], tuple[Any, ...]]:
    """The points and the masks in `clean`'s `keep`: one of either, or a list. A point is (x, y) or "X,Y"."""
    several = isinstance(keep, list | tuple) and not is_point(keep)
    items = keep if several else [] if keep is None else [keep]
    points = _read("keep", [item for item in items if is_point(item)], _READERS["click"])
    return points, tuple(item for item in items if not is_point(item))


def is_point(value: Any) -> bool:
    """Whether a point is meant, be it well formed or not, rather than a picture or a file's name."""
    if isinstance(value, str):
        return re.fullmatch(r"[-\d. ]+(,[-\d. ]+)+", value) is not None
    is_flat = isinstance(value, list | tuple) or getattr(value, "ndim", None) == 1
    return is_flat and any(isinstance(part, numbers.Number) for part in value)


def report_format(name: str | os.PathLike[str]) -> Literal["html", "json"]:
    """The kind of report that a file's name, or a bare suffix, asks for."""
    suffix = os.fspath(name).rpartition(".")[2].lower()
    if suffix not in ("html", "htm", "json"):
        raise InputError(f"{name}: a report's name must end in .html or .json.")
    return "json" if suffix == "json" else "html"


def check_size(name: str, size: tuple[int, int]) -> None:
    """Refuse a picture beyond the limit. Call it before decoding or allocating."""
    width, height = size
    if width * height > MAX_MEGAPIXELS * 1_000_000:
        raise InputError(f"{name}: {width}x{height} is over the limit of {MAX_MEGAPIXELS} megapixels. Scale it down.")


@dataclass(frozen=True)
class _Reader:
    wanted: str  # completes "must be ..."
    convert: Callable[[Any], Any]  # raises ValueError or TypeError


def _read(name: str, value: Any, reader: _Reader) -> Any:
    try:
        return reader.convert(value)
    except (ValueError, TypeError, OverflowError):
        raise InputError(f"{name} must be {reader.wanted}, not {value!r:.60}.") from None


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def _choice(literal: Any) -> _Reader:
    choices = get_args(literal)
    return _Reader(" or ".join(map(repr, choices)), lambda value: choices[choices.index(value)])


def _integer(value: Any) -> int:
    _require(isinstance(value, str) or (not isinstance(value, bool) and float(value).is_integer()))
    return int(value)


def _ranged(kind: str, convert: Callable[[Any], float], low: float, high: float) -> _Reader:
    def within_range(value: Any) -> float:
        number = convert(value)
        _require(low <= number <= high and number != math.inf)
        return number

    return _Reader(f"{kind}, {low} or more" if high == math.inf else f"{kind} from {low} to {high}", within_range)


def _whole(low: int, high: float = math.inf) -> _Reader:
    return _ranged("a whole number", _integer, low, high)


def _switch(value: Any) -> bool:
    return ("false", "true", "0", "1", "no", "yes", "off", "on").index(str(value).lower()) % 2 == 1


def _instance(kind: Any) -> Callable[[Any], Any]:
    def checked(value: Any) -> Any:
        _require(isinstance(value, kind))
        return value

    return checked


def _box(value: Any) -> tuple[int, int, int, int]:
    x, y, width, height = map(_integer, value.split(",") if isinstance(value, str) else value)
    _require(width > 0 and height > 0)
    return x, y, width, height


def _point(value: Any) -> Point:
    parts = value.split(",") if isinstance(value, str) else value
    x, y = (round(float(part)) for part in parts)  # a viewer gives fractions of a pixel
    return x, y


def _colour(value: Any) -> tuple[int, int, int]:
    if isinstance(value, str):
        digits = value.removeprefix("#")
        value = bytes.fromhex(re.sub("(.)", r"\1\1", digits) if len(digits) == 3 else digits)
    red, green, blue = map(_whole(0, 255).convert, value)
    return red, green, blue


def _one_or_more(convert: Callable[[Any], Any]) -> Callable[[Any], tuple[Any, ...]]:
    def each(value: Any) -> tuple[Any, ...]:
        single = isinstance(value, str) or any(isinstance(part, numbers.Number) for part in value)
        return tuple(map(convert, [value] if single else value))

    return each


def _by_reference(value: Any) -> tuple[tuple[Any, Any], ...]:
    """One value, a {reference: value} mapping, or a list of values and (reference, value) pairs."""
    if isinstance(value, Mapping):
        return tuple(value.items())
    items = value if isinstance(value, list | tuple) else [value]
    _require(not any(isinstance(item, numbers.Number) for item in items))
    return tuple(item if isinstance(item, tuple) and len(item) == 2 else (None, item) for item in items)


def _width_and_height(value: Any) -> tuple[int, int]:
    width, height = map(_whole(1).convert, value.lower().split("x") if isinstance(value, str) else value)
    return width, height


_size = _Reader("a width and a height, such as 1024x768", _width_and_height)
_yes_or_no = _Reader("true or false", _switch)
_folder = _Reader("a folder", _instance(str | os.PathLike))
_READERS = {
    "method": _choice(Method),
    "effort": _choice(Effort),
    "seed": _whole(0, 2**31 - 1),
    "patch_size": _whole(3, 255),
    "polish": _yes_or_no,
    "refine": _yes_or_no,
    "focal": _ranged("a number of pixels", float, 1, math.inf),
    "weights": _folder,
    "recognise": _yes_or_no,
    "models": _folder,
    "progress": _Reader("a function of (step, fraction)", _instance(Callable)),
    "hole": _choice(HoleSide),
    "box": _Reader("X,Y,W,H in whole pixels, with W and H above 0", _one_or_more(_box)),
    "click": _Reader("a point X,Y in pixels", _one_or_more(_point)),
    "kind": _Reader(_choice(Kind).wanted, _one_or_more(_choice(Kind).convert)),
    "mask_color": _Reader("a colour such as '#ff0000'", _one_or_more(_colour)),
    "color_tolerance": _whole(0, 255),
    "grow": _whole(0),
    "with_shadow": _yes_or_no,
    "crowded": _yes_or_no,
    "avoid": _Reader("a mask, or {reference: mask}", _by_reference),
    "prefer": _Reader("{reference: mask}", _by_reference),
    "points": _Reader("{reference: rows of four numbers}", _by_reference),
    "max_synthesised": _ranged("a percentage", float, 0, 100),
    "quality": _whole(1, 100),
    "strip_metadata": _yes_or_no,
}
