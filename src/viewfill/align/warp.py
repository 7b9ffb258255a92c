"""3DFill's two stages for one view: the 3D projection, then the 2D correction round the hole."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from viewfill.align.mesh import correct
from viewfill.align.projection import pixel_grid, transform
from viewfill.align.relief import Relief
from viewfill.align.render import rasterise
from viewfill.align.site import Canvas
from viewfill.align.view import Sight, View
from viewfill.arrays import Array, Mask
from viewfill.filters import dilate, distance_to


@dataclass(frozen=True)
class Warp:
    """A view as the photo's camera would see it, on a canvas."""

    view: View
    positions: Array  # where each pixel is in the full-size view
    sight: Sight  # valid where it may be copied: in the view's frame, and neither torn nor blocked
    torn: Mask  # hidden in the view behind something nearer, or seen too obliquely
    blocked: Mask  # behind an obstacle
    doubt: Array  # roughly how many pixels out of place each pixel may be

    @property
    def visible(self) -> Sight:
        """All that the view shows of the canvas, whether or not it may be copied."""
        return Sight(self.sight.rgb, self.view.shows(self.positions) & ~self.torn)

    def blocking(self, obstacles: Mask) -> "Warp":
        return replace(self, sight=self.sight.without(obstacles), blocked=self.blocked | obstacles)


def warp_onto(canvas: Canvas, relief: Relief) -> Warp:
    rig, view = relief.rig, relief.view
    canvas_from_plate = np.linalg.solve(canvas.photo_from_canvas, rig.host.view_from_canvas)
    zoom, grid = canvas_from_plate[0, 0], pixel_grid(canvas.size)
    on_plate, extent = rasterise(transform(canvas_from_plate, relief.landing), relief.parallax, *canvas.size)
    bare = extent == 0
    on_plate[bare] = transform(np.linalg.inv(canvas_from_plate), grid[bare])
    torn = bare | (extent > 5 * zoom)

    coarse = view.look(transform(rig.plate.view_from_canvas, on_plate)).without(torn | _at(relief.blocked, on_plate))
    corrected = grid + correct(canvas.photo.without(dilate(canvas.hole, 1)), coarse)

    on_plate, torn = _at(on_plate, corrected), _at(torn, corrected)
    positions, blocked = transform(rig.plate.view_from_canvas, on_plate), _at(relief.blocked, on_plate)
    doubt = _at(_doubt(relief) * np.float32(zoom), on_plate)
    return Warp(view, positions, view.look(positions).without(torn | blocked), torn, blocked, doubt)


def _doubt(relief: Relief) -> Array:
    """Depth is less sure the more the scene's depth varies, and the further from a measured pixel."""
    measured = relief.measured.weight > 0.2
    return np.minimum(distance_to(measured) / max(measured.shape) * 4, 1) * np.float32(relief.spread)


def _at(array: Array, positions: Array) -> Array:
    if array.dtype == bool:
        return _at(array.view(np.uint8), positions).view(bool)
    return cv2.remap(array, positions, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
