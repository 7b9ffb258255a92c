"""Every job is a hole, filled from the best evidence first: align, gather, blend, and synthesise what is left."""

from viewfill import learned
from viewfill.align import Scene
from viewfill.align.hole_groups import BUDGETS, hole_groups
from viewfill.errors import InputError
from viewfill.gather.offers import gather_offers
from viewfill.imaging.arrays import Array, Mask
from viewfill.options import Options
from viewfill.pipeline.draft import Draft
from viewfill.pipeline.outcome import KEPT, Outcome
from viewfill.pipeline.synthesis import synthesise
from viewfill.recognition import Models
from viewfill.runtime.threads import serial_blas


@serial_blas()
def fill(
    scene: Scene,
    hole: Mask,
    avoid: Mask | None,
    options: Options,
    models: Models | None = None,
    opaque: bool = False,
    is_passing: bool = False,
) -> Outcome:
    """Fill `hole`. Synthesis never copies from `avoid`. With `opaque`, the fill's alpha is full.

    With `is_passing`, the hole holds only what the references have shown to be passing.
    """
    draft = Draft(scene.photo, hole, len(scene.references), options)

    if options.method == "3dfill":
        with draft.step("aligning", 0):
            if scene.references[0].avoid is not None:
                raise InputError("avoid on a reference does not apply to the method 3dfill. Use the method auto.")
            draft.take(*learned.fill_3dfill(scene.photo, scene.references[0].frames[0], hole, options))
    elif options.method == "auto" and scene.references:
        depth = depth_prior(scene, options)
        groups = hole_groups(scene.view, hole, BUDGETS[options.effort])
        for done, group in enumerate(groups):
            with draft.step("aligning", done / len(groups)):
                offers, fits = gather_offers(scene, group, models, depth, options.crowded, is_passing)
            with draft.step("blending", done / len(groups)):
                draft.copy(group, offers, fits)

    with draft.step("synthesising", 0):
        settled = synthesise(draft.pixels, draft.waiting, scene.photo, avoid, options)

    outcome = draft.outcome(settled, opaque)
    if options.refine:
        colours = outcome.pixels[..., : scene.photo.space.channels]
        weights = None if options.method == "3dfill" else options.weights
        learned.refine_fill(colours, hole, outcome.source > KEPT, outcome.confidence, options.seed, weights)
    return outcome


def depth_prior(scene: Scene, options: Options) -> Array | None:
    """The first reference's inverse depth, if the user named a model or a map."""
    first = scene.references[0].frames[0]
    return None if options.depth is None else learned.inverse_depth(options.depth, first, first.size_within(512))
