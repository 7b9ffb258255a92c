"""Where results go: paths are checked before the work, and files appear whole or not at all."""

import contextlib
import itertools
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from viewfill.errors import InputError, OutputError

FILLED = "-filled"  # ends the name of a result that is written beside its photo


def same_file(first: Path, second: Path) -> bool:
    """Whether two paths lead to one file, by any link or spelling. The file need not exist yet."""
    try:
        return first.samefile(second)
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)


def free_name(path: Path) -> Path:
    """`path` if nothing is there, else the first free one of NAME-2.EXT, NAME-3.EXT and so on."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(name for name in itertools.chain([path], numbered) if not os.path.lexists(name))


def is_result_of(path: Path, photo: Path) -> bool:
    """Whether `path` has a name that a result of `photo` gets by default."""
    is_named_so = re.fullmatch(re.escape(photo.stem + FILLED) + r"(-\d+)?", path.stem)
    return bool(is_named_so) and same_file(path.parent, photo.parent)


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a path that cannot be written, or that would replace one of `inputs`."""
    if any(same_file(path, source) for source in inputs):
        raise InputError(f"{path}: this is one of the inputs. Choose another name, or pass --overwrite to replace it.")
    try:
        with contextlib.suppress(FileNotFoundError):  # not `exists`, which from Python 3.14 hides every error
            if not stat.S_ISREG(path.stat().st_mode):
                raise InputError(f"{path}: this is a folder or a device. Give the name of a file to write.")
            if not os.access(path, os.W_OK):
                raise InputError(f"{path}: this file is read-only. Choose another name.")
        tempfile.TemporaryFile(dir=_target(path).parent).close()
    except OSError as error:
        raise InputError(f"{path}: cannot write in that folder ({error.strerror}). Choose another.") from None


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot make this folder ({error.strerror}). Choose another.") from None


def write_file(path: Path, content: bytes) -> None:
    """Write one file, whole or not at all."""
    write_files({path: content})


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write every file under a temporary name, then move them all into place."""
    drafts = {path: _target(path).with_name(f".viewfill-{os.urandom(8).hex()}.part") for path in contents}
    try:
        for path, draft in drafts.items():
            with draft.open("xb") as file:
                with contextlib.suppress(OSError):  # a private file stays private; a new one has no mode to copy
                    shutil.copymode(path, draft)
                file.write(contents[path])
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(_target(path))
    except OSError as error:
        raise OutputError(f"{path}: not written ({error.strerror}). Make room, or choose another folder.") from error
    finally:
        for draft in drafts.values():
            with contextlib.suppress(OSError):
                draft.unlink()


def _target(path: Path) -> Path:
    """The file behind any symbolic link, so that the link itself survives."""
    return Path(os.path.realpath(path))
