"""A reference's full-size pixels, in the photo's view and colours, a tile at a time."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from viewfill.align.sampling import sample
from viewfill.align.site import Canvas
from viewfill.align.warp import Warp
from viewfill.arrays import Array, Mask, from_float, to_float
from viewfill.blend.colour import fit_colour, recolour
from viewfill.boxes import Box
from viewfill.filters import resize
from viewfill.threads import each

_TILE = 512  # working tile by tile keeps time and memory in step with the hole, not with the box round it


class Layer:
    """A warp, with its colours fitted to `photo` (the canvas's box) on `shared` (on the canvas).

    Boxes count from the corner of the canvas's box.
    """

    def __init__(self, canvas: Canvas, warp: Warp, photo: Array, shared: Mask) -> None:
        self.canvas, self._warp = canvas, warp
        self._colours = warp.view.picture.colours
        ours, theirs = to_float(sample(self._colours, warp.positions)), to_float(resize(photo, canvas.size))
        self._colour_map = fit_colour(ours, theirs, shared)
        self.shortfall = theirs - recolour(ours, self._colour_map)  # on the canvas

    def pixels(self, box: Box) -> Array:
        """Floats. The warps are composed, so the original is sampled only once."""
        seen = sample(self._colours, self.enlarged(self._warp.positions, box), cv2.INTER_CUBIC)
        return recolour(to_float(seen), self._colour_map)

    def enlarged(self, array: Array, box: Box) -> Array:
        """The part of an array on the canvas that lies under `box`, at full size. A mask errs towards true."""
        size, full_size = self.canvas.size, self.canvas.box.size
        if size == full_size:
            return array[box.slices]
        canvas_from_box = Box.of_size(full_size).resized_from_frame(size) @ box.frame_from_resized(box.size)
        source = array.view(np.uint8) * np.uint8(255) if array.dtype == bool else array
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        found = cv2.warpAffine(source, canvas_from_box[:2], box.size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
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
