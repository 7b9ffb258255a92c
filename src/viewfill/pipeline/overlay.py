"""A whole reference as the photo's camera would see it."""

import numpy as np

from viewfill.align import Scene
from viewfill.align.hole_groups import WHOLE_PICTURE, HoleGroup
from viewfill.align.photometry import agreement
from viewfill.blend.layer import Layer, draw
from viewfill.gather.sources import Sources
from viewfill.imaging.arrays import Mask, white
from viewfill.imaging.filters import resize
from viewfill.options import Options
from viewfill.pipeline.outcome import Outcome
from viewfill.pipeline.steps import depth_prior
from viewfill.runtime.threads import serial_blas


@serial_blas()
def overlay(scene: Scene, hole: Mask | None, options: Options) -> Outcome:
    """The first reference, aligned outside `hole`. Where it sees nothing, alpha is clear and the source is KEPT."""
    scene = scene.with_references(scene.references[:1])
    photo, group = scene.photo, HoleGroup.whole(scene.view, hole, WHOLE_PICTURE[options.effort])
    options.report("aligning", 0)
    aligning = Sources(scene, group, depth_prior(scene, options))
    sources, fits = aligning.first(), aligning.fits
    pixels = np.zeros((*group.hole.shape, photo.space.channels + 1), photo.pixels.dtype)
    if not sources:
        return Outcome(pixels, np.zeros(group.hole.shape, np.int8), 0, "views", tuple(fits))
    warp = min(sources, key=lambda source: source.rim_error).warp
    layer = Layer(group.close, warp, photo.colours, group.close.photo.valid & warp.image.valid)
    visible = warp.visible.valid
    seen = resize(visible, photo.size)
    draw(pixels[..., :-1], seen, layer.pixels)
    pixels[..., -1] = seen * pixels.dtype.type(white(pixels.dtype))
    certainty = max(agreement(group.close.photo, warp.visible), 0) * visible.any()
    return Outcome(pixels, seen.view(np.int8), certainty, "views", tuple(fits))
