"""The shadow and the reflection of a thing: what differs from the references and hangs on to it."""

from collections.abc import Sequence

import cv2
import numpy as np

from viewfill.align.photometry import lit_like
from viewfill.align.view import WindowedView
from viewfill.gather.difference import edge_strength, outline_ratio
from viewfill.imaging.arrays import Mask
from viewfill.imaging.filters import blur, dilate
from viewfill.imaging.graph_cut import cut_out
from viewfill.imaging.superpixels import superpixels_of


def find_shadows(photo: WindowedView, thing: Mask, images: Sequence[WindowedView], only_darker: bool = False) -> Mask:
    """The pixels outside `thing` whose light it changes. `images` are the references, aligned with `photo`."""
    outside = photo.without(thing)
    images = [lit_like(image, outside) for image in images]
    # The light that is missing from every reference's account, after averaging misalignment away.
    change = np.full(thing.shape, np.inf, np.float32)
    for image in images:
        shared = outside.valid & image.valid
        lack = blur((image.rgb.astype(np.float32) - photo.rgb) * shared[..., None], 1.5)
        amount = lack.min(2) if only_darker else np.abs(lack).max(2)
        amount -= 0.15 * blur(edge_strength(image.rgb), 1.5)
        if only_darker:  # a shadow dims the texture under it, where misplaced things replace it
            dimmed = image.grey * (blur(photo.grey, 2) + 1) / (blur(image.grey, 2) + 1)
            amount -= 3 * blur(np.abs(dimmed - photo.grey), 2)
        change = np.where(shared, np.minimum(change, amount), change)
    seen = np.isfinite(change)
    if not seen.any():
        return seen
    threshold = 6 + 3 * np.median(np.abs(change[seen]))
    evidence = np.where(seen, np.clip(change / threshold - 1, -1, 1), -0.1)
    evidence[thing] = 1
    count, parts = cv2.connectedComponents((cut_out(superpixels_of(photo.rgb, 5), evidence, 1) & ~thing).view(np.uint8))
    attached = np.bincount(parts[dilate(thing, 4)], minlength=count) > 0
    # Something that only a reference shows differs too, but its outline is there and not here.
    ours = (
        np.max([outline_ratio(parts, count, photo.rgb, image.rgb, outside.valid & image.valid) for image in images], 0)
        > 0.7
    )
    plausible = np.bincount(parts.ravel()) < (1 if only_darker else 6) * thing.sum()
    return dilate((attached & ours & plausible)[parts] & (parts > 0), 3) & ~thing
