"""From a request's files to the library's arguments. Nothing here is ever a path."""

from collections.abc import Iterable
from typing import Any

from fastapi import UploadFile

from viewfill.errors import InputError
from viewfill.images import Picture, load_frames, load_picture
from viewfill.options import MAX_REFERENCES, Options
from viewfill.web.forms import SceneForm

_LONGEST_NAME = 120
_MOST_POINT_BYTES = 1_000_000


def plain_name(name: str | None) -> str:
    """A client's file name, without control characters, and short enough to show."""
    return "".join(filter(str.isprintable, name or ""))[-_LONGEST_NAME:] or "picture"


def check_megapixels(name: str, sizes: Iterable[tuple[int, int]], limit: int) -> None:
    """Small files can hold huge pictures, so a limit on bytes does not bound memory."""
    if sum(width * height for width, height in sizes) > limit * 1_000_000:
        raise InputError(f"{name}: the pictures together are over the limit of {limit} megapixels. Send fewer.")


class Uploads:
    """Opens one request's files. Each picture is named for its field, and so are the library's errors about it."""

    def __init__(self, megapixels: int, served: Options) -> None:
        self._megapixels = megapixels
        self._served = served  # the server's own settings
        self._sizes: list[tuple[int, int]] = []

    def picture(self, field: str, upload: UploadFile) -> Picture:
        picture = load_picture(upload.file.read(), _label(field, upload))
        self._count(picture)
        return picture

    def mask(self, field: str, upload: UploadFile | None) -> Picture | None:
        return None if upload is None else self.picture(field, upload)

    def scene(self, form: SceneForm) -> dict[str, Any]:
        """The keywords that `fill`, `clean` and `extend` share."""
        if len(form.references) > MAX_REFERENCES:
            raise InputError(f"references: {len(form.references)} are over the limit of {MAX_REFERENCES}.")
        numbers = {upload.filename: number for number, upload in enumerate(form.references, 1)}

        def owner(upload: UploadFile) -> int | str | None:
            """From a file name of the form REFERENCE=NAME, as on the command line."""
            key, separator, _ = (upload.filename or "").rpartition("=")
            return numbers.get(key, key) if separator else None

        return form.options() | {
            "recognise": form.recognise and self._served.recognise,
            "models": self._served.models,
            "image": self.picture("photo", form.photo),
            "references": [self._reference(number, upload) for number, upload in enumerate(form.references, 1)],
            "avoid": [(owner(upload), self.picture("avoid", upload)) for upload in form.avoid],
            "prefer": [(owner(upload), self.picture("prefer", upload)) for upload in form.prefer],
            "points": [(owner(upload), _points(upload)) for upload in form.points],
        }

    def _reference(self, number: int, upload: UploadFile) -> tuple[Picture, ...]:
        frames = load_frames(upload.file.read(), _label(f"reference {number}", upload))
        self._count(*frames)
        return frames

    def _count(self, *pictures: Picture) -> None:
        self._sizes += [picture.size for picture in pictures]
        check_megapixels(pictures[0].name, self._sizes, self._megapixels)


def _label(field: str, upload: UploadFile) -> str:
    return f"{field} ({plain_name(upload.filename)})"


def _points(upload: UploadFile) -> bytes:
    text = upload.file.read(_MOST_POINT_BYTES + 1)
    if len(text) > _MOST_POINT_BYTES:
        raise InputError("points: the file is over the limit of 1 MB. A few dozen matches are plenty.")
    return text
