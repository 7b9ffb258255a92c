"""A project as the page sees it."""

from typing import Any

from viewfill.options import FEWEST_POINTS
from viewfill.pipeline.outcome import SYNTHESISED
from viewfill.web.editor.project import Project
from viewfill.web.editor.state import Sheet, State
from viewfill.web.editor.tiles import TILE_SIDE, colour_of


def describe(project: Project) -> dict[str, Any]:
    """All that the page draws, but for pixels."""
    state, place_in_history = project.moment()
    return place_in_history | {
        "id": project.id,
        "busy": project.task is not None,
        "tileSide": TILE_SIDE,
        "fewestPoints": FEWEST_POINTS,
        "synthesised": {"id": SYNTHESISED, "colour": _css_colour(SYNTHESISED)},
        "photo": None if state.photo_id is None else _photo(state.photo),
        "references": [_reference(project, state, sheet) for sheet in state.references],
    }


def _picture(sheet: Sheet) -> dict[str, Any]:
    return {
        "id": sheet.id,
        "name": sheet.upload.name,
        "size": sheet.upload.size,
        "isClip": sheet.upload.is_clip,
        "colour": _css_colour(sheet.id),
        "avoid": [mark.describe() for mark in sheet.avoid],
    }


def _photo(sheet: Sheet) -> dict[str, Any]:
    return _picture(sheet) | {
        "hole": [mark.describe() for mark in sheet.hole],
        "fills": [fill.describe() for fill in sheet.fills],
        "isCrowded": sheet.crowded,
        "passersBy": [region.describe() | {"id": id, "box": region.box} for id, region in sheet.passers_by.items()],
    }


def _reference(project: Project, state: State, sheet: Sheet) -> dict[str, Any]:
    tried, rejection = project.alignment(state, sheet)
    points = None if state.photo_id is None else state.photo.points.get(sheet.id)
    return _picture(sheet) | {
        "status": "waiting" if not tried else "rejected" if rejection else "aligned",
        "rejection": rejection,
        "points": [] if points is None else points.tolist(),
    }


def _css_colour(source: int) -> str:
    return "#" + bytes(colour_of(source)).hex()
