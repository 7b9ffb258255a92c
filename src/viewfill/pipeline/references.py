"""The caller's references, with the masks and points that go with each."""

import contextlib
import logging
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from viewfill.errors import InputError
from viewfill.images import Picture, PictureSource, Reference, load_frames, load_mask, name_of
from viewfill.imaging.arrays import Array, Mask
from viewfill.options import FEWEST_POINTS, MAX_REFERENCES, Options
from viewfill.runtime.outputs import is_result_of, same_file


def load_references(photo: Picture, sources: Iterable[PictureSource], options: Options) -> list[Reference]:
    """Open the references in the photo's colour space, skipping the photo's own file and its earlier results."""
    others = {number: source for number, source in enumerate(_listed(sources), 1) if _is_other_view(source, photo.path)}
    if len(others) > MAX_REFERENCES:
        raise InputError(f"{len(others)} references are over the limit of {MAX_REFERENCES}. Give the closest views.")
    avoid = _by_number("avoid", [pair for pair in options.avoid if not _means_photo(pair[0], photo)], others)
    prefer = _by_number("prefer", options.prefer, others)
    points = _by_number("points", options.points, others)

    references = []
    for number, source in others.items():
        frames = load_frames(source, f"reference {number}")
        references.append(
            Reference(
                name=frames[0].name,
                frames=tuple(frame.in_space(photo.space) for frame in frames),
                avoid=_union(avoid[number], frames[0].size),
                prefer=_union(prefer[number], photo.size),
                points=_load_points(points[number]),
                number=number,
            )
        )
    return references


def avoided_in_photo(photo: Picture, options: Options) -> Mask | None:
    """The photo's own pixels that must not be copied."""
    return _union([mask for key, mask in options.avoid if _means_photo(key, photo)], photo.size)


def _listed(sources: Any) -> list[PictureSource]:
    """Any collection of references, or one alone."""
    if sources is None:
        return []
    if isinstance(sources, np.ndarray):
        return list(sources) if sources.ndim == 4 else [sources]
    return (
        list(sources)
        if isinstance(sources, Iterable) and not isinstance(sources, str | bytes | bytearray)
        else [sources]
    )


def _is_other_view(source: PictureSource, photo: Path | None) -> bool:
    if photo and isinstance(source, str | os.PathLike) and is_result_of(Path(source), photo):
        reason = "by its name it is an earlier result, whose invented pixels would count as real"
        logging.getLogger("viewfill").warning("%s was not used: %s. Rename it to use it.", source, reason)
        return False
    return not _is_file(source, photo)


def _is_file(source: PictureSource, path: Path | None) -> bool:
    return path is not None and isinstance(source, str | os.PathLike) and same_file(Path(source), path)


def _means_photo(key: Any, photo: Picture) -> bool:
    return key is None or _is_file(key, photo.path)


def _by_number(option: str, pairs: Iterable[tuple[Any, Any]], sources: Mapping[int, Any]) -> dict[int, list[Any]]:
    """An option's values, sorted to the references that they name. A lone reference need not be named."""
    values: dict[int, list[Any]] = {number: [] for number in sources}
    for key, value in pairs:
        if key is None and len(sources) != 1:
            raise InputError(f"{option} must say which reference it is for, as in --{option} REFERENCE=FILE.")
        owners = [number for number, source in sources.items() if key is None or _names(key, number, source)]
        if not owners:
            raise InputError(f"{option}: {key!s:.80} is not among the references. Give its path, or its number from 1.")
        for number in owners:
            values[number].append(value)
    return values


def _names(key: Any, number: int, source: PictureSource) -> bool:
    if key is source or str(key) in (str(number), name_of(source, "")):
        return True
    return isinstance(source, str | os.PathLike) and _is_file(key, Path(source))


def _union(masks: list[PictureSource], size: tuple[int, int]) -> Mask | None:
    return np.logical_or.reduce([load_mask(mask, size) for mask in masks]) if masks else None


def _load_points(sources: list[Any]) -> Array | None:
    """From rows of numbers, or from the paths or bytes of text files with four to a line."""
    if not sources:
        return None
    points = np.concatenate([_as_points(source) for source in sources])
    if len(points) < FEWEST_POINTS:
        raise InputError(f"points: {len(points)} cannot align a reference. Give {FEWEST_POINTS} matches or more.")
    return points


def _as_points(source: Any) -> Array:
    if not isinstance(source, str | os.PathLike | bytes):
        return _as_rows(source, "points")
    name = name_of(source, "points")
    try:
        text = (source if isinstance(source, bytes) else Path(source).read_bytes()).decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error.strerror}). Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{name}: this is not UTF-8 text. Save it as plain text or CSV, in UTF-8.") from None
    lines = map(_cells, text.splitlines())
    rows = [_as_rows(cells, f"{name}, line {number}") for number, cells in enumerate(lines, 1) if cells]
    return np.reshape(rows, (-1, 4))


def _cells(line: str) -> list[str]:
    """Spreadsheets that write decimal commas put semicolons between the numbers."""
    between_semicolons = re.findall(r'[^\s;"]+', line)
    if ";" in line and len(between_semicolons) == 4:
        return [cell.strip(",").replace(",", ".") for cell in between_semicolons]
    return re.findall(r'[^\s,;"]+', line)


def _as_rows(numbers: Any, name: str) -> Array:
    with contextlib.suppress(ValueError, TypeError):
        rows = np.array(numbers, float, ndmin=2)
        if rows.shape[1:] == (4,) and np.isfinite(rows).all():
            return rows
    raise InputError(
        f"{name}: give four numbers a row and no heading: photo x, y, reference x, y. "
        "Write 12.5 8 40 9, or with decimal commas, 12,5;8;40;9."
    )
