"""The aligned frames that may be copied from at one hole group, and why the others were left."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from viewfill.align import Scene
from viewfill.align.depth_map import DepthMap
from viewfill.align.driver import MISALIGNED, Alignment, align_in_batches
from viewfill.align.hole_groups import HoleGroup
from viewfill.align.photometry import lit_like
from viewfill.align.warp import Warp
from viewfill.gather.obstacles import find_obstacles
from viewfill.gather.trust import distrusted
from viewfill.imaging.arrays import Array, Mask
from viewfill.runtime.threads import each

_COVERED = 0.97  # the share of the hole beyond which no more views are aligned


@dataclass(frozen=True)
class ReferenceFit:
    """How one reference served."""

    matches: int = 0  # features that it shares with the photo
    geometry: str | None = None  # the model that aligned it, in words
    rim_error: float | None = None  # its mean difference from the photo round the hole, in 8-bit levels
    rejection: str | None = None  # why it gave no pixel, worded to follow "b.jpg was not used: "


@dataclass(frozen=True)
class Source:
    """One frame of one reference, aligned at a group."""

    index: int  # of its reference
    depth_map: DepthMap
    warp: Warp
    rim_error: float  # its mean difference from the photo round the hole, in levels


def find_sources(
    scene: Scene, group: HoleGroup, depth: Array | None = None, tick: Callable[[], None] = lambda: None
) -> tuple[list[Source], list[ReferenceFit]]:
    """The aligned frames, and how each reference fared. `depth` is a guess at the first reference's inverse depth."""

    def obstructions(index: int, depth_map: DepthMap) -> Mask:
        blocked, prefer = find_obstacles(depth_map, group.wide.hole), scene.references[index].prefer
        return blocked if prefer is None else blocked & ~depth_map.pull(group.wide.mask(prefer))

    fits = [ReferenceFit(rejection="other references promised more")] * len(scene.references)
    sources: list[Source] = []
    matches = [0] * len(scene.references)
    tick()
    for batch in align_in_batches(scene, group, obstructions, depth):
        tick()
        sources += each(lambda frame: _source(scene, group, frame), [frame for frame in batch if frame.warp])
        for frame in batch:
            fits[frame.index] = ReferenceFit(frame.matches, rejection=frame.rejection)
            matches[frame.index] = max(matches[frame.index], frame.matches)
        seen = np.any([source.warp.image.valid for source in sources], 0)
        if sources and (group.close.hole & seen).sum() >= _COVERED * group.close.hole.sum():
            break
    for source in sorted(sources, key=lambda source: -source.rim_error):
        fits[source.index] = _fit(group, source, matches[source.index])
    return sources, fits


def _source(scene: Scene, group: HoleGroup, frame: Alignment) -> Source:
    assert frame.warp and frame.depth_map
    warp, window = frame.warp, group.close
    shared = window.photo.valid & warp.image.valid
    errors = np.abs(lit_like(warp.image, window.photo).grey - window.photo.grey)[shared]
    if window.hole.any() and scene.references[frame.index].prefer is None:
        warp = distrusted(window, warp)
    return Source(frame.index, frame.depth_map, warp, float(errors.mean()) if len(errors) else 255.0)


def _fit(group: HoleGroup, source: Source, matches: int) -> ReferenceFit:
    warp, hole = source.warp, group.close.hole
    rejection = None
    if hole.any() and not warp.image.valid[hole].any():
        if not warp.visible.valid[hole].any():
            rejection = "it does not see that part of the scene"
        elif not warp.blocked[hole].any():
            rejection = MISALIGNED
        elif source.depth_map.is_flat and source.rim_error < 2:
            rejection = "it is a duplicate of the photo, with the same thing in the way"
        else:
            rejection = "the same part of the scene is hidden in it too"
    return ReferenceFit(matches, source.depth_map.geometry, source.rim_error, rejection)
