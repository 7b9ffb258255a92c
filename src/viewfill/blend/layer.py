"""A reference's full-size pixels, in the photo's view and colours, a tile at a time."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from viewfill.align.hole_groups import Window
from viewfill.align.warp import Warp
from viewfill.imaging.arrays import Array, Mask, from_float, to_float
from viewfill.imaging.boxes import Box, size_of
from viewfill.imaging.colour import fit_colour, recolour
from viewfill.imaging.filters import resize
from viewfill.imaging.sampling import sample
from viewfill.runtime.threads import each

_TILE = 512  # working tile by tile keeps time and memory in step with the hole, not with the box round it


class Layer:
    """A warp, with its colours fitted to `photo` (the window's box) on `shared` (on the window).

    `photo` and `preview` are floats on the window. Boxes count from the corner of the window's box.
    """

    def __init__(self, window: Window, warp: Warp, photo: Array, shared: Mask) -> None:
        self.window, self._warp = window, warp
        self._colours = warp.view.picture.colours
        self.photo = to_float(resize(photo, window.size))
        seen = to_float(sample(self._colours, warp.positions))
        self._colour_map = fit_colour(seen, self.photo, shared)
        self.preview = recolour(seen, self._colour_map)

    @property
    def shortfall(self) -> Array:
        return self.photo - self.preview

    def pixels(self, box: Box) -> Array:
        """Floats. The warps are composed, so the original is sampled only once."""
        seen = sample(self._colours, self.enlarged(self._warp.positions, box), cv2.INTER_CUBIC)
        return recolour(to_float(seen), self._colour_map)

    def enlarged(self, array: Array, box: Box) -> Array:
        """The part of an array over the window that lies under `box`, at full size. A mask errs towards true."""
        size, full_size = size_of(array), self.window.box.size
        if size == full_size:
            return array[box.slices]
        window_from_box = Box.of_size(full_size).resized_from_frame(size) @ box.frame_from_resized(box.size)
        source = array.view(np.uint8) * np.uint8(255) if array.dtype == bool else array
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        found = cv2.warpAffine(source, window_from_box[:2], box.size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return found > 0 if array.dtype == bool else found.reshape(found.shape[:2] + array.shape[2:])


def draw(target: Array, where: Mask, render: Callable[[Box], Array]) -> None:
    """Write the floats that `render` gives for each tile into `target`, in place, at `where`."""
    tiles = list(_tiles(where))
    # Nothing is written until all is rendered, because a tile may read its neighbours' pixels.
    for tile, patch in zip(tiles, each(lambda tile: from_float(render(tile), target.dtype), tiles), strict=True):
        np.copyto(target[tile.slices], patch, where=np.repeat(where[tile.slices][..., None], patch.shape[2], 2))


def _tiles(mask: Mask) -> Iterator[Box]:
    whole = Box.around(mask)
    for top in range(whole.top, whole.bottom, _TILE):
        for left in range(whole.left, whole.right, _TILE):
            used = Box.around(mask[top : top + _TILE, left : left + _TILE])
            if used.area:
                yield Box(left + used.left, top + used.top, left + used.right, top + used.bottom)
