"""Order many views by how much they promise for a hole, at a small fraction of the cost of aligning one."""

from collections.abc import Sequence

import numpy as np

from viewfill.align.epipolar import fit_plane
from viewfill.align.scene import GLANCE, glance
from viewfill.align.view import View
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box
from viewfill.imaging.filters import cauchy
from viewfill.imaging.projection import magnification, transform
from viewfill.imaging.sampling import at_points
from viewfill.runtime.threads import each


def rank(photo: View, views: Sequence[View], hole: Mask, box: Box) -> list[int]:
    """The views' indices, best first. A view that reaches what the better ones miss moves up."""
    step = max(max(box.size) // 40, 1)
    spots = np.argwhere(hole[box.slices][::step, ::step])[:, ::-1] * step + np.array(box[:2], float)
    spots = spots if len(spots) else box.corners
    photo.features(*GLANCE)
    merits = np.array(each(lambda view: _merit(photo, view, hole, spots), views))
    order: list[int] = []
    need = np.ones(len(spots))
    for _ in views:
        promise = merits @ need
        promise[order] = -1
        order.append(int(promise.argmax()))
        need[merits[order[-1]] > 0] *= 0.3
        need /= need.max()
    return order


def _merit(photo: View, view: View, hole: Mask, spots: Array) -> Array:
    """What the view promises at each spot of the hole."""
    found = glance(photo, view)
    masked = at_points(hole, found.fixed)
    plane = fit_plane(found[~masked], max(photo.size) / 50)
    if plane is None:
        return np.zeros(len(spots))
    photo_from_view, on_plane = plane
    view_from_photo, centre = np.linalg.pinv(photo_from_view), spots.mean(0)
    support = cauchy(((found[~masked][on_plane].fixed - centre) ** 2).sum(1), max(photo.size) / 4).sum()
    # Matches that stay put inside the hole are on the thing itself, which then hides the same background.
    moved = np.hypot(*(transform(photo_from_view, found[masked].moving) - found[masked].fixed).T)
    still_there = (moved < max(photo.size) / 50).sum()
    there = transform(view_from_photo, spots)
    in_frame = ((there >= 0) & (there < view.size)).all(1)
    return in_frame * support * min(magnification(view_from_photo, centre), 1) / (1 + still_there) ** 2
