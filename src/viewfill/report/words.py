"""A report in words: the closing line of a run, and the remarks under it."""

from collections import Counter
from collections.abc import Iterable

from viewfill.pipeline.outcome import STANDS, UNSEEN
from viewfill.report.account import Report

_NOTHING_FILLED = {
    "fill": "the hole is empty, so the picture is unchanged",
    "clean": "nothing was found to be passing, so the picture is unchanged",
    "texture": "cut from the sample, with nothing synthesised",
    "align": "the reference sees nothing of this view",
}
_PLURALS = {"person": "people", "bus": "buses", "sheep": "sheep"}
_MOUNTS = "bicycle", "motorcycle"
_MOST_PLACES = 3


def summary(report: Report) -> str:
    """Such as "removed 2 people; 94% from b.jpg, 6% synthesised, 0.8 s; doubtful at the top left (...)"."""
    unavailable = "by geometry alone, without the recognition models" * (report["recognition"] == "unavailable")
    return "; ".join(filter(None, [_removed(report), _kept(report), _sources(report), unavailable, _doubts(report)]))


def _removed(report: Report) -> str:
    gone = [thing for thing in report["things"] if thing["removed"]]
    labels = [thing["label"] for thing in gone] + [
        each for thing in gone for each in thing["carried"] if each in _MOUNTS
    ]
    return f"removed {counted(labels)}" if labels else ""


def _kept(report: Report) -> str:
    clauses = []
    for reason, plural in (STANDS, "stand in every view"), (UNSEEN, "are where no reference sees"):
        if people := _people_kept(report, reason):
            clauses.append(f"{counted(people)} who {reason if len(people) == 1 else plural}")
    return f"kept {_listed(clauses)}" if clauses else ""


def _people_kept(report: Report, *reasons: str) -> list[str]:
    return [thing["label"] for thing in report["things"] if thing["label"] == "person" and thing["reason"] in reasons]


def _doubts(report: Report) -> str:
    doubtful = sorted((each for each in report["regions"] if each["doubtful"]), key=lambda each: each["confidence"])
    if not doubtful:
        return ""
    places = list(dict.fromkeys(region["place"] for region in doubtful))
    named = _listed([*places[:_MOST_PLACES], *["elsewhere"] * (len(places) > _MOST_PLACES)])
    return f"doubtful at the {named} (confidence {doubtful[0]['confidence']:.2f}): {doubtful[0]['remedy']}"


def _sources(report: Report) -> str:
    if not report["filled_pixels"]:
        return _NOTHING_FILLED[report["job"]]
    used = sorted((entry for entry in report["references"] if entry["percent"]), key=lambda entry: -entry["percent"])
    parts = [f"{percent(entry['percent'])} from {entry['name']}" for entry in used]
    rest = "unseen" if report["job"] == "align" else "synthesised"
    return ", ".join([*parts, f"{percent(report[rest + '_percent'])} {rest}", f"{report['seconds']['total']:.1f} s"])


def remarks(report: Report) -> list[str]:
    """Which references were not used and why, how to remove those who were kept, and how to get the models."""
    advice = "To remove someone who was kept, add --click X,Y on them, or --kind person for everyone."
    kept = advice if _people_kept(report, STANDS, UNSEEN) else None
    return [*_unused(report), *filter(None, [kept, report["recognition_failure"]])]


def _unused(report: Report) -> list[str]:
    unused: dict[str, list[str]] = {}
    for entry in report["references"]:
        if not entry["percent"] and (report["filled_pixels"] or entry["rejection"]):
            unused.setdefault(entry["rejection"] or "it gave no pixel of the hole", []).append(entry["name"])
    return [
        f"{names[0]} was not used: {reason}."
        if len(names) == 1
        else f"{', '.join(names)} were not used (each: {reason})."
        for reason, names in unused.items()
    ]


def counted(labels: Iterable[str]) -> str:
    """Such as "7 people and 1 bicycle"."""
    counts = Counter(labels).most_common()
    return _listed([f"{count} {label if count == 1 else _PLURALS.get(label, label + 's')}" for label, count in counts])


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def percent(share: float) -> str:
    """Rounded, but never to 0% or 100% from anything else."""
    if share in (0, 100) or 1 <= share <= 99:
        return f"{share:.0f}%"
    return f"{min(max(share, 0.1), 99.9):.1f}%"
