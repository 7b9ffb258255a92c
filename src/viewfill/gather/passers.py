"""With no mask: find what stands in the photo that the other views show to be passing."""

from collections.abc import Sequence
from itertools import combinations

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes

from viewfill.align.facets import cut_facets
from viewfill.align.projection import displace, parallax_between, transform
from viewfill.align.relief import Relief
from viewfill.align.sampling import sample
from viewfill.align.projection import pixel_grid
from viewfill.align.site import Canvas
from viewfill.align.view import Sight
from viewfill.arrays import Array, Mask
from viewfill.boxes import Box
from viewfill.filters import blur, dilate, distance_to, erode
from viewfill.gather.cut import cut_out
from viewfill.gather.difference import edge_strength, mismatch, outline_ratio, shaded_like
from viewfill.gather.lookalike import locate
from viewfill.gather.palette import colour_bins, odds, palette
from viewfill.gather.sources import Source
from viewfill.tune import T

DEBUG = {}
def find_passers(canvas: Canvas, sources: Sequence[Source], keep: Mask | None) -> Mask:
    """Whole passing things, on the canvas."""
    photo = canvas.photo
    if not sources:
        return canvas.hole
    reliefs = [source.relief for source in sources]
    sights = [shaded_like(source.warp.sight, photo) for source in sources]
    apart = np.array([np.where(sight.valid & photo.valid, mismatch(photo.rgb, sight.rgb), np.inf) for sight in sights])
    least = apart.min(0)
    seen = np.isfinite(least)
    if not seen.any():
        return seen
    among = np.full_like(least, np.inf)
    for first, second in combinations(sights, 2):
        among = np.where(first.valid & second.valid, np.minimum(among, mismatch(first.rgb, second.rgb)), among)
    # How much the views differ where nothing passes: what two references do, else what the texture suggests.
    texture = blur(np.min([edge_strength(sight.rgb) for sight in sights], 0), 2)
    usual = np.minimum(among, T("ptex", 0.25) * texture + np.median(least[seen]))
    evidence = np.where(seen, np.clip(np.log((least + 1) / (T("pk", 1.3) * usual + T("pc", 12))), -T("pneg", 1), 1.2), -0.03).astype(np.float32)

    facets = cut_facets(photo.rgb, 5)
    count, parts = cv2.connectedComponents(binary_fill_holes(cut_out(facets, evidence, T("pcoh", 1.5))).view(np.uint8))
    bins = colour_bins(photo.rgb)
    outlines = np.array([np.where(np.bincount(parts[sight.valid], minlength=count) > 0.3 * np.bincount(parts.ravel()), outline_ratio(parts, count, photo.rgb, sight.rgb, sight.valid), np.nan) for sight in sights])
    whole = np.full_like(evidence, -1)
    DEBUG.update(evidence=evidence, parts=parts, rows=[], sights=sights)
    for number in range(1, count):
        part = parts == number
        if part.sum() < 1.5e-4 * part.size or np.isnan(outlines[:, number]).all():
            continue
        box = Box.around(part)
        box = box.grown(max(box.size) + 8) & Box.of_size(photo.size)
        at = box.slices
        inside = part[at]
        surround = ~dilate(inside, 2) & (parts[at] == 0)
        ours = palette(bins[at], inside)
        # Leaves, water and misplaced texture keep the colours that the references have there.
        novelty = min((_novelty(ours, palette(colour_bins(sight.rgb[at]), dilate(inside, 4) & sight.valid[at])) for sight in sights))
        outline = np.nanmedian(outlines[:, number])
        witnessed = np.mean(among[at][inside] < 0.5 * least[at][inside])
        strength = evidence[at][inside].mean()
        row = dict(n=number, area=int(part.sum()), novelty=novelty, outline=outline, witnessed=witnessed, strength=strength, thick=float(distance_to(~inside).max()))
        DEBUG['rows'].append(row)
        if novelty < T("pnov", 0.3) or np.log(outline) + T("pwit", 0.5) * witnessed < T("pown", 0.4):
            continue
        row['static'] = static = np.mean([_stands_still(canvas, part, relief) for relief in reliefs])
        if static >= 0.5:
            continue
        row['ok'] = True
        look = np.clip(odds(ours, palette(bins[at], surround))[bins[at]] - 0.5, -1, 2)
        nearness = np.exp(-distance_to(inside) / max(box.size) * 4)
        grown = evidence[at] + T("plook", 0.5) * look * nearness - 0.5 * (1 - nearness) * seen[at] + 0.5 * inside
        whole[at] = np.maximum(whole[at], grown)
    return dilate(binary_fill_holes(cut_out(facets, whole, T("pcoh", 1.5))), T("pdil", 3))


def _novelty(ours: Array, theirs: Array) -> float:
    """The share of the first palette that the second cannot account for."""
    return float(1 - np.minimum(ours / ours.sum(), 2 * theirs / max(theirs.sum(), 1)).sum())


def _stands_still(canvas: Canvas, part: Mask, relief: Relief) -> bool:
    """Whether the reference shows the same thing just where parallax alone could put it."""
    rig = relief.rig
    host = rig.host.sight
    thing = sample(part, transform(np.linalg.solve(canvas.photo_from_canvas, rig.host.view_from_canvas), pixel_grid(host.size)))
    plate_from_host = locate(host.rgb, thing, rig.plate.sight.rgb)
    if plate_from_host is None:
        return False
    here = np.argwhere(thing).mean(0)[::-1]
    there = plate_from_host @ (*here, 1)
    return bool(np.hypot(*(displace(rig.epipole, there, parallax_between(rig.epipole, there, here)) - here)) < 1.5)
