"""Make a texture's opposite edges join, by rolling them into the middle and filling across them."""

import numpy as np

from viewfill.imaging.arrays import Array, Mask, to_float

_JOIN = 1.5  # how many patches are filled afresh on each side of an edge


def joins(size: tuple[int, int], patch_size: int) -> list[tuple[tuple[int, int], Mask]]:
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


def quietest_roll(pixels: Array, reach: int) -> tuple[int, int]:
    """A seamless texture may be cut anywhere. This small roll keeps its frame off any edge of its own, like mortar."""
    places = np.arange(-reach - 1, reach + 1)

    def quietest(rows: Array) -> int:
        steps = np.abs(np.diff(to_float(rows[places % len(rows)]), axis=0)).mean((1, 2))
        return -int(places[1 + steps.argmin()])

    return quietest(pixels.swapaxes(0, 1)), quietest(pixels)


def rolled(array: Array, roll: tuple[int, int]) -> Array:
    """The picture moved by (x, y), wrapping round."""
    return np.roll(array, roll, (1, 0)) if any(roll) else array


def rolled_nodes(nodes: Array, roll: tuple[int, int], size: tuple[int, int]) -> Array:
    """Rows of (x, y, patch size), moved likewise."""
    return np.column_stack([(nodes[:, :2] + roll) % size, nodes[:, 2]])
