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

    def mark(self) -> Mark:
        points = np.array(self.points)
        return Mark(
            Stroke(points, self.width) if self.kind == "stroke" else Polygon(points), self.erase, self.reference
        )


class Points(Form):
    points: list[tuple[Coordinate, Coordinate, Coordinate, Coordinate]] = Field(max_length=1000)


class Verdict(Form):
    ids: list[int]
    accept: bool


class Settings(Form):
    effort: Effort = option("effort")
    grow: int | None = option("grow")
    with_shadow: bool = option("with_shadow")
    crowded: bool = option("crowded")


class FillOrder(Settings):
    again: bool = False
