"""Small full-size samples of a layer and of the photo along the rim, where the two can be compared."""

from dataclasses import dataclass

import numpy as np

from viewfill.blend.layer import Layer
from viewfill.imaging.arrays import Array, Mask, to_float
from viewfill.imaging.boxes import Box
from viewfill.imaging.filters import cauchy, distance_to, erode, resize
from viewfill.imaging.projection import pixel_grid

SIDE, BLOCK = 40, 8
_MOST = 12
_FIELD = (8, 8)
_REACH = 0.22  # of the window: a probe so far away has a quarter of the say


@dataclass(frozen=True)
class Probes:
    """Square samples, stacked into one tall picture so that a filter takes all at once."""

    places: Array  # Nx2, as shares of the window
    ours: Array  # the layer
    theirs: Array  # the photo
    usable: Mask  # for each probe, which of its blocks are clear of the hole

    def blocks(self, values: Array) -> Array:
        """The mean of a tall grey picture in each block of each probe."""
        return resize(values, (SIDE // BLOCK, len(values) // BLOCK)).reshape(self.usable.shape)

    def field(self, values: Array, weights: Array, from_afar: float = 0) -> Array:
        """A coarse map over the window of what the probes near each place say: their weighted median."""
        nodes = (pixel_grid(_FIELD).reshape(-1, 1, 2) + 0.5) / _FIELD
        order = np.argsort(values)
        nearness = cauchy(((nodes - self.places) ** 2).sum(2), _REACH) ** 2 + from_afar
        say = np.cumsum((weights * nearness)[:, order], 1)
        return values[order][(say >= say[:, -1:] / 2).argmax(1)].reshape(_FIELD[::-1]).astype(np.float32)


def rim_places(layer: Layer, shared: Mask) -> Array:
    """Places spread along the rim, as shares of the window, about which photo and layer both show the scene."""
    step = max(max(shared.shape) // 120, 1)
    hole, shared = layer.window.hole[::step, ::step], shared[::step, ::step]
    half = SIDE / 2 * layer.window.size[0] / layer.window.box.size[0] / step
    from_hole, clear = distance_to(hole), np.minimum(distance_to(~shared), half)
    rows, columns = np.nonzero(shared & (from_hole <= half + 3) & (clear >= 0.6 * clear.max()))
    points = columns + 1j * rows
    chosen: list[np.intp] = []
    gaps = np.full(len(points), np.inf)
    while len(points) and len(chosen) < _MOST and gaps.max() > max(half, 4):
        chosen.append(gaps.argmax())
        gaps = np.minimum(gaps, np.abs(points - points[chosen[-1]]))
    return (np.c_[columns[chosen], rows[chosen]] + 0.5) / shared.shape[::-1]


def probe(layer: Layer, photo: Array, shared: Mask, places: Array, zoom: int = 1) -> Probes:
    """Probes at `places`, each made of `zoom` times as many pixels a side."""
    whole, side = layer.window.box.size, SIDE * zoom
    corners = (places * whole - side / 2).astype(int).clip(0, np.maximum(np.subtract(whole, side), 0))
    boxes = [Box(x, y, x + side, y + side) & Box.of_size(whole) for x, y in corners.tolist()]
    apart = ~shared

    def stacked(parts: list[Array]) -> Array:
        return np.concatenate([resize(part, (SIDE, SIDE)) for part in parts])

    unusable = ~erode(~stacked([layer.enlarged(apart, box) for box in boxes]), 3)
    usable = ~np.asarray(unusable.reshape(len(boxes), SIDE // BLOCK, BLOCK, -1, BLOCK).any((2, 4)))
    usable[:, [0, -1]] = False  # filters mix these with the next probe
    ours, theirs = stacked([layer.pixels(box) for box in boxes]), stacked([to_float(photo[b.slices]) for b in boxes])
    return Probes(places, ours, theirs, usable.reshape(len(boxes), -1))
