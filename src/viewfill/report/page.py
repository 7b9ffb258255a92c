"""The report as one HTML file that loads nothing and runs no script."""

import base64
import html
import string
from collections.abc import Iterator
from importlib import resources
from typing import TYPE_CHECKING

from viewfill.images import Picture, encode_preview
from viewfill.pipeline.outcome import SYNTHESISED
from viewfill.report.account import Report
from viewfill.report.figures import LONGEST_SIDE, figures, source_colour
from viewfill.report.words import counted, percent

if TYPE_CHECKING:
    from viewfill.result import Result

_MOST_REGIONS = 50


def page(result: "Result") -> str:
    report = result.report
    template = string.Template((resources.files(__package__) / "page.html").read_text(encoding="utf-8"))
    return template.substitute(
        title=_text(report["photo"]),
        summary=_text(result.summary()),
        method=_text(report["method"]),
        confidence=f"{report['confidence']:.2f}",
        version=_text(report["viewfill"]),
        figures="\n".join(_figure(caption, picture) for caption, picture in figures(result)),
        sources="\n".join(_source_rows(report)),
        regions="\n".join(_region_rows(report)),
        timings="\n".join(_row(_text(step), f"{seconds:.2f} s") for step, seconds in report["seconds"].items()),
    )


def _text(value: object) -> str:
    """Every name and message passes through here, so that it stays text."""
    return "" if value is None else html.escape(str(value))


def _figure(caption: str, picture: Picture) -> str:
    jpeg = base64.b64encode(encode_preview(picture, picture.size_within(LONGEST_SIDE))).decode()
    image = f'<img alt="{_text(caption)}" src="data:image/jpeg;base64,{jpeg}">'
    return f"<figure>{image}<figcaption>{_text(caption)}</figcaption></figure>"


def _source_rows(report: Report) -> Iterator[str]:
    for entry in report["references"]:
        rim_error = None if entry["rim_error"] is None else f"{entry['rim_error']:.1f} levels"
        avoided = f"{percent(entry['avoided_percent'])} of the hole" if entry["avoided_percent"] else None
        avoided = f"{avoided}: {counted(entry['avoided'])}" if avoided and entry["avoided"] else avoided
        facts = percent(entry["percent"]), entry["matches"], entry["geometry"], rim_error, avoided, entry["rejection"]
        yield _row(_swatch(entry["number"]) + _text(entry["name"]), *map(_text, facts))
    yield _row(_swatch(SYNTHESISED) + "Synthesised", percent(report["synthesised_percent"]), "", "", "", "", "")


def _region_rows(report: Report) -> Iterator[str]:
    for region in sorted(report["regions"], key=lambda region: region["confidence"])[:_MOST_REGIONS]:
        where = f"{region['place']} ({','.join(map(str, region['box']))})"
        facts = region["kind"], f"{region['confidence']:.2f}", percent(region["synthesised_percent"]), region["remedy"]
        yield _row(_text(where), *map(_text, facts))


def _swatch(source: int) -> str:
    return f'<span class="swatch" style="background: rgb{source_colour(source)}"></span>'


def _row(*cells: str) -> str:
    return "<tr>" + "".join(f"<td>{cell}</td>" for cell in cells) + "</tr>"
