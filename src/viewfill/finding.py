"""Find a hole, or more of one, by comparing the whole photo with its references."""

from functools import partial

from viewfill.align import Scene
from viewfill.align.site import WHOLE_PICTURE, Canvas, Site
from viewfill.arrays import Mask
from viewfill.filters import resize
from viewfill.gather.passers import find_passers
from viewfill.gather.shadows import find_shadows
from viewfill.gather.sources import Source, find_sources
from viewfill.options import Options
from viewfill.threads import serial_blas


@serial_blas()
def passers_by(scene: Scene, keep: Mask | None, options: Options) -> Mask:
    """The things in the photo that the references show to be passing, with their shadows."""
    canvas, sources = _compared(scene, None, options)
    passing = resize(find_passers(canvas, sources, None if keep is None else canvas.mask(keep)), scene.photo.size)
    return passing if keep is None else passing & ~keep


@serial_blas()
def shadow_of(scene: Scene, hole: Mask, options: Options) -> Mask:
    """The shadow and reflection of what is in the hole."""
    canvas, sources = _compared(scene, hole, options)
    shadows = find_shadows(canvas.photo, canvas.hole, [source.warp.visible for source in sources])
    return resize(shadows, scene.photo.size)


def _compared(scene: Scene, hole: Mask | None, options: Options) -> tuple[Canvas, list[Source]]:
    site = Site.whole(scene.view, hole, WHOLE_PICTURE[options.effort])
    sources, _ = find_sources(scene, site, tick=partial(options.report, "comparing", 0))
    return site.close, sources
