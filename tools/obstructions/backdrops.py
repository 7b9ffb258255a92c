"""Clean views of a scene as alignment really leaves them, to stage jobs on."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from tools.obstructions.sprites import Sprites, log_uniform, outlines, read, smooth_noise
from tools.obstructions.staging import Stage, loose_mask, stage_fill, wobbled
from viewfill import api
from viewfill.align import Scene
from viewfill.align.driver import align_in_batches
from viewfill.align.hole_groups import BUDGETS, WHOLE_PICTURE, HoleGroup
from viewfill.align.photometry import shaded_like
from viewfill.align.view import WindowedView
from viewfill.align.warp import Warp
from viewfill.gather.comparison import difference
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box, size_of
from viewfill.imaging.filters import dilate, erode
from viewfill.imaging.projection import pixel_grid, transform
from viewfill.imaging.sampling import sample
from viewfill.options import Options


@dataclass(frozen=True)
class Backdrop:
    photo: Array
    references: list[WindowedView]
    doubts: list[Array]
    hole: Mask | None = None  # what alignment was kept from seeing
    standing: list[Mask] | None = None  # where each reference shows the real thing that is under the hole

    def cropped(self, rng: Generator, side: int) -> "Backdrop":
        """A square of it, round the hole if there is one, at a random scale."""
        frame = Box.of_size(size_of(self.photo))
        if self.hole is None:
            span = min(side * log_uniform(rng, 0.8, 2), 1.1 * min(frame.size))
            centre = span / 2 + rng.uniform(-0.05, 1.05, 2) * np.subtract(frame.size, span)
        else:
            box = Box.around(self.hole)
            span = float(np.clip(max(box.size) * log_uniform(rng, 0.8, 2.2), side / 2, max(frame.size)))
            centre = box.corners.mean(0) + rng.normal(0, 0.08 * span, 2)
        corner = np.int32(centre - span / 2).tolist()
        square = Box(*corner, corner[0] + int(span), corner[1] + int(span))
        positions = transform(square.frame_from_resized((side, side)), pixel_grid((side, side)))
        if rng.random() < 0.5:
            positions = np.ascontiguousarray(positions[:, ::-1])
        hole = None if self.hole is None else sample(self.hole, positions) & _within(frame, positions)
        if self.standing is None:  # past the frame, the scene is mirrored
            last = np.float32(frame.size) - 1
            mirrored = last - np.abs(last - np.abs(positions))
            positions = np.where(rng.random() < 0.85, mirrored, positions)
        inside = _within(frame, positions)
        return Backdrop(
            sample(self.photo, positions),
            [
                WindowedView(sample(view.rgb, positions), inside & ~sample(~view.valid, positions))
                for view in self.references
            ],
            [sample(doubt, positions) * np.float32(side / span) for doubt in self.doubts],
            hole,
            self.standing and [sample(mask, positions) for mask in self.standing],
        )


def things_of(picture: Path) -> Path:
    return picture.with_name(f"{picture.stem}-things.png")


def pick_views(rng: Generator, scene: Path, most: int, outlined: bool = False) -> list[Path]:
    """A photo, and some of the pictures next to it in the set."""
    paths = sorted(scene.glob("*.jpg"))
    first = rng.choice([i for i, path in enumerate(paths) if not outlined or things_of(path).exists()])
    order = np.argsort(np.abs(np.arange(len(paths)) - first) * rng.uniform(1, 3, len(paths)))
    return [paths[i] for i in order[: most + 1]]


def from_tripod(photo: Array) -> Backdrop:
    return Backdrop(
        photo, [WindowedView(photo, np.ones(photo.shape[:2], bool))], [np.zeros(photo.shape[:2], np.float32)]
    )


def aligned(rng: Generator, scene: Path, sprites: Sprites) -> Backdrop | None:
    """Whole views, views round a made-up hole, or views round a real thing that stands in them all."""
    chance = rng.random()
    paths = pick_views(rng, scene, rng.choice([1, 2, 3], p=[0.5, 0.3, 0.2]), outlined=0.3 <= chance < 0.48)
    photo, *references = map(read, paths)
    if chance < 0.3:
        return _backdrop(photo, references, _warps(photo, references, None))
    if chance < 0.48 and (masks := outlines(things_of(paths[0]))):
        return _standing(rng, photo, references, masks[rng.integers(len(masks))])
    # The references are aligned with obstructions in them, which mislead it as they would in earnest.
    stages = [Stage(photo), *map(Stage, references)]
    hole, _ = stage_fill(
        rng, sprites, stages, random_focus(rng, size_of(photo)), rng.choice(["blob"] * 4 + ["fence", "wires"])
    )
    if not 0 < hole.mean() < 0.6:
        return None
    shown = [stage.rgb for stage in stages[1:]] if rng.random() < 0.3 else references
    return _backdrop(photo, references, _warps(photo, shown, hole, rng.uniform(0, 0.1)))


def random_focus(rng: Generator, size: tuple[int, int]) -> Box:
    height = min(size) * log_uniform(rng, 0.15, 0.85)
    reach, centre = np.array([height * rng.uniform(0.3, 0.8), height]) / 2, rng.uniform(0.15, 0.85, 2) * size
    return Box.of_points(np.array([centre - reach, centre + reach]))


def another_moment(rng: Generator, view: WindowedView, calm: bool) -> WindowedView:
    """The view after wind, clouds and a little more misalignment."""
    rgb, valid, size = view.rgb, view.valid, view.size
    if rng.random() < (0.2 if calm else 0.7):
        rgb = wobbled(rng, [rgb], log_uniform(rng, 0.3, 5), log_uniform(rng, 3, 40), patchy=rng.random() < 0.7)[0]
    if rng.random() < 0.35:
        light = 1 + smooth_noise(rng, size, log_uniform(rng, 1, 10)) * np.float32(log_uniform(rng, 0.02, 0.12))
        rgb = cv2.multiply(rgb, cv2.merge([light] * 3), dtype=cv2.CV_8U)
    if rng.random() < 0.15:
        x, y = cv2.split(pixel_grid(size))
        angle = rng.uniform(0, 2 * np.pi)
        valid = valid & (
            (x - size[0] / 2) * np.cos(angle) + (y - size[1] / 2) * np.sin(angle) < rng.uniform(-0.1, 0.5) * size[0]
        )
    return WindowedView(rgb, valid)


def _within(frame: Box, positions: Array) -> Mask:
    return cv2.inRange(positions, (0, 0), (frame.right - 1, frame.bottom - 1)) > 0


def _warps(
    photo: Array, references: list[Array], hole: Mask | None, margin: float = 0
) -> tuple[HoleGroup, dict[int, Warp]]:
    scene: Scene = api.load_scene(photo, references, Options())
    if hole is None:
        group = HoleGroup.whole(scene.view, None, WHOLE_PICTURE["best"])
    else:
        box = Box.around(hole).grown(margin * max(photo.shape)) & Box.of_size(size_of(photo))
        group = HoleGroup(scene.view, hole, box, BUDGETS["best"])
    batch = next(align_in_batches(scene, group, lambda *_: np.zeros((8, 8), bool)))
    return group, {frame.index: frame.warp for frame in batch if frame.warp}


def _backdrop(photo: Array, references: list[Array], found: tuple[HoleGroup, dict[int, Warp]]) -> Backdrop | None:
    group, warps = found
    window = group.close
    views = [WindowedView(sample(references[index], warp.positions), warp.image.valid) for index, warp in warps.items()]
    views = [shaded_like(view, window.photo) for view in views]
    hole = window.hole if window.hole.any() else None
    return Backdrop(window.photo.rgb, views, [warp.doubt for warp in warps.values()], hole) if views else None


def _standing(rng: Generator, photo: Array, references: list[Array], thing: Mask) -> Backdrop | None:
    if not (stages := stages_with(thing, photo, references)):
        return None
    kept = [stage.rgb for stage in stages]
    found = _warps(photo, kept, dilate(loose_mask(rng, thing), 2), rng.uniform(0, 0.1))
    standing = [sample(stages[index].cover > 0, warp.positions) for index, warp in found[1].items()]
    backdrop = _backdrop(photo, kept, found)
    return backdrop and replace(backdrop, standing=standing)


def stages_with(thing: Mask, photo: Array, references: list[Array]) -> list[Stage]:
    """The references in which a real thing of the photo lines up when nothing is masked, each with it as its cover."""
    whole, warps = _warps(photo, references, None)
    there, stages = whole.close.mask(thing), []
    for index, warp in warps.items():
        view, inner = shaded_like(warp.image, whole.close.photo), erode(there, 1)
        if inner.any() and ((difference(view.rgb, whole.close.photo.rgb) < 20) & view.valid)[inner].mean() > 0.85:
            stage = Stage(references[index])
            x, y = np.rint(warp.positions[there]).astype(int).clip(0, np.subtract(size_of(stage.rgb), 1)).T
            stage.cover[y, x] = 1
            stage.cover[erode(dilate(stage.cover > 0, 3), 3)] = 1
            stages.append(stage)
    return stages
