"""Align the frames that promise most for one hole group, a few at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

from viewfill.align.depth_map import DepthMap, survey, triangulate, with_depth_prior
from viewfill.align.hole_groups import HoleGroup
from viewfill.align.photometry import agreement
from viewfill.align.ranking import rank
from viewfill.align.scene import UNRELATED, Scene
from viewfill.align.view import View
from viewfill.align.warp import Warp, warp_onto
from viewfill.imaging.arrays import Array, Mask
from viewfill.runtime.threads import each

MISALIGNED = "it does not line up with the photo round the hole"
_MOST_BATCHES = 3
_PARTNERS = 2  # how many other references each is triangulated against
_RELATED = 0.25  # the least agreement of a view that shows the same place

# Given a reference's index and a first depth map of one of its frames, the pixels of that map that are not scenery.
FindObstructions: TypeAlias = Callable[[int, DepthMap], Mask]


@dataclass(frozen=True)
class Alignment:
    """How far one frame of one reference got. It ends with a warp or with a rejection."""

    index: int  # of its reference
    view: View
    matches: int = 0
    likeness: float = 0
    depth_map: DepthMap | None = None
    warp: Warp | None = None
    rejection: str | None = None


def align_in_batches(
    scene: Scene, group: HoleGroup, find_obstructions: FindObstructions, depth: Array | None = None
) -> Iterator[list[Alignment]]:
    """The best frames first, for as long as the caller asks. `depth` guesses the first reference's inverse depth."""
    waiting, size = _in_order(scene, group), group.budget.views
    surveyed: list[Alignment] = []
    for start in range(0, min(len(waiting), _MOST_BATCHES * size), size):
        tried = each(partial(_survey, scene, group, find_obstructions), waiting[start : start + size])
        surveyed = sorted(surveyed + [frame for frame in tried if frame.depth_map], key=lambda frame: -frame.likeness)
        yield each(partial(_warp, scene, group, surveyed, depth), tried)


def _in_order(scene: Scene, group: HoleGroup) -> list[Alignment]:
    frames = [Alignment(index, view) for index, views in enumerate(scene.frames) for view in views]
    if len(frames) <= group.budget.views:
        return frames
    ranked = [frames[i] for i in rank(group.view, [frame.view for frame in frames], group.hole, group.box)]
    asked_for = [reference.prefer is not None or reference.points is not None for reference in scene.references]
    return sorted(ranked, key=lambda frame: not asked_for[frame.index])


def _survey(scene: Scene, group: HoleGroup, find_obstructions: FindObstructions, frame: Alignment) -> Alignment:
    matches = scene.matches(frame.index, frame.view, group.hole, group.budget.search)
    depth_map = survey(group, frame.view, matches) if matches else None
    frame = replace(frame, matches=len(matches or ()))
    if depth_map is None:
        return replace(frame, rejection=UNRELATED)
    likeness = agreement(depth_map.photo, depth_map.pair.reference.image)
    if likeness < _RELATED and scene.references[frame.index].points is None:
        return replace(frame, rejection=MISALIGNED)
    depth_map = replace(depth_map, blocked=find_obstructions(frame.index, depth_map))
    return replace(frame, depth_map=depth_map, likeness=likeness)


def _warp(
    scene: Scene, group: HoleGroup, surveyed: Sequence[Alignment], depth: Array | None, frame: Alignment
) -> Alignment:
    if (depth_map := frame.depth_map) is None:
        return frame
    if group.close.hole.any():
        others = [other.depth_map for other in surveyed if other.depth_map and other is not frame]
        depth_map = triangulate(group, depth_map, others[:_PARTNERS])
    if depth is not None and frame.view is scene.frames[0][0]:
        depth_map = with_depth_prior(group, depth_map, depth)
    return replace(frame, depth_map=depth_map, warp=warp_onto(group.close, depth_map))
