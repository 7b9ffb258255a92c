"""What is known of a pair's geometry, from the renderer or from stereo."""

from dataclasses import dataclass

from viewfill.imaging.arrays import Array

TRUTH_SIDE = 128


@dataclass(frozen=True)
class Truth:
    """The geometry of a photo and one reference, on a square grid over the photo."""

    inverse_depth: Array  # up to scale if there is a pose; from stereo, up to scale and an added plane
    landing: Array  # (x, y) of each point in the reference, from -1 to 1 across its frame
    weight: Array  # 0 where nothing is known
    pose: Array | None = None  # of a rendered pair: translation, in units of the mean inverse depth, and Euler angles
