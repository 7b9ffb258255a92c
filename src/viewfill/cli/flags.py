"""The options as groups of flags that commands share. Defaults and checks are those of `Options`."""

import os
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

from viewfill.options import GUIDES, Effort, HoleSide, Kind, Method, Options

# The sections of --help, in order.
MOST_USED = Group("Most used", sort_key=1)
HOLE = Group("More on the hole", sort_key=2)
OUTPUT = Group("Output", sort_key=3)
COPYING = Group("What to copy", sort_key=4)
RUNNING = Group("Running", sort_key=5)
RESEARCH = Group("Research", sort_key=9)

Switch = Annotated[bool, Parameter(negative=(), show_default=False)]
Repeated = Annotated[list[str], Parameter(show_default=False)]
Coordinates = Annotated[Repeated, Parameter(allow_leading_hyphen=True, group=MOST_USED)]


@Parameter(name="*", group=HOLE)
@dataclass(kw_only=True)
class HoleFlags:
    click: Annotated[Coordinates, Parameter(metavar="X,Y")] = field(default_factory=list)
    """Remove the whole thing at this point, in pixels from the top left. Repeatable."""
    kind: Annotated[list[Kind], Parameter(show_default=False, group=MOST_USED)] = field(default_factory=list)
    """Remove everything of this kind. Repeatable."""
    box: Annotated[Coordinates, Parameter(metavar="X,Y,W,H")] = field(default_factory=list)
    """Remove this rectangle. Repeatable."""
    hole: HoleSide | None = Options.hole
    """Which part of a mask file is meant. By default, the bright or the opaque part."""
    mask_color: Repeated = field(default_factory=list)
    """Remove the photo's pixels of a colour such as '#ff0000'. Repeatable."""
    color_tolerance: int | None = Options.color_tolerance
    """How far from that colour a pixel may be, in 8-bit levels. By default 0, or 48 in a lossy file."""
    grow: int | None = Options.grow
    """Widen the hole by so many pixels. By default 0.25% of the long side, at least 2."""


@Parameter(name="*", group=COPYING)
@dataclass(kw_only=True)
class GuideFlags:
    avoid: Repeated = field(default_factory=list)
    """[REFERENCE=]MASK: never copy from these pixels, of the photo or of that reference. Repeatable."""
    prefer: Repeated = field(default_factory=list)
    """REFERENCE=MASK: use that reference in this part of the photo. Repeatable."""
    points: Repeated = field(default_factory=list)
    """REFERENCE=FILE: matches placed by hand, one a line: photo x, y, reference x, y. Repeatable."""
    crowded: Switch = Options.crowded
    """Be warier of what the references show. Recognised people are kept out without it."""


@Parameter(name="*", group=RUNNING)
@dataclass(kw_only=True)
class SynthesisFlags:
    effort: Effort = Options.effort
    """'fast' is for previews and huge batches."""
    seed: int = Options.seed
    """One seed gives one result."""
    patch_size: Annotated[int | None, Parameter(group=RESEARCH)] = Options.patch_size
    """The side of a synthesised patch. By default it follows from the picture and the hole."""


@dataclass(kw_only=True)
class MethodFlags(SynthesisFlags):
    max_synthesised: float | None = Options.max_synthesised
    """Exit with status 3, writing nothing, if more than this percentage of the hole would be invented."""
    recognise: bool = Options.recognise
    """Recognise things, so as not to copy them. Off, the job goes by geometry alone and downloads nothing."""
    models: Path | None = None
    """A folder that holds the recognition models. By default they are downloaded on first use."""
    method: Annotated[Method, Parameter(group=RESEARCH)] = Options.method
    """'auto' gives the best result, '3dfill' runs the paper's networks, 'patches' Priority-BP alone."""
    depth: Annotated[str | None, Parameter(group=RESEARCH)] = Options.depth
    """A depth model's name or folder, or a depth map of the first reference."""
    polish: Annotated[bool, Parameter(group=RESEARCH)] = Options.polish
    """With 3dfill, refine the networks' poses."""
    refine: Annotated[Switch, Parameter(group=RESEARCH)] = Options.refine
    """Touch up the fill with a small network: nearer the truth on average, but softer."""
    focal: Annotated[float | None, Parameter(group=RESEARCH)] = Options.focal
    """With 3dfill, the photo's focal length in pixels. By default, from its EXIF."""
    weights: Annotated[Path | None, Parameter(group=RESEARCH)] = None
    """The folder of the trained networks of 3dfill, or of --refine."""


@Parameter(name="*", group=OUTPUT)
@dataclass(kw_only=True)
class EncodingFlags:
    quality: int | None = Options.quality
    """Encode the whole of a lossy file anew, from 1 to 100. By default a JPEG keeps all but the edited blocks."""
    strip_metadata: Switch = Options.strip_metadata
    """Write no metadata but the colour profile."""


@dataclass(kw_only=True)
class OutputFlags(EncodingFlags):
    output: Annotated[Path | None, Parameter(alias="-o", group=MOST_USED)] = None
    """The file to write. Its suffix picks the format. By default, a free name beside the photo."""
    save_mask: Path | None = None
    """Also write what was filled, white on black."""
    save_layer: Path | None = None
    """Also write the fill alone, on a transparent layer."""
    save_layers: Path | None = None
    """Also write FILE.psd: the photo, each aligned reference under a mask of where it was used, and the synthesis."""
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
