"""The straight edges that run into a hole: where each is heading, and which comes out on the other side."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from viewfill.imaging.arrays import Array, Mask, from_float
from viewfill.imaging.boxes import Box
from viewfill.imaging.filters import distance_to
from viewfill.imaging.sampling import at_points
from viewfill.patches.crop import masked
from viewfill.patches.pyramid import Level
from viewfill.patches.windows import widened

STEP = 4  # pixels between the places at which a line is judged
HALF_WIDTH = 4  # of the strip that an edge carries with it

_SURROUNDINGS = 48  # pixels round the hole's box in which edges are sought
_SHORTEST = 7
_WIDEST_GAP = 12  # between an edge's end and the hole
_BEHIND = np.linspace(0, 1, 12, dtype=np.float32) ** 2  # where a profile is read, as shares of the edge's length,
_LONGEST_BEHIND, _MEMORY = 48, 8  # up to this many pixels, with weights that fall by e in this many
_VANISHING_POINTS, _VOTERS, _FEWEST_CONVERGING = 3, 20, 5
_WORST_PARTNER = 10


@dataclass(frozen=True)
class Lines:
    """Each array has a row for each line. Distances are in pixels."""

    start: Array  # (x, y) where it enters the hole
    direction: Array  # unit vectors, into the hole
    gap: Array  # from the end of the detected edge to `start`
    length: Array  # of that edge
    convergence: Array  # the share of all edges that meet in the same vanishing point
    span: Array  # from `start` to its partner, or else to the far side of the hole
    partner: Array  # the line that is this one seen from its other end, or else its own number
    kinship: Array  # 0 to 1: how well the two agree

    def points(self, lines: Array, along: Array, scale: int = 1) -> Array:
        """...xUx2: points across each of `lines` at its distance `along`, on a picture `scale` times as large."""
        across = np.arange(-HALF_WIDTH * scale, HALF_WIDTH * scale + 1, dtype=np.float32)
        (x, y), (u, v) = (self.start.T[:, lines] + 0.5) * scale - 0.5, self.direction.T[:, lines]
        x, y = (x + scale * along * u)[..., None], (y + scale * along * v)[..., None]
        return np.stack([x - across * v[..., None], y + across * u[..., None]], -1, dtype=np.float32)

    def profiles(self, pixels: Array, valid: Mask, scale: int = 1) -> tuple[Array, Array, Mask]:
        """Across each edge, outside the hole: its colours (NxUxC), their deviation along it, and where it is seen."""
        behind = _BEHIND * np.minimum(self.length, _LONGEST_BEHIND)[:, None]
        points = self.points(np.arange(len(behind))[:, None], -1 - self.gap[:, None] - behind, scale)
        colours = look(pixels, points)
        weights = (look(valid.view(np.uint8) * np.uint8(255), points) == 255) * np.exp(-behind / _MEMORY)[..., None]
        total = weights.sum(1)
        weights /= total[:, None] + np.float32(1e-9)
        mean = np.einsum("ntu,ntuc->nuc", weights, colours)
        colours -= mean[:, None]
        variance = np.einsum("ntu,ntu->nu", weights, np.einsum("ntuc,ntuc->ntu", colours, colours))
        return mean, np.sqrt(variance / pixels.shape[2]), total > 0


def find_lines(level: Level) -> Lines | None:
    """The lines that enter the hole, if any do."""
    colours, known, hole = level.features, level.known, level.hole
    middle, direction, length = _segments(level.grey, known, widened(Box.around(hole), _SURROUNDINGS, hole))
    direction, convergence = _converged(middle, direction, length)
    # Either end of a segment may lead into the hole.
    direction, (length, convergence) = np.vstack([direction, -direction]), np.tile([length, convergence], 2)
    tip = np.vstack([middle, middle]) + direction * length[:, None] / 2

    def in_hole(origin: Array, heading: Array, along: Array) -> Mask:
        return look(hole.view(np.uint8), origin[:, None] + along[:, None] * heading[:, None], cv2.INTER_NEAREST) > 0

    gaps = np.arange(-2, _WIDEST_GAP, dtype=np.float32)
    if not len(tip) or not (inside := in_hole(tip, direction, gaps)).any():
        return None
    entering = inside.any(1)
    gap, direction = gaps[inside[entering].argmax(1)], direction[entering]
    start = tip[entering] + gap[:, None] * direction
    along = np.arange(STEP, np.hypot(*Box.around(hole).size) + 3 * STEP, STEP, dtype=np.float32)
    outside = ~in_hole(start, direction, along)
    span = along[(outside[:, :-1] & outside[:, 1:]).argmax(1)]  # a sliver of picture does not end the hole
    alone = np.arange(len(gap)), np.zeros_like(gap)
    return _paired(Lines(start, direction, gap, length[entering], convergence[entering], span, *alone), colours, known)


def look(array: Array, points: Array, method: int = cv2.INTER_LINEAR) -> Array:
    """`array` at `points` (...x2), and zero beyond its edges."""
    rows = np.ascontiguousarray(points, np.float32).reshape(len(points), -1, 2)
    # `remap` takes no more than 32,767 rows.
    found = [cv2.remap(array, rows[top : top + 32_000], None, method) for top in range(0, len(rows), 32_000)]
    return np.concatenate(found).reshape(points.shape[:-1] + array.shape[2:])


def cross(a: Array, b: Array) -> Array:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def _segments(grey: Array, known: Mask, box: Box) -> tuple[Array, Array, Array]:
    """The middle, direction and length of each straight edge in the box, other than the outline of what is known."""
    known = np.ascontiguousarray(known[box.slices])
    detector = cv2.createLineSegmentDetector(cv2.LSD_REFINE_NONE, scale=1, quant=1.5)
    found = detector.detect(masked(from_float(grey[box.slices], np.uint8), known))[0]
    first, last = (np.empty((0, 4), np.float32) if found is None else found).reshape(-1, 2, 2).swapaxes(0, 1)
    length, clearance = np.hypot(*(last - first).T), distance_to(~known)
    clear = np.mean([at_points(clearance, first + share * (last - first)) for share in (0.1, 0.5, 0.9)], 0) > 2
    first, last, length = (array[clear & (length > _SHORTEST)] for array in (first, last, length))
    return (first + last) / 2 + np.array(box[:2], np.float32), (last - first) / length[:, None], length


def _converged(middle: Array, direction: Array, length: Array) -> tuple[Array, Array]:
    """Directions turned to their vanishing points, the more the shorter the edge; and those points' share of edges.

    The candidates are the crossings of the longest edges, and the point straight above.
    """
    lines = np.column_stack([-direction[:, 1], direction[:, 0], cross(middle, direction)])
    longest = lines[np.argsort(-length)[:_VOTERS]]
    points = np.vstack([np.cross(*longest[np.array(np.triu_indices(len(longest), 1))]), (0, 1, 0)], dtype=np.float32)
    x, y = points[:, :1] - points[:, 2:] * middle[:, 0], points[:, 1:2] - points[:, 2:] * middle[:, 1]
    doubt = 0.5 / length  # in radians
    turns = (direction[:, 0] * y - direction[:, 1] * x) / (direction[:, 0] * x + direction[:, 1] * y + np.float32(1e-9))
    fits = np.maximum(1 - np.square(np.clip(turns, -1, 1) / (2.5 * (doubt + 0.006))), 0)
    votes, convergence, turn = length.copy(), np.zeros_like(length), np.zeros_like(length)
    for _ in range(_VANISHING_POINTS):
        best = (fits @ votes).argmax()
        converging = fits[best] * votes > 0
        if np.count_nonzero(converging) >= _FEWEST_CONVERGING:
            convergence[converging], turn[converging] = votes[converging].sum() / length.sum(), turns[best, converging]
            votes[converging] = 0
    turned = direction + (turn / (1 + np.square(0.008 / doubt)))[:, None] * lines[:, :2]
    return turned / np.hypot(*turned.T)[:, None], convergence


def _paired(lines: Lines, colours: Array, known: Mask) -> Lines:
    """Two lines that face each other and look alike are one. Each is turned to the other's start."""
    count, direction = len(lines.start), lines.direction
    chords = lines.start - lines.start[:, None]
    distance = np.hypot(*chords.T) + np.float32(1e-6)
    aside = cross(chords, direction[:, None]) / (1 + distance * (0.5 / lines.length + 0.012)[:, None])
    profile, _, seen = lines.profiles(colours, known)
    profile, edge = profile[..., :3], np.diff(profile[..., :3], axis=1) * (seen[:, 1:] & seen[:, :-1])[..., None]
    edge /= np.sqrt(np.square(edge).sum((1, 2), keepdims=True)) + np.float32(1e-6)
    # Seen from its other end, a profile is reversed.
    likeness, product = (a.reshape(count, -1) @ a[:, ::-1].reshape(count, -1).T for a in (edge, profile))
    squares = np.square(profile).sum((1, 2))
    difference = np.sqrt(np.maximum(squares + squares[:, None] - 2 * product, 0) / profile.shape[1])
    cost = (aside**2 + aside.T**2) / 2 + 6 * (1 + likeness + difference)
    ahead = (np.einsum("ijx,ix->ij", chords, direction) > 2) & (distance < lines.span[:, None] + _SURROUNDINGS)
    cost[~(ahead & ahead.T) | (direction @ direction.T > -0.9)] = _WORST_PARTNER
    own, partner, cost = np.arange(count), cost.argmin(1), cost.min(1)
    paired = (partner[partner] == own) & (cost < _WORST_PARTNER)
    span = np.where(paired, distance[own, partner], lines.span)
    return replace(
        lines,
        direction=np.where(paired[:, None], chords[own, partner] / span[:, None], direction),
        span=span,
        partner=np.where(paired, partner, own),
        kinship=paired * np.exp(-cost / 4),
    )
