"""For each pixel of the hole, the offer to take."""

from collections.abc import Sequence

import cv2
import numpy as np

from viewfill import mrf
from viewfill.align.hole_groups import Window
from viewfill.gather.comparison import difference
from viewfill.gather.reliability import Offer
from viewfill.gather.rim import rim_error
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import fitted
from viewfill.imaging.filters import blur, dilate, gradients, resize

_NODES = 1200
_AREA = 40e3
_REACH = 20  # working pixels
_UNUSABLE, _UNVOUCHED, _PREFERRED, _WHOLE = 6, 1.5, -100, -10  # costs, beside the log of the error to expect


def share_out(window: Window, offers: Sequence[Offer], usable: Sequence[Mask]) -> list[Mask]:
    """Each offer's region of the window, within what is `usable` of it. Seams fall where the offers agree."""
    if len(offers) < 2:
        return list(usable)
    size = fitted(offers[0].image.size, _AREA)
    images = [offer.image.resized(size) for offer in offers]
    apart = np.zeros((len(offers), len(offers), *size[::-1]), np.float32)
    for i, j in zip(*np.triu_indices(len(offers), 1), strict=True):
        apart[i, j] = apart[j, i] = difference(images[i].rgb, images[j].rgb) * (images[i].valid & images[j].valid)
    hole = resize(window.hole, size)
    costs = np.array([resize(_cost(offer), size) + _coarseness(window, offer, size) for offer in offers])
    photo = window.photo.resized(size)
    for cost, offer, image in zip(costs, offers, images, strict=True):
        cost += np.log1p(rim_error(image.without(resize(offer.obstructed, size)), photo))
    _keep_people_whole(costs, offers, hole)
    votes = _smooth_choice(costs, apart, dilate(hole, 2))
    usable = _yielding(offers, usable, window.size)
    # Where the chosen offer has a gap, the cheapest of the others steps in.
    ranks = [
        np.where(mask, resize(blur(vote - 0.01 * cost.clip(-10, 10), 1.5), window.size), -1)
        for vote, cost, mask in zip(votes, costs, usable, strict=True)
    ]
    choice = np.argmax(ranks, 0)
    return [mask & (choice == index) for index, mask in enumerate(usable)]


def _yielding(offers: Sequence[Offer], usable: Sequence[Mask], size: tuple[int, int]) -> list[Mask]:
    """Beside an obstruction, an offer that nothing vouches for yields to one that is vouched for."""
    vouched = np.any([resize(offer.vouched, size) & mask for offer, mask in zip(offers, usable, strict=True)], 0)
    risky = [
        dilate(each.obstructed, _REACH) & ~np.any([each.vouched, each.preferred, *each.companions], 0)
        for each in offers
    ]
    return [mask & ~(resize(risk, size) & vouched) for risk, mask in zip(risky, usable, strict=True)]


def _cost(offer: Offer) -> Array:
    cost = (
        0.5 * offer.log_error
        + _UNUSABLE * np.where(offer.usable, 1 - offer.reliability, 1)
        + _PREFERRED * offer.preferred
    )
    return (cost + _UNVOUCHED * (~offer.vouched & (offer.sightings is None))).astype(np.float32)


def _coarseness(window: Window, offer: Offer, size: tuple[int, int]) -> Array:
    """A cost for having fewer pixels than the photo, which the working size hides from the network."""
    x, y = cv2.split(resize(offer.source.warp.positions, size))
    (xx, xy), (yx, yy) = gradients(x), gradients(y)
    finest = np.sqrt(np.minimum(xx**2 + yx**2, xy**2 + yy**2)) * size[0] / window.box.size[0]
    return -0.5 * np.log(blur(finest.clip(0.2, 1), 3))


def _keep_people_whole(costs: Array, offers: Sequence[Offer], hole: Mask) -> None:
    """Nobody holds quite still, so a face made of two views is no face. The best offer that shows someone gives all."""
    free = np.ones_like(hole)
    for cost, offer in zip(costs, offers, strict=True):
        for companion in offer.companions:
            outline = resize(companion, hole.shape[::-1])
            if (outline & hole & free).sum() > 0.5 * (outline & hole).sum():
                claimed = dilate(outline, 0.2 * np.sqrt((outline & hole).sum())) & free
                cost[claimed] += _WHOLE
                free &= ~claimed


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
