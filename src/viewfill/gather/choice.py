"""For each pixel of the hole, the view to believe."""

from collections.abc import Sequence

import cv2
import numpy as np

from viewfill import mrf
from viewfill.align import Scene
from viewfill.align.hole_groups import Window
from viewfill.align.photometry import lit_like
from viewfill.align.view import WindowedView
from viewfill.align.warp import Warp
from viewfill.gather.difference import difference, ownership
from viewfill.gather.palette import colour_bins, palette
from viewfill.gather.sources import Source
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import fitted
from viewfill.imaging.filters import blur, dilate, erode, gradients, local_mean, resize

NO_VIEW = -1
_NODES = 1200


def share_out(scene: Scene, window: Window, sources: Sequence[Source]) -> list[tuple[Source, Mask]]:
    """Each source that is worth copying from, with its region of the window; the largest first."""
    if not sources:
        return []
    wishes = [scene.references[source.index].prefer for source in sources]
    choice = _choose(
        window, [source.warp for source in sources], [None if wish is None else window.mask(wish) for wish in wishes]
    )
    areas = np.bincount(choice[window.hole & (choice != NO_VIEW)], minlength=len(sources))
    return [(sources[index], choice == index) for index in np.argsort(-areas) if areas[index]]


def _choose(window: Window, warps: Sequence[Warp], preferred: Sequence[Mask | None]) -> Array:
    """The index of the warp to copy at each pixel of the window, or NO_VIEW. Seams fall where the warps agree."""
    usable = np.array([warp.image.valid for warp in warps])
    if len(warps) == 1:
        return np.where(usable[0], 0, NO_VIEW)
    size = fitted(window.size, 40e3)
    photo = window.photo.resized(size)
    images = [lit_like(warp.image.resized(size), photo) for warp in warps]
    apart = np.zeros((len(warps), len(warps), *size[::-1]), np.float32)
    for i, j in zip(*np.triu_indices(len(warps), 1), strict=True):
        apart[i, j] = apart[j, i] = difference(images[i].rgb, images[j].rgb) * (images[i].valid & images[j].valid)
    costs = np.array([_cost(window, photo, warp, image) for warp, image in zip(warps, images, strict=True)])
    costs += _dissent(photo, images, apart)
    for cost, image, wish in zip(costs, images, preferred, strict=True):
        cost[~image.valid] += 6
        if wish is not None:
            cost[resize(wish, size)] -= 100
    votes = _smooth_choice(costs, apart, dilate(resize(window.hole, size), 2))
    # Where the chosen warp has a gap, the cheapest of the others steps in.
    ranks = np.array(
        [
            resize(blur(vote - 0.01 * cost.clip(-10, 10), 1.5), window.size)
            for vote, cost in zip(votes, costs, strict=True)
        ]
    )
    return np.where(usable.any(0), np.where(usable, ranks, -1).argmax(0), NO_VIEW)


def _cost(window: Window, photo: WindowedView, warp: Warp, image: WindowedView) -> Array:
    """The log of the error to expect: from the fit at the rim, the doubt in the depth, and a lack of resolution."""
    shared = photo.valid & image.valid
    misfit = photo.grey - image.grey
    error = np.minimum(np.abs(misfit - local_mean(misfit, shared, 8)), 40) * shared
    typical = error.sum() / shared.sum() if shared.any() else 20
    rim = (blur(error, 15) + 0.1 * typical) / (blur(shared.astype(np.float32), 15) + 0.1)
    x, y = cv2.split(resize(warp.positions, photo.size))
    (xx, xy), (yx, yy) = gradients(x), gradients(y)
    finest = np.sqrt(np.minimum(xx**2 + yx**2, xy**2 + yy**2)) * photo.size[0] / window.box.size[0]
    coarseness = -np.log(blur(finest.clip(0.2, 1), 3))
    return np.log(rim + 1) + 0.5 * coarseness + 0.3 * np.log1p(resize(warp.doubt, photo.size))


def _dissent(photo: WindowedView, images: Sequence[WindowedView], apart: Array) -> Array:
    """A cost for showing what no other view does, and a high one where that has the look of a thing in the way."""
    valid = np.array([image.valid for image in images])
    scene = palette(colour_bins(photo.rgb), photo.valid)
    costs = np.zeros(valid.shape, np.float32)
    for index, image in enumerate(images):
        others = valid & image.valid
        others[index] = False
        gaps = np.where(others, apart[index], 255)
        nearest = blur(gaps.min(0) * others.any(0), 1.5)
        rival = np.take_along_axis(np.array([each.rgb for each in images]), gaps.argmin(0)[None, ..., None], 0)[0]
        count, parts = cv2.connectedComponents(dilate(erode(nearest > 25, 2), 2).view(np.uint8))
        in_the_way = (ownership(parts, count, image.rgb, rival, others.any(0), scene) > 0.35)[parts] & (parts > 0)
        costs[index] = 3 * np.clip((nearest - 5) / 20, 0, 1) + 5 * dilate(in_the_way, 6)
    return costs


def _smooth_choice(costs: Array, apart: Array, hole: Mask) -> Array:
    """One-hot votes at each pixel, from an MRF on a coarse grid in which a seam costs what its two sides differ by."""
    count, height, width = costs.shape
    grid = fitted((width, height), _NODES)
    weight = resize(hole.astype(np.float32), grid).ravel()
    unary = np.stack([resize(cost * hole, grid).ravel() for cost in costs], 1)
    seams = np.stack([resize(pair, grid).ravel() for pair in apart.reshape(-1, height, width)], 1).reshape(
        -1, count, count
    )
    seams = (0.7 + seams / 10) * (1 - np.eye(count)) * weight[:, None, None]
    nodes = np.arange(len(weight)).reshape(grid[::-1])
    edges = np.vstack(
        [np.c_[nodes[:, :-1].ravel(), nodes[:, 1:].ravel()], np.c_[nodes[:-1].ravel(), nodes[1:].ravel()]]
    )
    edges = edges[(weight[edges] > 0).all(1)]

    def pairwise(p: Array, q: Array, labels_p: Array, labels_q: Array) -> Array:
        return (seams[p] + seams[q])[np.arange(len(p))[:, None, None], labels_p[:, :, None], labels_q[:, None, :]] / 2

    labels = mrf.solve(mrf.Problem(unary, edges, pairwise), iterations=2, schedule=False, prune=False).labels
    chosen = [((labels == index) * (weight > 0)).astype(np.float32).reshape(grid[::-1]) for index in range(count)]
    return np.array([resize(vote, (width, height)) for vote in chosen])
