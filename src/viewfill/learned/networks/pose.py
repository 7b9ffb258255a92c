"""Pose3DNet and Pose2DNet.

The paper regresses each pose with a plain encoder, from 65,000 pairs. Here the encoder ends in correlation layers
and a least-squares fit of the pose, so that it has only to learn what looks alike, which a few hundred scenes teach.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from viewfill.learned.fitting import Guess, fit
from viewfill.learned.geometry import coarse_from_fine, freedom, grid, look, reproject, warped, whole_pose
from viewfill.learned.networks.matching import FarMatcher, NearMatcher, best_matches

_PASSES = 3  # of warping and matching again, at the smallest size. Training, and each larger size, takes one.


@dataclass(frozen=True)
class Estimate:
    """A pose, with the steps towards it that training supervises."""

    pose: Tensor
    guess: Guess  # the near matcher's
    matchable: Tensor  # how much of each of its cells both pictures show
    logits: Tensor | None = None  # the far matcher's


class Pose3DNet(nn.Module):
    """From both pictures and both depth maps to the pose of `geometry.reproject`.

    It learns on pictures `side` pixels square. In use it takes them larger by so many `doublings`, and matches from
    coarse to fine.
    """

    def __init__(self, *, side: int, width: int, doublings: int = 0) -> None:
        super().__init__()
        self.settings = {"side": side, "width": width, "doublings": doublings}
        self.near, self.far = NearMatcher(width), FarMatcher(width)

    def forward(
        self, pictures: Tensor, valid: Tensor, inverse_depths: Tensor, lenses: Tensor, free_focal: Tensor
    ) -> Tensor:
        """The first three arguments hold the batch's photos followed by its references."""
        levels = _pyramid(self.settings["doublings"], pictures, valid, inverse_depths)
        pose = self.estimate(*levels[0], lenses, free_focal, _PASSES).pose
        for pictures, valid, inverse_depths in levels[1:]:
            ours = self.near.encode(pictures.chunk(2)[0], valid.chunk(2)[0])
            pose = self._improved(pose, ours, pictures, valid, inverse_depths, lenses, free_focal).pose
        return pose

    def estimate(
        self, pictures: Tensor, valid: Tensor, inverse_depths: Tensor, lenses: Tensor, free_focal: Tensor, passes: int
    ) -> Estimate:
        """At one size."""
        features = self.near.encode(pictures, valid)
        logits, centres = self.far(features, inverse_depths * valid)
        guess, mutual = best_matches(logits.detach(), centres)
        planes = torch.cat([inverse_depths, valid], 1).chunk(2)[0]
        depth, known = look(planes, centres.expand_as(guess.landing)).unbind(1)
        # These matches are too rough to tell more than the translation and the angles.
        rigid = fit(
            lambda rigid: reproject(whole_pose(rigid), lenses, centres, depth)[0],
            lenses.new_zeros(len(depth), 6),
            guess,
            30 * mutual * known,
            (4, 2, 1, 0.5, 0.5),
        )
        pose = whole_pose(rigid)
        for _ in range(passes):
            estimate = self._improved(pose, features.chunk(2)[0], pictures, valid, inverse_depths, lenses, free_focal)
            pose = estimate.pose
        return replace(estimate, logits=logits)

    def _improved(
        self,
        start: Tensor,
        ours: Tensor,
        pictures: Tensor,
        valid: Tensor,
        inverse_depths: Tensor,
        lenses: Tensor,
        free_focal: Tensor,
    ) -> Estimate:
        """Warp the reference by `start`, match it with the photo's features, and fit the pose again."""
        (known, usable), reference, depth = valid.chunk(2), pictures.chunk(2)[1], inverse_depths.chunk(2)[0]
        start, free, cells, cell_depth = start.detach(), freedom(free_focal), grid(ours), cell_means(depth)
        coarse, seen = warped(reference, usable, reproject(start, lenses, grid(depth), depth.flatten(1))[0], depth)
        guess, matchable = self.near(ours, self.near.encode(coarse, seen)), cell_means(known * seen)
        # The guess is between the photo and the warped reference: carry it into the reference itself.
        guess = guess.carried(reproject(start, lenses, guess.landing, cell_depth)[0])
        pose = fit(lambda pose: reproject(pose * free, lenses, cells, cell_depth)[0], start, guess, matchable, (4, 2))
        return Estimate(pose, guess, matchable)


class Pose2DNet(nn.Module):
    """From the photo and the coarsely aligned reference to an angle, a shift and a scale that fit round the hole."""

    def __init__(self, *, side: int, width: int, doublings: int = 0) -> None:
        super().__init__()
        self.settings = {"side": side, "width": width, "doublings": doublings}
        self.near = NearMatcher(width)

    def forward(self, pictures: Tensor, valid: Tensor, surround: Tensor, photo_lens: Tensor) -> Tensor:
        """`pictures` and `valid` hold the photos followed by the coarse pictures. `surround` is 1 - M_big."""
        pose = photo_lens.new_zeros(len(surround), 4)
        for number, level in enumerate(_pyramid(self.settings["doublings"], pictures, valid, surround)):
            pose = self.estimate(*level, photo_lens, pose, 1 if number else _PASSES).pose
        return pose

    def estimate(
        self, pictures: Tensor, valid: Tensor, surround: Tensor, photo_lens: Tensor, pose: Tensor, passes: int
    ) -> Estimate:
        """At one size, starting from `pose`."""
        (photo, coarse), (known, usable) = pictures.chunk(2), valid.chunk(2)
        ours = self.near.encode(photo, known)
        cells = grid(ours)
        for _ in range(passes):
            fine, seen = warped(coarse, usable, coarse_from_fine(pose, photo_lens, grid(photo)), photo)
            guess, weights = self.near(ours, self.near.encode(fine, seen)), cell_means(known * seen * surround)
            guess = guess.carried(coarse_from_fine(pose, photo_lens, guess.landing))
            pose = fit(lambda motion: coarse_from_fine(motion, photo_lens, cells), pose, guess, weights, (8, 3, 2))
        return Estimate(pose, guess, cell_means(known * seen))


def _pyramid(halvings: int, pictures: Tensor, valid: Tensor, plane: Tensor) -> list[tuple[Tensor, Tensor, Tensor]]:
    """The smallest first."""
    levels = [(pictures, valid, plane)]
    for _ in range(halvings):
        pictures, valid, plane = (functional.avg_pool2d(planes, 2) for planes in levels[0])
        levels.insert(0, (pictures, (valid > 0.99).float(), plane))
    return levels


def surround_of(hole: Tensor) -> Tensor:
    """The paper's 1 - M_big: the hole, widened by a sixteenth of the picture's side."""
    reach = hole.shape[3] // 16
    across = functional.max_pool2d(hole, (1, 2 * reach + 1), 1, (0, reach))
    return functional.max_pool2d(across, (2 * reach + 1, 1), 1, (reach, 0))


def cell_means(plane: Tensor) -> Tensor:
    """The mean over each of the near matcher's cells."""
    return functional.avg_pool2d(plane, 4).flatten(1)
