"""Follow the masked thing into a reference with the tracker, which has seen far more things than our network."""

from functools import cached_property

import cv2
import numpy as np

from viewfill.align.hole_groups import Window
from viewfill.gather.comparison import colour_bins, difference, palette
from viewfill.gather.first_look import carried
from viewfill.gather.logistic import share
from viewfill.gather.reliability import Offer, Sighting
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box
from viewfill.imaging.filters import blur, dilate, erode, resize
from viewfill.imaging.projection import transform
from viewfill.recognition import Embedding, Memory, Models
from viewfill.recognition.networks import seen_size

_AREA = 256**2
_STRETCH = np.array([[0.5, 0, 0, 0], [0, 3.5, 0, -2.5 * 128], [0, 0, 3.5, -2.5 * 128]])
_UNMOVED = 0.85  # the share of an outline in which nothing differs from the photo
_TELLING = 1.5  # the log odds above which a colour belongs to the thing and not to its surroundings


class Tracking:
    """The thing in one group's hole, on its wide window. The networks run only once something looks like it."""

    def __init__(self, models: Models, window: Window) -> None:
        self._models, self._size = models, seen_size(window.size, _AREA)
        self._photo, self._hole = window.photo.resized(self._size), resize(window.hole, self._size)
        self._bins = _fine_bins(self._photo.rgb)

    def recurrence(self, offer: Offer, where: Mask) -> float:
        """The share of the hole that is `where`, and in the colours that set the thing apart from its surroundings."""
        colours = palette(self._bins[erode(self._hole, 1)])
        theirs = palette(_fine_bins(offer.image.rgb)[erode(where, 2)]) * share(where, offer.hole)
        return float(np.minimum(colours, theirs)[self._log_odds(colours) > _TELLING].sum())

    def sighting(self, offer: Offer) -> Sighting | None:
        """The tracker's best guess, which it makes even where the thing is absent.

        None if the hole holds no thing, or if that is just where the scene's depth puts it, as is scenery within a
        loose mask.
        """
        look, thing = offer.source.first_look, self._thing
        assert look
        if not thing.any():
            return None
        size, placed = look.photo.size, look.reference
        look_from_seen = Box.of_size(size).frame_from_resized(self._size)
        reference = placed.view.look_through(placed.view_from_window @ look_from_seen, self._size)
        found = self._memory.find(self._models.embed(reference.rgb, self._size))
        outline = found.mask & reference.valid
        small, same = resize(outline, size), difference(placed.image.rgb, look.photo.rgb) < 10
        outside = erode(small, 1) & look.photo.valid & ~look.hole
        if share(same, small & look.photo.valid) > _UNMOVED:
            return None
        colours, bins = palette(self._bins[thing]), _fine_bins(reference.rgb)
        likeness = np.sqrt(colours * palette(bins[outline])).sum()
        evidence = {
            "presence": found.presence,
            "quality": found.quality,
            "same colours": float(likeness) ** 2,
            "same outside": min(4 * share(outside, small), 1) * share(same, outside) ** 2,
        }
        # At this size the outline takes in the gaps of a chair, but they have the colours of the surroundings.
        margin = dilate(outline, 2) & (blur(self._log_odds(colours).clip(-2, 2).take(bins), 1) > 0)
        places = look.places(resize(offer.source.warp.positions, offer.image.size))
        return Sighting(None, carried(margin, transform(np.linalg.inv(look_from_seen), places)), evidence)

    @cached_property
    def _embedding(self) -> Embedding:
        return self._models.embed(self._photo.rgb, self._size)

    @cached_property
    def _thing(self) -> Mask:
        """The tracker follows the shape that it is given, so the thing is first found within a loose mask."""
        _, labels, stats, _ = cv2.connectedComponentsWithStats(self._hole.view(np.uint8))
        largest = labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
        outlines = [each.mask for each in self._embedding.readings(Box.around(largest))]
        fits = [(mask & largest).sum() - 3 * (mask & ~largest).sum() for mask in outlines]
        return outlines[np.argmax(fits)] & largest & (max(fits) > 0.15 * largest.sum())

    @cached_property
    def _memory(self) -> Memory:
        return self._models.remember(self._embedding, self._thing)

    def _log_odds(self, colours: Array) -> Array:
        return np.log((colours + 1e-4) / (self._surroundings + 1e-4))

    @cached_property
    def _surroundings(self) -> Array:
        return palette(self._bins[self._photo.valid])


def _fine_bins(rgb: Array) -> Array:
    """Coarse in lightness, which changes most between views, and fine enough in hue to tell olive from grey."""
    return colour_bins(cv2.transform(cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab), _STRETCH))
