"""Align the frames that promise most for one hole group, a few at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import TypeAlias

from viewfill.align.depth_map import DepthMap, survey, survey_past, with_depth_prior
from viewfill.align.features import Matches
from viewfill.align.hole_groups import HoleGroup
from viewfill.align.ranking import rank
from viewfill.align.scene import UNRELATED, Scene, find_matches
from viewfill.align.triangulation import chained, triangulate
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
_RELATED_IF_MATCHED, _CONVINCING = 0.12, 60  # likewise, of one with so many matches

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
    """The best frames first, for as long as the caller asks. `depth` guesses the first reference's inverse depth.

    Last come the rejected frames that can be aligned after all, by way of another.
    """
    survey_frame = partial(_survey, scene, group, find_obstructions)
    surveyed: list[Alignment] = []
    strays: list[Alignment] = []

    def finish(tried: list[Alignment]) -> list[Alignment]:
        surveyed.extend(frame for frame in tried if frame.depth_map)
        surveyed.sort(key=lambda frame: -frame.likeness)
        return each(partial(_warp, scene, group, depth, surveyed), tried)

    for batch in islice(_batches(scene, group), _MOST_BATCHES):
        tried = each(
            lambda frame: frame if frame.rejection else survey_frame(frame, _direct(scene, group, frame)), batch
        )
        strays += [frame for frame in tried if frame.rejection in (UNRELATED, MISALIGNED)]
        yield finish(tried)
    if surveyed and strays:
        tried = each(lambda frame: survey_frame(frame, _chained(group, surveyed, frame)), strays[: group.budget.views])
        yield finish([frame for frame in tried if frame.depth_map])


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


def _direct(scene: Scene, group: HoleGroup, frame: Alignment) -> Matches | None:
    return scene.matches(frame.index, frame.view, group.hole, group.budget.search)


def _chained(group: HoleGroup, surveyed: Sequence[Alignment], frame: Alignment) -> Matches | None:
    """Matches to the photo by way of the aligned frame that gives most."""
    found = [
        chained(link, onward)
        for link in _partners(surveyed, frame)
        if (onward := find_matches(link.view, frame.view, search=group.budget.search[:-1]))
    ]
    return max(found, key=len, default=None)


def _survey(
    scene: Scene, group: HoleGroup, find_obstructions: FindObstructions, frame: Alignment, matches: Matches | None
) -> Alignment:
    depth_map = survey(group, frame.view, matches) if matches else None
    frame = replace(frame, matches=len(matches or ()))
    if matches is None or depth_map is None:
        return replace(frame, rejection=UNRELATED)
    likeness = depth_map.likeness
    # Where many matches hold, a fence or a crowd may be all that is unlike.
    least = _RELATED_IF_MATCHED if len(depth_map.pair.matches) >= _CONVINCING else _RELATED
    if likeness < least and scene.references[frame.index].points is None:
        return replace(frame, rejection=MISALIGNED)
    depth_map = survey_past(group, depth_map, matches, find_obstructions(frame.index, depth_map))
    return replace(frame, depth_map=depth_map, likeness=likeness, rejection=None)


def _partners(surveyed: Sequence[Alignment], frame: Alignment) -> list[DepthMap]:
    """The best of the frames other than `frame`, each a witness of its own."""
    by_witness: dict[int, DepthMap] = {}
    for other in surveyed:
        if other.depth_map and other.witness != frame.witness:
            by_witness.setdefault(other.witness, other.depth_map)
    return list(by_witness.values())[:_PARTNERS]


def _warp(
    scene: Scene, group: HoleGroup, depth: Array | None, surveyed: Sequence[Alignment], frame: Alignment
) -> Alignment:
    if (depth_map := frame.depth_map) is None:
        return frame
    if group.close.hole.any():
        depth_map = triangulate(depth_map, _partners(surveyed, frame), group.budget)
    if depth is not None and frame.view is scene.frames[0][0]:
        depth_map = with_depth_prior(group, depth_map, depth)
    return replace(frame, depth_map=depth_map, warp=warp_onto(group.close, depth_map))
