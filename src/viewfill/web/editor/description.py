"""A project as the page sees it."""

from typing import Any

from viewfill.options import FEWEST_POINTS, MAX_REFERENCES
from viewfill.report.figures import source_colour
from viewfill.web.editor.fills import Fill, FilledRegion
from viewfill.web.editor.project import Project
from viewfill.web.editor.review import is_forbidden
from viewfill.web.editor.state import Sheet, Sighting, State
from viewfill.web.editor.tiles import TILE_SIDE
from viewfill.web.workers import Task

_FORBIDDEN = "it may have been copied from a place that is now marked “Never copy this”"


def describe(project: Project) -> dict[str, Any]:
    """All that the page draws, but for pixels."""
    revision = project.revision  # first: if the work changes meanwhile, the page will ask again
    work = project.work
    state = work.state
    return {
        "id": project.id,
        "revision": revision,
        "canUndo": work.position > 0,
        "canRedo": work.position < len(work.history) - 1,
        "isDemo": work.is_demo,
        "saveTrouble": project.save_trouble,
        "settings": project.settings.model_dump(),
        "tileSide": TILE_SIDE,
        "fewestPoints": FEWEST_POINTS,
        "mostReferences": MAX_REFERENCES,
        "mostBytes": project.limits.request_bytes,
        "recognises": project.options().recognise,
        "recognitionFailure": project.recognition_failure,
        "photo": None if state.photo_id is None else _photo(state),
        "references": [_reference(project, state, sheet) for sheet in state.references],
    }


def describe_status(project: Project) -> dict[str, Any]:
    """What changes by itself: enough for a page to show progress, and to tell whether it is out of date."""
    state = project.state
    can_select = state.photo_id is not None and project.workbench.can_select(state.photo.upload)
    return {
        "revision": project.revision,
        "task": _progress(project.task),
        "preparation": _progress(project.preparation),
        "selectable": state.photo_id if can_select else None,
    }


def describe_fill(fill: Fill) -> dict[str, Any]:
    return {
        "id": fill.id,
        "boxes": [patch.box for patch in fill.patches],
        "summary": fill.summary,
        "accounts": fill.accounts,
        "legend": [{"id": id, "name": name, "colour": _css_colour(id)} for id, name in fill.legend.items()],
    }


def _progress(task: Task | None) -> dict[str, Any] | None:
    return None if task is None else {"step": task.step, "fraction": task.fraction}


def _picture(sheet: Sheet) -> dict[str, Any]:
    return {
        "id": sheet.id,
        "name": sheet.upload.name,
        "size": sheet.upload.size,
        "isClip": sheet.upload.is_clip,
        "frames": sheet.upload.frames,
        "colour": _css_colour(sheet.id),
        "avoid": [mark.describe() for mark in sheet.avoid],
    }


def _photo(state: State) -> dict[str, Any]:
    sheet = state.photo
    return _picture(sheet) | {
        "hole": [mark.describe() for mark in sheet.hole],
        "isPainted": sheet.is_painted,
        "fills": [describe_fill(fill) for fill in sheet.fills],
        "regions": [_region(state, fill, region) for fill, region in sheet.regions],
        "sightings": [_sighting(each) for each in sheet.sightings],
    }


def _region(state: State, fill: Fill, region: FilledRegion) -> dict[str, Any]:
    forbidden = is_forbidden(state, fill, region)
    doubt = None if region.id in state.photo.approved else _FORBIDDEN if forbidden else region.doubt
    facts = {"id": region.id, "fill": fill.id, "place": region.place, "doubt": doubt, "isForbidden": forbidden}
    return region.shape.describe() | facts


def _sighting(sighting: Sighting) -> dict[str, Any]:
    facts = {"id": sighting.id, "label": sighting.label, "passing": sighting.passing, "reason": sighting.reason}
    return sighting.shape.describe() | facts


def _reference(project: Project, state: State, sheet: Sheet) -> dict[str, Any]:
    tried = state.pairing(sheet) in project.rejections
    rejection = project.rejections.get(state.pairing(sheet))
    points = None if state.photo_id is None else state.photo.points.get(sheet.id)
    return _picture(sheet) | {
        "status": "waiting" if not tried else "rejected" if rejection else "aligned",
        "rejection": rejection,
        "points": [] if points is None else points.tolist(),
    }


def _css_colour(source: int) -> str:
    return "#" + bytes(source_colour(source)).hex()
