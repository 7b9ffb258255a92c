"""A whole reference as the photo's camera would see it."""

from dataclasses import replace
from functools import partial

import numpy as np

from viewfill.align import Scene
from viewfill.align.hole_groups import WHOLE_PICTURE, HoleGroup
from viewfill.blend.layer import Layer, draw
from viewfill.gather.sources import find_sources
from viewfill.imaging.arrays import Mask, white
from viewfill.imaging.filters import resize
from viewfill.options import Options
from viewfill.pipeline.confidence import confidence, copy_error
from viewfill.pipeline.outcome import Outcome
from viewfill.pipeline.steps import depth_prior
from viewfill.runtime.threads import serial_blas


@serial_blas()
def overlay(scene: Scene, hole: Mask | None, options: Options) -> Outcome:
    """The first reference, aligned outside `hole`. Where it sees nothing, alpha is clear and the source is KEPT."""
    scene = scene.with_references(scene.references[:1])
    photo, group = scene.photo, HoleGroup.whole(scene.view, hole, WHOLE_PICTURE[options.effort])
    sources, fits = find_sources(scene, group, depth_prior(scene, options), partial(options.report, "aligning", 0))
    pixels = np.zeros((*group.hole.shape, photo.space.channels + 1), photo.pixels.dtype)
    if not sources:
        return Outcome(pixels, np.zeros(group.hole.shape, np.int8), 0, "views", tuple(fits))
    warp = min(sources, key=lambda source: source.rim_error).warp
    layer = Layer(group.close, warp, photo.colours, group.close.photo.valid & warp.image.valid)
    visible = warp.visible.valid
    seen = resize(visible, photo.size)
    draw(pixels[..., :-1], seen, layer.pixels)
    pixels[..., -1] = seen * pixels.dtype.type(white(pixels.dtype))
    certainty = confidence([(1, copy_error(group.close, warp, visible))]) if visible.any() else 0
    return Outcome(pixels, seen.view(np.int8), certainty, "views", (replace(fits[0], rejection=None),))
