"""A staged job as the networks see it: their input planes, followed by the planes that they should learn."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from tools.obstructions.backdrops import Backdrop, another_moment, random_focus
from tools.obstructions.sprites import Sprites, log_uniform, recoloured
from tools.obstructions.staging import KINDS, Stage, stage_clean, stage_fill, wobbled
from viewfill.align.view import WindowedView
from viewfill.gather.comparison import excess, photo_planes, reference_planes
from viewfill.imaging.arrays import Array
from viewfill.imaging.boxes import Box
from viewfill.imaging.filters import blur, dilate, mean_square

SIDE = 256
LABELS = 5
_NOISE = np.random.default_rng(0).standard_normal((2 * SIDE, 2 * SIDE, 3), np.float32)


def obstruction_samples(rng: Generator, sprites: Sprites, whole: Backdrop) -> Iterator[Array]:
    """The labels: obstructed, its weight; the error in levels, foreign, and where those two count."""
    backdrop = whole.cropped(rng, SIDE)
    is_real = backdrop.standing is not None
    count = len(backdrop.references) if is_real else rng.choice([1, 2, 3, 4], p=[0.45, 0.25, 0.2, 0.1])
    views = _views(rng, backdrop, count)
    # Before it is warped, it is the reference that is undistorted and the photo that is carried over to it.
    is_swapped = not is_real and count == 1 and rng.random() < 0.45
    views = views[::-1] if is_swapped else views
    stages = [Stage(view.rgb) for view in views]
    if is_real:
        hole, truth = backdrop.hole, backdrop.photo
        for stage, thing in zip(stages[1:], backdrop.standing, strict=True):
            stage.cover[thing] = 1
    else:
        kind, focus = rng.choice(list(KINDS), p=list(KINDS.values())), random_focus(rng, (SIDE, SIDE))
        if (
            backdrop.hole is not None
            and backdrop.hole.any()
            and (box := Box.around(backdrop.hole)).area < 0.9 * SIDE**2
        ):
            focus = box
        hole, truth = stage_fill(rng, sprites, stages, focus, kind)
    if not hole.any():
        return
    for stage in stages[:1] if is_swapped else stages[1:]:
        if not is_real and not is_swapped and rng.random() < 0.25:
            stage.rgb, stage.cover = wobbled(
                rng, [stage.rgb, stage.cover], log_uniform(rng, 0.4, 2.5), rng.uniform(4, 20)
            )
    photo, *references = _photographed(rng, stages, views)
    near = dilate(hole, 6)
    for index in range(min(count, 2)):
        reference, stage = references[index], stages[index + 1]
        others = references[:index] + references[index + 1 :]
        doubt = backdrop.doubts[index] if index < len(backdrop.doubts) and not is_swapped else None
        covered = stage.cover > 0.12
        error = np.sqrt(blur(mean_square(stage.rgb.astype(np.float32) - truth), 1))
        foreign = excess(cv2.blur(stage.rgb, (2, 2)), truth, 8) > 25
        counts = hole & reference.valid & photo.valid & ~dilate(covered, 2) & (not is_real and not is_swapped)
        labels = covered * 255, reference.valid * np.where(near, 255, 70), error, foreign * 255, counts * 255
        yield np.vstack([reference_planes(reference, photo, hole, others, doubt), np.uint8(labels)])


def passer_samples(rng: Generator, sprites: Sprites, whole: Backdrop) -> Iterator[Array]:
    """The labels: passing, its weight; shadow, its weight."""
    backdrop = whole.cropped(rng, SIDE)
    count = max(rng.choice([1, 2, 3, 4], p=[0.3, 0.35, 0.2, 0.15]), len(backdrop.references) * (rng.random() < 0.7))
    views = _views(rng, backdrop, count)
    stages = [Stage(view.rgb) for view in views]
    stage_clean(rng, sprites, stages)
    photo, *references = _photographed(rng, stages, views)
    seen = np.any([reference.valid for reference in references], 0)
    passing = stages[0].cover > 0.12
    labels = passing * 255, np.where(seen, 255, 90), (stages[0].shade > 0.06) * 255, (seen & ~passing) * 255, 0 * seen
    yield np.vstack([photo_planes(photo, references), np.uint8(labels)])


def _views(rng: Generator, backdrop: Backdrop, count: int) -> list[WindowedView]:
    """The photo and `count` references, made up from the real ones where there are too few."""
    real, photo = backdrop.references, WindowedView(backdrop.photo, np.ones((SIDE, SIDE), bool))
    spare = [*real, *real, photo]
    views = [another_moment(rng, view, calm=True) for view in real[:count]]
    views += [another_moment(rng, spare[rng.integers(len(spare))], calm=False) for _ in range(count - len(views))]
    tones = np.split(recoloured(rng, np.vstack([view.rgb for view in (photo, *views)]), 0.5), count + 1)
    return [WindowedView(rgb, view.valid) for rgb, view in zip(tones, (photo, *views), strict=True)]


def _photographed(rng: Generator, stages: list[Stage], views: list[WindowedView]) -> list[WindowedView]:
    """With a camera's softness, noise and compression, perhaps at night."""
    exposure = log_uniform(rng, 0.1, 0.5) if rng.random() < 0.1 else 1
    noise, is_compressed = rng.choice([0, log_uniform(rng, 0.7, 5)]) * exposure**0.4, rng.random() < 0.5
    pictures = []
    for stage, view in zip(stages, views, strict=True):
        rgb = cv2.GaussianBlur(stage.rgb, (5, 5), log_uniform(rng, 0.4, 1.3)) if rng.random() < 0.25 else stage.rgb
        y, x = rng.integers(SIDE, size=2)
        grain = _NOISE[y : y + SIDE, x : x + SIDE]
        rgb = cv2.addWeighted(
            rgb, exposure * rng.normal(1, 0.02), grain, noise, rng.normal(0, 1.5) * exposure, dtype=cv2.CV_8U
        )
        if is_compressed:
            rgb = cv2.imdecode(
                cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(70, 96))])[1], cv2.IMREAD_COLOR
            )
        pictures.append(WindowedView(rgb, view.valid))
    return pictures
