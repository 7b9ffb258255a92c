"""Every job is a hole, filled from the best evidence first: align, gather, blend, and synthesise what is left."""

from viewfill import learned
from viewfill.align import Scene
from viewfill.align.site import BUDGETS, find_sites
from viewfill.arrays import Array, Mask
from viewfill.draft import Draft
from viewfill.gather.choice import share_out
from viewfill.gather.sources import find_sources
from viewfill.gather.strangers import without_strangers
from viewfill.options import Options
from viewfill.outcome import KEPT, Outcome
from viewfill.synthesis import synthesise
from viewfill.threads import serial_blas


@serial_blas()
def fill(scene: Scene, hole: Mask, options: Options, avoid: Mask | None = None, opaque: bool = False) -> Outcome:
    """Fill `hole`. Synthesis never copies from `avoid`. With `opaque`, the fill's alpha is full."""
    draft = Draft(scene.photo, hole, len(scene.references), options)

    if options.method == "3dfill":
        with draft.step("aligning", 0):
            draft.take(*learned.fill_3dfill(scene.photo, scene.references[0].frames[0], hole, options))
    elif options.method == "auto" and scene.references:
        depth = depth_prior(scene, options)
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
        settled = synthesise(draft.pixels, draft.waiting, scene.photo, avoid, options)

    outcome = draft.outcome(settled, opaque)
    if options.refine:
        colours = outcome.pixels[..., : scene.photo.space.channels]
        learned.refine_fill(colours, hole, outcome.source > KEPT, outcome.confidence, options.seed)
    return outcome


def depth_prior(scene: Scene, options: Options) -> Array | None:
    """The first reference's inverse depth, if the user named a model or a map."""
    first = scene.references[0].frames[0]
    return None if options.depth is None else learned.inverse_depth(options.depth, first, first.size_within(512))
