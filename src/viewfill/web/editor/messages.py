"""What the page sends. Coordinates are of the upright picture, with whole numbers at the centres of pixels."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from viewfill.options import Effort
from viewfill.web.editor.marks import Mark, Polygon, Stroke
from viewfill.web.forms import Form, option

Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]


class NewMark(Form):
    layer: Literal["hole", "avoid"]
    kind: Literal["stroke", "area"]
    points: list[tuple[Coordinate, Coordinate]] = Field(min_length=1, max_length=50_000)
    width: int = Field(1, ge=1, le=10_000)
    erase: bool = False
    reference: int | None = None
    frame: int | None = Field(None, ge=0)

    def mark(self) -> Mark:
        points = np.array(self.points)
        shape = Stroke(points, self.width) if self.kind == "stroke" else Polygon(points)
        return Mark(shape, self.erase, self.reference, self.frame)


class Click(Form):
    layer: Literal["hole", "avoid"] = "hole"
    point: tuple[int, int]
    erase: bool = False
    reference: int | None = None


class Points(Form):
    points: list[tuple[Coordinate, Coordinate, Coordinate, Coordinate]] = Field(max_length=1000)


class Verdict(Form):
    remove: list[int] = Field([])
    keep: list[int] = Field([])


class Ids(Form):
    ids: list[int]


class OtherView(Form):
    picture: int
    frame: int = Field(0, ge=0)


class Settings(Form):
    effort: Effort = option("effort")
    grow: int | None = Field(None, ge=0, le=1000)
    with_shadow: bool = option("with_shadow")
    crowded: bool = option("crowded")
    auto_fill: bool = False
    format: Literal["jpg", "png", "tif", "webp", "avif", "heic"] | None = None
    strip_metadata: bool = option("strip_metadata")


class KnownProjects(Form):
    """Those that a browser has opened before."""

    ids: list[str] = Field([])
