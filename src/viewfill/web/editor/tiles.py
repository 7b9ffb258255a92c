"""Square pieces of a picture at each power of two, so that the page fetches only what it shows and what changed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from fastapi import Response

from viewfill.images import Format, Picture, encode, encode_preview, load_picture
from viewfill.images.formats import JPEG, PNG
from viewfill.imaging.boxes import Box
from viewfill.pipeline.outcome import KEPT
from viewfill.report.figures import source_colour
from viewfill.web.editor.fills import Fill, patches_of
from viewfill.web.editor.patches import pixels_after, sources_after
from viewfill.web.problems import Refusal

TILE_SIDE = 512


class Tile(NamedTuple):
    level: int  # a pixel of the tile stands for 2**level pixels of the picture, each way
    column: int
    row: int

    def window(self, size: tuple[int, int]) -> Box:
        """Its part of a picture of this size."""
        span = TILE_SIDE << self.level
        left, top = self.column * span, self.row * span
        window = Box(left, top, left + span, top + span) & Box.of_size(size)
        if not window.area:
            raise Refusal(404, "That tile lies outside the picture.")
        return window


def picture_tile(picture: Picture, fills: Sequence[Fill], tile: Tile) -> Response:
    """Full-size tiles are lossless, so that what the user inspects is what they will download."""
    piece = picture.with_pixels(pixels_after(patches_of(fills), picture.pixels, tile.window(picture.size)))
    width, height = (-(-side >> tile.level) for side in piece.size)
    kind = PNG if tile.level == 0 or picture.alpha is not None else JPEG
    return _respond(encode_preview(piece, (width, height), kind), kind)


def source_tile(size: tuple[int, int], fills: Sequence[Fill], tile: Tile) -> Response:
    """Each filled pixel in the colour of its source, and the rest clear."""
    source = sources_after(patches_of(fills), tile.window(size))[:: 1 << tile.level, :: 1 << tile.level]
    colours = np.zeros((*source.shape, 4), np.uint8)
    for each in set(np.unique(source).tolist()) - {KEPT}:
        colours[source == each] = (*source_colour(each), 255)
    return _respond(encode(load_picture(colours), PNG), PNG)


def _respond(content: bytes, kind: Format) -> Response:
    return Response(content, media_type=kind.media_type)
