"""Every job is a hole, filled from the best evidence first: align, gather, blend, and synthesise what is left."""

from viewfill import learned
from viewfill.align import Scene
from viewfill.align.hole_groups import BUDGETS, hole_groups
from viewfill.gather.choice import share_out
from viewfill.gather.sources import find_sources
from viewfill.gather.strangers import without_strangers
from viewfill.imaging.arrays import Array, Mask
from viewfill.options import Options
from viewfill.pipeline.draft import Draft
from viewfill.pipeline.outcome import KEPT, Outcome
from viewfill.pipeline.synthesis import synthesise
from viewfill.runtime.threads import serial_blas


@serial_blas()
def fill(scene: Scene, hole: Mask, options: Options, avoid: Mask | None = None, opaque: bool = False) -> Outcome:
    """Fill `hole`. Synthesis never copies from `avoid`. With `opaque`, the fill's alpha is full."""
    draft = Draft(scene.photo, hole, len(scene.references), options)

    if options.method == "3dfill":
        with draft.step("aligning", 0):
            draft.take(*learned.fill_3dfill(scene.photo, scene.references[0].frames[0], hole, options))
    elif options.method == "auto" and scene.references:
        depth = depth_prior(scene, options)
        groups = hole_groups(scene.view, hole, BUDGETS[options.effort])
        for done, group in enumerate(groups):
            with draft.step("aligning", done / len(groups)):
                sources, fits = find_sources(scene, group, depth)
                draft.note(group, sources, fits)
            with draft.step("blending", done / len(groups)):
                if options.crowded:
                    sources = without_strangers(group.close, sources)
                for source, region in share_out(scene, group.close, sources):
                    draft.paste(group, source, region)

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
