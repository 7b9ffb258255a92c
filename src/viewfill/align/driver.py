"""Align the frames that promise most for one hole group, a few at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import TypeAlias

from viewfill.align.depth_map import DepthMap, survey, survey_past, triangulate, with_depth_prior
from viewfill.align.features import Matches
from viewfill.align.hole_groups import HoleGroup
from viewfill.align.photometry import agreement
from viewfill.align.ranking import rank
from viewfill.align.scene import UNRELATED, Scene
from viewfill.align.view import View
from viewfill.align.warp import Warp, warp_onto
from viewfill.align.witnesses import Witnesses
from viewfill.imaging.arrays import Array, Mask
from viewfill.runtime.threads import each

MISALIGNED = "it does not line up with the photo round the hole"
REPEAT = "it shows the same as another reference, from the same spot"
_MOST_BATCHES = 3
_PARTNERS = 2  # how many other references each is triangulated against
_RELATED = 0.25  # the least agreement of a view that shows the same place

# Given a reference's index and a first depth map of one of its frames, what of that frame is not scenery: a mask
# that covers the map's window, at any size.
FindObstructions: TypeAlias = Callable[[int, DepthMap], Mask]


@dataclass(frozen=True)
class Alignment:
    """How far one frame of one reference got. It ends with a warp or with a rejection."""

    index: int  # of its reference
    view: View
    witness: int = 0  # shared by frames from about one spot that show the same things round the hole
    matches: int = 0
    likeness: float = 0
    depth_map: DepthMap | None = None
    warp: Warp | None = None
    rejection: str | None = None


def align_in_batches(
    scene: Scene, group: HoleGroup, find_obstructions: FindObstructions, depth: Array | None = None
) -> Iterator[list[Alignment]]:
    """The best frames first, for as long as the caller asks. `depth` guesses the first reference's inverse depth."""
    surveyed: list[Alignment] = []
    for batch in islice(_batches(scene, group), _MOST_BATCHES):
        tried = each(partial(_survey, scene, group, find_obstructions), batch)
        surveyed = sorted(surveyed + [frame for frame in tried if frame.depth_map], key=lambda frame: -frame.likeness)
        partners = [_partners(scene, frame, surveyed) if group.close.hole.any() else [] for frame in tried]
        yield each(lambda job: _warp(scene, group, depth, *job), zip(tried, partners, strict=True))


def _batches(scene: Scene, group: HoleGroup) -> Iterator[list[Alignment]]:
    """So many witnesses at a time. A frame that repeats one has nothing to add, and comes already rejected."""
    witnesses = Witnesses(group)
    heard: set[int] = set()
    batch: list[Alignment] = []
    for frame in _in_order(scene, group):
        witness = witnesses.number(frame.view)
        is_repeat = witness in heard and not _is_asked_for(scene, frame)
        heard.add(witness)
        batch.append(replace(frame, witness=witness, rejection=REPEAT if is_repeat else None))
        if sum(not member.rejection for member in batch) == group.budget.views:
            yield batch
            batch = []
    if batch:
        yield batch


def _in_order(scene: Scene, group: HoleGroup) -> list[Alignment]:
    frames = [Alignment(index, view) for index, views in enumerate(scene.frames) for view in views]
    if len(frames) <= group.budget.views:
        return frames
    ranked = [frames[i] for i in rank(group.view, [frame.view for frame in frames], group.hole, group.box)]
    return sorted(ranked, key=lambda frame: not _is_asked_for(scene, frame))


def _is_asked_for(scene: Scene, frame: Alignment) -> bool:
    reference = scene.references[frame.index]
    return reference.prefer is not None or reference.points is not None


def _survey(scene: Scene, group: HoleGroup, find_obstructions: FindObstructions, frame: Alignment) -> Alignment:
    if frame.rejection:
        return frame
    matches = scene.matches(frame.index, frame.view, group.hole, group.budget.search)
    depth_map = survey(group, frame.view, matches) if matches else None
    frame = replace(frame, matches=len(matches or ()))
    if matches is None or depth_map is None:
        return replace(frame, rejection=UNRELATED)
    likeness = agreement(depth_map.photo, depth_map.pair.reference.image)
    if likeness < _RELATED and scene.references[frame.index].points is None:
        return replace(frame, rejection=MISALIGNED)
    depth_map = survey_past(group, depth_map, matches, find_obstructions(frame.index, depth_map))
    return replace(frame, depth_map=depth_map, likeness=likeness)


def _partners(scene: Scene, frame: Alignment, surveyed: Sequence[Alignment]) -> list[tuple[View, Matches]]:
    """The views to triangulate `frame` against, each a witness of its own, with the matches to them."""
    if frame.depth_map is None:
        return []
    views: dict[int, View] = {}
    for other in surveyed:
        if other.depth_map and other.witness != frame.witness:
            views.setdefault(other.witness, other.depth_map.view)
    chosen = islice(views.values(), _PARTNERS)
    return [(view, matches) for view in chosen if (matches := scene.matches_between(frame.view, view))]


def _warp(
    scene: Scene, group: HoleGroup, depth: Array | None, frame: Alignment, partners: Sequence[tuple[View, Matches]]
) -> Alignment:
    if (depth_map := frame.depth_map) is None:
        return frame
    depth_map = triangulate(group, depth_map, partners)
    if depth is not None and frame.view is scene.frames[0][0]:
        depth_map = with_depth_prior(group, depth_map, depth)
    return replace(frame, depth_map=depth_map, warp=warp_onto(group.close, depth_map))
