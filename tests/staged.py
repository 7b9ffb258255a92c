"""Real people and thin things in front of a wall, for the jobs that need recognising."""

import functools

import cv2
import numpy as np
from skimage import data
from worlds import SIZE, Board, photograph

from viewfill.recognition import Selector, load_models


def backdrop(move=0.0):
    """A brick wall above paving, neither of which a detector takes for anything."""
    return photograph([Board(_street(), (-170, -100), 10)], (move, 0, 0))


def with_person(picture, x, y, height=150, who="astronaut", flipped=False):
    """The picture with someone's top left corner at (x, y), and where they are."""
    sprite = _cut_out(who)[:, :: -1 if flipped else 1]
    sprite = cv2.resize(sprite, None, fx=height / len(sprite), fy=height / len(sprite), interpolation=cv2.INTER_AREA)
    layer = cv2.warpAffine(sprite, np.float32([[1, 0, x], [0, 1, y]]), picture.shape[1::-1])
    return _under(picture, layer[..., :3], layer[..., 3]), layer[..., 3] > 64


def with_wires(picture, drop=0, thickness=2):
    alpha = np.zeros(picture.shape[:2], np.uint8)
    for y in 60, 110, 190:
        cv2.line(alpha, (0, y + drop), (SIZE[0], y + drop + y // 3), 255, thickness, cv2.LINE_AA)
    return _under(picture, (15, 15, 20), alpha), alpha > 0


def with_fence(picture, shift=0):
    alpha = np.zeros(picture.shape[:2], np.uint8)
    for x in range(shift - 420, 420, 70):
        for start, end in ((x, 0), (x + 300, 300)), ((x + 300, 0), (x, 300)):
            cv2.line(alpha, start, end, 255, 4, cv2.LINE_AA)
    return _under(picture, (20, 25, 20), alpha), alpha > 0


def with_chair(picture, x, y):
    alpha = np.zeros(picture.shape[:2], np.uint8)
    for left, top, width, height in (0, 0, 70, 35), (0, 70, 70, 14), (0, 0, 7, 150), (63, 0, 7, 150):
        alpha[y + top : y + top + height, x + left : x + left + width] = 255
    return _under(picture, (30, 60, 170), alpha), alpha > 0


def shows_chair(picture):
    return (picture[..., 2].astype(int) - picture[..., 0] > 70).any()


def foreign(picture, truth):
    """How many pixels have a colour that the truth has nowhere near. A misplaced line of mortar is not one."""
    near, made = np.ones((61, 61), np.uint8), cv2.GaussianBlur(picture, (0, 0), 0.8).astype(int)
    return int((np.maximum(cv2.erode(truth, near) - made, made - cv2.dilate(truth, near)).max(2) > 25).sum())


def _under(picture, colours, alpha):
    cover = alpha[..., None] / 255
    return np.rint(picture * (1 - cover) + colours * cover).astype(np.uint8)


@functools.cache
def _street():
    grey = np.vstack([np.hstack([data.brick()[:280]] * 2), np.hstack([data.gravel()[:220]] * 2)])[:, :741]
    tint = np.where(np.arange(500)[:, None, None] < 280, (1.1, 1.0, 0.85), (0.5, 0.55, 0.5))
    stains = cv2.resize(np.random.default_rng(0).normal(0, 9, (30, 44, 3)), (741, 500), interpolation=cv2.INTER_CUBIC)
    return (grey[..., None] * tint + stains + 45).clip(0, 255).astype(np.uint8)


@functools.cache
def _cut_out(who):
    rgb = data.astronaut() if who == "astronaut" else cv2.cvtColor(data.camera(), cv2.COLOR_GRAY2RGB)
    person = max(Selector(rgb, load_models()).things(["person"], exact=True), key=lambda thing: thing.area)
    body = person.mask.copy()
    if who == "cameraman":  # the outline takes in the grass between his legs
        body[len(body) * 3 // 4 :] &= rgb[person.box.slices][len(body) * 3 // 4 :, :, 0] < 60
    _, parts, sizes, _ = cv2.connectedComponentsWithStats(cv2.erode(body * np.uint8(255), np.ones((5, 5))))
    return np.dstack([rgb[person.box.slices], (parts == 1 + sizes[1:, cv2.CC_STAT_AREA].argmax()) * np.uint8(255)])
