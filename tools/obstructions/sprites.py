"""Things to put in front of a scene, as RGBA pictures: cut from photos, or drawn."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box, size_of

_THIN_SIDE = 512


def is_held_out(name: str) -> bool:
    """One scene or person in six is kept from the networks, for fitting what comes after them."""
    return zlib.crc32(name.encode()) % 6 == 0


def read(path: Path) -> Array:
    return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)


def outlines(path: Path) -> list[Mask]:
    """The masks of a picture in which each thing has a level of its own, and the rest is black."""
    labels = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    return [labels == level for level in np.unique(labels) if level]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def smooth_noise(rng: Generator, size: tuple[int, int], cells: float, channels: int = 1) -> Array:
    coarse = rng.standard_normal((int(cells) + 1, int(cells) + 1, channels), np.float32)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def recoloured(rng: Generator, rgb: Array, strength: float) -> Array:
    mixing = np.eye(3)[rng.permutation(3) if rng.random() < strength / 2 else slice(None)]
    saturation = np.exp(rng.normal(0, 0.5 * strength))
    mixing = saturation * mixing + (1 - saturation) / 3
    mixing *= np.exp(rng.normal(0, 0.3 * strength) + rng.normal(0, 0.06 * strength, (3, 1)))
    return cv2.transform(rgb, np.c_[mixing, np.full(3, rng.normal(0, 10 * strength))])


@dataclass(frozen=True)
class Sprites:
    people: list[Array]
    objects: list[Array]
    silhouettes: list[Mask]
    textures: list[Array]

    @classmethod
    def load(cls, scenes: list[Path], people: Path, silhouettes: Path, held_out: bool) -> "Sprites":
        """`people` holds NAME.jpg and NAME-people.png; a scene may hold NAME-things.png beside NAME.jpg."""

        def cut(labels: list[Path]) -> list[Array]:
            pictures = ((read(path.with_name(path.name.rpartition("-")[0] + ".jpg")), path) for path in labels)
            return [_cut_out(rgb, mask) for rgb, path in pictures for mask in outlines(path) if mask.sum() > 400]

        return cls(
            cut([path for path in sorted(people.glob("*-people.png")) if is_held_out(path.name) == held_out]),
            cut([path for scene in scenes for path in sorted(scene.glob("*-things.png"))]),
            [
                mask[Box.around(mask).slices]
                for mask in (read(path)[..., 0] > 127 for path in silhouettes.glob("*.png"))
            ],
            [read(path) for scene in scenes for path in sorted(scene.glob("*.jpg"))[:2]],
        )

    def person(self, rng: Generator) -> Array:
        """In other clothes, as often as not."""
        sprite = _pick(rng, self.people).copy()
        height = len(sprite)
        if rng.random() < 0.6:
            waist = int(height * rng.uniform(0.45, 0.6))
            for band in slice(height // 6, waist), slice(waist, height):
                sprite[band, :, :3] = recoloured(rng, sprite[band, :, :3], 1.5) * rng.choice([1, 1, 0.6, 0.25])
        return sprite[: int(height * rng.uniform(0.3, 0.8))] if rng.random() < 0.12 else sprite

    def object(self, rng: Generator) -> Array:
        sprite = _pick(rng, self.objects)
        return np.dstack([recoloured(rng, sprite[..., :3], 0.7), sprite[..., 3]])

    def blob(self, rng: Generator) -> Array:
        """The shape of one thing with the pattern of another."""
        shape = _pick(rng, self.silhouettes) if rng.random() < 0.7 else _pick(rng, self.objects)[..., 3] > 127
        if rng.random() < 0.2:  # a board, a box or a van
            shape = np.pad(np.ones(rng.integers(60, 200, 2), bool), 1)
        size = tuple(max(8, round(side * 200 / max(shape.shape))) for side in size_of(shape))
        return np.dstack([self._paint(rng, size, 0.15), cv2.resize(shape * np.uint8(255), size)])

    def furniture(self, rng: Generator) -> Array:
        """Slabs and discs on bars: chairs, tables, signs, lamp posts and bins."""
        width, height = size = int(rng.uniform(40, 260)), 240
        sprite = np.zeros((height, width, 4), np.uint8)
        paints = [self._paint(rng, size, 0.6) for _ in range(rng.integers(1, 4))]
        legs = rng.choice([1, 1, 2, 4, 4, 6])
        places = [0.5] if legs == 1 else np.linspace(0.08, 0.92, legs) + rng.normal(0, 0.04, legs)
        thickness, parts = int(log_uniform(rng, 3, 20)), []
        for x in places:
            ends = np.int32(
                [(x * width, rng.choice([0.05, 0.5]) * height), ((x + rng.normal(0, 0.04)) * width, height)]
            )
            parts.append(cv2.line(np.zeros((height, width), np.uint8), *ends, 255, thickness, cv2.LINE_AA))
        for top in [0, *rng.uniform(0.2, 0.7, rng.integers(0, 4))]:
            left, depth = rng.uniform(0, 0.25), log_uniform(rng, 0.03, 0.45)
            corners = np.array([(left, top), (1 - left, top), (1 - left, top + depth), (left, top + depth)])
            corners, part = (corners + rng.normal(0, 0.02, (4, 2))) * size, np.zeros((height, width), np.uint8)
            if rng.random() < 0.25:
                corners = cv2.ellipse2Poly(np.int32(corners.mean(0)), np.int32(np.ptp(corners, 0) / 2), 0, 0, 360, 10)
            parts.append(cv2.fillPoly(part, [np.int32(corners)], 255, cv2.LINE_AA))
        for part in parts:
            cv2.copyTo(np.dstack([_pick(rng, paints), np.maximum(part, sprite[..., 3])]), part, sprite)
        return sprite

    def wires(self, rng: Generator) -> Array:
        """Sagging lines or branches, perhaps with a pole."""
        alpha, along = np.zeros((_THIN_SIDE,) * 2, np.uint8), np.linspace(0, 1, 24)
        slope, thickness, crooked = rng.normal(0, 0.25), log_uniform(rng, 1, 5), rng.random() < 0.15
        for _ in range(rng.integers(2, 14)):
            y = rng.uniform(0.1, 0.9) + (slope + rng.normal(0, 0.12)) * (along - 0.5)
            y += rng.uniform(0, 0.4) * along * (1 - along) + crooked * rng.normal(0, 0.015, len(along)).cumsum()
            _line(alpha, np.c_[along, y], thickness * rng.uniform(0.6, 1.4))
        if rng.random() < 0.5:
            x, y = rng.uniform(0.3, 0.7, 2)
            _line(alpha, np.array([(x, rng.choice([0, y])), (x + rng.normal(0, 0.02), 1)]), log_uniform(rng, 4, 18))
            for drop in rng.uniform(0, 0.1, rng.integers(0, 3)):
                _line(alpha, np.array([(x - 0.08, y + drop), (x + 0.08, y + drop)]), 3)
        return self._metal(rng, alpha.T.copy() if rng.random() < 0.15 else alpha)

    def fence(self, rng: Generator) -> Array:
        """Chain link, mesh or railings."""
        alpha, along = np.zeros((_THIN_SIDE,) * 2, np.uint8), np.linspace(-0.8, 0.8, 48)
        pitch = log_uniform(rng, 22, 130)
        thickness, lean = max(pitch * log_uniform(rng, 0.025, 0.14), 1), rng.uniform(0.6, 1)
        kink = rng.choice([0, 0.002])
        for angle in _pick(rng, [(lean, -lean), (lean, -lean), (0, np.pi / 2), (np.pi / 2,)]):
            for offset in np.arange(-0.8, 0.8, pitch / _THIN_SIDE):
                line = (along + 1j * (offset + rng.normal(0, kink, len(along)))) * np.exp(1j * angle)
                _line(alpha, np.c_[line.real, line.imag] + 0.5, thickness)
        return self._metal(rng, alpha)

    def lettering(self, rng: Generator) -> Array:
        text = "".join(map(chr, rng.integers(48, 91, rng.integers(3, 8))))
        alpha = cv2.putText(np.zeros((80, 400), np.uint8), text, (4, 64), 0, 2.4, 255, int(rng.integers(3, 10)))
        colour = np.broadcast_to(_pick(rng, [np.uint8([255] * 3), _colour(rng)]), (*alpha.shape, 3))
        return np.dstack([colour, alpha])[Box.around(alpha > 0).slices]

    def reflection(self, rng: Generator) -> Array:
        """A screen or a lamp, as a window pane shows it."""
        size = 120, int(rng.uniform(60, 160))
        alpha = cv2.blur(
            np.pad(np.full((size[1] - 12, size[0] - 12), 255, np.uint8), 6), (int(rng.integers(1, 12)),) * 2
        )
        return np.dstack([self._paint(rng, size, 0.3), alpha])

    def _paint(self, rng: Generator, size: tuple[int, int], plain_share: float) -> Array:
        if rng.random() < 0.08:  # checks, stripes or print
            cells = np.uint8([_colour(rng) for _ in range(3)])[
                rng.integers(rng.integers(2, 4), size=rng.integers(1, 12, 2))
            ]
            return cv2.resize(cells, size, interpolation=cv2.INTER_NEAREST)
        texture = _pick(rng, self.textures)
        side = int(min(texture.shape[:2]) * log_uniform(rng, 0.08, 1))
        y, x = (rng.integers(length - side + 1) for length in texture.shape[:2])
        pattern = cv2.resize(texture[y : y + side, x : x + side], size, interpolation=cv2.INTER_LINEAR)
        if rng.random() > plain_share:
            return recoloured(rng, pattern, 1.3)
        grain = pattern[..., 1:2] - np.float32(pattern[..., 1].mean())
        return (_colour(rng) * (1 + grain * np.float32(log_uniform(rng, 1e-4, 5e-3)))).clip(0, 255).astype(np.uint8)

    def _metal(self, rng: Generator, alpha: Array) -> Array:
        """Lit from one side, and unevenly."""
        relief = cv2.Sobel(cv2.blur(alpha, (3, 3)), cv2.CV_32F, 0, 1, scale=rng.choice([0, 1, 1]) * rng.normal(0, 0.07))
        light = relief + smooth_noise(rng, size_of(alpha), log_uniform(rng, 2, 60)) * rng.uniform(0, 20)
        colour = _colour(rng) if rng.random() < 0.3 else log_uniform(rng, 15, 220) * rng.uniform(0.9, 1.1, 3)
        return cv2.merge([*(cv2.add(light, float(level), dtype=cv2.CV_8U) for level in colour), alpha])


def _pick(rng: Generator, items: list[Any]) -> Any:
    return items[rng.integers(len(items))]


def _colour(rng: Generator) -> Array:
    vividness = rng.choice([0.15, 0.5, 1.2])
    return (rng.uniform(10, 245) * (1 + vividness * rng.uniform(-1, 1, 3))).clip(0, 255).astype(np.uint8)


def _line(alpha: Array, points: Array, thickness: float) -> None:
    cv2.polylines(alpha, [np.int32(points * len(alpha) * 16)], False, 255, max(round(thickness), 1), cv2.LINE_AA, 4)


def _cut_out(rgb: Array, mask: Mask) -> Array:
    box = (Box.around(mask).grown(2) & Box.of_size(size_of(mask))).slices
    sprite = np.dstack([rgb[box], cv2.GaussianBlur(mask[box] * np.uint8(255), (3, 3), 0.6)])
    shrink = min(1, 320 / max(sprite.shape))
    return cv2.resize(sprite, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
