"""Lines carried on through the hole, as far as a fitted model expects them to go.

Patches are only ever shifted, so they cannot follow a slope that the picture does not repeat. A stroke can.
"""

import functools
import json
from dataclasses import dataclass
from importlib import resources

import cv2
import numpy as np

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.filters import distance_to
from viewfill.patches.lines import HALF_WIDTH, STEP, Lines, cross, find_lines, look
from viewfill.patches.pyramid import Level
from viewfill.runtime.kernels import kernel

_FAINT, _FULL = 0.3, 0.6  # the chances at which a stroke begins to show, and is opaque
_FEATHER = 2.5  # pixels over which it fades sideways
_GRAIN = 2.0  # a stroke lets this many of its edge's own deviations of grain show through
_BEHIND, _BEYOND = -np.arange(1, 97, 6, dtype=np.float32), np.arange(0, 24, 4, dtype=np.float32)
_MIDDLE = np.hanning(2 * HALF_WIDTH + 2)[1:-1, None].astype(np.float32)


@dataclass(frozen=True)
class Strokes:
    """The lines found on one level, and how strongly each is drawn at each step."""

    lines: Lines
    opacity: Array  # NxT
    scale: int  # of that level

    @classmethod
    def on(cls, level: Level) -> "Strokes | None":
        """The level's hole must hold an estimate."""
        lines = find_lines(level)
        if lines is None:
            return None
        steps = steps_of(lines)
        chance = np.zeros(steps.shape, np.float32)
        chance[steps] = _chance(evidence(lines, level))
        chance = steps * cv2.blur(chance, (3, 1)) / cv2.blur(steps + np.float32(1e-6), (3, 1))
        chance = np.minimum.accumulate(chance, 1)  # a line that has ended does not begin again
        return cls(lines, np.clip((chance - _FAINT) / (_FULL - _FAINT), 0, 1), level.scale)

    def guide(self, level: Level) -> None:
        """Draw on the level's estimate, so that its patches are chosen to fit."""
        scale = self.scale // level.scale
        profile, _, seen = self.lines.profiles(level.features, level.known, scale)
        self._draw(level.features, level.hole, (0, 0), profile, seen, scale)

    def layer(self, pixels: Array, usable: Mask, corner: tuple[int, int], shape: tuple[int, ...]) -> Array:
        """Part of the finest level: the strokes' colours, then their grain, both times their opacity, then that."""
        profile, deviation, seen = self.lines.profiles(pixels, usable, self.scale)
        profile = np.dstack([profile, _GRAIN * deviation, np.ones_like(deviation)])
        layer = np.zeros((*shape, profile.shape[2]), np.float32)
        self._draw(layer, np.ones(shape, bool), corner, profile, seen, self.scale)
        return layer

    def _draw(
        self, canvas: Array, where: Mask, corner: tuple[int, int], profile: Array, seen: Mask, scale: int
    ) -> None:
        lines = self.lines
        met = seen[lines.partner, ::-1] & (lines.kinship > 0)[:, None]
        facing = np.where(met[..., None], profile[lines.partner, ::-1], profile)
        aside = np.abs(np.linspace(-HALF_WIDTH, HALF_WIDTH, seen.shape[1]))
        cover = seen * np.minimum((HALF_WIDTH + 0.5 - aside) / _FEATHER, 1)
        start = (lines.start + 0.5) * scale - 0.5 - corner
        places = np.column_stack([start, lines.direction, lines.span * scale])
        order = np.argsort(self.opacity.sum(1))  # the surest on top
        arrays = (np.ascontiguousarray(a[order], np.float32) for a in (places, self.opacity, cover, profile, facing))
        _paint(canvas, where, STEP * scale, *arrays)


def steps_of(lines: Lines) -> Mask:
    """NxT: the steps that each line takes before it leaves the hole."""
    return np.arange(0, lines.span.max() + STEP, STEP) < lines.span[:, None] + STEP


def evidence(lines: Lines, level: Level) -> dict[str, Array]:
    """For each step of each line, what tells whether the line gets there."""
    (line, step), every = np.nonzero(steps_of(lines)), np.arange(len(lines.span))[:, None]
    along, known = (STEP * step).astype(np.float32), level.known.view(np.uint8) * np.uint8(255)
    profile, deviation, seen = lines.profiles(level.features, level.known)
    profile = profile[..., :3]
    edge = edge_of(profile, seen)
    contrast = np.sqrt(np.einsum("nuc,nuc->n", edge, np.diff(profile, axis=1))) + np.float32(1e-3)

    def outside(along: Array) -> tuple[Array, Array]:
        """At these distances along each line: how much of its edge shows, and whether the picture is known."""
        points = lines.points(every, along)
        valid = look(known, points[:, :, 2:-2]).min(2) == 255
        shown = np.einsum("ntuc,nuc->nt", np.diff(look(level.features, points)[..., :3], axis=2), edge)
        return np.clip(shown / contrast[:, None] ** 2, 0, 1) * valid, valid

    behind, beyond, closed = outside(_BEHIND)[0], *outside(lines.span[:, None] + _BEYOND)
    points = lines.points(line, along)
    estimate = look(level.features, points)[..., :3]
    error = (estimate - profile[line]) * seen[line, :, None]
    error = np.sqrt(np.einsum("muc,muc->mu", error, error)) + np.float32(0.01)
    sides = error[:, :3].mean(1), error[:, -3:].mean(1)
    agreement = np.einsum("muc,muc->m", np.diff(estimate, axis=1), edge[line]) / contrast[line] ** 2
    crossed, to_cross = _crossings(lines, contrast)
    of_lines = {
        "length": np.log(lines.length),
        "seen behind": np.log(behind.sum(1) + 1),
        "seen at the rim": behind[:, :2].mean(1),
        "seen beyond": beyond.sum(1) / np.maximum(closed.sum(1), 1),
        "known beyond": closed.any(1),
        "gap": lines.gap,
        "contrast": np.log(contrast),
        "roughness": np.log(deviation.mean(1) + 0.003),
        "convergence": np.sqrt(lines.convergence),
        "upright": np.exp(-np.square(lines.direction[:, 0] / 0.06)),
        "kinship": lines.kinship,
        "partner's length": (lines.kinship > 0) * np.log(lines.length[lines.partner]),
    }
    return {name: values[line] for name, values in of_lines.items()} | {
        "way gone": np.log(along + STEP),
        "way to go": np.log(lines.span[line] - along + 2 * STEP),
        "depth": np.log(look(distance_to(level.known), points[:, HALF_WIDTH]) + 3),
        "lines crossed": crossed[line, step],
        "lines to cross": to_cross[line, step],
        "estimate's edge": np.tanh(agreement),
        "estimate's better side": np.log(np.minimum(*sides)),
        "estimate's worse side": np.log(np.maximum(*sides)),
    }


def edge_of(profile: Array, seen: Mask) -> Array:
    """The steps in colour across each profile, counted most in its middle."""
    return np.diff(profile, axis=1) * (seen[:, 1:] & seen[:, :-1])[..., None] * _MIDDLE


def _crossings(lines: Lines, contrast: Array) -> tuple[Array, Array]:
    """NxT: the weight of the lines that each has crossed by each step, and of those to come. Edges end at edges."""
    sines = cross(lines.direction[:, None], lines.direction)
    meets = cross(lines.start - lines.start[:, None], lines.direction) / np.where(np.abs(sines) < 0.1, np.inf, sines)
    within = (meets > 0) & (meets < lines.span[:, None])
    line, other = np.nonzero(within & within.T)
    reach = 1.5 * lines.length + 300 * lines.kinship
    weight = np.exp(-meets[other, line] / reach[other]) * contrast[other] / (contrast[other] + contrast[line])
    crossings = np.zeros(steps_of(lines).shape)
    np.add.at(crossings, (line, np.ceil(meets[line, other] / STEP).astype(int)), weight)
    crossed = crossings.cumsum(1)
    return np.log1p(3 * crossed), np.log1p(3 * (crossed[:, -1:] - crossed))


def _chance(evidence: dict[str, Array]) -> Array:
    """A network of one hidden layer, fitted by tools/synthesis.py."""
    model = _model()
    inputs = np.stack(list(evidence.values()), 1, dtype=np.float32)
    hidden = np.maximum(inputs @ np.stack([model[name] for name in evidence]) + model["bias"], 0)
    return (1 + np.tanh((hidden @ model["output"][:-1] + model["output"][-1]) / 2)) / 2


@functools.cache
def _model() -> dict[str, Array]:
    rows = json.loads((resources.files(__package__) / "strokes.json").read_bytes())
    return {name: np.array(row, np.float32) for name, row in rows.items()}


@kernel
def _paint(
    canvas: Array, where: Array, step: int, places: Array, opacity: Array, cover: Array, first: Array, last: Array
) -> None:
    """Draw each line's profile, as it turns from `first` to `last`. `places` holds x, y, direction and span."""
    height, width, channels = canvas.shape
    half = (cover.shape[1] - 1) / 2
    for line in range(len(places)):
        x0, y0, u, v, span = places[line, 0], places[line, 1], places[line, 2], places[line, 3], places[line, 4]
        steps = 0
        while steps < opacity.shape[1] - 1 and opacity[line, steps] > 0:
            steps += 1
        back, end = -3 * half, steps * step  # a slanting line's side meets the hole before its middle does
        top, bottom = y0 + min(back * v, end * v) - half, y0 + max(back * v, end * v) + half
        for y in range(max(int(top), 0), min(int(bottom) + 1, height) * (steps > 0)):
            if abs(v) > 0.02:
                middle, reach = x0 + (y - y0) * u / v, half / abs(v)
            else:
                middle, reach = x0, end - back
            for x in range(max(int(middle - reach), 0), min(int(middle + reach) + 1, width)):
                along, across = (x - x0) * u + (y - y0) * v, (y - y0) * u - (x - x0) * v + half
                if not (back < along < end and 0 <= across < 2 * half and where[y, x]):
                    continue
                k, i = min(int(max(along, 0) / step), steps - 1), min(int(across), cover.shape[1] - 2)
                onward, aside, turn = max(along, 0) / step - k, across - i, min(max(along / span, 0), 1)
                alpha = opacity[line, k] + onward * (opacity[line, k + 1] - opacity[line, k])
                before, after = cover[line, i], cover[line, i + 1]
                alpha *= (before + aside * (after - before)) * (before * after > 0)
                for c in range(channels):
                    left = first[line, i, c] + turn * (last[line, i, c] - first[line, i, c])
                    right = first[line, i + 1, c] + turn * (last[line, i + 1, c] - first[line, i + 1, c])
                    canvas[y, x, c] += alpha * (left + aside * (right - left) - canvas[y, x, c])
