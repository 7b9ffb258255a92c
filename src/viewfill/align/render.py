"""Draw a surface from another camera, with a z-buffer."""

import numpy as np

from viewfill.imaging.arrays import Array
from viewfill.runtime.kernels import kernel


@kernel
def rasterise(landing: Array, nearness: Array, width: int, height: int) -> tuple[Array, Array]:
    """Invert a warp whose grid vertices fall at `landing` (HxWx2), the greater `nearness` winning where it folds.

    Returns, for each of width x height pixels, its (x, y) on the grid, and the longest side in pixels of the triangle
    that covers it. That is 0 where none does, and large where the surface tears open on what was hidden.
    """
    origin = np.zeros((height, width, 2), np.float32)
    extent = np.zeros((height, width), np.float32)
    nearest = np.full((height, width), -1e30, np.float32)
    for row in range(landing.shape[0] - 1):
        for column in range(landing.shape[1] - 1):
            for far in range(2):
                # The right angle is at the cell's top left, or at its bottom right.
                r, c, sign = row + far, column + far, 1 - 2 * far
                x0, y0 = landing[r, c, 0], landing[r, c, 1]
                ax, ay = landing[r, c + sign, 0] - x0, landing[r, c + sign, 1] - y0
                bx, by = landing[r + sign, c, 0] - x0, landing[r + sign, c, 1] - y0
                area = ax * by - ay * bx
                if area < 1e-6:
                    continue
                left, right = max(int(np.ceil(x0 + min(0, ax, bx))), 0), min(int(x0 + max(0, ax, bx)), width - 1)
                top, bottom = max(int(np.ceil(y0 + min(0, ay, by))), 0), min(int(y0 + max(0, ay, by)), height - 1)
                # A tear lies behind everything that is really seen there.
                depth = min(nearness[r, c], nearness[r, c + sign], nearness[r + sign, c])
                side = np.sqrt(max(ax * ax + ay * ay, bx * bx + by * by))
                for y in range(top, bottom + 1):
                    for x in range(left, right + 1):
                        a = ((x - x0) * by - (y - y0) * bx) / area
                        b = ((y - y0) * ax - (x - x0) * ay) / area
                        if a >= -1e-4 and b >= -1e-4 and a + b <= 1.0001 and depth > nearest[y, x]:
                            nearest[y, x], extent[y, x] = depth, side
                            origin[y, x, 0], origin[y, x, 1] = c + sign * a, r + sign * b
    return origin, extent
