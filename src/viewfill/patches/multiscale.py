"""One synthesis from start to finish: choose a source patch for every node, from coarse to fine, and paste them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from viewfill import mrf
from viewfill.imaging.arrays import Array
from viewfill.imaging.filters import distance_to
from viewfill.patches import estimates, potentials, pyramid, rendering
from viewfill.patches.crop import Crop, OnProgress, padded, reduced, rim_of
from viewfill.patches.mosaic import Mosaic
from viewfill.patches.pyramid import Level
from viewfill.patches.recipe import Recipe
from viewfill.patches.repeats import Repeats
from viewfill.patches.search import shortlist
from viewfill.patches.strokes import Strokes
from viewfill.patches.windows import depth_of

_PRUNE_MARGINS = 4  # b_prune as a multiple of b_conf
_FEWEST_LABELS = 200  # with fewer than this for each node, a search does better than a shared label set
_LABELS_A_NODE = 8  # a hole of few nodes has few surroundings that matter
_LARGEST_GAP = 12  # copies of all patches would not fit in memory beyond this
_OPEN = 0.7  # a border has this many pixels on the frame for each on its rim
_LEAST_DEPTH = 8  # added to the hole's depth, lest a speck's patches be charged for every step


def synthesise(job: Crop, recipe: Recipe, rng: np.random.Generator, progress: OnProgress) -> Array:
    """Fill the job's hole. Returns (x, y, patch size) of the coarsest level's nodes, in the order they were settled."""
    progress(0)
    depth = depth_of(job.hole)
    factor = pyramid.reduction(job.hole.shape, depth, recipe)
    small, depth = reduced(job, factor), depth / factor
    gaps = pyramid.lattice_gaps(small.hole, depth, factor, recipe)
    if len(gaps) == 1 and recipe.guess:
        recipe = recipe.for_thin_hole()
    elif recipe.guess and _is_border(small):
        recipe = recipe.for_border()
    work = padded(small, gaps)

    axes = pyramid.colour_axes(work)
    levels = pyramid.build(work, axes, gaps, small.hole.shape, recipe.texture)
    if levels:
        guesses = estimates.guesses(levels, recipe.guessed_pixels) if recipe.guess else [None] * len(levels)
        chooser = Chooser(recipe, rng, depth, factor, job.layout)
        mosaic, strokes, settled = chooser.coarse_to_fine(levels, guesses, progress)
        rendering.paste(job, work, factor, mosaic.recoloured(axes), mosaic.cut(levels[0].features), strokes, recipe)
    else:
        rendering.paste_smooth(job, work, factor)
        settled = np.empty((0, 3), int)
    progress(1)
    return settled


def _is_border(job: Crop) -> bool:
    """Whether the frame bounds about as much of the hole as the picture does."""
    framed = np.count_nonzero(job.hole[[0, -1]]) + np.count_nonzero(job.hole[:, [0, -1]])
    return bool(framed and framed > _OPEN * np.count_nonzero(rim_of(job.hole, job.known)))


class Guides:
    """The repeats and lines round the hole. Each is found on one of `levels`, and steers that and the finer ones."""

    def __init__(self, levels: list[Level], recipe: Recipe) -> None:
        self._correlated, self._traced = (
            next((level for level in levels if level.lattice.box.area <= most), None)
            for most in (recipe.correlated_pixels, recipe.traced_pixels)
        )
        self._repeats: Repeats | None = None
        self.strokes: Strokes | None = None

    @property
    def offsets(self) -> Array | None:
        """To the repeats, on the latest level."""
        return self._repeats.offsets if self._repeats else None

    def apply(self, level: Level, weights: Array) -> None:
        """To each level in turn, once it has an estimate."""
        self._repeats = Repeats.on(level) if level is self._correlated else self._repeats and self._repeats.finer(level)
        if self._repeats:
            self._repeats.guide(level, weights)
        # A sure repeat brings its lines along, and what crosses them too.
        if level is self._traced and not (self._repeats and self._repeats.trust[0] == 1):
            self.strokes = Strokes.on(level)
        if self.strokes:
            self.strokes.guide(level)


@dataclass(frozen=True)
class Chooser:
    """Poses each level as an MRF, and has it solved."""

    recipe: Recipe
    rng: np.random.Generator
    depth: float  # of the hole, at the finest level
    factor: int  # the job's pixels to one of the finest level's
    layout: Callable[[Array], Array] | None

    def coarse_to_fine(
        self, levels: list[Level], guesses: Sequence[Array | None], progress: OnProgress
    ) -> tuple[Mosaic, Strokes | None, Array]:
        """The finest level's mosaic and strokes, and (x, y, size) of the coarsest nodes as they were settled."""
        top, lattice = levels[-1], levels[-1].lattice
        weights = estimates.start(top, guesses[-1], self.recipe)
        # Round a thin hole, known pixels tell each node what it needs, and a search finds that sooner.
        thin = len(levels) == 1 and self.layout is None
        crowded = len(lattice.corners) * _FEWEST_LABELS > self.recipe.pairs
        if thin or crowded or lattice.gap > _LARGEST_GAP:
            sources, order = self._among_candidates(top, weights, None, None)
        else:
            sources, order = self._among_all(top, weights)
        mosaic = Mosaic.fitted(top.features, weights, lattice, sources, self.recipe)

        guides = Guides(levels[:-1], self.recipe)
        for index in reversed(range(len(levels) - 1)):
            progress(1 - (index + 1) / len(levels))
            level = levels[index]
            weights = estimates.inherit(level, levels[index + 1], mosaic, guesses[index], self.recipe)
            guides.apply(level, weights)
            sources, _ = self._among_candidates(level, weights, mosaic.doubled(), guides.offsets)
            mosaic = Mosaic.fitted(level.features, weights, level.lattice, sources, self.recipe)

        nodes = np.column_stack([lattice.corners[order] + lattice.gap, np.full(len(order), lattice.size)])
        return mosaic, guides.strokes, nodes * top.scale * self.factor

    def _among_all(self, level: Level, weights: Array) -> tuple[Array, Array]:
        """Priority-BP with the source patches as labels. Returns each node's source, and the order of visits."""
        recipe, lattice = self.recipe, level.lattice
        sources = self._affordable_sources(level)
        homes, pull = lattice.corners, self._nearness(level)
        if self.layout:
            scale = level.scale * self.factor
            homes, pull = self.layout((homes + lattice.gap) * scale) / scale - lattice.gap, recipe.layout * scale
        x, y = (sources.T[:, None] - homes.T[:, :, None]).astype(np.float32)
        travel = np.float32(pull) * np.sqrt(x * x + np.float32(recipe.climb**2) * y * y)
        solution = mrf.solve(
            potentials.over_all_sources(level, weights, sources, travel, recipe),
            iterations=recipe.iterations,
            confusion_margin=recipe.margin,
            prune_margin=_PRUNE_MARGINS * recipe.margin,
            max_labels=recipe.labels,
            batch=math.ceil(recipe.batch * math.sqrt(len(homes))),
        )
        return sources[solution.labels], solution.order

    def _among_candidates(
        self, level: Level, weights: Array, parent: Mosaic | None, offsets: Array | None
    ) -> tuple[Array, Array]:
        """Priority-BP over labels that a search has pruned already."""
        sources, costs = shortlist(level, weights, parent, offsets, self._nearness(level), self.recipe, self.rng)
        problem = potentials.over_candidates(level, sources, costs, self.recipe)
        solution = mrf.solve(problem, iterations=1, confusion_margin=self.recipe.margin, prune=False, batch=len(costs))
        return sources[np.arange(len(sources)), solution.labels], solution.order

    def _affordable_sources(self, level: Level) -> Array:
        """All of the level's source patches, or if they are too many, a random share that favours the nearest."""
        sources, nodes = np.argwhere(level.sources)[:, ::-1], len(level.lattice.corners)
        affordable = self.recipe.pairs // nodes
        if self.layout is None:
            affordable = min(affordable, 2 * _FEWEST_LABELS + _LABELS_A_NODE * nodes)
        if len(sources) <= affordable:
            return sources
        lots = self.rng.random(len(sources))
        if self.layout is None:
            x, y = sources.T + level.lattice.gap
            lots *= distance_to(level.hole)[y, x]
        return sources[np.sort(np.argpartition(lots, affordable)[:affordable])]

    def _nearness(self, level: Level) -> float:
        """The cost of fetching a patch from one of the level's pixels further away."""
        return self.recipe.nearness * level.scale / (self.depth + _LEAST_DEPTH)
