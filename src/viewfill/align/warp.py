"""3DFill's two stages for one view: the 3D projection, then the 2D correction round the hole."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from viewfill.align.depth_map import DepthMap
from viewfill.align.hole_groups import Window
from viewfill.align.mesh import correct
from viewfill.align.photometry import alike, lit_like
from viewfill.align.render import rasterise
from viewfill.align.view import View, WindowedView
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import fitted
from viewfill.imaging.filters import dilate, distance_to, erode, resize
from viewfill.imaging.projection import pixel_grid, transform

_MARGIN = 0.08  # of the window: how loose a mask may be
_MARGIN_AREA = 25e3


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
    corrected = grid + correct(_background(window, coarse), coarse)

    on_reference, torn = _at(on_reference, corrected), _at(torn, corrected)
    positions = transform(pair.reference.view_from_window, on_reference)
    doubt = _at(_doubt(depth_map) * np.float32(zoom), on_reference)
    return Warp(view, positions, view.look(positions).without(torn), torn, view.blocked(positions), doubt)


def _background(window: Window, coarse: WindowedView) -> WindowedView:
    """The photo outside the hole, and inside it where a loose mask leaves what the reference shows too."""
    outside = window.photo.without(dilate(window.hole, 1))
    if not window.hole.any():
        return outside
    size = fitted(window.size, min(_MARGIN_AREA, window.hole.size / 4))
    photo = window.photo.resized(size)
    reference = lit_like(coarse.resized(size), photo)
    margin = erode(alike(photo.rgb, reference.rgb) & reference.valid, 1) & dilate(photo.valid, _MARGIN * max(size))
    return WindowedView(outside.rgb, outside.valid | resize(margin, window.size) & (window.photo.valid | window.hole))


def _doubt(depth_map: DepthMap) -> Array:
    """Depth is less sure the more the scene's depth varies, and the further from a measured pixel."""
    measured = depth_map.measured.weight > 0.2
    return np.minimum(distance_to(measured) / max(measured.shape) * 4, 1) * np.float32(depth_map.spread)


def _at(array: Array, positions: Array) -> Array:
    if array.dtype == bool:
        return _at(array.view(np.uint8), positions).view(bool)
    return cv2.remap(array, positions, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
