"""Make up a job: put things in front of several views of a scene, and keep the truth."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from numpy.random import Generator

from tools.obstructions.sprites import Sprites, log_uniform, smooth_noise
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box, size_of
from viewfill.imaging.filters import dilate, distance_to, erode
from viewfill.imaging.projection import transform

KINDS = {
    "person": 0.24, "object": 0.13, "blob": 0.16, "furniture": 0.15, "wires": 0.09, "fence": 0.09,
    "lettering": 0.02, "reflection": 0.03, "head": 0.05, "margin": 0.02, "speck": 0.02,
}  # fmt: skip


@dataclass(frozen=True)
class Actor:
    """A sprite, and where its corners are in the photo."""

    sprite: Array
    corners: Array
    opacity: float = 1
    blur: float = 0
    glows: bool = False

    @classmethod
    def at(cls, rng: Generator, sprite: Array, centre: Array, side: float) -> "Actor":
        reach = (
            np.array(size_of(sprite))
            * side
            / max(sprite.shape[:2])
            / 2
            * (rng.choice([-1, 1]) * rng.uniform(0.85, 1.2), 1)
        )
        corners = (np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * reach) @ (1, 1j) * np.exp(1j * rng.normal(0, 0.05))
        return cls(sprite, np.c_[corners.real, corners.imag] + centre, blur=rng.choice([0, 0, 0.5, 0.7, 1.3]))

    @property
    def size(self) -> Array:
        return np.ptp(self.corners, 0)

    def moved(self, rng: Generator, shift: Array, change: float) -> "Actor":
        """Seen from elsewhere or a moment later: the greater `change`, the more its shape and light differ."""
        centre, zoom = self.corners.mean(0), np.exp(rng.normal(0, 0.2 * change) + rng.normal(0, 0.08 * change, 2))
        corners = (self.corners - centre) * zoom + rng.normal(0, 0.03 * change, (4, 2)) * self.size
        sprite, size = self.sprite, size_of(self.sprite)
        if change > 0.3 and max(size) < 400:
            sprite = wobbled(rng, [sprite], 0.035 * change * min(size), 3)[0]
        gains = np.exp(rng.normal(0, 0.1 * change) + rng.normal(0, 0.02, 3))
        return replace(self, sprite=cv2.multiply(sprite, (*gains, 1)), corners=corners + centre + shift)


@dataclass
class Stage:
    """One view, with what has been put in front of it."""

    rgb: Array
    view_from_photo: Array = field(default_factory=lambda: np.eye(3))

    def __post_init__(self) -> None:
        self.rgb = self.rgb.copy()
        self.cover, self.scenery, self.shade = np.zeros((3, *self.rgb.shape[:2]), np.float32)

    def draw(self, actor: Actor, is_scenery: bool = False) -> None:
        box, colours, alpha = self._projected(actor.sprite, actor.corners, actor.blur)
        if not box.area:
            return
        behind, opacity = self.rgb[box.slices], alpha * np.float32(actor.opacity)
        behind[:] = cv2.blendLinear(cv2.add(colours, behind) if actor.glows else colours, behind, opacity, 1 - opacity)
        for layer, is_own in (self.cover, not is_scenery), (self.scenery, is_scenery):
            layer[box.slices] = layer[box.slices] * (1 - alpha) + is_own * alpha

    def cast(self, actor: Actor, light: "Light", is_scenery: bool = False) -> None:
        """The actor's shadow or reflection, on the ground at its feet."""
        feet = actor.corners[2:]
        lift = np.array([0, actor.size[1] * 0.04])
        heads = feet[::-1] + light.fall * actor.size[1]
        across = np.array([0, 0.25 * (feet[0, 0] - feet[1, 0]) * np.tanh(light.fall[0])])
        corners = np.vstack([heads, feet]) - lift + np.outer([1, -1, -1, 1], across) * np.sign(light.fall[1])
        box, colours, alpha = self._projected(actor.sprite, corners, light.softness * actor.size[1] + 0.5)
        if box.area:
            behind, opacity = self.rgb[box.slices], alpha * np.float32(light.depth)
            dark = colours if light.mirrors else cv2.multiply(behind, (0.0, 0.04, 0.12, 0))
            behind[:] = cv2.blendLinear(dark, behind, opacity, 1 - opacity)
            if not is_scenery:
                self.shade[box.slices] = np.maximum(self.shade[box.slices], opacity)

    def _projected(self, sprite: Array, corners: Array, blur: float) -> tuple[Box, Array, Array]:
        corners = transform(self.view_from_photo, corners)
        box = Box.of_points(corners.clip(-1e4, 1e4)).grown(2 * blur + 1) & Box.of_size(size_of(self.rgb))
        if not box.area:
            return box, sprite, sprite
        shrink = np.hypot(*(corners[3] - corners[0])) / len(sprite)
        while shrink < 0.6 and min(sprite.shape[:2]) > 6:
            sprite, shrink = cv2.resize(sprite, None, fx=0.5, fy=0.5), shrink * 2
        placing = cv2.getPerspectiveTransform(
            np.float32(Box.of_size(size_of(sprite)).corners), np.float32(corners - box[:2])
        )
        colours = cv2.warpPerspective(
            np.ascontiguousarray(sprite[..., :3]), placing, box.size, borderMode=cv2.BORDER_REPLICATE
        )
        alpha = cv2.warpPerspective(np.ascontiguousarray(sprite[..., 3]), placing, box.size) * np.float32(1 / 255)
        if blur:
            colours, alpha = (cv2.GaussianBlur(each, (2 * round(2 * blur) + 1,) * 2, blur) for each in (colours, alpha))
        return box, colours, alpha.reshape(box.size[::-1])


@dataclass(frozen=True)
class Light:
    fall: Array  # from the feet to the shadow's head, in heights
    depth: float
    softness: float
    mirrors: bool

    @classmethod
    def random(cls, rng: Generator) -> "Light":
        if rng.random() < 0.2:
            return cls(np.array([0, rng.uniform(0.5, 1)]), rng.uniform(0.1, 0.6), log_uniform(rng, 0.005, 0.04), True)
        fall = np.array([rng.uniform(-1, 1), rng.uniform(-0.25, 0.35)]) * log_uniform(rng, 0.25, 1.8)
        return cls(fall, log_uniform(rng, 0.12, 0.8), log_uniform(rng, 0.003, 0.035), False)


def wobbled(rng: Generator, arrays: Sequence[Array], amount: float, cells: float, patchy: bool = False) -> list[Array]:
    """The arrays through one smooth random displacement, which may act on some patches only."""
    size = size_of(arrays[0])
    flow = smooth_noise(rng, size, cells, 2) * np.float32(amount)
    if patchy:
        flow *= (smooth_noise(rng, size, 4) * 4 - 1).clip(0, 1)[..., None]
    flags = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    return [cv2.remap(array, flow, None, flags, borderMode=cv2.BORDER_REPLICATE) for array in arrays]


def stage_fill(rng: Generator, sprites: Sprites, stages: Sequence[Stage], focus: Box, kind: str) -> tuple[Mask, Array]:
    """Put a thing at `focus` in the first view, and obstructions in the others. Returns the hole and the truth."""
    photo, *references = stages
    centre, side, frame = focus.corners.mean(0), max(focus.size), size_of(photo.rgb)
    light = Light.random(rng) if rng.random() < 0.3 else None

    def near(sprite: Array, spread: float, low: float, high: float) -> Actor:
        place = centre + rng.normal(0, spread, 2) * np.maximum(focus.size, 20)
        return Actor.at(rng, sprite, place, float(np.clip(side * log_uniform(rng, low, high), 12, max(frame))))

    # Scenery made in the same way as obstructions, so that a pasted look tells nothing.
    for _ in range(rng.poisson(1.1)):
        made = rng.choice([sprites.object, sprites.furniture, sprites.blob, sprites.person], p=[0.5, 0.25, 0.17, 0.08])
        scenery = near(made(rng), 0.45, 0.15, 1.2)
        if rng.random() < 0.08:
            scenery = Actor.at(rng, rng.choice([sprites.wires, sprites.fence])(rng), centre, max(frame) * 0.9)
        everywhere(rng, stages, scenery, rng.choice([0, 0.5, 2]), 0)
    if kind == "head":
        return _swap_head(rng, sprites, stages, focus)
    truth = photo.rgb.copy()

    if kind == "margin":
        hole = np.zeros(frame[::-1], bool)
        np.rot90(hole, rng.integers(4))[: int(min(frame) * rng.uniform(0.1, 0.6))] = True
        photo.rgb[hole] = 0
    else:
        thing = _thing(rng, sprites, kind, centre, side, frame)
        photo.draw(thing)
        hole = loose_mask(rng, photo.cover > 0.15, kind)
        if rng.random() < 0.05:  # painted over, or erased
            photo.rgb[hole] = rng.choice([0, 255], 3)
            kind = "paint"
        is_thin = kind in ("wires", "fence")
        if kind != "paint" and rng.random() < (0.92 if is_thin else 0.7 if kind == "furniture" else 0.45):
            change, pace = rng.choice([0.1, 0.4, 1, 1.6]), log_uniform(rng, 0.08, 1.3)
            for stage in references:
                heading = rng.normal(0, 1, 2) * (1, 0.4)
                shift = heading * (min(frame) * 0.12 * pace**0.5 if is_thin else pace * thing.size.mean() * 0.7)
                if rng.random() < 0.9:
                    stage.draw(thing.moved(rng, shift, change * (0.4 if is_thin else 1)))

    busy = rng.choice([0, 0.8, 2.5], p=[0.5, 0.35, 0.15])
    for stage in references:
        for _ in range(rng.poisson(busy)):
            made = rng.choice([sprites.person, sprites.blob, sprites.object], p=[0.8, 0.1, 0.1])
            stranger = near(made(rng), rng.choice([0.15, 0.6]), 0.25, 1.3)
            if light:
                stage.cast(stranger, light)
            stage.draw(stranger)
    return hole, truth


def stage_clean(rng: Generator, sprites: Sprites, stages: Sequence[Stage]) -> Array:
    """Put passers-by in every view, and things that stay. Returns the truth."""
    photo, *references = stages
    frame = np.array(size_of(photo.rgb))
    typical = log_uniform(rng, 0.06, 0.7) * frame.min()
    light = Light.random(rng) if rng.random() < 0.6 else None
    makers = [sprites.person, sprites.blob, sprites.object, sprites.furniture]
    odds = [0.9, 0.04, 0.04, 0.02] if rng.random() < 0.65 else [0.1, 0.4, 0.35, 0.15]
    count = rng.choice([0, 1, 1, 1, 2]) * min(1.1 * frame.min() / typical, 7)

    def anyone(shares: Sequence[float] = odds) -> Actor:
        place = rng.uniform(-0.03, 1.03, 2) * frame
        return Actor.at(rng, rng.choice(makers, p=shares)(rng), place, typical * log_uniform(rng, 0.6, 1.6))

    def group() -> list[Actor]:
        first = anyone()
        beside = [first.corners.mean(0) + rng.normal(0, (0.7, 0.06)) * first.size for _ in range(rng.poisson(0.5))]
        return [first, *(Actor.at(rng, rng.choice(makers, p=odds)(rng), at, first.size.max()) for at in beside)]

    for _ in range(rng.poisson(1.2)):
        stays = anyone([0.45, 0.1, 0.25, 0.2])
        if light:
            for stage in stages:
                stage.cast(stays, light, is_scenery=True)
        everywhere(rng, stages, stays, rng.choice([0, 0.04, 0.12]) * stays.size.min(), rng.choice([0, 0.45]))
    truth = photo.rgb.copy()

    passing = [actor for _ in range(rng.poisson(count / 1.5)) for actor in group()]
    casts = [passing]
    for number in range(len(references)):
        others = [actor for _ in range(rng.poisson(count / 2 + 0.2)) for actor in group()]
        for actor in passing:
            if number and rng.random() < 0.12:  # still there in this view, though not in the first
                others.append(actor.moved(rng, rng.normal(0, 0.05, 2) * actor.size, 0.3))
            elif rng.random() < 0.45:
                stride = np.exp(2j * np.pi * rng.random()) * log_uniform(rng, 0.7, 3)
                others.append(actor.moved(rng, (stride.real, 0.4 * stride.imag) * actor.size, 1))
        casts.append(others)
    for stage, actors in zip(stages, casts, strict=True):
        for actor in actors if light else ():
            stage.cast(actor, light)
        for actor in actors:
            stage.draw(actor)
    return truth


def loose_mask(rng: Generator, thing: Mask, kind: str = "object") -> Mask:
    """A mask of `thing`, as people draw them."""
    if not thing.any():
        return thing
    box, style = Box.around(thing), rng.choice(["tight", "brush", "lasso", "box"], p=[0.35, 0.3, 0.23, 0.12])
    if kind in ("wires", "fence"):
        return dilate(thing, log_uniform(rng, 0.6, 6))
    if style == "box" or kind in ("speck", "lettering"):
        margins = rng.uniform(0, 8 if kind == "speck" else 0.25, 4) * min(box.size) + 1
        corners = np.int32(box + margins * (-1, -1, 1, 1))
        return cv2.rectangle(np.zeros(thing.shape, np.uint8), corners[:2], corners[2:], 1, -1).view(bool)
    if style == "tight":
        return erode(thing, 1) if rng.random() < 0.15 else dilate(thing, rng.choice([0, 0, 1, 2]))
    if style == "lasso":
        hull = cv2.convexHull(cv2.findNonZero(thing.view(np.uint8)))
        thing = cv2.fillConvexPoly(np.zeros(thing.shape, np.uint8), hull, 1).view(bool)
    reach = log_uniform(rng, 0.02, 0.25) * np.sqrt(thing.sum()) + 1
    return distance_to(thing) <= reach * np.exp(0.3 * smooth_noise(rng, size_of(thing), 6))


def _thing(rng: Generator, sprites: Sprites, kind: str, centre: Array, side: float, frame: tuple[int, int]) -> Actor:
    if kind in ("wires", "fence"):
        thing = Actor.at(rng, getattr(sprites, kind)(rng), np.divide(frame, 2), max(frame) * rng.uniform(1.25, 1.9))
        thing = thing.moved(rng, np.zeros(2), 0.3)
        return replace(thing, opacity=rng.choice([1, 1, 1, 0.7, 0.45]), blur=rng.choice([0, 0, 0.6, 1, 1.8]))
    if kind == "speck":
        return Actor.at(rng, sprites.blob(rng), centre, log_uniform(rng, 6, 25))
    thing = Actor.at(rng, getattr(sprites, kind)(rng), centre, side * rng.uniform(0.85, 1.1))
    if kind in ("lettering", "reflection"):
        return replace(thing, opacity=log_uniform(rng, 0.15, 1), glows=kind == "reflection")
    return thing


def everywhere(rng: Generator, stages: Sequence[Stage], actor: Actor, shake: float, change: float) -> None:
    stages[0].draw(actor, is_scenery=True)
    for stage in stages[1:]:
        stage.draw(actor.moved(rng, rng.normal(0, shake, 2) * (1, 0.5), change), is_scenery=True)


def _swap_head(rng: Generator, sprites: Sprites, stages: Sequence[Stage], focus: Box) -> tuple[Mask, Array]:
    """Someone who stays, and whose head is wanted from another view."""
    sprite, height = sprites.person(rng), max(focus.size) * rng.uniform(1.5, 4)
    person = Actor.at(rng, sprite, focus.corners.mean(0) + np.array([0, 0.42 * height]), height)
    everywhere(rng, stages, person, 0.012 * height, 0.35)
    truth, neck, photo = stages[0].rgb.copy(), int(len(sprite) * rng.uniform(0.15, 0.25)), stages[0]
    head = np.zeros_like(sprite)
    head[:neck] = sprite[:neck]
    box = Box.around(head[..., 3] > 0).slices
    head[box] = head[box][:, ::-1]
    photo.draw(replace(person, sprite=head))
    return dilate(photo.cover > 0.15, 0.03 * height), truth
