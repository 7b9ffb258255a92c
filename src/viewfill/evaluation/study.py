"""Run the methods on the cases, and gather the paper's tables."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, TypeAlias

import numpy as np

import viewfill
from viewfill.errors import InputError
from viewfill.evaluation.cases import SPLITS, Case, Job, read_rgb
from viewfill.evaluation.findings import Column, Findings, Score, Table
from viewfill.evaluation.metrics import psnr, ssim
from viewfill.images import FORMATS, encode_preview, load_picture
from viewfill.imaging.arrays import Array
from viewfill.learned.extra import require_extra
from viewfill.options import Options, Progress

Filler: TypeAlias = Callable[[Job], Array]

_SMALL_MASKS = SPLITS[:2]  # the paper's Tables 3 and 4 use these alone
_GALLERY_CASES = 6  # of each split
_GALLERY_SIDE = 512


@dataclass(frozen=True)
class Plan:
    folder: Path
    cases: Sequence[Case]
    tables: Collection[str]
    keywords: Mapping[str, Any]  # options for our methods
    also: Sequence[str] = ()  # more of our methods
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
    for number in sorted(set(plan.tables)):
        if number == "2":
            findings.tables.append(_speed_table(methods, options, findings.scores))
        elif number == "poses":
            require_extra("The table of poses")
            from viewfill.evaluation.poses import pose_tables

            findings.tables += pose_tables(plan.folder, options)
        else:
            findings.tables.append(_quality_table(comparisons[number], findings.scores, plan.lpips is not None))
    return findings


def _comparisons(plan: Plan, methods: Sequence[str], options: Options) -> Iterator[tuple[str, _Comparison]]:
    if {"1", "2"} & set(plan.tables):
        fillers: dict[str, Filler] = {name: partial(_ours, {**plan.keywords, "method": name}) for name in methods}
        fillers |= {f"{folder}/": partial(_theirs, folder) for folder in plan.results}
        yield "1", _Comparison("Table 1: quality", fillers, SPLITS)
    if {"3", "4"} & set(plan.tables):
        require_extra("Each of Tables 3 and 4")
        from viewfill.evaluation.variants import Variants

        variants = Variants(options)
        if "3" in plan.tables:
            yield "3", _Comparison("Table 3: 3dfill without each module", variants.ablations(), _SMALL_MASKS)
        if "4" in plan.tables:
            yield "4", _Comparison("Table 4: 3dfill's focal length, at 512 pixels", variants.focals(), _SMALL_MASKS)


def _ours(keywords: Mapping[str, Any], job: Job) -> Array:
    return viewfill.fill(job.photo, job.hole, job.references, grow=0, **keywords).image


def _theirs(folder: Path, job: Job) -> Array:
    """Another tool's result. Only its hole counts, as with ours."""
    paths = (folder / f"{job.label}{suffix}" for kind in FORMATS for suffix in kind.suffixes)
    path = next((path for path in paths if path.is_file()), None)
    if path is None:
        raise InputError(f"{folder}: it holds no {job.label}.png. --write-inputs gives each case to fill.")
    result = read_rgb(path)
    if result.shape != job.photo.shape:
        raise InputError(f"{path}: it must be {job.photo.shape[1]}x{job.photo.shape[0]}, as its case is.")
    return np.where(job.hole[..., None], result, job.photo)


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
    shown = [case for split in SPLITS for case in [one for one in plan.cases if one.split == split][:_GALLERY_CASES]]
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
            findings.scores.append(
                Score(row, case.split, case.label, psnr(result, truth), ssim(result, truth), distance, seconds)
            )
        if plan.gallery and case in shown:
            findings.gallery[case.label] = [
                (row, _jpeg(pixels)) for row, pixels in (pictures | {"truth": truth}).items()
            ]


def _jpeg(pixels: Array) -> bytes:
    picture = load_picture(pixels)
    return encode_preview(picture, picture.size_within(_GALLERY_SIDE))


def _quality_table(comparison: _Comparison, scores: Sequence[Score], has_lpips: bool) -> Table:
    measures = [("PSNR", 2), ("SSIM", 4), *[("LPIPS", 4)] * has_lpips]
    columns = [Column(name, digits, split) for split in comparison.splits for name, digits in measures]

    def mean(row: str, column: Column) -> float | None:
        values = [
            getattr(score, column.name.lower()) for score in scores if (score.row, score.split) == (row, column.group)
        ]
        return fmean(values) if values else None

    return Table(
        comparison.title, columns, {row: [mean(row, column) for column in columns] for row in comparison.fillers}
    )


def _speed_table(methods: Sequence[str], options: Options, scores: Sequence[Score]) -> Table:
    rows: dict[str, list[float | None]] = {}
    for method in methods:
        parameters = 0
        if method == "3dfill":
            from viewfill.evaluation.variants import parameters_in_use

            parameters = parameters_in_use(options)
        rows[method] = [1 / fmean(score.seconds for score in scores if score.row == method), parameters / 1e6]
    return Table("Table 2: speed and size", [Column("Pictures a second", 2), Column("Million parameters", 2)], rows)
