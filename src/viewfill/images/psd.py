"""Photoshop files with layers and masks, after Adobe's Photoshop File Formats Specification.

psd-tools, which reads these in the tests, builds layers only from 8-bit PIL images.
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from viewfill.errors import InputError
from viewfill.images.colour import to_depth
from viewfill.images.picture import Picture
from viewfill.imaging.arrays import Array, Mask, white
from viewfill.imaging.boxes import Box

_LONGEST_SIDE, _MOST_BYTES = 30_000, (1 << 31) - 1
_MODES = {1: 1, 3: 3, 4: 4}  # by the number of colour channels: grey, RGB, CMYK
_ALPHA, _MASK = -1, -2  # the numbers of a layer's channels; its colours count from 0
_RESOLUTION, _PROFILE = 1005, 1039
_UNCOMPRESSED = bytes(2)  # run lengths save nothing on photos, and few programs read Photoshop's ZIP


@dataclass(frozen=True)
class Layer:
    """Pixels that replace those below wherever the mask is true."""

    name: str
    box: Box
    pixels: Array  # within the box, in the photo's type and colours, with or without alpha
    mask: Mask  # within the box


def check_layers(name: str | Path, size: tuple[int, int]) -> None:
    """Refuse a file name, or a picture's size, that layers cannot be saved with."""
    if not str(name).lower().endswith(".psd"):
        raise InputError(f"{name}: layers are saved as a Photoshop file. End the name with .psd.")
    if max(size) > _LONGEST_SIDE:
        raise InputError(f"{name}: PSD holds at most {_LONGEST_SIDE} pixels a side. Use --save-layer with PNG or TIFF.")


def encode_layers(photo: Picture, layers: Sequence[Layer]) -> bytes:
    """A PSD file of the photo under these layers, the last on top. Floats are written in 16 bits."""
    check_layers("layers.psd", photo.size)
    channels, dtype = photo.space.channels, np.uint8 if photo.pixels.dtype == np.uint8 else np.uint16
    flat = _flattened(photo, layers)
    has_alpha = flat.shape[2] > channels
    stack = [Layer("Photo", Box.of_size(photo.size), photo.pixels, np.ones(flat.shape[:2], bool)), *layers]
    # Where the photo is not opaque, nor is its fill, and what lies below would show through.
    masks = _uncovered(stack) if has_alpha else [None, *(layer.mask for layer in layers)]
    planes = [_planes(layer.pixels, channels, dtype, mask) for layer, mask in zip(stack, masks, strict=True)]
    if sum(plane.nbytes for each in planes for plane in each.values()) + flat.nbytes > _MOST_BYTES:
        raise InputError(f"{photo.name}: its layers are over PSD's limit of 2 GB. Use --save-layer with PNG or TIFF.")

    count = struct.pack(">h", -len(stack) if has_alpha else len(stack))  # negative: the flat picture has alpha
    records = [_record(layer, each) for layer, each in zip(stack, planes, strict=True)]
    samples = [part for each in planes for plane in each.values() for part in (_UNCOMPRESSED, plane.data)]
    section = _counted(count, *records, *samples, multiple=4)
    # After the layers comes an empty global mask. 16-bit layers stand in a block of their own, after that.
    section = section + bytes(4) if dtype is np.uint8 else bytes(8) + b"8BIMLr16" + section
    shown = _planes(_matted(flat, channels) if has_alpha else flat, channels, dtype, None)
    header = struct.pack(">4sH6xHIIHH", b"8BPS", 1, len(shown), *flat.shape[:2], 8 * dtype().itemsize, _MODES[channels])
    parts = [header, _counted(), _resources(photo), _counted(section), _UNCOMPRESSED]
    return b"".join([*parts, *(plane.data for plane in shown.values())])


def _flattened(photo: Picture, layers: Sequence[Layer]) -> Array:
    flat = photo.pixels.copy()
    for layer in layers:
        depth = min(flat.shape[2], layer.pixels.shape[2])
        np.copyto(flat[layer.box.slices][..., :depth], layer.pixels[..., :depth], where=layer.mask[..., None])
        flat[layer.box.slices][layer.mask, depth:] = white(flat.dtype)
    return flat


def _uncovered(stack: Sequence[Layer]) -> list[Mask | None]:
    """Each layer's mask, less those of the layers above."""
    free = stack[0].mask.copy()
    masks: list[Mask | None] = []
    for layer in reversed(stack):
        masks.insert(0, layer.mask & free[layer.box.slices])
        free[layer.box.slices] &= ~layer.mask
    return masks


def _matted(flat: Array, channels: int) -> Array:
    """Photoshop stores a flat picture's colours as they look on white, beside its alpha."""
    full = white(flat.dtype)
    paper, cover = 0 if channels == 4 else full, flat[..., channels:] / np.float32(full)
    flat[..., :channels] = paper + (flat[..., :channels] - np.float32(paper)) * cover + (0.5 if full > 1 else 0)
    return flat


def _planes(pixels: Array, channels: int, dtype: type[np.generic], mask: Mask | None) -> dict[int, Array]:
    levels = to_depth(pixels, dtype)
    planes = {number: ~levels[..., number] if channels == 4 else levels[..., number] for number in range(channels)}
    if levels.shape[2] > channels:
        planes[_ALPHA] = levels[..., channels]
    if mask is not None:
        planes[_MASK] = mask * np.array(white(dtype), dtype)
    return {number: np.ascontiguousarray(plane, plane.dtype.newbyteorder(">")) for number, plane in planes.items()}


def _record(layer: Layer, planes: dict[int, Array]) -> bytes:
    left, top, right, bottom = layer.box
    bounds = struct.pack(">4i", top, left, bottom, right)
    lengths = b"".join(struct.pack(">hI", number, 2 + plane.nbytes) for number, plane in planes.items())
    mask = _counted(bounds + bytes(4)) if _MASK in planes else _counted()  # black outside its bounds
    short, full = layer.name.encode("ascii", "replace")[:255], layer.name.encode("utf-16-be", "replace")
    names = bytes([len(short)]) + short + bytes(-(1 + len(short)) % 4)
    names += b"8BIMluni" + _counted(struct.pack(">I", len(full) // 2), full, multiple=4)
    blending = b"8BIMnorm" + bytes([255, 0, 0, 0])  # opaque, unclipped and visible
    return bounds + struct.pack(">H", len(planes)) + lengths + blending + _counted(mask, _counted(), names)


def _resources(photo: Picture) -> bytes:
    across, down = (round(min(dots, 30_000) * 65536) for dots in photo.metadata.dots_per_inch)
    found = {_RESOLUTION: struct.pack(">IHHIHH", across, 1, 1, down, 1, 1), _PROFILE: photo.space.by_profile.profile}
    return _counted(
        *(
            struct.pack(">4sH2xI", b"8BIM", number, len(body)) + body + bytes(len(body) % 2)
            for number, body in found.items()
            if body
        )
    )


def _counted(*parts: bytes | memoryview, multiple: int = 1) -> bytes:
    """The parts, padded to a multiple of so many bytes, after their length."""
    length = sum(memoryview(part).nbytes for part in parts)
    padding = -length % multiple
    return b"".join([struct.pack(">I", length + padding), *parts, bytes(padding)])
