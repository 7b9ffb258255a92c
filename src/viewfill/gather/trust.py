"""Where the photo contradicts a warp at the rim, a guess is nearer the truth than the warp is."""

from dataclasses import replace

import numpy as np

from viewfill.align.hole_groups import Window
from viewfill.align.photometry import lit_like
from viewfill.align.warp import Warp
from viewfill.gather.difference import difference, in_shadow, standing_out
from viewfill.imaging.boxes import fitted
from viewfill.imaging.filters import dilate, distance_to, local_mean, resize
from viewfill.imaging.membrane import membrane


def distrusted(window: Window, warp: Warp) -> Warp:
    """`warp`, no longer valid in the parts of the hole whose nearest rim it gets wrong."""
    depth = distance_to(~window.hole).max()
    area = window.hole.size
    size = fitted(window.size, np.clip(area * (4 / depth) ** 2, min(15e3, area / 4), 120e3))
    guess_factor = 4 * min(depth * size[0] / window.size[0] / 12, 1) ** 2
    # The first pixels outside a tight mask still show the thing.
    photo = window.photo.resized(size).without(dilate(resize(window.hole, size), 1))
    image = lit_like(warp.image.resized(size), photo)
    shared = photo.valid & image.valid
    # A shadow in the photo is no fault of the warp's.
    shaded = in_shadow(image, photo)
    misfit = local_mean(np.minimum(difference(photo.rgb, image.rgb), difference(photo.rgb, shaded)) ** 2, shared, 2)
    variance = local_mean((photo.grey - local_mean(photo.grey, photo.valid, 4)) ** 2, photo.valid, 3)
    # A guess is only good where the photo is plain or the hole thin, and a shifted edge is better than an invented one.
    contradiction = misfit / (misfit + guess_factor * variance + 15**2)
    if not (contradiction[shared] > 0.5).any():
        return warp
    # It takes less contradiction to refuse what looks out of place too.
    inside = membrane(contradiction[..., None], shared)[..., 0]
    wrong = inside * (1 + 0.4 * standing_out(image.rgb, photo).clip(0, 3)) > 0.55
    wrong = resize(dilate(wrong & ~shared, 1) | wrong, window.size)
    return replace(warp, image=warp.image.without(wrong))
