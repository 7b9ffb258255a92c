"""Jobs from a CSV or JSON Lines file, one a row, as people save them."""

import csv
import difflib
import itertools
import json
import logging
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, TextIO, TypeAlias

from viewfill.batch.destination import REPORT_NAME
from viewfill.batch.folders import PICTURES_AND_CLIPS, is_one_of, result_name, walk
from viewfill.batch.job import ARGUMENTS, Job, is_folder, read_options
from viewfill.errors import InputError
from viewfill.images import format_of
from viewfill.options import Options
from viewfill.runtime.outputs import FILLED, same_file

_log = logging.getLogger("viewfill")

_OPTION_COLUMNS = {option.name for option in fields(Options)}.union(*ARGUMENTS.values())
_COLUMNS = {"photo", "mask", "references", "output", "command", "options"} | _OPTION_COLUMNS
_REPEATABLE = "box", "click", "kind", "mask_color", "keep"
_REFERENCE_COLUMN = re.compile(r"references?_?\d*")
_NUMBER = r"\d+[.,]\d\d?|\d([.,]\d+)?E[+-]\d\d"  # three digits alone could follow a thousands mark
_WORDS = "kind", "effort", "method", "hole"  # spreadsheets give them a capital
_MISSPELT = 0.75  # an unknown column this like a known one is a slip, not the user's own notes
_MOST_FAULTS = 10

Row: TypeAlias = list[tuple[str, Any]]  # each cell that is not empty, after its column's name

_DELIMITERS = ",;\t"
_TITLE_LINES = 20  # how far down the header may be


def read_jobs(
    file: str | os.PathLike[str], output: str | os.PathLike[str], command: str = "fill", **defaults: Any
) -> Iterator[Job]:
    """The jobs in a list, for a batch that writes to the folder `output`. A row overrides `command` and `defaults`.

    Raises:
        InputError: At the end, naming the lines that could not be read. `run_batch` starts no work before then.
    """
    file, output = Path(file), Path(output)
    if same_file(file, output / REPORT_NAME):
        raise InputError(f"{file}: the batch's report would replace this list. Give the list another name.")
    folder = file.absolute().parent
    beside_photos = same_file(output, folder)
    defaults = read_options(command, defaults, Path.cwd())
    faults: list[str] = []
    ignored: set[str] = set()
    found = False
    for line, row in _rows(file, "photo"):
        try:
            if isinstance(row, InputError):
                raise row
            yield _job({"command": command} | _cells(row, ignored), folder, defaults, beside_photos)
            found = True
        except InputError as error:
            faults.append(f"{file}, line {line}: {error}")
            if len(faults) == _MOST_FAULTS:
                break
    if faults or not found:
        raise InputError("\n".join(faults) or f"{file}: it lists no jobs. Add a row for each photo.")
    if ignored:
        _log.warning("%s: ignored the columns %s.", file, ", ".join(map(repr, sorted(ignored))))


def _cells(row: Row, ignored: set[str]) -> dict[str, Any]:
    """The row by column, with the cells of all its reference columns in one list. Adds other columns to `ignored`."""
    cells: dict[str, Any] = {"references": []}
    for name, cell in row:
        if _REFERENCE_COLUMN.fullmatch(name):
            cells["references"] += _listed(cell)
        elif name in cells:
            raise InputError(f"two columns are headed {name!r}. Remove one.")
        elif name in _COLUMNS:
            cells[name] = cell
        elif name not in ignored:
            if close := difflib.get_close_matches(name, _COLUMNS, n=1, cutoff=_MISSPELT):
                raise InputError(f"there is no column {name!r}. Head it {close[0]!r}, or with something less alike.")
            ignored.add(name)
    return cells


def _job(cells: dict[str, Any], folder: Path, defaults: Mapping[str, Any], beside_photos: bool) -> Job:
    if "photo" not in cells:
        raise InputError("it names no photo. Add one, or remove the row.")
    photo = _path(cells["photo"])
    command = str(cells["command"]).strip().lower()
    options = _options(cells.get("options", {})) | {name: cells[name] for name in cells.keys() & _OPTION_COLUMNS}
    options |= {name: word.lower() for name in _WORDS if isinstance(word := options.get(name), str)}
    options = {name: _listed(value) if name in _REPEATABLE else _value(value) for name, value in options.items()}
    return Job(
        photo=folder / photo,
        output=_path(cells["output"]) if "output" in cells else _default_output(photo, folder, command, beside_photos),
        mask=folder / _path(cells["mask"]) if "mask" in cells else None,
        references=[file for name in cells["references"] for file in _files_at(folder / _path(name))],
        command=command,
        options=read_options(command, {**defaults, **options}, folder),
    )


def _path(cell: Any) -> Path:
    if not isinstance(cell, str) or not cell.strip(" .") or re.search(r"[\0\r\n]", cell):
        raise InputError(f"{cell!r:.60} is not a file's name. Check the row's cells and quotation marks.")
    try:
        os.fsencode(cell)
    except UnicodeEncodeError:
        raise InputError(f"{cell!a:.60} cannot be a file's name in this locale. Run in a UTF-8 locale.") from None
    return Path(cell.replace("\\", "/"))  # a list made on Windows serves a cluster too


def _default_output(photo: Path, folder: Path, command: str, beside_photos: bool) -> Path:
    """The photo's path from the list, so that equal names in different folders stay apart; else its name alone."""
    if not photo.suffix:
        raise InputError(f"{str(photo)!r:.60} is not a picture's name. Remove the row, or give it an output.")
    photo = Path(os.path.normpath(folder / photo))
    name = result_name(photo.relative_to(folder) if photo.is_relative_to(folder) else Path(photo.name))
    if command == "align" and not format_of(name).alpha:
        name = name.with_suffix(".png")
    return name.with_stem(name.stem + FILLED) if beside_photos else name


def _files_at(path: Path) -> list[Path]:
    return [file for file in walk(path) if is_one_of(file, PICTURES_AND_CLIPS)] if is_folder(path) else [path]


def _listed(cell: Any) -> list[Any]:
    """The values in a cell that may hold several."""
    cell = _from_json(cell)
    if isinstance(cell, str):
        return [name.strip() for name in re.split(r"[;|\r\n]", cell) if name.strip()]
    return cell if isinstance(cell, list) else [cell]


def _options(cell: Any) -> dict[str, Any]:
    """From a JSON object, or from text such as "grow=4 effort=fast"."""
    cell = _from_json(cell)
    try:
        pairs = cell.items() if isinstance(cell, dict) else [word.split("=", 1) for word in shlex.split(str(cell))]
        options = {_column_name(name): value for name, value in pairs}
    except ValueError:
        raise InputError(f'options must be like grow=4 effort=fast, or {{"grow": 4}}, not {cell!r:.60}.') from None
    if len(options) < len(pairs):
        raise InputError('an option is given twice. Give several values as a list: {"box": ["0,0,9,9", "20,0,9,9"]}.')
    return options


def _value(cell: Any) -> Any:
    """A cell's text may be JSON, or a number as spreadsheets save it: "4.0" or "4E+00" for 4, or "7,5"."""
    if isinstance(cell, str) and re.fullmatch(_NUMBER, cell):
        return float(cell.replace(",", "."))
    return _from_json(cell)


def _from_json(cell: Any) -> Any:
    """The list or object that a cell's text spells, or else the cell."""
    if not (isinstance(cell, str) and re.match(r'\{\s*["}]|\[\s*["\[\]]|\[[-\d\s.,]+\]$', cell)):
        return cell
    try:
        return json.loads(cell)
    except json.JSONDecodeError as error:
        raise InputError(f"{cell!r:.60} is not JSON ({error.msg}). Check its quotation marks.") from None


def _rows(file: Path, key_column: str) -> Iterator[tuple[int, Row | InputError]]:
    """The line on which each row starts, and the row or what is wrong with it. The header holds `key_column`."""
    suffix = file.suffix.lower()
    if suffix not in (".csv", ".tsv", ".jsonl", ".ndjson"):
        raise InputError(f"{file}: not a folder or a job list. Give a folder of photos, or a .csv or .jsonl file.")
    try:
        with file.open(encoding="utf-8-sig", newline="") as text:
            yield from _table_rows(text, key_column) if suffix.endswith("sv") else _json_rows(text)
    except UnicodeDecodeError:
        cause = "its text is not UTF-8, but perhaps UTF-16 or a Windows code page"
        raise InputError(f'{file}: {cause}. Save it as UTF-8 (in a spreadsheet, "CSV UTF-8").') from None
    except OSError as error:
        raise InputError(f"{file}: cannot be read ({error.strerror}). Check the path.") from None


def _column_name(heading: str) -> str:
    """The same for "Patch size", "patch_size" and "--patch-size"."""
    return re.sub(r"[\s_-]+", "_", heading.casefold()).strip("_")


def _json_rows(text: TextIO) -> Iterator[tuple[int, Row | InputError]]:
    for number, line in enumerate(text, 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except json.JSONDecodeError as error:
            yield number, InputError(f"it is not JSON ({error.msg}, column {error.colno}). Write one object a line.")
            continue
        if isinstance(row, dict):
            yield number, [(_column_name(name), cell) for name, cell in row.items() if cell not in (None, "")]
        else:
            yield number, InputError('it is not a JSON object. Write one a line, such as {"photo": "a.jpg"}.')


def _table_rows(text: TextIO, key_column: str) -> Iterator[tuple[int, Row | InputError]]:
    header = _find_header(text, key_column)
    if header is None:
        yield 1, InputError(f"no column is headed {key_column!r}. Save it as UTF-8, with a first row like: photo,mask")
        return
    header_line, delimiter, names = header
    # Strict, or a quotation mark that is never closed would swallow the rest of the list in silence.
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        line = header_line + reader.line_num + 1
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            yield line, InputError(f"{error}. Check its quotation marks.")
            return
        row = [(name, cell) for name, cell in itertools.zip_longest(names, cells) if cell]
        if any(name is None for name, _ in row):
            yield line, InputError(f"it has more cells than the header. Put quotes round one that holds {delimiter!r}.")
        elif row and not all(name == _column_name(cell) for name, cell in row):  # joined lists repeat the header
            yield line, row


def _find_header(text: TextIO, key_column: str) -> tuple[int, str, list[str]] | None:
    """Read up to the header. Returns its line, its delimiter and the columns' names."""
    for number, line in enumerate(itertools.islice(text, _TITLE_LINES), 1):
        for delimiter in _DELIMITERS:
            names = [
                _column_name(cell) for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            ]
            if key_column in names:
                return number, delimiter, names
    return None
