"""Click to select: the whole things in a photo that can still be marked."""

import functools
import threading
from collections import deque

from viewfill.images import Picture, to_rgb8
from viewfill.imaging.arrays import Mask
from viewfill.options import Options
from viewfill.pipeline.outcome import KEPT
from viewfill.recognition import NothingThere, Selector, Thing, load_models
from viewfill.web.editor.fills import patches_of
from viewfill.web.editor.marks import Bitmap
from viewfill.web.editor.patches import sources_after
from viewfill.web.editor.state import Sheet

_REMEMBERED = 16  # outlines; a click comes to one that was hovered over
_SAME = 0.97  # the overlap of two rough outlines of one thing
_GONE = 0.7  # of a thing, that fills must cover for the rest to be no thing any more


class Selection:
    """Things are recognised once, in the photo as it arrived. What has been filled since is left out of them."""

    def __init__(self, photo: Picture, options: Options) -> None:
        """Does the slow work, so that each later question is quick."""
        models = load_models(options.models, options.progress)
        options.report("preparing the photo", 0.1)
        models.warm("detect", "outline", "track")
        self._selector = Selector(to_rgb8(photo.colours), models)
        self._rough = functools.lru_cache(_REMEMBERED)(functools.partial(self._selector.at, exact=False))
        self._refined: deque[tuple[Bitmap, Thing]] = deque(maxlen=_REMEMBERED)  # each after its rough outline
        self._refining = threading.Lock()
        self._selector.prepare()
        options.report("preparing the photo", 0.5)
        self._selector.detections(closer=True)

    def at(self, photo: Sheet, point: tuple[int, int], exact: bool) -> Bitmap | None:
        """The thing at a point. Its edge is followed at full resolution only if `exact`."""
        try:
            return _unfilled(self._exact(point) if exact else self._rough(point), photo)
        except NothingThere:
            return None

    def people(self, photo: Sheet) -> list[Bitmap]:
        found = (_unfilled(thing, photo) for thing in self._selector.things(["person"], exact=True, closer=True))
        return [shape for shape in found if shape]

    def _exact(self, point: tuple[int, int]) -> Thing:
        """It is slow, so it is begun while the pointer hovers, and a click anywhere on that thing waits for it."""
        thing = self._rough(point)
        rough = Bitmap.within(thing.box, thing.mask)
        with self._refining:
            for known, exact in self._refined:
                if known.overlap(rough) > _SAME:
                    return exact
            self._refined.append((rough, exact := self._selector.at(point)))
            return exact


def _unfilled(thing: Thing, photo: Sheet) -> Bitmap | None:
    left: Mask = thing.mask & (sources_after(patches_of(photo.fills), thing.box) == KEPT)
    return Bitmap.within(thing.box, left) if left.sum() > (1 - _GONE) * thing.area else None
