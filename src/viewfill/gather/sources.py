"""Align the references that promise most at one site, and say why the others were left."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from viewfill.align import Scene
from viewfill.align.relief import Relief, survey, triangulate, with_depth_prior
from viewfill.align.scene import UNRELATED
from viewfill.align.site import Site
from viewfill.align.view import View
from viewfill.align.warp import Warp, warp_onto
from viewfill.arrays import Array
from viewfill.gather.difference import agreement, lit_like
from viewfill.gather.obstacles import find_obstacles
from viewfill.gather.ranking import rank
from viewfill.gather.trust import distrusted
from viewfill.outcome import ReferenceFit
from viewfill.threads import each

_MISALIGNED = "it does not line up with the photo round the hole"
_MOST_BATCHES = 3
_PARTNERS = 2  # how many other references each is triangulated against
_RELATED = 0.25  # the least agreement of a view that shows the same place
_COVERED = 0.97  # the share of the hole beyond which no more views are aligned


@dataclass(frozen=True)
class Source:
    """One frame of one reference, aligned at a site."""

    index: int  # of its reference
    relief: Relief
    warp: Warp
    rim_error: float  # its mean difference from the photo round the hole, in levels


@dataclass(frozen=True)
class _Candidate:
    index: int
    view: View
    matches: int = 0
    relief: Relief | None = None
    likeness: float = 0
    rejection: str | None = None


def find_sources(
    scene: Scene, site: Site, depth: Array | None = None, tick: Callable[[], None] = lambda: None
) -> tuple[list[Source], list[ReferenceFit]]:
    """The aligned frames, and how each reference fared. `depth` is a guess at the first reference's inverse depth."""
    waiting = _in_order(scene, site)
    fits = [ReferenceFit(rejection="other references promised more")] * len(scene.references)
    sources: list[Source] = []
    surveyed: list[_Candidate] = []
    batch = site.budget.views
    for start in range(0, min(len(waiting), _MOST_BATCHES * batch), batch):
        tick()
        tried = each(partial(_survey, scene, site), waiting[start : start + batch])
        fresh = [candidate for candidate in tried if candidate.relief]
        surveyed = sorted(surveyed + fresh, key=lambda candidate: -candidate.likeness)
        tick()
        sources += each(partial(_align, scene, site, surveyed, depth), fresh)
        for candidate in tried:
            fits[candidate.index] = ReferenceFit(candidate.matches, rejection=candidate.rejection)
        seen = np.any([source.warp.sight.valid for source in sources], 0)
        if sources and (site.close.hole & seen).sum() >= _COVERED * site.close.hole.sum():
            break
    for source in sorted(sources, key=lambda source: -source.rim_error):
        fits[source.index] = _fit(site, source, max(c.matches for c in surveyed if c.index == source.index))
    return sources, fits


def _in_order(scene: Scene, site: Site) -> list[_Candidate]:
    candidates = [_Candidate(index, view) for index, frames in enumerate(scene.frames) for view in frames]
    if len(candidates) <= site.budget.views:
        return candidates
    ranked = [candidates[i] for i in rank(site.view, [c.view for c in candidates], site.hole, site.box)]
    asked_for = [reference.prefer is not None or reference.points is not None for reference in scene.references]
    return sorted(ranked, key=lambda candidate: not asked_for[candidate.index])


def _survey(scene: Scene, site: Site, candidate: _Candidate) -> _Candidate:
    reference = scene.references[candidate.index]
    matches = scene.matches(candidate.index, candidate.view, site.hole, site.budget.search)
    relief = survey(site, candidate.view, matches) if matches else None
    candidate = replace(candidate, matches=len(matches or ()))
    if relief is None:
        return replace(candidate, rejection=UNRELATED)
    likeness = agreement(relief.photo, relief.rig.plate.sight)
    if likeness < _RELATED and reference.points is None:
        return replace(candidate, rejection=_MISALIGNED)
    blocked = find_obstacles(relief, site.wide.hole)
    if reference.prefer is not None:  # the user overrules us
        blocked = blocked & ~relief.pull(site.wide.mask(reference.prefer))
    return replace(candidate, relief=replace(relief, blocked=blocked), likeness=likeness)


def _align(
    scene: Scene, site: Site, surveyed: Sequence[_Candidate], depth: Array | None, candidate: _Candidate
) -> Source:
    assert candidate.relief
    relief, canvas = candidate.relief, site.close
    if canvas.hole.any():
        others = [other.relief for other in surveyed if other.relief and other is not candidate]
        relief = triangulate(site, relief, others[:_PARTNERS])
    if depth is not None and candidate.view is scene.frames[0][0]:
        relief = with_depth_prior(site, relief, depth)
    warp = warp_onto(canvas, relief)
    shared = canvas.photo.valid & warp.sight.valid
    errors = np.abs(lit_like(warp.sight, canvas.photo).grey - canvas.photo.grey)[shared]
    if canvas.hole.any() and scene.references[candidate.index].prefer is None:
        warp = distrusted(canvas, warp)
    return Source(candidate.index, relief, warp, float(errors.mean()) if len(errors) else 255.0)


def _fit(site: Site, source: Source, matches: int) -> ReferenceFit:
    warp, hole = source.warp, site.close.hole
    rejection = None
    if hole.any() and not warp.sight.valid[hole].any():
        if not warp.visible.valid[hole].any():
            rejection = "it does not see that part of the scene"
        elif not warp.blocked[hole].any():
            rejection = _MISALIGNED
        elif source.relief.is_flat and source.rim_error < 2:
            rejection = "it is a duplicate of the photo, with the same thing in the way"
        else:
            rejection = "the same part of the scene is hidden in it too"
    return ReferenceFit(matches, source.relief.geometry, source.rim_error, rejection)
