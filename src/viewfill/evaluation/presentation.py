"""Findings as terminal text, as JSON, and as one HTML file that loads nothing and runs no script."""

import base64
import json
from dataclasses import asdict
from html import escape

from viewfill.evaluation.findings import Findings, Table

FORMAT = 1

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>viewfill eval</title>
<style>
  :root {{ color-scheme: light dark; font: 15px system-ui, sans-serif; }}
  body {{ margin: 2rem; }}
  table {{ border-collapse: collapse; font-variant-numeric: tabular-nums; }}
  td {{ padding: .2rem .7rem; text-align: right; border-bottom: 1px solid #8884; }}
  td:first-child {{ text-align: left; }}
  section {{ display: flex; gap: .5rem; overflow-x: auto; }}
  figure {{ margin: 0; }}
</style>
<h1>viewfill eval</h1>
{}
</html>
"""


def as_text(findings: Findings) -> str:
    return "\n\n".join([*map(_text_table, findings.tables), *findings.notes])


def as_json(findings: Findings) -> str:
    tables, scores = (list(map(asdict, part)) for part in (findings.tables, findings.scores))
    return json.dumps({"format": FORMAT, "tables": tables, "notes": findings.notes, "cases": scores}, indent=1)


def as_html(findings: Findings) -> str:
    parts = [f"<p>{escape(note)}</p>" for note in findings.notes]
    for table in findings.tables:
        rows = ("<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in row) + "</tr>" for row in _cells(table))
        parts += [f"<h2>{escape(table.title)}</h2>", "<table>", *rows, "</table>"]
    for case, pictures in findings.gallery.items():
        parts += [f"<h3>{escape(case)}</h3>", "<section>", *(_figure(*picture) for picture in pictures), "</section>"]
    return _PAGE.format("\n".join(parts))


def _cells(table: Table) -> list[list[str]]:
    """The headings and the rows. A group is named over its first column."""
    groups = [column.group for column in table.columns]
    rows = (
        [["", *(group if groups.index(group) == place else "" for place, group in enumerate(groups))]]
        if any(groups)
        else []
    )
    rows.append(["", *(column.name for column in table.columns)])
    for name, values in table.rows.items():
        figures = zip(values, table.columns, strict=True)
        rows.append([name, *("-" if value is None else f"{value:.{column.digits}f}" for value, column in figures)])
    return rows


def _text_table(table: Table) -> str:
    rows = _cells(table)
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip() for name, *cells in rows)
    return "\n".join([table.title, *lines])


def _figure(caption: str, jpeg: bytes) -> str:
    image = f'<img alt="" src="data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}">'
    return f"<figure>{image}<figcaption>{escape(caption)}</figcaption></figure>"
