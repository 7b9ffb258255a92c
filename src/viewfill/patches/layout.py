"""A loose plan of which part of a sample goes where in a texture.

Overlap costs alone are least for a sample's plainest part, repeated. The plan scatters copies of the whole sample, and
patches are drawn towards it gently enough to fall into step with their neighbours.
"""

import numpy as np

from viewfill.imaging.arrays import Array

_SPACING = 0.88  # between copies, as a share of the sample's size
_SCATTER = 0.2  # how far a copy strays from its place in the rows, as a share of the spacing
_AROUND = np.array([(x, y) for y in (-1, 0, 1) for x in (-1, 0, 1)])


class Layout:
    """Copies of the sample in staggered, jittered rows, with one exactly in the middle. It repeats with the texture."""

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
