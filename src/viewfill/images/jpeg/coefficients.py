"""Reading and writing a JPEG's quantised DCT coefficients, through jpeglib.

Its `read_dct` decodes the file once more to learn what `Frame` knows, and keeps markers in global variables, which is
not safe in threads. So its objects are built here.
"""

import functools
import importlib.util
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from viewfill.images.jpeg.frame import Component, Frame
from viewfill.images.jpeg.segments import HUFFMAN_TABLES, SCAN, Segment, join, split
from viewfill.imaging.arrays import Array

_MOST_BLOCKS_IN_UNIT = 10


class Plane(NamedTuple):
    blocks: Array  # rows x columns x 8 x 8, int16
    steps: Array  # 8 x 8, of quantisation


def is_installed() -> bool:
    """jpeglib has no wheel for Linux or Windows on ARM."""
    return importlib.util.find_spec("jpeglib") is not None


def read_planes(frame: Frame, segments: Sequence[Segment]) -> list[Plane]:
    jpeg = _jpeg(frame.size, frame.components, join(segment for segment in segments if not segment.is_metadata))
    jpeg.load()
    blocks = [jpeg.Y, jpeg.Cb, jpeg.Cr, jpeg.K] if len(frame.components) == 4 else [jpeg.Y, jpeg.Cb, jpeg.Cr]
    return [Plane(each, jpeg.qt[table]) for each, table in zip(blocks, jpeg.quant_tbl_no, strict=False)]


def write_scans(frame: Frame, planes: Sequence[Plane], optimise: bool) -> list[Segment]:
    """Huffman tables and sequential scans, to follow the frame's header."""
    components = frame.components
    if (
        len(planes) == 3
        and sum(across * down for across, down in (each.sampling for each in components)) <= _MOST_BLOCKS_IN_UNIT
    ):
        return _scan(frame.size, components, planes, optimise)
    # jpeglib's writer leaves a fourth plane as it was, removed thing and all. A scan of one plane is a grey picture's.
    scans = []
    for component, plane in zip(components, planes, strict=True):
        width, height = (-(-side // shrink) for side, shrink in zip(frame.size, component.shrink, strict=True))
        scans += _scan((width, height), [Component(component.id, (1, 1), (1, 1), component.blocks)], [plane], optimise)
    return scans


def _scan(
    size: tuple[int, int], components: Sequence[Component], planes: Sequence[Plane], optimise: bool
) -> list[Segment]:
    jpeg = _jpeg(size, components, None, *(plane.blocks for plane in planes))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "scan.jpg")
        jpeg.write_dct(str(file), flags=["+OPTIMIZE_CODING"] * optimise)
        segments, _ = split(file.read_bytes())
    (scan,) = (segment for segment in segments if segment.marker == SCAN)
    header = bytearray(scan.body)
    header[1:-3:2] = [component.id for component in components]
    return [*(segment for segment in segments if segment.marker == HUFFMAN_TABLES), scan._replace(body=bytes(header))]


def _jpeg(size: tuple[int, int], components: Sequence[Component], content: bytes | None, *blocks: Array) -> Any:
    jpeglib = _library()
    return jpeglib.DCTJPEG(
        **dict.fromkeys(["path", "markers", "huffmans", "qt", "quant_tbl_no", "progressive_mode", "num_scans"]),
        **dict(zip(["Y", "Cb", "Cr", "K"], [*blocks, None, None, None, None], strict=False)),
        content=content,
        width=size[0],
        height=size[1],
        block_dims=np.array([component.blocks[::-1] for component in components]),
        samp_factor=np.array([component.sampling[::-1] for component in components]),
        jpeg_color_space={1: jpeglib.JCS_GRAYSCALE, 3: jpeglib.JCS_YCbCr, 4: jpeglib.JCS_CMYK}[len(components)],
    )


@functools.cache
def _library() -> Any:
    import jpeglib

    jpeglib.version.set("turbo210")
    return jpeglib
