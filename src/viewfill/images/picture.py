"""A picture that is decoded when it is first needed, and a reference made of such pictures."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2

from viewfill.images.colour import ColourSpace, convert, to_rgb8
from viewfill.images.metadata import Metadata
from viewfill.imaging.arrays import Array, Mask

_FULL_FRAME_DIAGONAL = math.hypot(36, 24)  # millimetres


@dataclass(eq=False)
class Picture:
    """Upright pixels, what their numbers mean, and what else the file held. Safe to share between threads."""

    name: str
    size: tuple[int, int]  # width and height, as displayed
    space: ColourSpace
    # Given n, returns all the pixels. It may average blocks of up to n by n, if they tile the picture exactly.
    decode: Callable[[int], Array] = field(repr=False)
    metadata: Metadata = field(default_factory=Metadata, repr=False)
    path: Path | None = None  # the file that it came from
    channel_axis: bool = False  # whether the caller's array had a third axis, which a grey result then keeps
    opaque: bool = False  # whether the header says that there is no alpha, which then needs no decoding to find out
    original: "Picture | None" = field(default=None, repr=False)  # what it was made from, with the same metadata
    _pixels: Array | None = field(default=None, init=False, repr=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False, repr=False)

    @staticmethod
    def of(pixels: Array, name: str, space: ColourSpace, *rest: Any, **keywords: Any) -> "Picture":
        """A picture that needs no decoding. The other arguments are the fields from `metadata` on."""
        picture = Picture(name, (pixels.shape[1], pixels.shape[0]), space, lambda _: pixels, *rest, **keywords)
        picture._pixels = pixels
        return picture

    @property
    def pixels(self) -> Array:
        """HxWxC in the picture's own type, alpha last. Decoded once and kept. Do not write to it."""
        with self._lock:
            if self._pixels is None:
                self._pixels = self.decode(1)
            return self._pixels

    @property
    def is_decoded(self) -> bool:
        return self._pixels is not None

    @property
    def colours(self) -> Array:
        """A view of the pixels without alpha: 1, 3 or 4 (CMYK) channels."""
        return self.pixels[..., : self.space.channels]

    @property
    def alpha(self) -> Array | None:
        """An HxW view of the alpha channel, if there is one."""
        return self.pixels[..., -1] if not self.opaque and self.pixels.shape[2] > self.space.channels else None

    @property
    def as_exposed(self) -> Array:
        """The pixels on their file's own scale, which differs only for floats that are mostly over 1."""
        if self.metadata.exposure == 1:
            return self.pixels
        pixels = self.pixels.copy()
        pixels[..., : self.space.channels] *= self.metadata.exposure
        return pixels

    @property
    def focal(self) -> float | None:
        """The focal length in pixels, if the camera recorded its 35 mm equivalent."""
        millimetres = self.metadata.focal_35mm
        return millimetres * math.hypot(*self.size) / _FULL_FRAME_DIAGONAL if millimetres else None

    def size_within(self, longest_side: int) -> tuple[int, int]:
        """The picture's size, scaled down if need be so that no side is longer than this."""
        scale = min(1, longest_side / max(self.size))
        return max(1, round(self.size[0] * scale)), max(1, round(self.size[1] * scale))

    def resized(self, size: tuple[int, int]) -> Array:
        """The pixels, area-averaged to exactly (width, height). A picture not yet decoded stays so."""
        # Leave the last step to the area average, which is the better filter.
        shrink = max(1, int(min(self.size[0] / size[0], self.size[1] / size[1]) / 1.4))
        return _resize(self._at_hand(shrink), size)

    def preview(self, size: tuple[int, int]) -> Array:
        """The colours as uint8 RGB of exactly (width, height). Do not write to it."""
        return to_rgb8(self.resized(size)[..., : self.space.channels])

    def with_pixels(self, pixels: Array) -> "Picture":
        """Other pixels, of any size, with this picture's colour space and metadata."""
        rest = self.metadata, self.path, self.channel_axis
        return Picture.of(pixels, self.name, self.space, *rest, original=self.original or self)

    def in_space(self, space: ColourSpace) -> "Picture":
        """This picture in another colour space, converted when it is first needed."""
        if space == self.space:
            return self

        def converted(shrink: int) -> Array:
            return convert(self._at_hand(shrink), self.space, space)

        return replace(self, space=space, decode=converted, original=self.original or self)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the pixels, not the way to decode them."""
        rest = self.metadata, self.path, self.channel_axis, self.opaque, self.original
        return Picture.of, (self.pixels, self.name, self.space, *rest)

    def _at_hand(self, shrink: int) -> Array:
        with self._lock:
            return self.decode(shrink) if self._pixels is None else self._pixels


@dataclass(frozen=True, eq=False)
class Reference:
    """Another view of the scene: a still, or the chosen frames of a clip, in the photo's colour space."""

    name: str
    frames: tuple[Picture, ...]
    avoid: Mask | None = None  # in the frames' size: never copy from here
    prefer: Mask | None = None  # in the photo's size: use this reference here
    points: Array | None = None  # Nx4 matches placed by hand: photo x, y, reference x, y
    number: int | None = None  # its place in the caller's list, from 1, which may have held the photo itself too


def _resize(pixels: Array, size: tuple[int, int]) -> Array:
    height, width, channels = pixels.shape
    if (width, height) == size:
        return pixels
    if channels > 4:  # more than OpenCV averages at once
        return cv2.merge([_resize(pixels[..., :4], size), _resize(pixels[..., 4:], size)])
    if size[0] > width or size[1] > height:
        return cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR).reshape(size[1], size[0], channels)
    # Halving is several times quicker than the general case. It rounds an odd side, so the scale is kept apart from the
    # sides, and enough shrinking is left over for the last step to round them back.
    across, down = size[0] / width, size[1] / height
    while max(across, down) <= (1 / 4 if len(pixels) % 2 or pixels.shape[1] % 2 else 1 / 3):
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        across, down = 2 * across, 2 * down
    return cv2.resize(pixels, None, fx=across, fy=down, interpolation=cv2.INTER_AREA).reshape(*size[::-1], channels)
