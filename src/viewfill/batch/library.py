"""Finding the pictures of a library that show a photo's scene, at a cost that hardly grows with the library.

A picture's signature is its features, cut down to bits. Each 32-bit piece of those has a sorted table. A feature's
neighbours in a table share the longest prefix with it, so a binary search and a fixed window find its likely matches.
Workers map the files, not read them.
"""

import os
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.lib.format import open_memmap

from viewfill.align.epipolar import fit_plane
from viewfill.align.features import Features, detect, match
from viewfill.align.ranking import rank
from viewfill.align.view import View
from viewfill.batch.job import Job
from viewfill.images import Picture, load_picture
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box
from viewfill.imaging.filters import dilate, resize
from viewfill.imaging.sampling import at_points
from viewfill.options import Options
from viewfill.pipeline.holes import find_hole

BITS = 256
SIDE = 320  # features are found at this size, whatever the picture's
# A signature is an array of these. Points are in a copy of the picture that fits within SIDE.
FEATURE = np.dtype([("point", np.float16, 2), ("code", np.uint8, BITS // 8)])

# RandomState, because its numbers are promised never to change, and codes are stored.
_PLANES = np.random.RandomState(0).standard_normal((128, BITS)).astype(np.float32)

MOST_REFERENCES = 3
_CANDIDATES = 12
_FEWEST_MATCHES = 12
_TOLERANCE = SIDE / 40  # wide, to allow for parallax

_TABLES = BITS // 32
_WINDOW = np.arange(-4, 4)
_ALIKE_BITS = 56  # features whose codes differ in more are no match; unrelated ones differ in about half


def choose_references(index_folder: Path, folder: Path, job: Job) -> list[str]:
    """The pictures that promise most for the photo's hole, by their names from `folder`. There may be none."""
    index, photo = Index(index_folder), load_picture(job.photo)
    whole, hole = signature_of(photo), _known_hole(job, photo)
    # What is in the hole must not vote: a watermark is in every picture.
    outside = whole[~at_points(dilate(resize(hole, photo.size_within(SIDE)), 2), whole["point"])]
    features = as_features(outside)
    names = [
        index.name(candidate)
        for candidate in index.likeliest(outside, _CANDIDATES)
        # The photo itself, or a copy, shows nothing new.
        if not np.array_equal(signature := index.signature(candidate), whole) and _same_scene(features, signature)
    ]
    if len(names) <= MOST_REFERENCES:
        return names
    views = [View(load_picture(os.path.normpath(folder / name))) for name in names]
    order = rank(View(photo), views, hole, Box.around(hole) if hole.any() else Box.of_size(photo.size))
    return [names[place] for place in order[:MOST_REFERENCES]]


def _known_hole(job: Job, photo: Picture) -> Mask:
    """The hole, if it is known without recognising anything. Otherwise none."""
    if job.command != "fill" or job.options.keys() & {"click", "kind"}:
        return np.zeros(photo.size[::-1], bool)
    return find_hole(photo, job.mask, Options.from_keywords(job.options))


def _same_scene(photo: Features, other: Array) -> bool:
    """Whether enough matches with a signature agree on one geometry."""
    matches = match(photo, as_features(other))
    plane = fit_plane(matches, _TOLERANCE)
    return plane is not None and len(matches.fixed[plane[1]]) >= _FEWEST_MATCHES


def signature_of(picture: Picture) -> Array:
    """Each bit says on which side of a random plane a descriptor lies, so that alike features share most bits."""
    found = detect(cv2.cvtColor(picture.preview(picture.size_within(SIDE)), cv2.COLOR_RGB2GRAY))
    signature = np.empty(len(found.points), FEATURE)
    if len(signature):
        signature["point"] = found.points
        signature["code"] = np.packbits((found.descriptors - found.descriptors.mean(0)) @ _PLANES > 0, axis=1)
    return signature


def as_features(signature: Array) -> Features:
    """For matching: the bits as descriptors of unit length."""
    signs = np.unpackbits(signature["code"], axis=1).astype(np.float32) * 2 - 1
    return Features(signature["point"].astype(float), signs / np.float32(BITS**0.5))


class Index:
    """Pictures are numbered in the order that `build` was given them."""

    def __init__(self, folder: Path) -> None:
        self._names, self._starts, self._features, self._tables = (
            np.load(folder / f"{part}.npy", mmap_mode="r") for part in ("names", "starts", "features", "tables")
        )

    @staticmethod
    def build(folder: Path, names: Sequence[str], signature_files: Sequence[Path]) -> None:
        starts = np.cumsum([0, *(len(np.load(file, mmap_mode="r")) for file in signature_files)])
        count = int(starts[-1])
        np.save(folder / "names.npy", np.array([os.fsencode(name) for name in names], bytes))
        np.save(folder / "starts.npy", starts)
        features = open_memmap(folder / "features.npy", "w+", FEATURE, (count,))
        for file, start, end in zip(signature_files, starts, starts[1:], strict=False):
            features[start:end] = np.load(file)
        tables = open_memmap(folder / "tables.npy", "w+", np.uint64, (_TABLES, count))
        for table in range(_TABLES):  # an entry is the key, then the feature's number
            tables[table] = np.sort(_keys(features, table) | np.arange(count, dtype=np.uint64))
        features.flush()
        tables.flush()

    def name(self, picture: int) -> str:
        return os.fsdecode(bytes(self._names[picture]))

    def signature(self, picture: int) -> Array:
        return self._features[self._starts[picture] : self._starts[picture + 1]]

    def likeliest(self, signature: Array, most: int) -> list[int]:
        """The pictures that share most features with this signature, best first."""
        if not len(signature) or not len(self._features):
            return []
        neighbours = np.hstack([self._neighbours(signature, table) for table in range(_TABLES)])
        distances = np.bitwise_count(self._features["code"][neighbours] ^ signature["code"][:, None]).sum(2)
        voters, places = np.nonzero(distances <= _ALIKE_BITS)
        pictures = np.searchsorted(self._starts, neighbours[voters, places], side="right") - 1
        weights = (1 - distances[voters, places] / (_ALIKE_BITS + 1)) ** 2

        # A feature has one vote for a picture. It counts for less if the feature is common, like a window's corner.
        order = np.argsort(-weights, kind="stable")
        ballots = order[np.unique(np.stack([voters, pictures])[:, order], axis=1, return_index=True)[1]]
        voters, pictures, weights = voters[ballots], pictures[ballots], weights[ballots]
        weights = weights**2 / np.bincount(voters, weights)[voters]
        candidates, which = np.unique(pictures, return_inverse=True)
        return candidates[np.argsort(-np.bincount(which, weights), kind="stable")[:most]].tolist()

    def _neighbours(self, signature: Array, table: int) -> Array:
        """For each feature, the numbers of those beside it in one table."""
        entries = self._tables[table]
        places = np.searchsorted(entries, _keys(signature, table))[:, None] + _WINDOW
        return (entries[places.clip(0, len(entries) - 1)] & 0xFFFFFFFF).astype(np.int64)


def _keys(features: Array, table: int) -> Array:
    piece = np.ascontiguousarray(features["code"][:, 4 * table : 4 * table + 4])
    return piece.view(">u4")[:, 0].astype(np.uint64) << 32
