"""Grow a sample of texture to any size, and make its opposite edges join."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from viewfill.errors import InputError
from viewfill.imaging.arrays import Array, Mask, to_float
from viewfill.imaging.boxes import Box, size_of
from viewfill.patches.crop import Crop, OnProgress, share_of
from viewfill.patches.multiscale import synthesise
from viewfill.patches.recipe import Recipe, for_texture
from viewfill.patches.windows import Task, fill_parts, tightened, widened

_PIECE = 16  # the texture grows in pieces of at most this many patches a side,
_SMALLEST_PIECE = 128  # or this many pixels
_LARGEST_SOURCE = 1536  # of a larger sample, only the middle is copied from
_CAREFUL_PATCHES = 1000  # a texture that holds more patches than this is grown with less effort

_SPACING = 0.88  # between copies, as a share of the sample's size
_SCATTER = 0.2  # how far a copy strays from its place in the rows, as a share of the spacing
_AROUND = np.array([(x, y) for y in (-1, 0, 1) for x in (-1, 0, 1)])

_JOIN = 1.5  # how many patches are filled afresh on each side of an edge


def grow_texture(
    sample: Array,
    size: tuple[int, int],
    *,
    tile: bool = False,
    patch_size: int | None = None,
    seed: int = 0,
    fast: bool = False,
    avoid: Mask | None = None,
    progress: OnProgress | None = None,
) -> tuple[Array, Mask, Array]:
    """Put `sample` in the middle of a picture of `size` (width, height), and synthesise the rest from it.

    With `tile`, opposite edges of the picture join. The other arguments are those of `complete`.

    Returns:
        The pixels, in the sample's type; which of them were synthesised; and the nodes, as `complete` gives them.
    """
    usable = np.ones(sample.shape[:2], bool) if avoid is None else ~avoid
    source = _source(usable).slices
    side = float(np.sqrt(np.count_nonzero(usable[source])))
    patch_size = min(patch_size or _patch_size(side), max(min(usable[source].shape) // 2, 2))
    recipe = for_texture(patch_size, _variance(sample[source], usable[source]), side)
    if size[0] * size[1] > _CAREFUL_PATCHES * patch_size**2:
        recipe = recipe.for_large_texture()
    rng = np.random.default_rng(seed)
    layout = Layout(size_of(usable[source]), size, rng)
    grower = _Grower(sample[source], usable[source], layout, patch_size, recipe.hurried() if fast else recipe, rng)

    pixels, blank = _seeded(sample, usable, size, patch_size)
    steps = [((0, 0), blank), *(_joins(size, patch_size) if tile else [])]
    synthesised, settled = np.zeros_like(blank), []
    for index, (roll, hole) in enumerate(steps):
        pixels = _rolled(pixels, roll)
        nodes = grower.fill(pixels, hole, roll, share_of(progress, index, len(steps)))
        back = (-roll[0], -roll[1])
        pixels = _rolled(pixels, back)
        synthesised |= _rolled(hole, back)
        settled.append(_rolled_nodes(nodes, back, size))
    roll = _quietest_roll(pixels, patch_size // 2) if tile else (0, 0)
    return (
        _rolled(pixels, roll),
        _rolled(synthesised, roll),
        _rolled_nodes(np.vstack(settled), roll, size),
    )


@dataclass(frozen=True)
class _Grower:
    """Fills holes in a texture with patches of the sample."""

    sample: Array
    usable: Mask
    layout: "Layout"
    patch_size: int
    recipe: Recipe
    rng: np.random.Generator

    def fill(self, pixels: Array, hole: Mask, roll: tuple[int, int], progress: OnProgress) -> Array:
        """Fill the hole piece by piece, in a texture that has been rolled by (x, y)."""

        def fill_piece(task: Task) -> Array:
            job = self._job(pixels[task.window.slices], task.hole, task.known, np.subtract(task.window[:2], roll))
            nodes = synthesise(job, self.recipe, task.rng, task.progress)
            pixels[task.part.slices] = job.pixels[task.part.within(task.window).slices]
            return nodes

        pieces = _pieces(hole, max(_PIECE * self.patch_size, _SMALLEST_PIECE))
        windows = [widened(piece, self.patch_size, hole) for piece in pieces]
        return fill_parts(fill_piece, hole, pieces, windows, self.rng, progress)

    def _job(self, crop: Array, hole: Mask, known: Mask, origin: Array) -> Crop:
        """The crop and the sample side by side, with so much void between them that no node sees the sample."""
        height, width = hole.shape
        start = width + 2 * self.patch_size

        def beside(left: Array, right: Array) -> Array:
            both = np.zeros((max(height, len(right)), start + right.shape[1], *right.shape[2:]), right.dtype)
            both[:height, :width], both[: len(right), start:] = left, right
            return both

        return Crop(
            pixels=beside(crop, self.sample),
            hole=beside(hole, np.zeros_like(self.usable)),
            known=beside(known, self.usable),
            usable=beside(np.zeros_like(hole), self.usable),
            layout=lambda points: self.layout.homes(points + origin) + np.array([start, 0]),
        )


def _seeded(sample: Array, usable: Mask, size: tuple[int, int], patch_size: int) -> tuple[Array, Mask]:
    """A picture with the sample in its middle, and the rest to fill.

    The sample is trimmed where it has to grow, so that some patch always continues its edge exactly.
    """
    pixels, blank = np.zeros((*size[::-1], sample.shape[2]), sample.dtype), np.ones(size[::-1], bool)
    kept = [new if new <= own else max(own - patch_size, 1) for new, own in zip(size, size_of(sample), strict=True)]
    placed, taken = (_middle(Box.of_size(size_of(array)), kept).slices for array in (pixels, sample))
    pixels[placed], blank[placed] = sample[taken], ~usable[taken]
    return pixels, blank


def _middle(box: Box, size: list[int]) -> Box:
    left, top = (box.left + box.right - size[0]) // 2, (box.top + box.bottom - size[1]) // 2
    return Box(left, top, left + size[0], top + size[1]) & box


def _source(usable: Mask) -> Box:
    box = Box.around(usable)
    if not box.area:
        raise InputError("The sample has no pixel that may be copied. Give one that is not wholly transparent.")
    middle = _middle(box, [_LARGEST_SOURCE] * 2)
    return middle if usable[middle.slices].any() else box


def _variance(sample: Array, usable: Mask) -> float:
    """As if over three channels, which is how patches are compared."""
    colours = sample[usable]
    return 3 * float(to_float(colours[:: len(colours) // 20_000 + 1]).var(0).mean())


def _patch_size(side: float) -> int:
    """About a quarter of the sample: large enough for its motifs, small enough to leave a choice."""
    size = float(np.clip(side / 4, min(side / 2, 32), 256))
    unit = 2 ** max(int(np.log2(max(size, 1))) - 2, 1)  # so that it halves evenly from level to level
    return max(int(size // unit) * unit, 2)


def _pieces(hole: Mask, longest: int) -> list[Box]:
    """Boxes that cover the hole, from the middle outwards so that each has a finished neighbour."""
    width, height = size_of(hole)
    xs, ys = (np.linspace(0, side, -(-side // longest) + 1).astype(int).tolist() for side in (width, height))
    boxes = [Box(left, top, right, bottom) for top, bottom in pairwise(ys) for left, right in pairwise(xs)]
    boxes.sort(key=lambda box: abs(box.left + box.right - width) + abs(box.top + box.bottom - height))
    return [tightened(box, hole) for box in boxes if hole[box.slices].any()]


class Layout:
    """Copies of the sample in staggered, jittered rows, with one exactly in the middle. It repeats with the texture.

    Overlap costs alone are least for a sample's plainest part, repeated. Patches are drawn towards this loose plan,
    gently enough to fall into step with their neighbours.
    """

    def __init__(self, sample_size: tuple[int, ...], size: tuple[int, int], rng: np.random.Generator) -> None:
        """Sizes are (width, height)."""
        self._sample_centre, self._centre = np.divide(sample_size, 2), np.divide(size, 2)
        self._copies = np.maximum(np.rint(np.divide(size, sample_size) / _SPACING), 1).astype(int)
        self._step = size / self._copies
        self._strays = rng.uniform(-_SCATTER, _SCATTER, (*self._copies, 2))
        self._strays[:, 1::2, 0] += 0.5
        self._strays[0, 0] = 0

    def homes(self, points: Array) -> Array:
        """Where in the sample each (x, y) of the texture lies, by the nearest copy."""
        position = (points - self._centre) / self._step
        cells = np.rint(position).astype(int)[:, None] + _AROUND
        columns, rows = np.moveaxis(cells % self._copies, 2, 0)
        away = position[:, None] - cells - self._strays[columns, rows]
        return self._sample_centre + self._step * away[np.arange(len(points)), np.square(away).sum(2).argmin(1)]


def _joins(size: tuple[int, int], patch_size: int) -> list[tuple[tuple[int, int], Mask]]:
    """By what (x, y) to roll the picture, and what to fill then.

    Rolled by half, the edges meet in a cross. Its arms end on the frame, so those ends are brought inside in turn.
    """
    width, height = size

    def near(line: int, side: int) -> Mask:
        reach = max(min(side // 6, int(_JOIN * patch_size)), 1)
        return (np.arange(side) - line + reach) % side < 2 * reach

    x, y, dx, dy = width // 2, height // 2, width // 4, height // 4
    cross = near(x, width) | near(y, height)[:, None]
    ends = (near(x + dx, width) & near(dy, height)[:, None]) | (near(dx, width) & near(y + dy, height)[:, None])
    return [((x, y), cross), ((x + dx, y + dy), ends)]


def _quietest_roll(pixels: Array, reach: int) -> tuple[int, int]:
    """A seamless texture may be cut anywhere. This small roll keeps its frame off any edge of its own, like mortar."""
    places = np.arange(-reach - 1, reach + 1)

    def quietest(rows: Array) -> int:
        steps = np.abs(np.diff(to_float(rows[places % len(rows)]), axis=0)).mean((1, 2))
        return -int(places[1 + steps.argmin()])

    return quietest(pixels.swapaxes(0, 1)), quietest(pixels)


def _rolled(array: Array, roll: tuple[int, int]) -> Array:
    """The picture moved by (x, y), wrapping round."""
    return np.roll(array, roll, (1, 0)) if any(roll) else array


def _rolled_nodes(nodes: Array, roll: tuple[int, int], size: tuple[int, int]) -> Array:
    """Rows of (x, y, patch size), moved likewise."""
    return np.column_stack([(nodes[:, :2] + roll) % size, nodes[:, 2]])
