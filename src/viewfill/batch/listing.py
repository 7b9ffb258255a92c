"""Finding the pictures in a folder, among whatever else it has gathered."""

import os
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path

from viewfill.errors import InputError
from viewfill.images import FORMATS

PICTURES = frozenset(suffix for kind in FORMATS for suffix in kind.suffixes)
PICTURES_AND_CLIPS = PICTURES | {".mp4", ".mov", ".m4v"}

# Hidden files, and what macOS, Synology and Windows leave behind. These hold thumbnails under pictures' names.
_LITTER = ".", "__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"


def walk(folder: Path, without: Collection[Path] = ()) -> Iterator[Path]:
    """Every file below `folder`, in order and through links, but for litter and the files or folders `without`."""
    return _walk(folder, os.path.realpath(folder), {os.path.realpath(path) for path in without})


def is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (Path.is_dir raises for a forbidden path, which must fail one job only)


def is_one_of(path: Path, suffixes: Collection[str]) -> bool:
    return path.suffix.lower() in suffixes


def folded(name: str | Path) -> str:
    """The same for names that differ only in letter case, or in how macOS and others store an accent."""
    return unicodedata.normalize("NFC", str(name)).casefold()


def _walk(folder: Path, real_folder: str, without: set[str]) -> Iterator[Path]:
    try:
        names = sorted(os.listdir(folder))  # noqa: PTH208 (a Path for each of 100,000 files takes much more memory)
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed ({error.strerror}). Check the path.") from None
    without = without | {real_folder}  # so that a link back up is not followed
    for name in names:
        path = folder / name
        real_path = os.path.realpath(path)
        if name.startswith(_LITTER) or real_path in without:
            continue
        if is_folder(path):
            yield from _walk(path, real_path, without)
        else:
            yield path
