"""Fit the logistic models in `viewfill/gather/trained`, on staged jobs. Fit them in the order listed."""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

import viewfill
from tools.obstructions.jobs import Company, Job
from viewfill.align.hole_groups import BUDGETS, hole_groups
from viewfill.gather.comparison import excess
from viewfill.gather.logistic import TRAINED, share
from viewfill.gather.offers import gather_offers
from viewfill.gather.tracking import Tracking
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box
from viewfill.imaging.filters import dilate, erode, resize
from viewfill.imaging.sampling import sample
from viewfill.options import Options
from viewfill.pipeline.finding import compare
from viewfill.pipeline.recogniser import Recogniser
from viewfill.recognition import load_models
from viewfill.transients.passers_by import candidates, mask_of
from viewfill.transients.shadows import dark_patches

_PIXELS = 300  # from each offer


class Example(NamedTuple):
    model: str
    evidence: dict[str, float]
    answer: bool
    weight: float = 1


def offers(company: Company, count: int) -> Iterator[Example]:
    """Which sightings are in the way, and which pixels may be copied."""
    rng = np.random.default_rng(0)
    for job in chain(company.fills(count), company.real_things(count // 2)):
        scene = job.scene
        for group in hole_groups(scene.view, job.hole, BUDGETS["best"]):
            tracking = Tracking(load_models(), group.wide)
            for offer in gather_offers(scene, group, load_models(), is_passing=True)[0]:
                stage, size = job.stages[offer.source.index + 1], offer.image.size
                positions = resize(offer.source.warp.positions, size)
                covered, staged = sample(stage.cover > 0.12, positions), sample(stage.scenery > 0.5, positions)
                for sighting in offer.sightings or ():
                    is_stranger = share(covered, erode(sighting.outline, 2)) > 0.4
                    if sighting.label == "person" and not is_stranger:
                        if share(staged, sighting.outline) < 0.3:
                            continue  # nobody has said whether the scene's own people are passing
                        # Whoever shows nowhere in the photo cannot be told from a stranger, and must count as one.
                        is_stranger = share(~offer.hole, erode(sighting.outline, 2)) < 0.1
                    yield Example("stranger", sighting.evidence, is_stranger)
                guess = tracking.sighting(offer) if erode(offer.hole, 4).any() and not offer.companions else None
                if guess and (guess.outline & offer.hole).any():
                    is_obstruction = share(covered, guess.outline) > 0.3
                    if not is_obstruction or guess.evidence["same colours"] > 0.4:  # else a stranger, found by luck
                        yield Example("masked_thing", guess.evidence, is_obstruction)
                truth = offer.image.rgb if job.truth is None else resize(job.truth[group.close.box.slices], size)
                good = ~covered & ~_foreign(offer.image.rgb, truth, 8)
                counted = offer.hole & offer.image.valid & ~offer.unchanged
                for y, x in rng.permutation(np.argwhere(counted))[:_PIXELS]:
                    evidence = {name: float(values[y, x]) for name, values in offer.evidence.items()}
                    yield Example("reliability", evidence, bool(good[y, x]))


def passers(company: Company, count: int) -> Iterator[Example]:
    """Which things are passing, and which are shadows. Each job is also judged without recognition, as if offline."""
    for job in company.cleans(count):
        window, comparison, found = compare(job.scene, Options(), Recogniser(load_models()))
        if comparison is None:
            continue
        stage = job.stages[0]
        passing, staged = (window.mask(each) for each in (stage.cover > 0.12, stage.scenery > 0.5))
        shaded = dilate(passing | window.mask(stage.shade > 0.06), 2)
        for patch, evidence in dark_patches(comparison, passing):
            yield Example("shadow", evidence, share(shaded[patch.box.slices], patch.mask) > 0.5)
        # Nobody has said whether the scene's own people and cars are passing.
        unlabelled = mask_of([each.thing for each in found if each.thing.label], window.size) & ~passing & ~staged
        for candidate in [*(each for each in found if each.thing.label), *candidates(comparison, [])]:
            thing, evidence, at = candidate.thing, candidate.evidence, candidate.thing.box.slices
            is_passing = share(passing[at], thing.mask) > 0.4
            if not thing.label:
                if is_passing or share((shaded | unlabelled)[at], thing.mask) < 0.2:
                    yield Example("unrecognised_passer", evidence, is_passing)
            elif is_passing or thing.kind != "person" or share(staged[at], thing.mask) > 0.5:
                # Nobody poses where the other shots do not reach.
                is_passing = is_passing or evidence["unseen in a busy place"] > 0.5
                # To remove the subject is far worse than to leave a passer-by.
                weight = 4 if thing.kind == "person" and not is_passing else 1
                yield Example("recognised_passer", evidence, is_passing, weight)


def regions(company: Company, count: int) -> Iterator[Example]:
    """Which fills have no fault that catches the eye. Some masks miss a part of their thing."""
    for number, job in enumerate(company.fills(count, seed=1)):
        hole = job.hole.copy()
        if number % 5 == 0:
            box = Box.around(job.stages[0].cover > 0.5)
            hole[box.bottom - box.size[1] // 3 : box.bottom + 40] = False
        yield from _judged(job, viewfill.fill(job.pictures[0], hole, job.pictures[1:], grow=0))
    for job in company.cleans(count // 8, seed=1):
        yield from _judged(job, viewfill.clean(job.pictures[0], job.pictures[1:]))


def _judged(job: Job, result: viewfill.Result) -> Iterator[Example]:
    """A fault is a piece in colours that the truth has nowhere near, or a wide place where the colour is far off."""
    foreign = _foreign(result.image, job.truth, round(max(job.truth.shape) / 64))
    wrong = np.abs(cv2.GaussianBlur(result.image.astype(np.float32) - job.truth, (0, 0), 2)).max(2) > 40
    faults = dilate(_pieces(foreign, 1 / 5000) | _pieces(wrong, 1 / 300), 3) & result.mask
    for region in sorted(result.regions, key=lambda region: -region.box[2] * region.box[3])[:4]:
        x, y, width, height = region.box
        yield Example("confidence", region.evidence, not faults[y : y + height, x : x + width].any())


def _foreign(rgb: Array, truth: Array, slack: int) -> Mask:
    return excess(cv2.GaussianBlur(rgb, (0, 0), 0.8), truth, slack) > 25


def _pieces(mask: Mask, least_share: float) -> Mask:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return mask & (stats[:, cv2.CC_STAT_AREA] > least_share * mask.size)[labels]


def fitted(model: str, examples: list[Example]) -> dict[str, float]:
    """The weights. It prints by how much the loss rises without each piece of evidence."""
    names = list(examples[0].evidence)
    evidence = np.array([[example.evidence[name] for name in names] for example in examples])
    answers = np.array([example.answer for example in examples])

    def fit(columns: Array) -> tuple[LogisticRegression, Array]:
        regression = LogisticRegression(C=3, max_iter=1000).fit(columns, answers, [each.weight for each in examples])
        return regression, regression.predict_proba(columns)[:, 1]

    regression, chances = fit(evidence)
    # A risk cannot raise the confidence. Where it seems to, it only repeats another.
    while model == "confidence" and regression.coef_.max() > 0:
        evidence[:, regression.coef_.argmax()] = 0
        regression, chances = fit(evidence)
    loss, mistakes = log_loss(answers, chances), np.mean((chances > 0.5) != answers)
    print(f"{model}: {len(answers)} examples, {answers.mean():.0%} yes; loss {loss:.3f}, {mistakes:.1%} wrong,", end="")
    print(f" area under the ROC curve {roc_auc_score(answers, chances):.3f}")
    for column, (name, weight) in enumerate(zip(names, regression.coef_[0], strict=True)):
        print(f"  {name:24}{weight:7.2f}{log_loss(answers, fit(np.delete(evidence, column, 1))[1]) / loss - 1:+8.1%}")
    weights = zip(["bias", *names], [*regression.intercept_, *regression.coef_[0]], strict=True)
    return {name: round(float(weight), 3) for name, weight in weights}


def main() -> None:
    subjects = {subject.__name__: subject for subject in (offers, passers, regions)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subject", choices=subjects)
    for name in "scenes", "people", "silhouettes":
        parser.add_argument(name, type=Path)
    parser.add_argument("--jobs", type=int, default=200)
    args, examples = parser.parse_args(), defaultdict(list)
    for example in subjects[args.subject](Company(args.scenes, args.people, args.silhouettes), args.jobs):
        examples[example.model].append(example)
    for model, own in examples.items():
        (TRAINED / f"{model}.json").write_text(json.dumps(fitted(model, own), indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
