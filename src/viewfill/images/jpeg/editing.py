"""Put new pixels into a JPEG, and keep the coefficients of every block that they do not touch."""

import io
from collections.abc import Sequence

import cv2
import numpy as np

from viewfill.images.jpeg.coefficients import Plane, write_scans
from viewfill.images.jpeg.frame import Component, Frame
from viewfill.images.jpeg.segments import (
    ADOBE,
    BASELINE,
    EXTENDED,
    HUFFMAN_TABLES,
    JFIF,
    PROGRESSIVE,
    QUANTISATION_TABLES,
    Segment,
    split,
)
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box

_LARGEST_COEFFICIENT = 1023
_BATCH = 4096  # blocks transformed at once
_YCBCR_FROM_RGB = np.array([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]], "f4")
_WAVES = cv2.dct(np.eye(8, dtype=np.float32), flags=cv2.DCT_ROWS)  # from a row's samples to its coefficients
_USUAL_CODE_LENGTHS = bytes.fromhex("0002010303020403050504040000017d")  # of the standard's table for luminance AC


def patched(
    segments: Sequence[Segment], frame: Frame, planes: list[Plane], pixels: Array, changed: Mask
) -> list[Segment]:
    """A JPEG that shows `pixels` where `changed`. Both lie as the file stores them. The planes are written to."""
    for index, plane in enumerate(planes):
        _patch(plane, frame, index, pixels, changed)
    # Huffman tables are fitted to the picture only if they were before, so that the file stays its size.
    is_usual = any(marker == HUFFMAN_TABLES and _USUAL_CODE_LENGTHS in body for marker, body, _ in segments)
    tables = [segment for segment in segments if segment.marker == QUANTISATION_TABLES]
    header = frame.header
    if header.marker == PROGRESSIVE:  # which jpeglib cannot write
        header = header._replace(marker=EXTENDED if max(plane.steps.max() for plane in planes) > 255 else BASELINE)
    return [*colour_markers(segments), *tables, header, *write_scans(frame, planes, optimise=not is_usual)]


def encoded_alike(original: bytes, pixels: Array) -> list[Segment]:
    """All of the pixels encoded afresh with a JPEG's own tables and subsampling, which changes them least."""
    from PIL import Image, JpegImagePlugin

    model, file = JpegImagePlugin.JpegImageFile(io.BytesIO(original)), io.BytesIO()
    image = Image.frombytes(model.mode, model.size, pixels.tobytes())
    tables = [model.quantization[table] for *_, table in model.layer]
    image.save(file, "JPEG", qtables=tables, subsampling=max(0, JpegImagePlugin.get_sampling(model)))
    return split(file.getvalue())[0]


def colour_markers(segments: Sequence[Segment]) -> list[Segment]:
    """The metadata segments that say what the planes mean, without JFIF's thumbnail."""
    jfif, adobe = JFIF.first(segments), ADOBE.first(segments)
    return ([JFIF.holding(jfif[:7] + bytes(2))] if jfif else []) + ([ADOBE.holding(adobe[:7])] if adobe else [])


def _patch(plane: Plane, frame: Frame, index: int, pixels: Array, changed: Mask) -> None:
    """Make the blocks that hold a changed pixel from the new pixels alone.

    Adding the change to the old coefficients would leave a ghost of the thing.
    """
    (across, down), (width, height) = frame.components[index].shrink, frame.size
    rows, columns = _touched(changed, frame.components[index])
    weights, offset = _plane_from_colours(frame, index)
    for start in range(0, len(rows), _BATCH):
        batch = slice(start, start + _BATCH)
        y = np.minimum(8 * down * rows[batch, None] + np.arange(8 * down), height - 1)
        x = np.minimum(8 * across * columns[batch, None] + np.arange(8 * across), width - 1)
        levels = pixels[y[:, :, None], x[:, None, :]].reshape(-1, 8 * across, len(weights)).astype(np.float32)
        samples = cv2.resize(cv2.transform(levels, weights[None]), (8, 8 * len(y)), interpolation=cv2.INTER_AREA)
        spectra = _WAVES.T @ (samples.reshape(-1, 8, 8) + offset) @ _WAVES
        quantised = np.rint(spectra / np.maximum(plane.steps, 1))
        plane.blocks[rows[batch], columns[batch]] = quantised.clip(-_LARGEST_COEFFICIENT, _LARGEST_COEFFICIENT)


def _touched(changed: Mask, component: Component) -> tuple[Array, Array]:
    """The rows and columns of the plane's blocks that hold a changed pixel."""
    box, (across, down) = Box.around(changed), (8 * shrink for shrink in component.shrink)
    if not box.area:
        return np.zeros(0, int), np.zeros(0, int)
    part = changed[box.top // down * down : box.bottom, box.left // across * across : box.right]
    strips = np.logical_or.reduceat(part, np.arange(0, part.shape[0], down), axis=0)
    rows, columns = np.nonzero(np.logical_or.reduceat(strips, np.arange(0, part.shape[1], across), axis=1))
    return rows + box.top // down, columns + box.left // across


def _plane_from_colours(frame: Frame, index: int) -> tuple[Array, float]:
    """The weights of a pixel's channels in one plane, and what is added to centre the plane on zero."""
    weights = np.eye(len(frame.components), dtype=np.float32)[index]
    if frame.has_chroma and index < 3:
        weights[:3] = _YCBCR_FROM_RGB[index]
        return weights, -128 if index == 0 else 0
    return (-weights, 127) if len(weights) == 4 else (weights, -128)  # inks are stored inverted
