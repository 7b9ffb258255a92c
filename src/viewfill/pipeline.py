"""Every job is a hole, filled from the best evidence first."""

import cv2
import numpy as np

from viewfill.align import Scene
from viewfill.align.sampling import sample
from viewfill.align.scene import UNRELATED
from viewfill.align.site import Site, find_sites
from viewfill.align.warp import Warp, align_view
from viewfill.arrays import Array, Mask, from_float, to_float, white
from viewfill.blend.tone import hide_seam, match_colour, match_sharpness
from viewfill.boxes import Box
from viewfill.filters import resize
from viewfill.images import Picture
from viewfill.options import Options
from viewfill.outcome import KEPT, SYNTHESISED, Outcome, ReferenceFit
from viewfill.patches import complete, grow_texture


def fill(scene: Scene, hole: Mask, options: Options, avoid: Mask | None = None, opaque: bool = False) -> Outcome:
    pixels, source, fits = _gather(scene, hole, options)
    unseen = source == SYNTHESISED
    if scene.view.unusable is not None:
        avoid = scene.view.unusable & ~hole if avoid is None else avoid | scene.view.unusable & ~hole
    settled = None
    if unseen.any():
        if options.progress:
            options.progress("synthesising", 0.5)
        settled = complete(pixels, unseen, avoid=avoid, patch_size=options.patch_size, seed=options.seed, fast=options.effort == "fast")
    if opaque and scene.photo.alpha is not None:
        pixels[hole, -1] = white(pixels.dtype)
    share = 1 - unseen.sum() / hole.sum()
    return Outcome(pixels, source, float(share), "views" if share else "patches", fits, settled)


def _gather(scene, hole, options):
    pixels, source = scene.photo.pixels.copy(), -hole.astype(np.int8)
    fits = []
    sites = find_sites(scene.view, hole, options.effort == "fast") if scene.references else []
    for index, frames in enumerate(scene.frames):
        if options.progress:
            options.progress("aligning", 0.0)
        matches = None if options.method == "patches" else scene.matches(index, frames[0], hole)
        fits.append(ReferenceFit(rejection=UNRELATED) if matches is None else ReferenceFit(len(matches)))
        for site in sites if matches is not None else ():
            if (source[site.box.slices] == SYNTHESISED).any() and (warp := align_view(site, frames[0], matches)):
                paste(site, warp, pixels, source, index + 1)
    return pixels, source, tuple(fits)


def paste(site: Site, warp: Warp, pixels: Array, source: Array, number: int) -> None:
    box = site.close.box
    layer = to_float(sample(warp.view.picture.colours, resize(warp.positions, box.size), cv2.INTER_CUBIC))
    channels = layer.shape[2]
    photo = to_float(pixels[box.slices][..., :channels])
    seen = resize(warp.sight.valid & ~warp.hidden, box.size)
    open_ = source[box.slices] == SYNTHESISED
    shared, region = seen & ~open_, seen & open_
    layer = hide_seam(match_sharpness(match_colour(layer, photo, shared), photo, shared), photo, shared, region)
    pixels[box.slices][region, :channels] = from_float(layer[region], pixels.dtype)
    pixels[box.slices][region, channels:] = white(pixels.dtype)
    source[box.slices][region] = number


def align(scene: Scene, hole: Mask | None, options: Options) -> Outcome:
    hole = np.zeros(scene.photo.size[::-1], bool) if hole is None else hole
    pixels, source = scene.photo.pixels.copy(), np.zeros(hole.shape, np.int8)
    matches = scene.matches(0, scene.frames[0][0], hole)
    warp = matches and align_view(Site(scene.view, hole, Box.of_size(scene.photo.size)), scene.frames[0][0], matches)
    if not warp:
        return Outcome(pixels, source, 0, "views", (ReferenceFit(rejection=UNRELATED),))
    layer = to_float(sample(warp.view.picture.colours, resize(warp.positions, scene.photo.size), cv2.INTER_CUBIC))
    pixels[..., : layer.shape[2]] = from_float(layer, pixels.dtype)
    return Outcome(pixels, resize(warp.sight.valid & ~warp.hidden, scene.photo.size).astype(np.int8), 1, "views", (ReferenceFit(len(matches)),))


def texture(sample: Picture, size: tuple[int, int], tile: bool, options: Options) -> Outcome:
    pixels, synthesised, settled = grow_texture(sample.pixels, size, tile=tile, patch_size=options.patch_size, seed=options.seed, fast=options.effort == "fast")
    return Outcome(pixels, np.where(synthesised, SYNTHESISED, KEPT).astype(np.int8), 0.0, "patches", (), settled)
