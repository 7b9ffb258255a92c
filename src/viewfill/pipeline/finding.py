"""Find a hole, or more of one, by comparing the whole photo with its references."""

from functools import partial

from viewfill.align import Scene
from viewfill.align.hole_groups import WHOLE_PICTURE, HoleGroup, Window
from viewfill.gather.sources import Source, find_sources
from viewfill.imaging.arrays import Mask
from viewfill.imaging.filters import resize
from viewfill.options import Options
from viewfill.runtime.threads import serial_blas
from viewfill.transients.passers_by import find_passers
from viewfill.transients.shadows import find_shadows


@serial_blas()
def passers_by(scene: Scene, keep: Mask | None, options: Options) -> Mask:
    """The things in the photo that the references show to be passing, with their shadows."""
    window, sources = _compared(scene, None, options)
    passing = resize(find_passers(window, sources, None if keep is None else window.mask(keep)), scene.photo.size)
    return passing if keep is None else passing & ~keep


@serial_blas()
def shadow_of(scene: Scene, hole: Mask, options: Options) -> Mask:
    """The shadow and reflection of what is in the hole."""
    window, sources = _compared(scene, hole, options)
    shadows = find_shadows(window.photo, window.hole, [source.warp.visible for source in sources])
    return resize(shadows, scene.photo.size)


def _compared(scene: Scene, hole: Mask | None, options: Options) -> tuple[Window, list[Source]]:
    group = HoleGroup.whole(scene.view, hole, WHOLE_PICTURE[options.effort])
    sources, _ = find_sources(scene, group, tick=partial(options.report, "comparing", 0))
    return group.close, sources
