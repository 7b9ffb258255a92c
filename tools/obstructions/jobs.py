"""Whole jobs, staged with the people and the objects that the networks never saw."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from tools.obstructions.backdrops import pick_views, random_focus, stages_with, things_of
from tools.obstructions.sprites import Sprites, is_held_out, outlines, read
from tools.obstructions.staging import KINDS, Actor, Stage, everywhere, loose_mask, stage_clean, stage_fill, wobbled
from viewfill import api
from viewfill.align import Scene
from viewfill.align.epipolar import fit_plane
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box, size_of
from viewfill.imaging.filters import dilate
from viewfill.imaging.projection import transform
from viewfill.options import Options


@dataclass(frozen=True)
class Job:
    stages: list[Stage]  # the photo's, and then each reference's
    truth: Array | None  # unknown behind a real thing
    hole: Mask | None  # None for `clean`

    @property
    def pictures(self) -> list[Array]:
        return [stage.rgb for stage in self.stages]

    @property
    def scene(self) -> Scene:
        return api.load_scene(self.pictures[0], self.pictures[1:], Options())


class Company:
    """Stages one job after another, going round the scenes, the held-out ones first."""

    def __init__(self, scenes: Path, people: Path, silhouettes: Path) -> None:
        self._scenes = sorted(scenes.iterdir(), key=lambda scene: not is_held_out(scene.name))
        self._sprites = Sprites.load(
            [scene for scene in self._scenes if is_held_out(scene.name)], people, silhouettes, held_out=True
        )

    def fills(self, count: int, seed: int = 0) -> Iterator[Job]:
        for rng, stages in self._stages(count, seed, [1, 1, 1, 2, 3]):
            kind = rng.choice(list(KINDS), p=list(KINDS.values())) if rng.random() < 0.9 else "head"
            focus = _focus(rng, stages)
            if rng.random() < 0.2:  # a statue, or a companion
                place = focus.corners.mean(0) + rng.normal(0, 0.4, 2) * focus.size
                figure = Actor.at(rng, self._sprites.person(rng), place, max(focus.size) * rng.uniform(0.5, 1.3))
                everywhere(rng, stages, figure, *[(0, 0), (0.03 * figure.size.min(), 0.3)][rng.integers(2)])
            hole, truth = stage_fill(rng, self._sprites, stages, focus, kind)
            if 0 < hole.mean() < 0.6:
                yield Job(stages, truth, dilate(hole, 2))

    def real_things(self, count: int, seed: int = 0) -> Iterator[Job]:
        """Jobs that remove something which really stands in the scene, and so in every reference."""
        for number in range(count):
            rng = np.random.default_rng([seed, number])
            paths = pick_views(rng, self._scenes[number % len(self._scenes)], rng.integers(1, 3), outlined=True)
            (photo, *references), things = map(read, paths), outlines(things_of(paths[0]))
            if things and (stages := stages_with(thing := things[rng.integers(len(things))], photo, references)):
                yield Job([Stage(photo), *stages], None, dilate(loose_mask(rng, thing), 2))

    def cleans(self, count: int, seed: int = 0) -> Iterator[Job]:
        for rng, stages in self._stages(count, seed, [1, 2, 2, 3, 4]):
            is_still = rng.random() < 0.3
            yield Job(stages, stages[0].rgb if is_still else stage_clean(rng, self._sprites, stages), None)

    def _stages(self, count: int, seed: int, references: list[int]) -> Iterator[tuple[Generator, list[Stage]]]:
        for number in range(count):
            rng, most = np.random.default_rng([seed, number]), references[number % len(references)]
            photo, *others = map(read, pick_views(rng, self._scenes[number % len(self._scenes)], most))
            if rng.random() < 0.15:  # a tripod
                others = [wobbled(rng, [photo], 0.5, 10, patchy=True)[0] for _ in range(most)]
            scene, stages = api.load_scene(photo, others, Options()), [Stage(photo)]
            for index, other in enumerate(others):
                matches = scene.matches(index, scene.frames[index][0])
                if plane := matches and fit_plane(matches, max(photo.shape) / 100):
                    stages.append(Stage(other, np.linalg.inv(plane[0])))
            if len(stages) > 1:
                yield rng, stages


def _focus(rng: Generator, stages: list[Stage]) -> Box:
    """Mostly where the first reference sees, since many sets were shot for stitching and overlap little."""
    for _ in range(6):
        focus = random_focus(rng, size_of(stages[0].rgb))
        there = Box.of_points(transform(stages[1].view_from_photo, focus.corners).clip(-1e4, 1e4))
        if (there & Box.of_size(size_of(stages[1].rgb))).area > 0.8 * there.area:
            break
    return focus
