"""The editor's own requests, which are no part of the public API. Each edit answers with the whole project."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse

from viewfill.web.downloads import check_delivery, download
from viewfill.web.editor import tasks
from viewfill.web.editor.accounts import is_own_connection
from viewfill.web.editor.description import describe, describe_fill, describe_status
from viewfill.web.editor.export import result_of
from viewfill.web.editor.marks import Mark
from viewfill.web.editor.messages import Click, Ids, KnownProjects, NewMark, OtherView, Points, Settings, Verdict
from viewfill.web.editor.project import Change, Project
from viewfill.web.editor.shelf import Shelf
from viewfill.web.editor.tiles import Tile, picture_tile, source_tile
from viewfill.web.forms import Delivery
from viewfill.web.problems import Refusal
from viewfill.web.uploads import plain_name
from viewfill.web.workers import Task, Workers

router = APIRouter(prefix="/editor/projects")

_Value = TypeVar("_Value")


async def _shelf(request: Request) -> Shelf:
    return request.app.state.shelf


async def _workers(request: Request) -> Workers:
    return request.app.state.workers


TheShelf = Annotated[Shelf, Depends(_shelf)]
TheWorkers = Annotated[Workers, Depends(_workers)]


def _project(shelf: TheShelf, project_id: str) -> Project:
    return shelf.find(project_id)


def _project_at_work(shelf: TheShelf, project_id: str) -> Project:
    return shelf.use(shelf.find(project_id))


TheProject = Annotated[Project, Depends(_project)]
AtWork = Annotated[Project, Depends(_project_at_work)]  # for requests that need its pictures decoded


@router.post("")
def create(shelf: TheShelf, demo: bool = False) -> Response:
    return show(shelf.open_demo() if demo else shelf.new())


@router.post("/listing")
def listing(shelf: TheShelf, request: Request, known: KnownProjects) -> dict[str, Any]:
    """A project's id is all that opens it. So another account hears only of those whose ids it has already."""
    ends = request.scope["client"], request.scope["server"]
    if request.app.state.has_token or is_own_connection(*map(tuple, ends)):
        return {"folder": str(shelf.folder), "projects": shelf.listing()}
    return {"folder": None, "projects": [entry for entry in shelf.listing() if entry["id"] in known.ids]}


@router.get("/{project_id}")
def show(project: TheProject) -> Response:
    return JSONResponse(describe(project))


@router.delete("/{project_id}")
def delete(shelf: TheShelf, project_id: str) -> None:
    shelf.delete(project_id)


@router.get("/{project_id}/thumbnail")
def cover(shelf: TheShelf, project_id: str) -> Response:
    return Response(shelf.label(project_id).thumbnail, media_type="image/jpeg")


@router.get("/{project_id}/status")
def status(project: TheProject) -> dict[str, Any]:
    """Each page that shows the project keeps asking for this."""
    project.retry_save()
    return describe_status(project)


@router.post("/{project_id}/undo")
def undo(project: TheProject) -> Response:
    project.travel(-1)
    return show(project)


@router.post("/{project_id}/redo")
def redo(project: TheProject) -> Response:
    project.travel(1)
    return show(project)


@router.patch("/{project_id}/settings")
def configure(project: TheProject, settings: Settings) -> Response:
    project.configure(settings.model_dump(exclude_unset=True))
    return show(project)


@router.post("/{project_id}/pictures")
async def add_picture(project: AtWork, workers: TheWorkers, request: Request, name: str) -> Response:
    content = await request.body()
    return await _shown_after(project, workers, lambda: project.add(plain_name(name), content))


@router.delete("/{project_id}/pictures/{picture}")
def remove_picture(project: TheProject, picture: int) -> Response:
    return _edit(project, lambda state: state.without(picture))


@router.put("/{project_id}/photo/{picture}")
def choose_photo(project: TheProject, picture: int) -> Response:
    return _edit(project, lambda state: state.with_photo(picture))


@router.post("/{project_id}/pictures/{picture}/marks")
def add_mark(project: AtWork, picture: int, new: NewMark) -> Response:
    marks = project.workbench.on_each_frame(project.state.sheet(picture).upload, new.mark())
    return _edit(project, lambda state: state.marked(picture, new.layer, *marks))


@router.delete("/{project_id}/pictures/{picture}/marks/{layer}")
def clear_marks(project: TheProject, picture: int, layer: Literal["hole", "avoid"]) -> Response:
    return _edit(project, lambda state: state.changing(picture, **{layer: ()}))


@router.put("/{project_id}/pictures/{picture}/points")
def set_points(project: TheProject, picture: int, body: Points) -> Response:
    return _edit(project, lambda state: state.with_points(picture, np.array(body.points)))


@router.post("/{project_id}/mask")
async def add_mask(project: TheProject, workers: TheWorkers, request: Request, name: str) -> Response:
    content = await request.body()
    return await _shown_after(project, workers, lambda: project.add_mask(plain_name(name), content))


@router.post("/{project_id}/align")
async def align(project: AtWork, workers: TheWorkers) -> Response:
    return await _shown_after(project, workers, lambda: tasks.align_next(project))


@router.post("/{project_id}/selection")
async def prepare_selection(project: AtWork, workers: TheWorkers) -> None:
    """Answers once the photo's things can be clicked. It has a thread of its own, as it may have to download."""
    task = Task()
    await workers.run(task, lambda: tasks.prepare_selection(project, task), aside=True)


@router.get("/{project_id}/pictures/{picture}/thing")
def outline_thing(project: AtWork, picture: int, x: int, y: int, exact: bool = False) -> Response:
    sheet = project.state.sheet(picture)
    shape = project.workbench.selection(sheet.upload).at(sheet, (x, y), exact)
    return JSONResponse(shape and shape.describe())


@router.post("/{project_id}/pictures/{picture}/thing")
def click_thing(project: AtWork, picture: int, click: Click) -> Response:
    sheet = project.state.sheet(picture)
    shape = project.workbench.selection(sheet.upload).at(sheet, click.point, exact=True)
    if shape is None:
        raise Refusal(422, "There is only background there. Click the middle of a thing, or use the brush.")
    mark = Mark(shape, click.erase, click.reference)
    return _edit(project, lambda state: state.clicked(picture, click.layer, mark))


@router.post("/{project_id}/people")
async def mark_people(project: AtWork, workers: TheWorkers) -> Response:
    return await _shown_after_task(project, workers, tasks.mark_people)


@router.post("/{project_id}/fill")
async def fill(project: AtWork, workers: TheWorkers, again: bool = False) -> Response:
    return await _shown_after_task(project, workers, tasks.fill_again if again else tasks.fill)


@router.post("/{project_id}/passers-by")
async def find_passers_by(project: AtWork, workers: TheWorkers) -> Response:
    return await _shown_after_task(project, workers, tasks.find_passers_by)


@router.patch("/{project_id}/passers-by")
def judge_passers_by(project: TheProject, verdict: Verdict) -> Response:
    return _edit(project, lambda state: state.judged(verdict.remove, verdict.keep))


@router.post("/{project_id}/regions/refill")
async def refill(project: AtWork, workers: TheWorkers, regions: Ids) -> Response:
    return await _shown_after_task(project, workers, lambda _, task: tasks.refill(project, task, regions.ids))


@router.post("/{project_id}/regions/{region}/approval")
def approve(project: TheProject, region: int) -> Response:
    return _edit(project, lambda state: state.approving(region))


@router.post("/{project_id}/regions/{region}/trial")
async def try_view(project: AtWork, workers: TheWorkers, region: int, view: OtherView) -> Response:
    trial = await _watched(project, workers, lambda _, task: tasks.try_view(project, task, region, view))
    return JSONResponse(describe_fill(trial))


@router.put("/{project_id}/regions/{region}/view")
async def take_view(project: AtWork, workers: TheWorkers, region: int, view: OtherView) -> Response:
    return await _shown_after_task(project, workers, lambda _, task: tasks.take_view(project, task, region, view))


@router.delete("/{project_id}/task")
async def cancel_task(project: TheProject) -> None:
    if project.task:
        project.task.cancel()


@router.get("/{project_id}/pictures/{picture}/thumbnail")
def thumbnail(project: TheProject, picture: int) -> Response:
    return Response(project.state.sheet(picture).upload.thumbnail, media_type="image/jpeg")


@router.get("/{project_id}/pictures/{picture}/{layer}/{level}/{column}/{row}")
def tile(
    project: AtWork,
    picture: int,
    layer: Literal["pixels", "sources"],
    level: Annotated[int, Path(ge=0, le=20)],
    column: int,
    row: int,
    fill: int = 0,
    frame: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    """A tile as it was just after that fill, so that one address always means the same pixels."""
    sheet = project.state.sheet(picture)
    fills = project.workbench.fills_of_trial(fill) or sheet.fills_up_to(fill)
    if layer == "sources":
        return source_tile(sheet.upload.size, fills, Tile(level, column, row))
    frames = project.workbench.frames(sheet.upload)
    return picture_tile(frames[min(frame, len(frames) - 1)], fills, Tile(level, column, row))


@router.get("/{project_id}/pictures/{picture}/download/{fill}")
async def download_result(
    project: AtWork, workers: TheWorkers, picture: int, fill: int, delivery: Annotated[Delivery, Query()]
) -> Response:
    """The page names the last fill that it shows, so that the file is what was on the screen."""

    def encode() -> Response:
        check_delivery(delivery)
        photo = project.state.sheet(picture).as_after(fill)
        result = result_of(project, photo, delivery.output)
        return download(result, delivery, photo.upload.name, filled=bool(photo.fills))

    return await workers.run(Task(), encode)


def _edit(project: Project, change: Change) -> Response:
    project.commit(change)
    return show(project)


async def _shown_after(project: Project, workers: Workers, work: Callable[[], None]) -> Response:
    await workers.run(Task(), work)
    return await run_in_threadpool(show, project)


async def _shown_after_task(project: Project, workers: Workers, work: Callable[[Project, Task], None]) -> Response:
    await _watched(project, workers, work)
    return await run_in_threadpool(show, project)


async def _watched(project: Project, workers: Workers, work: Callable[[Project, Task], _Value]) -> _Value:
    """Run work that the page can follow and cancel. It goes on if the page is reloaded."""
    if project.task:
        raise Refusal(429, "This photo is still being worked on. Wait, or cancel that first.")
    task = project.task = Task()
    try:
        return await workers.run(task, lambda: work(project, task))
    finally:
        project.task = None
