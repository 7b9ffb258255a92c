"""The rows of a CSV or JSON Lines file, as people save them."""

import csv
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO, TypeAlias

from viewfill.errors import InputError

Row: TypeAlias = list[tuple[str, Any]]  # each cell that is not empty, after its column's name

_DELIMITERS = ",;\t"
_TITLE_LINES = 20  # how far down the header may be


def read_rows(file: Path, key_column: str) -> Iterator[tuple[int, Row | InputError]]:
    """The line on which each row starts, and the row or what is wrong with it. The header holds `key_column`."""
    suffix = file.suffix.lower()
    if suffix not in (".csv", ".tsv", ".jsonl", ".ndjson"):
        raise InputError(f"{file}: not a folder or a job list. Give a folder of photos, or a .csv or .jsonl file.")
    try:
        with file.open(encoding="utf-8-sig", newline="") as text:
            yield from _table_rows(text, key_column) if suffix.endswith("sv") else _json_rows(text)
    except UnicodeDecodeError:
        raise InputError(f'{file}: its text is not UTF-8. Save it as UTF-8 (in a spreadsheet, "CSV UTF-8").') from None
    except OSError as error:
        raise InputError(f"{file}: cannot be read ({error.strerror}). Check the path.") from None


def column_name(heading: str) -> str:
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
            yield number, [(column_name(name), cell) for name, cell in row.items() if cell not in (None, "")]
        else:
            yield number, InputError('it is not a JSON object. Write one a line, such as {"photo": "a.jpg"}.')


def _table_rows(text: TextIO, key_column: str) -> Iterator[tuple[int, Row | InputError]]:
    header = _find_header(text, key_column)
    if header is None:
        yield 1, InputError(f"no column is headed {key_column!r}. Start with a row such as: photo,mask,references")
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
        elif row and not all(name == column_name(cell) for name, cell in row):  # joined lists repeat the header
            yield line, row


def _find_header(text: TextIO, key_column: str) -> tuple[int, str, list[str]] | None:
    """Read up to the header. Returns its line, its delimiter and the columns' names."""
    for number, line in enumerate(itertools.islice(text, _TITLE_LINES), 1):
        for delimiter in _DELIMITERS:
            names = [column_name(cell) for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
            if key_column in names:
                return number, delimiter, names
    return None
