"""Every job is a hole, filled from the best evidence first: align, gather, blend, and synthesise what is left."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from viewfill import learned
from viewfill.align import Scene
from viewfill.align.site import BUDGETS, WHOLE_PICTURE, Site, find_sites
from viewfill.align.view import View
from viewfill.arrays import Array, Mask, white
from viewfill.blend.layer import Layer, draw
from viewfill.confidence import confidence, copy_error
from viewfill.draft import Draft
from viewfill.errors import InputError
from viewfill.filters import resize
from viewfill.gather.choice import share_out
from viewfill.gather.passers import find_passers
from viewfill.gather.shadows import find_shadows
from viewfill.gather.sources import find_sources
from viewfill.gather.strangers import without_strangers
from viewfill.images import Picture
from viewfill.options import Options
from viewfill.outcome import KEPT, SYNTHESISED, Outcome
from viewfill.patches import complete, grow_texture
from viewfill.threads import serial_blas


@serial_blas()
def fill(scene: Scene, hole: Mask, options: Options, avoid: Mask | None = None, opaque: bool = False) -> Outcome:
    """Fill `hole`. Synthesis never copies from `avoid`. With `opaque`, the fill's alpha is full."""
    draft = Draft(scene.photo, hole, len(scene.references), options.progress)
    if options.method == "3dfill":
        with draft.step("aligning", 0):
            draft.take(*learned.fill_3dfill(scene.photo, _first_frame(scene), hole, options))
    elif scene.references and options.method == "auto":
        depth = _depth(scene, options)
        sites = find_sites(scene.view, hole, BUDGETS[options.effort])
        for done, site in enumerate(sites):
            with draft.step("aligning", done / len(sites)):
                sources, fits = find_sources(scene, site, depth)
                draft.note(fits)
            with draft.step("blending", done / len(sites)):
                if options.crowded:
                    sources = without_strangers(site.close, sources)
                for source, region in share_out(scene, site.close, sources):
                    draft.paste(site, source, region)
    with draft.step("synthesising", 0):
        settled = complete(
            draft.pixels, draft.waiting, avoid=View(scene.photo, avoid).unusable, **_patch_options(options)
        )
    if opaque and scene.photo.alpha is not None:
        np.copyto(draft.pixels[..., -1], white(draft.pixels.dtype), "unsafe", hole)
    outcome = draft.outcome(settled)
    if options.refine:
        colours = outcome.pixels[..., : scene.photo.space.channels]
        learned.refine_fill(colours, hole, outcome.source > KEPT, outcome.confidence, options.seed)
    return outcome


@serial_blas()
def passers_by(scene: Scene, keep: Mask | None, options: Options) -> Mask:
    """The things in the photo that the references show to be passing, with their shadows."""
    site = Site.whole(scene.view, None, WHOLE_PICTURE[options.effort])
    sources, _ = find_sources(scene, site, tick=partial(_report, options, "comparing", 0))
    passing = resize(
        find_passers(site.close, sources, None if keep is None else site.close.mask(keep)), scene.photo.size
    )
    return passing if keep is None else passing & ~keep


@serial_blas()
def with_shadow(scene: Scene, hole: Mask, options: Options) -> Mask:
    """The shadow and reflection of what is in the hole."""
    site = Site.whole(scene.view, hole, WHOLE_PICTURE[options.effort])
    sources, _ = find_sources(scene, site, tick=partial(_report, options, "comparing", 0))
    shadows = find_shadows(site.close.photo, site.close.hole, [source.warp.visible for source in sources])
    return resize(shadows, scene.photo.size)


@serial_blas()
def align(scene: Scene, hole: Mask | None, options: Options) -> Outcome:
    """The first reference as the photo's camera would see it. The source is KEPT where it sees nothing."""
    scene = scene.with_references(scene.references[:1])
    site = Site.whole(scene.view, hole, WHOLE_PICTURE[options.effort])
    sources, fits = find_sources(scene, site, _depth(scene, options), partial(_report, options, "aligning", 0))
    pixels, seen = np.zeros_like(scene.photo.pixels), np.zeros(site.hole.shape, bool)
    if not sources:
        return Outcome(pixels, seen.view(np.int8), 0, "views", tuple(fits))
    best = min(sources, key=lambda source: source.rim_error)
    warp = best.warp
    layer = Layer(site.close, warp, scene.photo.colours, site.close.photo.valid & warp.sight.valid)
    visible = warp.visible.valid
    seen = resize(visible, scene.photo.size)
    draw(pixels[..., : scene.photo.space.channels], seen, layer.pixels)
    certainty = confidence([(1, copy_error(site.close, warp, visible))]) if visible.any() else 0
    return Outcome(pixels, seen.view(np.int8), certainty, "views", (replace(fits[0], rejection=None),))


@serial_blas()
def texture(sample: Picture, size: tuple[int, int], tile: bool, options: Options) -> Outcome:
    pixels, synthesised, settled = grow_texture(
        sample.pixels, size, tile=tile, avoid=View(sample).unusable, **_patch_options(options)
    )
    return Outcome(pixels, synthesised.view(np.int8) * np.int8(SYNTHESISED), 0.0, "patches", (), settled)


def _first_frame(scene: Scene) -> Picture:
    if not scene.references:
        raise InputError(f"{scene.photo.name}: the 3dfill method needs a reference. Give one, or use the method auto.")
    return scene.references[0].frames[0]


def _depth(scene: Scene, options: Options) -> Array | None:
    first = _first_frame(scene)
    return None if options.depth is None else learned.inverse_depth(options.depth, first, first.size_within(512))


def _patch_options(options: Options) -> dict[str, Any]:
    progress = partial(_report, options, "synthesising")
    return {
        "patch_size": options.patch_size,
        "seed": options.seed,
        "fast": options.effort == "fast",
        "progress": progress,
    }


def _report(options: Options, step: str, fraction: float) -> None:
    if options.progress:
        options.progress(step, fraction)
