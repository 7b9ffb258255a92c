"""Pose3DNet and Pose2DNet.

The paper regresses each pose with a plain encoder, from 65,000 pairs. Here the encoder ends in correlation layers
and a least-squares fit of the pose, so that it has only to learn what looks alike, which a few hundred scenes teach.
"""

from dataclasses import dataclass

from torch import Tensor, nn
from torch.nn import functional

from viewfill.learned.fitting import Guess, fit
from viewfill.learned.geometry import coarse_from_fine, grid, look, reproject, warped
from viewfill.learned.networks.matching import FarMatcher, NearMatcher, best_matches

_PASSES = 3  # of warping and matching again. Training takes one.


@dataclass(frozen=True)
class Estimate:
    """A pose, with the steps towards it that training supervises."""

    pose: Tensor
    guess: Guess  # the near matcher's
    matchable: Tensor  # how much of each of its cells both pictures show
    logits: Tensor | None = None  # the far matcher's


class Pose3DNet(nn.Module):
    """From both pictures and both depth maps, each `side` pixels square, to three translations and three angles."""

    def __init__(self, *, side: int, width: int) -> None:
        super().__init__()
        self.settings = {"side": side, "width": width}
        self.near, self.far = NearMatcher(width), FarMatcher(width)

    def forward(self, pictures: Tensor, valid: Tensor, inverse_depths: Tensor, lenses: Tensor) -> Tensor:
        return self.estimate(pictures, valid, inverse_depths, lenses, _PASSES).pose

    def estimate(
        self, pictures: Tensor, valid: Tensor, inverse_depths: Tensor, lenses: Tensor, passes: int
    ) -> Estimate:
        """The first three arguments hold the batch's photos followed by its references."""
        features = self.near.encode(pictures, valid)
        logits, centres = self.far(features, inverse_depths * valid)
        (known, usable), reference, depth = valid.chunk(2), pictures.chunk(2)[1], inverse_depths.chunk(2)[0]

        def fitted(
            start: Tensor, cells: Tensor, guess: Guess, weights: Tensor, tolerances: tuple[float, ...]
        ) -> Tensor:
            at = cells.expand(len(depth), -1, -1)
            inverse_depth, weights = look(depth, at)[:, 0], weights * look(known, at)[:, 0]
            return fit(lambda pose: reproject(pose, lenses, cells, inverse_depth)[0], start, guess, weights, tolerances)

        guess, mutual = best_matches(logits.detach(), centres)
        pose = fitted(lenses.new_zeros(len(depth), 6), centres, guess, 30 * mutual, (4, 2, 1, 0.5, 0.5))
        for _ in range(passes):
            start = pose.detach()
            landing = reproject(start, lenses, grid(depth), depth.flatten(1))[0]
            coarse, seen = warped(reference, usable, landing, depth)
            guess = self.near(features.chunk(2)[0], self.near.encode(coarse, seen))
            # The guess is between the photo and the warped reference: carry it into the reference itself.
            guess = guess.carried(reproject(start, lenses, guess.landing, cell_means(depth))[0])
            pose = fitted(start, grid(features), guess, cell_means(seen), (4, 2))
        return Estimate(pose, guess, cell_means(known * seen), logits)


class Pose2DNet(nn.Module):
    """From the photo and the coarsely aligned reference to an angle, a shift and a scale that fit round the hole."""

    def __init__(self, *, side: int, width: int) -> None:
        super().__init__()
        self.settings = {"side": side, "width": width}
        self.near = NearMatcher(width)

    def forward(self, pictures: Tensor, valid: Tensor, surround: Tensor, photo_lens: Tensor) -> Tensor:
        return self.estimate(pictures, valid, surround, photo_lens, _PASSES).pose

    def estimate(self, pictures: Tensor, valid: Tensor, surround: Tensor, photo_lens: Tensor, passes: int) -> Estimate:
        """`pictures` and `valid` hold the photos followed by the coarse pictures. `surround` is 1 - M_big."""
        (photo, coarse), (known, usable) = pictures.chunk(2), valid.chunk(2)
        (ours, theirs), seen = self.near.encode(pictures, valid).chunk(2), usable
        pose, cells = photo_lens.new_zeros(len(photo), 4), grid(ours)
        for done in range(passes):
            if done:
                fine, seen = warped(coarse, usable, coarse_from_fine(pose, photo_lens, grid(photo)), photo)
                theirs = self.near.encode(fine, seen)
            guess, weights = self.near(ours, theirs), cell_means(known * seen * surround)
            guess = guess.carried(coarse_from_fine(pose, photo_lens, guess.landing))
            pose = fit(lambda motion: coarse_from_fine(motion, photo_lens, cells), pose, guess, weights, (8, 3, 2))
        return Estimate(pose, guess, cell_means(known * seen))


def surround_of(hole: Tensor) -> Tensor:
    """The paper's 1 - M_big: the hole, widened by a sixteenth of the picture's side."""
    reach = hole.shape[3] // 16
    across = functional.max_pool2d(hole, (1, 2 * reach + 1), 1, (0, reach))
    return functional.max_pool2d(across, (2 * reach + 1, 1), 1, (reach, 0))


def cell_means(plane: Tensor) -> Tensor:
    """The mean over each of the near matcher's cells."""
    return functional.avg_pool2d(plane, 4).flatten(1)
