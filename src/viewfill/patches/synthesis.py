"""One job from start to finish: choose the scales, choose the patches, paste them."""

import numpy as np

from viewfill.imaging.arrays import Array
from viewfill.patches import estimates, pyramid, rendering, scales, working_copy
from viewfill.patches.job import Job, Report
from viewfill.patches.multiscale import Chooser
from viewfill.patches.recipe import Recipe
from viewfill.patches.windows import depth_of


def synthesise(job: Job, recipe: Recipe, rng: np.random.Generator, progress: Report) -> Array:
    """Fill the job's hole. Returns (x, y, patch size) of the coarsest level's nodes, in the order they were settled."""
    progress(0)
    depth = depth_of(job.hole)
    factor = scales.reduction(job.hole.shape, depth, recipe)
    small, depth = working_copy.reduced(job, factor), depth / factor
    gaps = scales.lattice_gaps(small.hole, depth, factor, recipe)
    if len(gaps) == 1 and recipe.guess:
        recipe = recipe.for_thin_hole()
    work = working_copy.padded(small, gaps)

    axes = pyramid.colour_axes(work)
    levels = pyramid.build(work, axes, gaps, small.hole.shape, recipe.texture)
    if levels:
        guesses = estimates.guesses(levels, recipe.guessed_pixels) if recipe.guess else [None] * len(levels)
        chooser = Chooser(recipe, rng, depth, factor, job.layout)
        mosaic, settled = chooser.coarse_to_fine(levels, guesses, progress)
        rendering.paste(job, work, factor, mosaic.recoloured(axes), mosaic.cut(levels[0].features), recipe)
    else:
        rendering.paste_smooth(job, work, factor)
        settled = np.empty((0, 3), int)
    progress(1)
    # A patch may hang over the frame, but its node is reported inside.
    settled[:, :2] = np.minimum(settled[:, :2], np.array(job.hole.shape[::-1]) - 1)
    return settled
