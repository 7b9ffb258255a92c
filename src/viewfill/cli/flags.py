"""The options as groups of flags that commands share. Defaults and checks are those of `Options`."""

import os
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

from viewfill.options import GUIDES, Effort, HoleSide, Method, Options

Switch = Annotated[bool, Parameter(negative=(), show_default=False)]
Repeated = Annotated[list[str], Parameter(show_default=False)]


@Parameter(name="*", group=Group("The hole", sort_key=1))
@dataclass(kw_only=True)
class HoleFlags:
    hole: HoleSide | None = Options.hole
    """Which part of the mask file is the hole. By default, the bright or the opaque part."""
    box: Annotated[Repeated, Parameter(allow_leading_hyphen=True)] = field(default_factory=list)
    """Add the rectangle X,Y,W,H. Repeatable."""
    mask_color: Repeated = field(default_factory=list)
    """Add the photo's pixels of a colour such as '#ff0000'. Repeatable."""
    color_tolerance: int | None = Options.color_tolerance
    """How far from that colour a pixel may be, in 8-bit levels. By default 0, or 48 in a lossy file."""
    grow: int | None = Options.grow
    """Widen the hole by so many pixels. By default 0.25% of the long side, at least 2."""


@Parameter(name="*", group=Group("What to copy", sort_key=2))
@dataclass(kw_only=True)
class GuideFlags:
    avoid: Repeated = field(default_factory=list)
    """[REFERENCE=]MASK: never copy from these pixels, of the photo or of that reference. Repeatable."""
    prefer: Repeated = field(default_factory=list)
    """REFERENCE=MASK: use that reference in this part of the photo. Repeatable."""
    points: Repeated = field(default_factory=list)
    """REFERENCE=FILE: matches placed by hand, one a line: photo x, y, reference x, y. Repeatable."""
    crowded: Switch = Options.crowded
    """The references hold passers-by too: copy nothing foreign to the hole's surroundings unless two show it."""


@Parameter(name="*", group=Group("The method", sort_key=3))
@dataclass(kw_only=True)
class SynthesisFlags:
    effort: Effort = Options.effort
    """'fast' is for previews and huge batches."""
    patch_size: int | None = Options.patch_size
    """The side of a synthesised patch. By default it follows from the picture and the hole."""
    seed: int = Options.seed
    """One seed gives one result."""


@dataclass(kw_only=True)
class MethodFlags(SynthesisFlags):
    method: Method = Options.method
    """'auto' gives the best result, '3dfill' runs the paper's networks, 'patches' Priority-BP alone."""
    depth: str | None = Options.depth
    """A depth model's name or folder, or a depth map of the first reference."""
    polish: bool = Options.polish
    """With 3dfill, refine the networks' poses."""
    refine: Switch = Options.refine
    """Touch up the fill with a small network: nearer the truth on average, but softer. Needs the train extra."""
    focal: float | None = Options.focal
    """The photo's focal length in pixels. By default, from its EXIF."""
    weights: Path | None = None
    """The folder of 3DFill's trained networks."""
    max_synthesised: float | None = Options.max_synthesised
    """Exit with status 3, writing nothing, if more than this percentage of the hole would be invented."""


@Parameter(name="*", group=Group("Output", sort_key=4))
@dataclass(kw_only=True)
class EncodingFlags:
    quality: int | None = Options.quality
    """Of a lossy file, 1 to 100. By default 95, or lossless where the photo was and the format can be."""
    strip_metadata: Switch = Options.strip_metadata
    """Write no metadata but the colour profile."""


@dataclass(kw_only=True)
class OutputFlags(EncodingFlags):
    output: Annotated[Path | None, Parameter(alias="-o")] = None
    """The file to write. Its suffix picks the format. By default, a free name beside the photo."""
    save_mask: Path | None = None
    """Also write what was filled, white on black."""
    save_layer: Path | None = None
    """Also write the fill alone, on a transparent layer."""
    report: Path | None = None
    """Also write where each pixel came from, as FILE.html or FILE.json."""
    overwrite: Switch = False
    """Allow an output to replace an input."""
    quiet: Switch = False
    """Print only errors and warnings."""


def keywords(*groups: Any) -> dict[str, Any]:
    """The API's keyword options, from groups of flags. A group with no flag given is None."""
    names = {option.name for option in fields(Options)}
    given = {name: value for group in groups if group for name, value in asdict(group).items() if name in names}
    for guide in given.keys() & GUIDES:
        given[guide] = [_reference_and_file(text) for text in given[guide]]
    return given


def _reference_and_file(text: str) -> tuple[str | None, str]:
    """Split REFERENCE=FILE. Either name may itself hold "=", so look for the split that leaves a file."""
    splits = [(text[:place], text[place + 1 :]) for place, letter in enumerate(text) if letter == "="]
    readings: list[tuple[str | None, str]] = [(None, text), *splits]
    return next((reading for reading in readings if os.path.lexists(reading[1])), readings[-1])
