"""A photo and a reference as the networks see them."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from viewfill.images import Picture, load_picture
from viewfill.imaging.arrays import Mask, from_float, to_float, white
from viewfill.imaging.filters import resize, touched
from viewfill.learned.depth import estimate_depth, is_map
from viewfill.learned.geometry import lens
from viewfill.learned.refinement import WORKING_SIDE, smoothly_filled
from viewfill.learned.stored import folder_of
from viewfill.learned.tensors import to_tensor
from viewfill.options import Options

_DEPTH_SIDE = 128


@dataclass(frozen=True)
class Pair:
    """Each tensor is a batch of one, with its picture's shape, at a working size."""

    photo: Tensor  # with nothing left of what was in the hole
    hole: Tensor
    known: Tensor  # neither in the hole nor transparent
    reference: Tensor
    usable: Tensor  # the reference's opaque pixels
    photo_depth: Tensor | None  # inverse; None if only the reference's was given
    reference_depth: Tensor
    lenses: Tensor
    is_focal_known: bool

    @property
    def free_focal(self) -> Tensor:
        return torch.tensor([[float(not self.is_focal_known)]])


def make_pair(photo: Picture, reference: Picture, hole: Mask, options: Options) -> Pair:
    size, reference_size = photo.size_within(WORKING_SIDE), reference.size_within(WORKING_SIDE)
    # Any touch of the hole counts, so that none of its colour is averaged into a known pixel.
    small_hole = touched(hole, size)
    known = _opaque(photo, size) & ~small_hole
    blanked = smoothly_filled(to_float(photo.preview(size)), known)

    def depth_of(picture: Picture) -> Tensor:
        return to_tensor(estimate_depth(options.depth, picture, picture.size_within(_DEPTH_SIDE), folder_of(options)))

    return Pair(
        photo=to_tensor(blanked),
        hole=to_tensor(small_hole),
        known=to_tensor(known),
        reference=to_tensor(reference.preview(reference_size)),
        usable=to_tensor(_opaque(reference, reference_size)),
        photo_depth=None if is_map(options.depth) else depth_of(load_picture(from_float(blanked, np.uint8))),
        reference_depth=depth_of(reference),
        lenses=lenses_of(photo, reference, options.focal),
        is_focal_known=bool(options.focal or photo.focal),
    )


def lenses_of(photo: Picture, reference: Picture, focal: float | None) -> Tensor:
    """From the focal length given, else from EXIF, else the paper's. A reference that names none has the photo's."""
    focal = focal or photo.focal
    borrowed = focal and focal * max(reference.size) / max(photo.size)
    return torch.stack([lens(photo.size, focal), lens(reference.size, reference.focal or borrowed)])[None]


def _opaque(picture: Picture, size: tuple[int, int]) -> Mask:
    if picture.alpha is None:
        return np.ones(size[::-1], bool)
    return resize(picture.alpha > white(picture.alpha.dtype) / 2, size)
