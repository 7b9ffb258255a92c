"""The weights and efforts of a synthesis. docs/completion.md gives the reasons for the values."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Recipe:
    """Costs are mean squared differences between patches, summed over features, with colours from 0 to 1."""

    patch_size: int | None = None  # one size at every level, in the picture's pixels; None follows the hole

    # Singleton potentials. A known pixel counts 1.
    texture: float = 6.0  # the weight of gradient energy beside colour
    rim: float = 3.0  # how much a known pixel next to the hole counts
    guess: float = 0.2  # likewise a pixel of the first guess
    guessed_pixels: int = 4000  # it is made at the finest level whose hole is this small: edges are clearer there
    traced_pixels: int = 300_000  # lines are sought at the finest level where the hole's box is this small
    correlated_pixels: int = 75_000  # and so are repeats
    inherit: float = 0.06  # likewise a pixel of the coarser level's result
    nearness: float = 0.001  # the cost of fetching a patch from as far away as the hole is deep
    climb: float = 3.0  # times as much from above or below: a scene changes with height, and so does its scale
    layout: float = 0.0  # the cost, for each pixel, of fetching it from away from its place in the job's layout

    # Pairwise potentials
    overlap: float = 0.5  # the weight of the difference where two patches overlap
    coherence: float = 0.003  # the paper's w0: the cost of neighbours that were not neighbours in the source

    # Colour
    relight: float = 0.2  # the share of a difference in mean colour that matching forgives
    max_shift: float = 0.08  # the most that a patch's colour is shifted to suit its place
    misfit: float = 0.015  # where a shift leaves a squared difference above this, the light is not what differs
    shading: float = 0.45  # overlapping patches are averaged at scales above this many lattice gaps,
    ghost: float = 0.1  # unless they differ by much more than this
    healing: float = 3  # over how many lattice gaps an error at the rim fades

    # Priority-BP at the coarsest level
    pairs: int = 100_000  # nodes x labels, at most
    margin: float = 0.003  # the paper's -b_conf
    labels: int = 8  # kept by pruning
    iterations: int = 1
    batch: float = 1.4  # nodes visited in one step, as a multiple of the square root of their number

    # Effort at the finer levels
    candidates: int = 6  # labels of a node
    sweeps: int = 2  # of the search for them
    tries: int = 5  # random sources in each sweep
    max_nodes: int = 2000  # a level that would have more keeps the coarser level's lattice
    working_pixels: int = 2_000_000  # a larger window is matched at reduced size, and only pasted at full size
    reduction: int = 1  # any window is reduced this much,
    least_reduced: int = 16  # so long as the hole's depth and the patch size keep this many pixels

    def for_thin_hole(self) -> "Recipe":
        """Every pixel of a thin hole is near the rim, so the guess is good, and the truth is within reach."""
        matching = replace(self, texture=2, guess=1, nearness=0.0003, climb=1, overlap=0.35, coherence=0.0002)
        return replace(matching, relight=0.6, max_shift=0.15, misfit=0.1, shading=0.35, ghost=0.3, healing=8)

    def for_border(self) -> "Recipe":
        """No far side holds a border's patches to the scene, so the guess must, or they wander off into objects."""
        return replace(self, guess=1.5)

    def for_many_parts(self) -> "Recipe":
        """Spots all over a large picture are matched at half size, which halves the time."""
        return replace(self, reduction=2, least_reduced=min(self.least_reduced, 6))

    def for_large_texture(self) -> "Recipe":
        """The coarsest level keeps its labels, since fewer would break a pattern's rows."""
        return replace(self, batch=1, candidates=4, sweeps=1, tries=3, reduction=2, least_reduced=12)

    def hurried(self) -> "Recipe":
        """The same energy, minimised with less effort."""
        coarse = replace(self, pairs=self.pairs // 3, labels=self.labels // 2 + 1, iterations=1, batch=3)
        fine = replace(coarse, candidates=3, sweeps=1, tries=3)
        return replace(fine, max_nodes=500, working_pixels=self.working_pixels // 4)


PHOTO = Recipe()
# With no pairs to spend, every level is searched, which is quicker. Reduced further, seams would show as steps.
PREVIEW = replace(
    PHOTO.hurried(),
    shading=0.65,
    pairs=0,
    candidates=5,
    guessed_pixels=1000,
    traced_pixels=0,
    reduction=2,
    least_reduced=4,
)


def for_texture(patch_size: int, variance: float, side: float) -> Recipe:
    """For a sample of this variance and size. A texture has no surroundings to go by, so overlaps decide."""
    return Recipe(
        patch_size=patch_size,
        texture=3,
        rim=10,
        inherit=0.1,
        guess=0,
        traced_pixels=0,
        nearness=0,
        climb=1,
        layout=variance / side,
        overlap=2,
        coherence=0.2 * variance,
        relight=0,
        max_shift=0,
        shading=0.1,
        ghost=0.04,
        healing=1,
        pairs=2_000_000,
        max_nodes=4000,
        margin=0.2 * variance,
        labels=24,
        iterations=2,
        batch=0.12,
        working_pixels=4_000_000,
    )
