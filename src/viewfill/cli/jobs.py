"""The commands that make one picture."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import viewfill
from viewfill.cli.delivery import deliver
from viewfill.cli.flags import (
    HOLE,
    MOST_USED,
    GuideFlags,
    HoleFlags,
    MethodFlags,
    OutputFlags,
    Repeated,
    Switch,
    SynthesisFlags,
)
from viewfill.options import read_keep, read_size

MaskFile = Annotated[Path | None, Parameter(alias="-m", group=MOST_USED)]


def fill(
    photo: Path,
    /,
    *references: Path,
    mask: MaskFile = None,
    with_shadow: Annotated[Switch, Parameter(group=HOLE)] = False,
    hole: HoleFlags | None = None,
    guides: GuideFlags | None = None,
    method: MethodFlags | None = None,
    out: OutputFlags | None = None,
) -> None:
    """Remove something: what was behind it comes from the references, else from the photo itself.

    Args:
        photo: The photo to fill.
        references: Other photos, or MP4 or MOV clips, of the same scene.
        mask: A picture of the hole, bright on dark. If no hole is given, it is the photo's transparent pixels.
        with_shadow: Extend the hole over the thing's shadow and reflection.
    """
    deliver(
        lambda picture, **options: viewfill.fill(picture, mask, references, with_shadow=with_shadow, **options),
        photo,
        [mask, *references],
        [hole, guides, method],
        out,
    )


def clean(
    photo: Path,
    /,
    *references: Path,
    keep: Annotated[Repeated | None, Parameter(group=MOST_USED, metavar="MASK|X,Y")] = None,
    mask: MaskFile = None,
    hole: HoleFlags | None = None,
    guides: GuideFlags | None = None,
    method: MethodFlags | None = None,
    out: OutputFlags | None = None,
) -> None:
    """Remove whatever the other photos show to be passing. What you mark, click or name goes too, even if it stays.

    Args:
        photo: The photo to clean.
        references: Other photos, or MP4 or MOV clips, of the same scene. Two or more work best.
        keep: What must stay, such as the photo's subject: a point on it, or a mask of it. Repeatable.
        mask: A picture of more to remove, bright on dark.
    """
    points, names = read_keep(keep)
    masks = list(map(Path, names))
    deliver(
        lambda picture, **options: viewfill.clean(picture, references, [*points, *masks], mask=mask, **options),
        photo,
        [mask, *masks, *references],
        [hole, guides, method],
        out,
    )


def extend(
    photo: Path,
    /,
    *references: Path,
    left: int = 0,
    right: int = 0,
    top: int = 0,
    bottom: int = 0,
    guides: GuideFlags | None = None,
    method: MethodFlags | None = None,
    out: OutputFlags | None = None,
) -> None:
    """Widen a photo beyond its frame: from the references where they reach, else from the photo itself.

    Args:
        photo: The photo to extend.
        references: Other photos, or MP4 or MOV clips, of the same scene.
        left: Pixels to add on the left.
        right: Pixels to add on the right.
        top: Pixels to add above.
        bottom: Pixels to add below.
    """
    deliver(
        lambda picture, **options: viewfill.extend(picture, references, left, right, top, bottom, **options),
        photo,
        references,
        [guides, method],
        out,
        result_size=lambda width, height: (left + width + right, top + height + bottom),
    )


def texture(
    sample: Path,
    /,
    *,
    size: str,
    tile: Switch = False,
    synthesis: SynthesisFlags | None = None,
    out: OutputFlags | None = None,
) -> None:
    """Grow a texture from a sample.

    Args:
        sample: A picture of the texture alone.
        size: WxH of the result, such as 1024x1024.
        tile: Make opposite edges join.
    """
    deliver(
        lambda picture, **options: viewfill.texture(picture, size, tile, **options),
        sample,
        [],
        [synthesis],
        out,
        ending="-texture",
        result_size=lambda *_: read_size(size),
    )


def align(
    photo: Path,
    reference: Path,
    /,
    *,
    mask: MaskFile = None,
    hole: HoleFlags | None = None,
    guides: GuideFlags | None = None,
    method: MethodFlags | None = None,
    out: OutputFlags | None = None,
) -> None:
    """Write the reference as the photo's camera would see it. Pixels that it does not see are transparent.

    Args:
        photo: The photo whose view is wanted.
        reference: Another photo, or an MP4 or MOV clip, of the same scene.
        mask: What the reference does not share with the photo. The fit is closest round it.
    """
    deliver(
        lambda picture, **options: viewfill.align(picture, reference, mask, **options),
        photo,
        [reference, mask],
        [hole, guides, method],
        out,
        ending="-aligned",
        needs_alpha=True,
    )
