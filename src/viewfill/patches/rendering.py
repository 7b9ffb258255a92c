"""Turn the chosen patches into pixels: detail from one patch, broad shading from all that overlap."""

from collections.abc import Iterator

import cv2
import numpy as np

from viewfill.imaging.arrays import Array, Mask, from_float, to_float
from viewfill.imaging.filters import blur, distance_to
from viewfill.imaging.membrane import membrane
from viewfill.patches.crop import Crop, masked, rim_of
from viewfill.patches.mosaic import Mosaic
from viewfill.patches.recipe import Recipe
from viewfill.patches.strokes import Strokes

_BATCH = 1 << 20  # full-size pixels looked at a time
_ROW = 1024  # `remap` wants its points as a picture, with no side over 32,767


def paste(
    job: Crop, work: Crop, factor: int, mosaic: Mosaic, owners: Array, strokes: Strokes | None, recipe: Recipe
) -> None:
    """Fill the job's hole from a mosaic and its `cut`, which were made on `work`, its copy reduced by `factor`."""
    box, gap, offsets = mosaic.lattice.box, mosaic.lattice.gap, mosaic.offsets
    shading = _shading(work, recipe.shading * gap)
    mean_shading, covered = mosaic.average(shading)
    layer = strokes.layer(work.pixels, work.usable, box[:2], covered.shape) if strokes else None

    def colours(pixels: Array, scale: int, x: Array, y: Array) -> Array:
        """The mosaic at (x, y) from the box's corner, from `pixels` that are `scale` times the size of `work`."""
        nodes = owners[y // scale, x // scale]
        dx, dy = (offsets.take(nodes, 0) + box[:2]).T * scale
        shift = mosaic.shifts.take(nodes, 0)
        mean = _sample(mean_shading, scale, x, y)
        step = mean - _sample(shading, scale, x + dx, y + dy) - shift
        # A small step is a difference in light, to be evened out. A large one is another object, and would ghost.
        step /= 1 + np.einsum("nc,nc->n", step, step)[:, None] / np.float32(recipe.ghost**2 * step.shape[1])
        found = to_float(pixels[y + dy, x + dx]) + shift + step
        return found if layer is None else _under(_sample(layer, scale, x, y), found, mean)

    # Patches overlap the known rim too. What they get wrong there fades smoothly into the hole.
    rim = rim_of(work.hole[box.slices], work.known[box.slices]) & covered
    y, x = np.divmod(np.flatnonzero(rim), rim.shape[1])
    error = np.zeros_like(mean_shading)
    error[y, x] = work.pixels[box.slices][y, x] - colours(work.pixels, 1, x, y)
    correction = membrane(error, rim | (distance_to(rim) > recipe.healing * gap))

    for x, y in _batches(job.hole):
        place = factor, x - box.left * factor, y - box.top * factor
        job.pixels[y, x] = from_float(colours(job.pixels, *place) + _sample(correction, *place), job.pixels.dtype)


def paste_smooth(job: Crop, work: Crop, factor: int) -> None:
    """Fill the job's hole by interpolation, for want of a single patch to copy."""
    surface = membrane(work.pixels, work.usable if work.usable.any() else work.known)
    for x, y in _batches(job.hole):
        job.pixels[y, x] = from_float(_sample(surface, factor, x, y), job.pixels.dtype)


def _under(layer: Array, colours: Array, shading: Array) -> Array:
    """Colours with `Strokes.layer` over them. Their grain shows through, but not their own edges."""
    at = np.flatnonzero(layer[:, -1])
    ink, grain, alpha = np.split(layer[at], [-2, -1], 1)
    # A sine passes small values, and folds large ones. Clipping would flatten the grain beside every edge.
    colours[at] += ink - alpha * colours[at] + grain * np.sin(alpha * (colours[at] - shading[at]) / (grain + 1e-6))
    return colours


def _shading(work: Crop, sigma: float) -> Array:
    """The usable pixels, blurred among themselves."""
    total, mass = blur(masked(work.pixels, work.usable), sigma), blur(work.usable.astype(np.float32), sigma)
    partial = np.flatnonzero((mass > 1e-6) & (mass < 0.9999))
    total.reshape(mass.size, -1)[partial] /= mass.ravel()[partial, None]
    return total


def _batches(hole: Mask) -> Iterator[tuple[Array, Array]]:
    """The (x, y) of the hole's pixels, a band of rows at a time."""
    rows = max(_BATCH // hole.shape[1], 1)
    for top in range(0, len(hole), rows):
        y, x = np.divmod(np.flatnonzero(hole[top : top + rows]), hole.shape[1])
        if len(y):
            yield x, y + top


def _sample(reduced: Array, factor: int, x: Array, y: Array) -> Array:
    """A reduced picture's colours at full-size (x, y), interpolated."""
    if factor == 1 or not len(x):
        return reduced.reshape(-1, reduced.shape[2]).take(y * reduced.shape[1] + x, 0)
    points = np.zeros((-(-len(x) // _ROW) * _ROW, 2), np.float32)
    points[: len(x), 0], points[: len(x), 1] = (x + 0.5) / factor - 0.5, (y + 0.5) / factor - 0.5
    colours = cv2.remap(reduced, points.reshape(-1, _ROW, 2), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return colours.reshape(len(points), -1)[: len(x)]
