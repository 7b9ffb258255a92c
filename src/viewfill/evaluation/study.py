"""Run the methods on the cases, and gather the tables."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import Any

import viewfill
from viewfill.errors import InputError
from viewfill.evaluation.cases import SPLITS, Case, Filler, Job, stored_result
from viewfill.evaluation.findings import Column, Findings, Score, Table
from viewfill.evaluation.homography import fill_by_homography
from viewfill.evaluation.metrics import detail, foreign, lines, psnr, ssim, wrong
from viewfill.images import encode_preview, load_picture
from viewfill.imaging.arrays import Array
from viewfill.learned.extra import require_extra
from viewfill.options import Options, Progress

_SMALL_MASKS = SPLITS[:2]  # the paper's Tables 3 and 4 use these alone
_OF_METHODS, _OF_3DFILL = {"1", "2", "overall"}, {"3", "4", "poses"}
_OPTIONS_OF_3DFILL = {"depth", "focal", "polish", "weights", "seed"}
_PAPERS_MEASURES = {"PSNR": 2, "SSIM": 4, "LPIPS": 4}  # and their digits
_HOLE_MEASURES = {"lines": 1, "wrong": 1, "foreign": 2, "detail": 2}
_GALLERY_CASES = 6  # of each split
_GALLERY_SIDE = 512


@dataclass(frozen=True)
class Plan:
    folder: Path
    cases: Sequence[Case]
    tables: Collection[str]
    keywords: Mapping[str, Any]  # options for our methods
    also: Sequence[str] = ()  # more of our methods, or "homography"
    results: Sequence[Path] = ()  # folders of other tools' results
    lpips: Path | None = None
    gallery: bool = False


@dataclass(frozen=True)
class _Comparison:
    title: str
    fillers: dict[str, Filler]
    splits: Sequence[str]


def run(plan: Plan, progress: Progress | None = None) -> Findings:
    options, findings = Options.from_keywords(plan.keywords), Findings()
    methods = list(dict.fromkeys([options.method, *plan.also]))
    comparisons = dict(_comparisons(plan, methods, options))
    if comparisons:
        _score(plan, list(comparisons.values()), findings, progress)
    measures = {name: digits for name, digits in _PAPERS_MEASURES.items() if plan.lpips or name != "LPIPS"}
    for name in sorted(set(plan.tables)):
        if name == "2":
            findings.tables.append(_speed_table(methods, options, findings.scores))
        elif name == "poses":
            require_extra("The table of poses")
            from viewfill.evaluation.poses import pose_tables

            findings.tables += pose_tables(plan.folder, options)
        elif name == "overall":
            columns = [Column(*measure) for measure in (measures | _HOLE_MEASURES).items()]
            title = f"Overall, on {len(plan.cases)} cases"
            findings.tables.append(_table(title, columns, comparisons["1"].fillers, findings.scores))
        else:
            one = comparisons[name]
            columns = [Column(*measure, split) for split in one.splits for measure in measures.items()]
            findings.tables.append(_table(one.title, columns, one.fillers, findings.scores))
    return findings


def _comparisons(plan: Plan, methods: Sequence[str], options: Options) -> Iterator[tuple[str, _Comparison]]:
    if _OF_METHODS & set(plan.tables):
        fillers = {method: _filler(method, methods, plan) for method in methods}
        fillers |= {f"{folder}/": partial(stored_result, folder) for folder in plan.results}
        yield "1", _Comparison("Table 1: quality", fillers, list(dict.fromkeys(case.split for case in plan.cases)))
    elif plan.also or plan.results:
        raise InputError("--also and --results apply to the tables 1, 2 and overall. Add one, or leave them out.")
    else:
        _refuse_unused(options)
    if {"3", "4"} & set(plan.tables):
        require_extra("Each of Tables 3 and 4")
        from viewfill.evaluation.variants import Variants

        variants = Variants(options)
        if "3" in plan.tables:
            yield "3", _Comparison("Table 3: 3dfill without each module", variants.ablations(), _SMALL_MASKS)
        if "4" in plan.tables:
            yield "4", _Comparison("Table 4: 3dfill's focal length, at 512 pixels", variants.focals(), _SMALL_MASKS)


def _refuse_unused(options: Options) -> None:
    """3DFill's own tables run its networks alone, with none of the steps that the other options steer."""
    for name in (field.name for field in fields(options) if field.name not in _OPTIONS_OF_3DFILL):
        if getattr(options, name) != getattr(Options(), name) and (name, options.method) != ("method", "3dfill"):
            raise InputError(f"{name} does not apply to the tables 3, 4 and poses. Add another table, or leave it out.")


def _filler(method: str, methods: Sequence[str], plan: Plan) -> Filler:
    """An option that is meant for another method of the plan is left out. One that is meant for none is refused."""
    if method == "homography":
        return fill_by_homography
    has_3dfill = "3dfill" in methods or _OF_3DFILL & set(plan.tables)
    others = ["focal", "polish", "weights"] if has_3dfill and method != "3dfill" else []
    others += ["depth"] if method == "patches" and (has_3dfill or "auto" in methods) else []
    keywords = {name: value for name, value in plan.keywords.items() if name not in others} | {"method": method}
    Options.from_keywords(keywords).refuse_ignored("fill")

    def fill(job: Job) -> Array:
        return viewfill.fill(job.photo, job.hole, job.references, grow=0, **keywords).image

    return fill


def _score(plan: Plan, comparisons: Sequence[_Comparison], findings: Findings, progress: Progress | None) -> None:
    lpips = None
    if plan.lpips is None:
        findings.notes.append("LPIPS was not measured: give its AlexNet weights with --lpips FILE.")
    else:
        require_extra("LPIPS")
        from viewfill.evaluation.lpips import Lpips

        lpips = Lpips(plan.lpips)
    if "2" in plan.tables:  # once untimed, to load the models and the compiled loops
        for filler in comparisons[0].fillers.values():
            filler(plan.cases[0].load()[0])
    for number, case in enumerate(plan.cases):
        if progress:
            progress("measuring", number / len(plan.cases))
        fillers = {
            row: filler for one in comparisons if case.split in one.splits for row, filler in one.fillers.items()
        }
        if not fillers:
            continue
        job, truth = case.load()
        true_features = lpips.features(truth) if lpips else []
        pictures = {"photo": job.photo, "reference": job.references[0]}
        for row, filler in fillers.items():
            start = time.perf_counter()
            pictures[row] = result = filler(job)
            seconds = time.perf_counter() - start
            distance = lpips.distance(lpips.features(result), true_features) if lpips else None
            whole = psnr(result, truth), ssim(result, truth), distance
            of_hole = (measure(result, truth, job.hole) for measure in (lines, wrong, foreign, detail))
            findings.scores.append(Score(row, case.split, case.label, *whole, seconds, *of_hole))
        if plan.gallery and sum(earlier.split == case.split for earlier in plan.cases[:number]) < _GALLERY_CASES:
            pictures["truth"] = truth
            findings.gallery[case.label] = [(row, _jpeg(pixels)) for row, pixels in pictures.items()]


def _jpeg(pixels: Array) -> bytes:
    picture = load_picture(pixels)
    return encode_preview(picture, picture.size_within(_GALLERY_SIDE))


def _table(title: str, columns: list[Column], rows: Collection[str], scores: Sequence[Score]) -> Table:
    """Means over the cases of each column's split, or over all. Of detail, which is a ratio, the median."""

    def cell(row: str, column: Column) -> float | None:
        chosen = (score for score in scores if score.row == row and column.group in ("", score.split))
        values = [value for score in chosen if (value := getattr(score, column.name.lower())) is not None]
        return None if not values else median(values) if column.name == "detail" else fmean(values)

    return Table(title, columns, {row: [cell(row, column) for column in columns] for row in rows})


def _speed_table(methods: Sequence[str], options: Options, scores: Sequence[Score]) -> Table:
    rows: dict[str, list[float | None]] = {}
    for method in methods:
        parameters = None
        if method == "3dfill":
            from viewfill.evaluation.variants import parameters_in_use

            parameters = parameters_in_use(options) / 1e6
        rows[method] = [1 / fmean(score.seconds for score in scores if score.row == method), parameters]
    return Table("Table 2: speed and size", [Column("Pictures a second", 2), Column("Million parameters", 2)], rows)
