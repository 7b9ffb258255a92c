"""Finding the pictures of a library that share features with a photo, at a cost that hardly grows with the library.

Each 32-bit piece of the features' codes has a sorted table. A feature's neighbours in a table share the longest
prefix with it, so a binary search and a fixed window find its likely matches. Workers map the files, not read them.
"""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.lib.format import open_memmap

from viewfill.batch.signatures import BITS, FEATURE
from viewfill.imaging.arrays import Array

_TABLES = BITS // 32
_WINDOW = np.arange(-4, 4)
_ALIKE_BITS = 56  # features whose codes differ in more are no match; unrelated ones differ in about half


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
