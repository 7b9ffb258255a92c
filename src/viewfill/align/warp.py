"""3DFill's two stages for one view: the 3D projection, then the 2D correction round the hole."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from viewfill.align.depth_map import DepthMap
from viewfill.align.hole_groups import Window
from viewfill.align.mesh import correct
from viewfill.align.render import rasterise
from viewfill.align.view import View, WindowedView
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.filters import dilate, distance_to
from viewfill.imaging.projection import pixel_grid, transform


@dataclass(frozen=True)
class Warp:
    """A view as the photo's camera would see it, on a window."""

    view: View
    positions: Array  # where each pixel is in the full-size view
    image: WindowedView  # valid where it may be copied: in the view's frame, and neither torn nor blocked
    torn: Mask  # hidden in the view behind something nearer, or seen too obliquely
    blocked: Mask  # behind an obstacle
    doubt: Array  # roughly how many pixels out of place each pixel may be

    @property
    def visible(self) -> WindowedView:
        """All that the view shows of the window, whether or not it may be copied."""
        return WindowedView(self.image.rgb, self.view.shows(self.positions) & ~self.torn)

    def blocking(self, obstacles: Mask) -> "Warp":
        return replace(self, image=self.image.without(obstacles), blocked=self.blocked | obstacles)


def warp_onto(window: Window, depth_map: DepthMap) -> Warp:
    pair, view = depth_map.pair, depth_map.view
    window_from_reference = np.linalg.solve(window.photo_from_window, pair.target.view_from_window)
    zoom, grid = window_from_reference[0, 0], pixel_grid(window.size)
    on_reference, extent = rasterise(
        transform(window_from_reference, depth_map.landing), depth_map.parallax, *window.size
    )
    bare = extent == 0
    on_reference[bare] = transform(np.linalg.inv(window_from_reference), grid[bare])
    torn = bare | (extent > 5 * zoom)

    coarse = view.look(transform(pair.reference.view_from_window, on_reference)).without(torn)
    corrected = grid + correct(window.photo.without(dilate(window.hole, 1)), coarse)

    on_reference, torn = _at(on_reference, corrected), _at(torn, corrected)
    positions = transform(pair.reference.view_from_window, on_reference)
    doubt = _at(_doubt(depth_map) * np.float32(zoom), on_reference)
    return Warp(view, positions, view.look(positions).without(torn), torn, view.blocked(positions), doubt)


def _doubt(depth_map: DepthMap) -> Array:
    """Depth is less sure the more the scene's depth varies, and the further from a measured pixel."""
    measured = depth_map.measured.weight > 0.2
    return np.minimum(distance_to(measured) / max(measured.shape) * 4, 1) * np.float32(depth_map.spread)


def _at(array: Array, positions: Array) -> Array:
    if array.dtype == bool:
        return _at(array.view(np.uint8), positions).view(bool)
    return cv2.remap(array, positions, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
