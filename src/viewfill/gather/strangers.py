"""In a busy place, a reference may have a passer-by of its own just behind the hole, where the photo cannot tell."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from viewfill.align.hole_groups import Window
from viewfill.align.photometry import lit_like
from viewfill.align.view import WindowedView
from viewfill.gather.difference import mismatch, standing_out
from viewfill.gather.palette import colour_bins, palette, strangeness
from viewfill.gather.sources import Source
from viewfill.imaging.arrays import Mask
from viewfill.imaging.boxes import fitted, size_of
from viewfill.imaging.filters import blur, dilate, resize
from viewfill.imaging.graph_cut import cut_out, parts_of
from viewfill.imaging.superpixels import superpixels_of


def is_a_crowd(passers: Mask) -> bool:
    """Whether so many pass in the photo that more must be expected in its references."""
    return cv2.connectedComponents(resize(passers, fitted(size_of(passers), 450e3)).view(np.uint8))[0] - 1 >= 3


def without_strangers(window: Window, sources: Sequence[Source]) -> list[Source]:
    """The sources, less what looks foreign to the hole's surroundings and is confirmed by no other picture."""
    size = fitted(window.size, 60e3)
    photo = window.photo.resized(size)
    images = [lit_like(source.warp.image.resized(size), photo) for source in sources]
    wary = []
    for source, image in zip(sources, images, strict=True):
        confirmed = np.any([_agree(image, other) for other in (photo, *images) if other is not image], 0)
        strangers = resize(_strangers(image, photo, confirmed), window.size)
        wary.append(replace(source, warp=source.warp.blocking(strangers)))
    return wary


def _agree(first: WindowedView, second: WindowedView) -> Mask:
    return first.valid & second.valid & (blur(mismatch(first.rgb, second.rgb), 1.5) < 22)


def _strangers(image: WindowedView, photo: WindowedView, confirmed: Mask) -> Mask:
    bins = colour_bins(image.rgb)
    rarity = strangeness(palette(colour_bins(photo.rgb), photo.valid))[bins]
    foreign = np.minimum(standing_out(image.rgb, photo) - 1, rarity - np.median(rarity) - 0.5)
    strangers = np.zeros_like(confirmed)
    for box, part in parts_of(cut_out(superpixels_of(image.rgb, 4), foreign.clip(-0.5, 1.5) * image.valid, 2)):
        colours = palette(bins[box.slices], part)
        nearby = palette(bins[box.slices], confirmed[box.slices] & dilate(part, 2 * np.sqrt(part.sum())))
        # Scenery runs on into confirmed pixels, or has colours of which there is more all round.
        if (
            part.sum() > 30
            and confirmed[box.slices][part].mean() < 0.15
            and np.minimum(colours, nearby).sum() < 0.6 * colours.sum()
        ):
            strangers[box.slices] |= part | dilate(part, 3 + 0.15 * np.sqrt(part.sum())) & ~confirmed[box.slices]
    return strangers
