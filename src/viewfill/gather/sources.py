"""The frames that align at one hole group, and how each reference fared."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from viewfill.align import Scene
from viewfill.align.depth_map import DepthMap
from viewfill.align.driver import Alignment, align_in_batches
from viewfill.align.hole_groups import HoleGroup
from viewfill.align.photometry import lit_like
from viewfill.align.warp import Warp
from viewfill.gather.first_look import FirstLook
from viewfill.images import Picture
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.filters import dilate


@dataclass(frozen=True)
class ReferenceFit:
    """How one reference served."""

    matches: int = 0  # features that it shares with the photo
    geometry: str | None = None  # the model that aligned it, in words
    rim_error: float | None = None  # its mean difference from the photo round the hole, in 8-bit levels
    rejection: str | None = None  # why it gave no pixel, worded to follow "b.jpg was not used: "


@dataclass(frozen=True)
class Source:
    """One frame of one reference, aligned at a group."""

    index: int  # of its reference
    witness: int  # shared by frames that cannot confirm each other
    depth_map: DepthMap
    warp: Warp
    rim_error: float  # its mean difference from the photo round the hole, in levels
    first_look: FirstLook | None  # if the group has a hole


class Sources:
    """Aligns a batch of frames each time that it is asked. `depth` guesses the first reference's inverse depth."""

    def __init__(self, scene: Scene, group: HoleGroup, depth: Array | None = None) -> None:
        self.fits = [ReferenceFit(rejection="other references promised more")] * len(scene.references)
        self._scene, self._group, self._depth = scene, group, depth
        self._looks: dict[Picture, FirstLook] = {}

    def __iter__(self) -> Iterator[list[Source]]:
        for batch in align_in_batches(self._scene, self._group, self._obstruction, self._depth):
            yield [source for frame in batch if (source := self._source(frame))]

    def first(self) -> list[Source]:
        """The first batch in which anything aligns."""
        return next(filter(None, self), [])

    def _obstruction(self, index: int, depth_map: DepthMap) -> Mask:
        wide, prefer = self._group.wide, self._scene.references[index].prefer
        if not wide.hole.any():
            return wide.hole
        look = self._looks[depth_map.view.picture] = FirstLook.at(wide, depth_map)
        return look.obstruction if prefer is None else look.obstruction & ~dilate(look.hole, 4)

    def _source(self, frame: Alignment) -> Source | None:
        earlier, window = self.fits[frame.index], self._group.close
        matches = max(earlier.matches, frame.matches)
        if not (frame.warp and frame.depth_map):
            if earlier.rim_error is None:
                self.fits[frame.index] = ReferenceFit(matches, rejection=frame.rejection)
            return None
        image = frame.warp.image
        errors = np.abs(lit_like(image, window.photo).grey - window.photo.grey)[window.photo.valid & image.valid]
        rim_error = float(errors.mean()) if len(errors) else 255.0
        if earlier.rim_error is None or rim_error < earlier.rim_error:
            self.fits[frame.index] = ReferenceFit(matches, frame.depth_map.geometry, rim_error)
        look = self._looks.get(frame.view.picture)
        return Source(frame.index, frame.witness, frame.depth_map, frame.warp, rim_error, look)
