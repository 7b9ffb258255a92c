"""How errors become responses: JSON with a sentence for people and, where one is to blame, the field."""

import re
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from viewfill.errors import InputError, SynthesisLimitError

_LIBRARY_FLAG = re.compile(r"(?<= )--([a-z][a-z-]*)")
_LEADING_NAME = re.compile(r"[a-z_]+")


class Problem(BaseModel):
    """Why a request was refused."""

    detail: str = Field(description="The cause and the remedy, in plain words.")
    field: str | None = Field(None, description="The request's field that is at fault, if one is.")
    errors: str = Field(description="The same as detail, under the name that IOPaint's clients read.")


class Refusal(HTTPException):
    """A request that will not be served."""

    def __init__(self, status: int, detail: str, field: str | None = None, headers: dict[str, str] | None = None):
        super().__init__(status, detail, headers)
        self.field = field


def problem_response(error: HTTPException) -> JSONResponse:
    detail = error.detail.encode(errors="replace").decode()  # a file's name may hold bytes that are no text
    problem = Problem(detail=detail, field=getattr(error, "field", None), errors=detail)
    return JSONResponse(problem.model_dump(), error.status_code, error.headers)


def refusal_of(error: InputError | SynthesisLimitError, fields: set[str]) -> Refusal:
    """A library error in a request's terms. Its message begins with the name of the picture or option at fault."""
    detail = _LIBRARY_FLAG.sub(_as_field, str(error))
    if isinstance(error, SynthesisLimitError):
        return Refusal(422, detail, "max_synthesised")
    name = found[0] if (found := _LEADING_NAME.match(detail)) else ""
    return Refusal(422, detail, next((field for field in (name, name + "s") if field in fields), None))


def _as_field(flag: re.Match[str]) -> str:
    name = flag[1].replace("-", "_")
    return f"{name.removeprefix('no_')}=false" if name.startswith("no_") else name


def explain_errors(app: FastAPI) -> None:
    """Answer every error with a `Problem`."""

    async def respond(_: Request, error: Exception) -> JSONResponse:
        return problem_response(_as_refusal(error))

    for kind in HTTPException, RequestValidationError, InputError, MemoryError, Exception:
        app.add_exception_handler(kind, respond)


def _as_refusal(error: Exception) -> HTTPException:
    match error:
        case HTTPException():
            return error
        case RequestValidationError():
            return _invalid(error.errors()[0])
        case InputError():
            return Refusal(422, str(error))
        case MemoryError():
            return Refusal(503, "The server ran out of memory. Try again, or use smaller pictures.")
    return Refusal(500, "Something went wrong inside viewfill. The server's terminal shows where.")


def _invalid(error: dict[str, Any]) -> Refusal:
    """Pydantic's own account quotes the input, which may be a whole picture."""
    field = next((part[:80] for part in error["loc"][1:] if isinstance(part, str)), None)
    if field is None:
        return Refusal(422, "The request's body is missing, or not of the kind that /openapi.json describes.")
    causes = {"missing": "this field is required", "extra_forbidden": "there is no such field. See /openapi.json"}
    cause = causes.get(error["type"], error["msg"].removeprefix("Value error, "))
    return Refusal(422, f"{field}: {cause}.", field)
