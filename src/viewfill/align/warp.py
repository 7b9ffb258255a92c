"""3DFill's two stages for one view: the 3D projection, then the 2D correction round the hole."""

from dataclasses import dataclass

import cv2
import numpy as np

from viewfill.align.features import Matches
from viewfill.align.mesh import correct
from viewfill.align.projection import displace, pixel_grid, transform
from viewfill.align.render import rasterise
from viewfill.align.rig import Placement, Rig, rig_up
from viewfill.align.site import Site
from viewfill.align.stereo import Measurement, measure, measure_matches
from viewfill.align.surface import fit_surface
from viewfill.align.view import Sight, View
from viewfill.arrays import Array, Mask
from viewfill.boxes import Box, scaled, size_of
from viewfill.filters import dilate
from viewfill.tune import T


@dataclass(frozen=True)
class Warp:
    """A view as the photo's camera would see it, on a site's close canvas."""

    view: View
    positions: Array  # where each pixel is in the full-size view
    sight: Sight  # valid inside the view's frame
    hidden: Mask  # behind something in the view, or seen too obliquely to copy


def align_view(site: Site, view: View, matches: Matches) -> Warp | None:
    rig = rig_up(Placement(site.view, site.wide.photo_from_canvas, site.wide.photo), view, matches)
    if rig is None:
        return None
    rig = shrink(rig)
    return finish(site, rig, fit_surface(rig.plate.sight, measure(rig) + measure_matches(rig)))


def shrink(rig):
    return rig.resized(scaled(rig.plate.sight.size, min(1, np.sqrt(T("stereo", 65e3) / rig.plate.sight.valid.size))))


def finish(site, rig, parallax):
    close, size, epipole = site.close, size_of(parallax), rig.epipole
    close_from_small = np.linalg.solve(close.photo_from_canvas, rig.host.view_from_canvas)
    if abs(epipole[2]) > 1e-9:
        parallax = (np.maximum(parallax * epipole[2], -0.8) / epipole[2]).astype(np.float32)
    landing = transform(close_from_small, displace(epipole, pixel_grid(size), parallax))
    origin, extent = rasterise(landing, parallax, *close.size)
    bare = extent == 0
    if bare.any():
        origin[bare] = transform(np.linalg.inv(close_from_small), pixel_grid(close.size)[bare])
    torn = bare | (extent > T("tear", 5) * close_from_small[0, 0])
    positions = transform(rig.plate.view_from_canvas, origin)
    view = rig.plate.view
    coarse = view.look(positions).without(torn)
    target = pixel_grid(close.size) + correct(close.photo.without(dilate(close.hole, 1)), coarse)
    positions = cv2.remap(positions, target, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    hidden = cv2.remap(torn.view(np.uint8), target, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE) > 0
    return Warp(view, positions, view.look(positions), hidden)
