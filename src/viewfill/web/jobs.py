"""The HTTP API: one request, one job, one file back. Nothing is kept between requests."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, File, Request, Response
from pydantic import BaseModel

from viewfill import api
from viewfill.errors import InputError, SynthesisLimitError
from viewfill.images import FORMATS
from viewfill.options import Options, Progress
from viewfill.result import Result
from viewfill.web.downloads import check_delivery, download
from viewfill.web.forms import CleanForm, Delivery, ExtendForm, FillForm, TextureForm
from viewfill.web.iopaint import InpaintRequest, inpaint
from viewfill.web.problems import Problem, refusal_of
from viewfill.web.uploads import Uploads, plain_name
from viewfill.web.workers import Task

_PICTURES = {kind.media_type: {"schema": {"type": "string", "format": "binary"}} for kind in FORMATS}
_REPORT = {"application/json": {"schema": {"type": "object"}}}
_HEADERS = {
    "X-Viewfill-Summary": "Where the pixels came from. Percent-encoded.",
    "X-Viewfill-Warnings": "References that were not used, and what the format could not hold. Percent-encoded.",
}
_REFUSALS = {
    400: "The body cannot be parsed.",
    401: "The server has a token, and the request does not bear it.",
    403: "The Origin or Host is another site's.",
    408: "The body stopped arriving.",
    413: "The request is too large.",
    422: "A field cannot be used, or more would be synthesised than max_synthesised allows.",
    503: "Too many requests are waiting, or memory ran out.",
}


def _responses(content: dict[str, Any]) -> dict[int | str, dict[str, Any]]:
    """For OpenAPI."""
    headers = {name: {"description": meaning, "schema": {"type": "string"}} for name, meaning in _HEADERS.items()}
    responses: dict[int | str, dict[str, Any]] = {
        200: {"description": "The file.", "content": content, "headers": headers}
    }
    for status, cause in _REFUSALS.items():
        responses[status] = {"description": cause, "model": Problem}
    return responses


router = APIRouter(prefix="/api", default_response_class=Response, responses=_responses(_PICTURES | _REPORT))


@router.post("/fill", operation_id="fill")
async def fill(request: Request, form: Annotated[FillForm, File()]) -> Response:
    """Fill a hole: from the references where they show it, else from the photo itself."""

    def job(files: Uploads, progress: Progress) -> Result:
        return api.fill(**files.scene(form), mask=files.mask("mask", form.mask), progress=progress)

    return await _serve(request, form, form.photo.filename, job)


@router.post("/clean", operation_id="clean")
async def clean(request: Request, form: Annotated[CleanForm, File()]) -> Response:
    """Remove whatever the references show to be passing."""

    def job(files: Uploads, progress: Progress) -> Result:
        keep = [each if isinstance(each, str) else files.picture("keep", each) for each in form.keep]
        return api.clean(**files.scene(form), keep=keep, mask=files.mask("mask", form.mask), progress=progress)

    return await _serve(request, form, form.photo.filename, job)


@router.post("/extend", operation_id="extend")
async def extend(request: Request, form: Annotated[ExtendForm, File()]) -> Response:
    """Widen a photo beyond its frame: from the references where they reach, else from the photo itself."""

    def job(files: Uploads, progress: Progress) -> Result:
        margins = form.model_dump(include={"left", "right", "top", "bottom"})
        return api.extend(**files.scene(form), **margins, progress=progress)

    return await _serve(request, form, form.photo.filename, job)


@router.post("/texture", operation_id="texture")
async def texture(request: Request, form: Annotated[TextureForm, File()]) -> Response:
    """Grow a texture from a sample."""

    def job(files: Uploads, progress: Progress) -> Result:
        sample = files.picture("sample", form.sample)
        return api.texture(sample, form.size, form.tile, **form.options(), progress=progress)

    return await _serve(request, form, form.sample.filename, job)


@router.post("/v1/inpaint", operation_id="inpaint", responses=_responses(_PICTURES))
async def iopaint_inpaint(request: Request, body: InpaintRequest) -> Response:
    """Fill a hole from the picture itself, as IOPaint's clients ask for it. The format is the picture's own."""
    response = await _serve(request, body, None, lambda _, progress: inpaint(body, progress))
    response.headers["X-Seed"] = str(Options.seed)
    return response


async def _serve(
    request: Request, form: BaseModel, file_name: str | None, job: Callable[[Uploads, Progress], Result]
) -> Response:
    server, task = request.app.state, Task()
    delivery = form if isinstance(form, Delivery) else Delivery()

    def work() -> Response:
        check_delivery(delivery)
        files = Uploads(server.limits.megapixels, server.shelf.base)
        return download(job(files, task.progress), delivery, plain_name(file_name))

    # With the body read, the only message still to come is that the client has gone.
    departure = asyncio.ensure_future(request.receive())
    departure.add_done_callback(lambda _: task.cancel())
    try:
        return await server.workers.run(task, work)
    except (InputError, SynthesisLimitError) as error:
        raise refusal_of(error, set(type(form).model_fields)) from None
    finally:
        departure.cancel()
