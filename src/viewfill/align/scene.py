"""What is known about a photo and its references before any hole is drawn."""

import copy
from collections.abc import Sequence
from typing import TypeAlias

import cv2
import numpy as np

from viewfill.align.epipolar import fit_plane
from viewfill.align.features import Detector, Matches, detect
from viewfill.align.photometry import agreement
from viewfill.align.tracks import track
from viewfill.align.upright import detect_upright
from viewfill.align.view import View, WindowedView
from viewfill.images import Picture, Reference
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box, fitted
from viewfill.imaging.filters import median, resize, touched
from viewfill.imaging.projection import transform
from viewfill.imaging.sampling import at_points

UNRELATED = "too few of its features match the photo"
# Each detector is tried in turn, at its size, until so many features match. The first costs a hundredth of the last.
Search: TypeAlias = tuple[tuple[Detector, int, int], ...]
THOROUGH: Search = ((detect_upright, 256, 50), (detect_upright, 480, 20), (detect, 480, 20), (detect, 800, 0))
QUICK: Search = ((detect_upright, 160, 20), (detect_upright, 360, 15), (detect, 300, 0))
GLANCE = THOROUGH[0][:2]
_UNMOVED = 0.9  # the agreement of two pictures as they lie
_ONE_WAY_ONLY = 0.25  # when this share of the features match, the mirror image is not tried
_PLENTY = 40
_FEWEST = 10
_CHANCE_SHARE = 0.4  # so many of a set of false matches can fit one plane
_HUDDLE = 0.1  # of the short side: matches this close together may all be on one thing


class Scene:
    """A photo and its references. Previews, features and their matches are made on demand, and kept."""

    def __init__(self, photo: Picture, references: Sequence[Reference] = ()) -> None:
        self.photo = photo
        self.references = tuple(references)
        self.view = View(photo)
        self.frames = tuple(_frames(reference) for reference in references)

    def with_photo(self, photo: Picture) -> "Scene":
        """The same scene after an edit to the photo, which keeps its size. Its features are kept."""
        scene = copy.copy(self)
        scene.photo, scene.view = photo, self.view.retouched(photo)
        return scene

    def with_references(self, references: Sequence[Reference]) -> "Scene":
        """The same photo with other references. Those with the same frames as before keep their features."""
        known = {frame.picture: frame for frames in self.frames for frame in frames}
        scene = copy.copy(self)
        scene.references = tuple(references)
        scene.frames = tuple(
            tuple(known.get(frame.picture, frame).avoiding(reference.avoid) for frame in _frames(reference))
            for reference in references
        )
        return scene

    def rejection(self, index: int) -> str | None:
        """Why a reference, counted from 0, cannot be aligned with the photo, or None. Its features are kept."""
        related = any(self.matches(index, frame) is not None for frame in self.frames[index])
        return None if related else UNRELATED

    def matches(self, index: int, frame: View, hole: Mask | None = None, search: Search = THOROUGH) -> Matches | None:
        """Matches from a frame of that reference to the photo outside `hole`; None if they show different scenes."""
        points = self.references[index].points
        found = find_matches(self.view, frame, hole, search)
        if points is None:
            return found
        return _guided(Matches(points[:, :2].astype(float), points[:, 2:].astype(float)), found, max(frame.size) / 20)


def glance(fixed: View, moving: View) -> Matches:
    """The cheapest matches, false ones included."""
    return fixed.matches(moving, *GLANCE)


def find_matches(fixed: View, moving: View, ignore: Mask | None = None, search: Search = THOROUGH) -> Matches | None:
    """Matches between two views, outside `ignore` in the first; None if no geometry holds them together."""
    if (unmoved := _unmoved(fixed, moving, ignore)) is not None:
        return unmoved

    def is_clear(points: Array) -> Mask:
        return np.ones(len(points), bool) if ignore is None else ~at_points(ignore, points)

    best, support = None, _FEWEST - 1
    for detector, side, enough in search:
        found, points = fixed.matches(moving, detector, side), fixed.features(detector, side).points
        found = found[is_clear(found.fixed)]
        plane = fit_plane(found, max(fixed.size) / 40)
        count = 0 if plane is None else plane[1].sum()
        # A symmetrical building matches its own mirror image, but far less well than it matches itself.
        if detector is detect_upright and count < _ONE_WAY_ONLY * is_clear(points).sum():
            flipped = fixed.matches(moving, detector, side, flipped=True)
            flipped = flipped[is_clear(flipped.fixed)]
            bar = 1.5 * max(count, support, enough)
            if len(flipped) > bar and (other := fit_plane(flipped, max(fixed.size) / 40)) and other[1].sum() > bar:
                found, plane = flipped, other
        if plane is None:
            continue
        if plane[1].sum() > support:
            best, support = found, plane[1].sum()
        if support >= enough and not (detector is detect_upright and _may_mislead(found, plane[1], fixed.size)):
            break
    return best


def _unmoved(fixed: View, moving: View, ignore: Mask | None) -> Matches | None:
    """Tracks from where they stand, if the camera was on a tripod. Features would lose their way on tiles."""
    if fixed.size != moving.size:
        return None
    for area in 8e3, 200e3:  # the first is enough to dismiss most pairs
        size = fitted(fixed.size, area)
        view_from_small = Box.of_size(fixed.size).frame_from_resized(size)
        valid = np.ones(size[::-1], bool) if ignore is None else ~touched(ignore, size)
        ours, theirs = (WindowedView(resize(view.overview, size), valid) for view in (fixed, moving))
        if not valid.any() or agreement(ours, theirs, area) < _UNMOVED:
            return None
    corners = Box.of_size(size).corners
    tracks, _ = track(ours, theirs, Matches(corners, corners))
    found = Matches(transform(view_from_small, tracks.fixed), transform(view_from_small, tracks.moving))
    return found if len(found) >= _PLENTY else None


def _may_mislead(found: Matches, on_plane: Mask, size: tuple[int, int]) -> bool:
    """In a picture on its side, upright features still match by chance, and on a round window or a clock."""
    places = found.fixed[on_plane] @ (1, 1j)
    is_huddled = median(np.abs(places - places.mean())) < _HUDDLE * min(size)
    return is_huddled or len(places) < min(_PLENTY, _CHANCE_SHARE * len(found))


def _frames(reference: Reference) -> tuple[View, ...]:
    return tuple(View(frame, reference.avoid) for frame in reference.frames)


def _guided(by_hand: Matches, found: Matches | None, tolerance: float) -> Matches | None:
    """Matches that bear out the hand-placed ones: found ones near their plane, else points between them on it."""
    homography = cv2.findHomography(by_hand.fixed, by_hand.moving)[0] if len(by_hand) >= 4 else None
    if homography is None:
        return found
    if found is not None:
        found = found[np.hypot(*(transform(homography, found.fixed) - found.moving).T) < tolerance]
        if len(found) >= _PLENTY:
            return found + by_hand
    between = np.random.default_rng(0).dirichlet(np.full(len(by_hand), 0.5), _PLENTY) @ by_hand.fixed
    return by_hand + Matches(between, transform(homography, between))
