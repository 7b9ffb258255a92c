"""From whatever the caller has to pictures."""

import os
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from viewfill.errors import InputError
from viewfill.images.clips import choose_frames
from viewfill.images.containers import is_whole_clip
from viewfill.images.files import contents, open_picture
from viewfill.images.formats import is_clip
from viewfill.images.in_memory import from_array, from_pil
from viewfill.images.picture import Picture

PictureSource: TypeAlias = Any  # a path, a file's bytes, a PIL image, an array, or a Picture


def load_picture(source: PictureSource, name: str | None = None) -> Picture:
    """Check a picture's header against the limits. Its pixels are decoded when they are first used.

    `name` is what messages call a picture that has no file name of its own.
    """
    if isinstance(source, Picture):
        return source
    name = name_of(source, name or "the picture")
    if (file := _as_file(source)) is not None:
        return open_picture(file, name)
    if hasattr(source, "getexif"):
        return from_pil(source, name)
    if hasattr(source, "__array__"):
        return from_array(np.asarray(source), name)
    raise InputError(f"{name}: a {type(source).__name__} is no picture. Give a path, a PIL image or an array.")


def load_frames(source: PictureSource, name: str | None = None) -> tuple[Picture, ...]:
    """A still picture alone, or the sharp, well-spread frames of an MP4 or MOV clip."""
    if isinstance(source, tuple) and source and all(isinstance(frame, Picture) for frame in source):
        return source  # from an earlier call
    if (file := _as_file(source)) is not None:
        name = name_of(source, name or "the clip")
        with contents(file, name) as content:
            if is_clip(content[:64]):
                if not is_whole_clip(content):
                    raise InputError(f"{name}: the clip is cut short. Copy or export it again.")
                return choose_frames(file, name)
    return (load_picture(source, name),)


def name_of(source: PictureSource, default: str) -> str:
    """What to call a picture in messages and reports."""
    if isinstance(source, Picture):
        return source.name
    if isinstance(source, str | os.PathLike):
        return os.fsdecode(source)
    is_pil_file = hasattr(source, "getexif") and getattr(source, "filename", None)
    return os.fsdecode(source.filename) if is_pil_file else default


def _as_file(source: PictureSource) -> Path | bytes | None:
    if isinstance(source, str | os.PathLike):
        if "\0" in os.fsdecode(source):
            raise InputError(f"{source!r}: a path cannot hold a null character.")
        return Path(source).absolute()  # it is read again later, perhaps from another working folder
    return bytes(source) if isinstance(source, bytes | bytearray | memoryview) else None
