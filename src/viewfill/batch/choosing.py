"""Which few pictures of a library are worth aligning with a photo."""

from pathlib import Path

import cv2
import numpy as np

from viewfill.align.epipolar import fit_plane
from viewfill.align.features import Features, match
from viewfill.batch.index import Index
from viewfill.batch.job import Job
from viewfill.batch.signatures import SIDE, as_features, signature_of
from viewfill.images import Picture, load_picture
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.filters import resize
from viewfill.imaging.sampling import at_points
from viewfill.options import Options
from viewfill.pipeline.holes import find_hole

MOST_REFERENCES = 3
_CANDIDATES = 12
_FEWEST_MATCHES = 12
_TOLERANCE = SIDE / 40  # wide, to allow for parallax
_NEAR = SIDE / 8  # a match this far from the hole counts half


def choose_references(index_folder: Path, job: Job) -> list[str]:
    """The names of the pictures that match the photo best round its hole. There may be none."""
    index, photo = Index(index_folder), load_picture(job.photo)
    whole = signature_of(photo)
    from_hole = cv2.distanceTransform((~_small_hole(job, photo)).view(np.uint8), cv2.DIST_L2, 3)
    # What is in the hole must not vote: a watermark is in every picture.
    outside = whole[at_points(from_hole, whole["point"]) > 2]
    features = as_features(outside)

    worth = {}
    for candidate in index.likeliest(outside, _CANDIDATES):
        signature = index.signature(candidate)
        if not np.array_equal(signature, whole):  # the photo itself, or a copy, shows nothing new
            shared = _shared_points(features, as_features(signature))
            if len(shared) >= _FEWEST_MATCHES:
                worth[index.name(candidate)] = np.sum(1 / (1 + (at_points(from_hole, shared) / _NEAR) ** 2))
    return sorted(worth, key=lambda name: -worth[name])[:MOST_REFERENCES]


def _small_hole(job: Job, photo: Picture) -> Mask:
    """At the size of the photo's signature. A job that finds its own hole has none yet."""
    size = photo.size_within(SIDE)
    if job.command != "fill":
        return np.zeros(size[::-1], bool)
    return resize(find_hole(photo, job.mask, Options.from_keywords(job.options)), size)


def _shared_points(photo: Features, other: Features) -> Array:
    """Where in the photo those matches are that agree on one geometry."""
    matches = match(photo, other)
    plane = fit_plane(matches, _TOLERANCE)
    return matches.fixed[:0] if plane is None else matches.fixed[plane[1]]
