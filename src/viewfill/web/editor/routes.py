"""The editor's own requests, which are no part of the public API. Each edit answers with the whole project."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.responses import JSONResponse

from viewfill.options import Options
from viewfill.web.downloads import check_delivery, download
from viewfill.web.editor.description import describe
from viewfill.web.editor.messages import FillOrder, NewMark, Points, Settings, Verdict
from viewfill.web.editor.project import Change, Project
from viewfill.web.editor.shelf import Shelf
from viewfill.web.editor.tiles import Tile, picture_tile, source_tile
from viewfill.web.forms import Delivery
from viewfill.web.problems import Refusal
from viewfill.web.uploads import plain_name
from viewfill.web.workers import Task, Workers

router = APIRouter(prefix="/editor/projects")


async def _shelf(request: Request) -> Shelf:
    return request.app.state.shelf


async def _workers(request: Request) -> Workers:
    return request.app.state.workers


async def _project(request: Request, project_id: str) -> Project:
    return request.app.state.shelf.find(project_id)


TheShelf = Annotated[Shelf, Depends(_shelf)]
TheWorkers = Annotated[Workers, Depends(_workers)]
TheProject = Annotated[Project, Depends(_project)]


@router.post("")
def create(shelf: TheShelf, demo: bool = False) -> Response:
    return show(shelf.open_demo() if demo else shelf.new())


@router.get("/{project_id}")
def show(project: TheProject) -> Response:
    return JSONResponse(describe(project))


@router.post("/{project_id}/undo")
def undo(project: TheProject) -> Response:
    project.travel(-1)
    return show(project)


@router.post("/{project_id}/redo")
def redo(project: TheProject) -> Response:
    project.travel(1)
    return show(project)


@router.post("/{project_id}/pictures")
async def add_picture(project: TheProject, workers: TheWorkers, request: Request, name: str) -> Response:
    content = await request.body()
    await workers.run(Task(), lambda: project.add(plain_name(name), content))
    return show(project)


@router.delete("/{project_id}/pictures/{picture}")
def remove_picture(project: TheProject, picture: int) -> Response:
    return _edit(project, lambda state: state.without(picture))


@router.put("/{project_id}/photo/{picture}")
def choose_photo(project: TheProject, picture: int) -> Response:
    return _edit(project, lambda state: state.with_photo(picture))


@router.post("/{project_id}/pictures/{picture}/marks")
def add_mark(project: TheProject, picture: int, new: NewMark) -> Response:
    return _edit(project, lambda state: state.marked(picture, new.layer, new.mark()))


@router.delete("/{project_id}/pictures/{picture}/marks/{layer}")
def clear_marks(project: TheProject, picture: int, layer: Literal["hole", "avoid"]) -> Response:
    return _edit(project, lambda state: state.changing(picture, **{layer: ()}))


@router.put("/{project_id}/pictures/{picture}/points")
def set_points(project: TheProject, picture: int, body: Points) -> Response:
    return _edit(project, lambda state: state.with_points(picture, np.array(body.points)))


@router.post("/{project_id}/mask")
async def add_mask(project: TheProject, workers: TheWorkers, request: Request, name: str) -> Response:
    content = await request.body()
    await workers.run(Task(), lambda: project.add_mask(plain_name(name), content))
    return show(project)


@router.post("/{project_id}/align")
async def align(project: TheProject, workers: TheWorkers) -> Response:
    await workers.run(Task(), project.align_next)
    return show(project)


@router.post("/{project_id}/fill")
async def fill(project: TheProject, workers: TheWorkers, order: FillOrder) -> Response:
    return await _watched(project, workers, lambda task: project.fill(task, Options(**order.options()), order.again))


@router.post("/{project_id}/passers-by")
async def find_passers_by(project: TheProject, workers: TheWorkers, settings: Settings) -> Response:
    return await _watched(project, workers, lambda task: project.find_passers_by(task, Options(**settings.options())))


@router.patch("/{project_id}/passers-by")
def judge_passers_by(project: TheProject, verdict: Verdict) -> Response:
    return _edit(project, lambda state: state.judged(verdict.ids, verdict.accept))


@router.get("/{project_id}/task")
async def show_task(project: TheProject) -> dict[str, Any] | None:
    return {"step": project.task.step, "fraction": project.task.fraction} if project.task else None


@router.delete("/{project_id}/task")
async def cancel_task(project: TheProject) -> None:
    if project.task:
        project.task.cancel()


@router.get("/{project_id}/pictures/{picture}/thumbnail")
def thumbnail(project: TheProject, picture: int) -> Response:
    return Response(project.state.sheet(picture).upload.thumbnail, media_type="image/jpeg")


@router.get("/{project_id}/pictures/{picture}/{layer}/{level}/{column}/{row}")
def tile(
    project: TheProject,
    picture: int,
    layer: Literal["pixels", "sources"],
    level: Annotated[int, Path(ge=0, le=20)],
    column: int,
    row: int,
    fill: int = 0,
) -> Response:
    """A tile as it was just after that fill, so that one address always means the same pixels."""
    sheet = project.state.sheet(picture)
    fills = sheet.fills_up_to(fill)
    if layer == "sources":
        return source_tile(sheet.upload.size, fills, Tile(level, column, row))
    return picture_tile(project.workbench.picture(sheet.upload), fills, Tile(level, column, row))


@router.get("/{project_id}/download")
async def download_result(project: TheProject, workers: TheWorkers, delivery: Annotated[Delivery, Query()]) -> Response:
    def encode() -> Response:
        check_delivery(delivery)
        result = project.result(delivery.output == "mask", Options(**delivery.options()))
        return download(result, delivery, result.photo.name)

    return await workers.run(Task(), encode)


def _edit(project: Project, change: Change) -> Response:
    project.commit(change)
    return show(project)


async def _watched(project: Project, workers: Workers, work: Callable[[Task], None]) -> Response:
    """Run work that the page can follow and cancel. It goes on if the page is reloaded."""
    if project.task:
        raise Refusal(429, "This photo is still being worked on. Wait, or cancel that first.")
    task = project.task = Task()
    try:
        await workers.run(task, lambda: work(task))
    finally:
        project.task = None
    return show(project)
