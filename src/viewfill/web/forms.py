"""The requests' fields. An option's name, default, meaning and checks are those of `Options`.

`depth`, `models` and `weights` name paths on the server, so no form has them.
"""

import re
from typing import Annotated, Any, Literal

from fastapi import UploadFile
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from viewfill.options import Effort, HoleSide, Kind, Method, Options, is_point

_ATTRIBUTES = re.findall(r"^( +)(\w+): (.+(?:\n\1 .+)*)", Options.__doc__ or "", re.MULTILINE)
_MEANINGS = {name: " ".join(meaning.split()) for _, name, meaning in _ATTRIBUTES}
_NAMING_A_REFERENCE = "The file's name begins with the reference's number from 1, or its file name, and '='."


def _sent_as_file(value: Any) -> Any:
    if isinstance(value, str):
        raise ValueError("send the file itself, not its name or path")
    return value


def _file_or_point(value: Any) -> Any:
    return value if isinstance(value, str) and is_point(value) else _sent_as_file(value)


File = Annotated[UploadFile, BeforeValidator(_sent_as_file)]
FileOrPoint = Annotated[UploadFile | str, BeforeValidator(_file_or_point)]


def option(name: str) -> Any:
    default = getattr(Options, name)
    return Field([] if default == () else default, description=_MEANINGS.get(name))


class Form(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)

    def options(self) -> dict[str, Any]:
        """The fields that are the library's options, as keywords."""
        return {name: value for name, value in self if name in Options.__dataclass_fields__}


class Delivery(Form):
    """What to send back."""

    output: Literal["picture", "mask", "layer", "layers", "report"] = "picture"
    """The result; what was filled, white on black; the fill alone, transparent round it; a PSD file; or JSON."""
    format: str | None = None
    """jpg, png, tif, webp, avif or heic. By default the photo's own, and PNG for a mask or a layer."""
    quality: int | None = option("quality")
    strip_metadata: bool = option("strip_metadata")


class JobForm(Delivery):
    effort: Effort = option("effort")
    seed: int = option("seed")
    patch_size: int | None = option("patch_size")


class SceneForm(JobForm):
    photo: File
    """The photo: JPEG, PNG, TIFF, WebP, AVIF or HEIC."""
    references: list[File] = Field([])
    """Other photos, or MP4 or MOV clips, of the same scene."""
    avoid: list[File] = Field(
        [], description=f"Masks never to copy from: of the photo, or of a reference. {_NAMING_A_REFERENCE}"
    )
    prefer: list[File] = Field(
        [], description=f"Masks of the photo where a reference is to be used. {_NAMING_A_REFERENCE}"
    )
    points: list[File] = Field(
        [], description=f"Text with a match a line: photo x, y, reference x, y. {_NAMING_A_REFERENCE}"
    )
    crowded: bool = option("crowded")
    recognise: bool = option("recognise")
    method: Method = option("method")
    polish: bool = option("polish")
    refine: bool = option("refine")
    focal: float | None = option("focal")
    max_synthesised: float | None = option("max_synthesised")


class HoleForm(SceneForm):
    hole: HoleSide | None = option("hole")
    box: list[str] = option("box")
    click: list[str] = option("click")
    kind: list[Kind] = option("kind")
    mask_color: list[str] = option("mask_color")
    color_tolerance: int | None = option("color_tolerance")
    grow: int | None = option("grow")


class FillForm(HoleForm):
    mask: File | None = None
    """The hole. If none is given in any way, the photo's transparent pixels are the hole."""
    with_shadow: bool = option("with_shadow")


class CleanForm(HoleForm):
    references: list[File]
    """Other photos, or MP4 or MOV clips, of the same scene. Two or more work best."""
    keep: list[FileOrPoint] = Field([])
    """What must stay, such as the photo's subject: a point X,Y on it, or a mask's file."""
    mask: File | None = None
    """More to remove, even if it is not passing."""


class ExtendForm(SceneForm):
    left: int = 0
    """Pixels to add on the left."""
    right: int = 0
    """Pixels to add on the right."""
    top: int = 0
    """Pixels to add above."""
    bottom: int = 0
    """Pixels to add below."""


class TextureForm(JobForm):
    sample: File
    """A picture of the texture alone."""
    size: str
    """WxH of the result, such as 1024x1024."""
    tile: bool = False
    """Make opposite edges join."""
