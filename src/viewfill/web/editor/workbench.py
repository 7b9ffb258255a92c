"""A project's decoded pictures and its scene: costly to make and to hold, but all of it can be made again."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from viewfill import api
from viewfill.align import Scene
from viewfill.errors import InputError
from viewfill.images import Picture, Reference, load_frames
from viewfill.imaging.arrays import Mask
from viewfill.imaging.boxes import Box
from viewfill.options import MAX_REFERENCES, Options
from viewfill.pipeline import finding
from viewfill.pipeline.outcome import KEPT
from viewfill.pipeline.recogniser import Recogniser
from viewfill.result import Result
from viewfill.web.editor.clip_motion import ClipMotion
from viewfill.web.editor.fills import Fill, patches_of
from viewfill.web.editor.marks import Mark, painted, widened
from viewfill.web.editor.patches import boxes_over, pixels_after, sources_after
from viewfill.web.editor.pins import mismatch
from viewfill.web.editor.selection import Selection
from viewfill.web.editor.state import Sheet, State, Upload
from viewfill.web.problems import Refusal

DECODED_AHEAD = 4  # references; of more, most will only ever be previewed


class Slot(NamedTuple):
    """One of a scene's references: a picture, a whole clip, or a single frame of a clip."""

    sheet: Sheet
    frame: int | None = None

    def is_chosen_by(self, mark: Mark) -> bool:
        return mark.reference == self.sheet.id and mark.frame in (None, self.frame)


class Workbench:
    """Keeps one `Scene` in step with a project's state, redoing as little as it can.

    The methods from `rejection` on are to be called with `lock` held; the others, from any thread.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.trials: dict[tuple[int, int, int], tuple[State, Fill]] = {}  # by region, picture and frame
        self._opened: dict[Upload, tuple[Picture, ...]] = {}
        self._motions: dict[Upload, ClipMotion] = {}
        self._selections: dict[Upload, Selection] = {}  # of the photo alone
        self._opening = threading.RLock()
        self._scene: Scene | None = None
        self._photo: Upload | None = None  # the scene's
        self._fills: tuple[Fill, ...] = ()  # that the scene's photo has had
        self._converted: dict[Upload, tuple[Picture, ...]] = {}  # to the photo's colour space
        self._avoided: dict[tuple[Upload, int | None], tuple[tuple[Mark, ...], Mask]] = {}

    def adopt(self, upload: Upload, frames: tuple[Picture, ...]) -> None:
        """Take the frames that were opened when the file arrived. A clip's are large, and wait until they are used."""
        with self._opening:
            if not upload.is_clip:
                self._opened.setdefault(upload, frames)

    def frames(self, upload: Upload) -> tuple[Picture, ...]:
        """The picture as it arrived, or a clip's chosen frames."""
        with self._opening:
            if upload not in self._opened:
                self._opened[upload] = load_frames(upload.content, upload.name)
            return self._opened[upload]

    def retouched(self, sheet: Sheet) -> Picture:
        """The picture after its fills."""
        original = self.frames(sheet.upload)[0]
        return original.with_pixels(pixels_after(patches_of(sheet.fills), original.pixels, Box.of_size(original.size)))

    def on_each_frame(self, upload: Upload, mark: Mark) -> list[Mark]:
        """A mark on a clip follows what it was painted on through the other frames."""
        if upload.frames == 1:
            return [replace(mark, frame=None)]
        if (mark.frame or 0) >= upload.frames:
            raise Refusal(404, "The clip has no such frame.")
        with self._opening:
            motion = self._motions[upload] = self._motions.get(upload) or ClipMotion(self.frames(upload))
        return list(motion.carried(mark))

    def can_select(self, upload: Upload) -> bool:
        return upload in self._selections

    def prepare_selection(self, upload: Upload, options: Options) -> None:
        if not self.can_select(upload):
            self._selections = {upload: Selection(self.frames(upload)[0], options)}

    def selection(self, upload: Upload) -> Selection:
        if (selection := self._selections.get(upload)) is None:
            raise Refusal(425, "The photo is still being prepared. Click again in a moment.")
        return selection

    def fills_of_trial(self, id: int) -> tuple[Fill, ...]:
        """If that fill is only being tried, it and those that it lies on."""
        return next(((*start.photo.fills, fill) for start, fill in [*self.trials.values()] if fill.id == id), ())

    def rejection(self, state: State, reference: Sheet) -> str | None:
        """Match a reference with the photo. Returns why they cannot be aligned, or None."""
        if state.photo.guiding_points(reference.id) is not None:
            return self._mismatch(state, reference)
        scene = self.scene(state, [Slot(sheet) for sheet in state.references])
        index = state.references.index(reference)
        reason = scene.rejection(index)
        if reason is None and index < DECODED_AHEAD:
            for frame in scene.references[index].frames:
                _ = frame.pixels  # now, while the user is still painting
        return reason

    def slots(self, state: State) -> list[Slot]:
        """The references to use. Those that are pinned wrongly are left out."""
        usable = [sheet for sheet in state.references if not self._mismatch(state, sheet)]
        slots = [slot for sheet in usable for slot in _slots_of(sheet, state.photo)]
        if len(slots) > MAX_REFERENCES:
            raise InputError(
                f"Each frame of a guided clip is a reference, and the limit is {MAX_REFERENCES}. Remove some."
            )
        return slots

    def passers_by(self, state: State, options: Options, recogniser: Recogniser) -> finding.Findings:
        return finding.passers_by(self.scene(state, self.slots(state)), None, options, recogniser=recogniser)

    def fill(self, state: State, slots: Sequence[Slot], options: Options) -> Result:
        """Fill what is painted on the photo, from these references."""
        photo, size = state.photo, state.photo.upload.size
        if not photo.is_painted:
            raise InputError("Nothing is painted. Paint over what you want gone, then fill.")
        radius = options.growth(size)
        if any(mark.widened for mark in photo.hole):
            hole, options = widened(photo.hole, size, radius), replace(options, grow=0)
        else:
            hole = painted(photo.hole, size)
        if photo.avoid:
            options = replace(options, avoid=((None, painted(photo.avoid, size)),))
        scene = self._unfilled_under(hole, self.scene(state, slots), photo)
        references = [
            replace(reference, prefer=widened(photo.hole, size, radius, slot.is_chosen_by))
            if any(map(slot.is_chosen_by, photo.hole))
            else reference
            for slot, reference in zip(slots, scene.references, strict=True)
        ]
        return api.fill_scene(scene.with_references(references), hole, options)

    def scene(self, state: State, slots: Sequence[Slot]) -> Scene:
        """The photo after its fills, with these references."""
        photo = state.photo
        self._forget_all_but(state)
        if self._scene is None or self._photo is not photo.upload:
            self._scene = api.load_scene(self.frames(photo.upload)[0], (), Options())
            self._photo, self._fills, self._converted = photo.upload, (), {}
        if self._fills != photo.fills:
            self._scene, self._fills = self._scene.with_photo(self.retouched(photo)), photo.fills
        # The scene that is kept has every frame, so that what is known of those not asked for now is not lost.
        space = self._scene.photo.space
        for upload in {sheet.upload for sheet in state.references} - set(self._converted):
            self._converted[upload] = tuple(frame.in_space(space) for frame in self.frames(upload))
        self._scene = self._scene.with_references([Reference(key.name, each) for key, each in self._converted.items()])
        return self._scene.with_references([self._reference(slot, photo) for slot in slots])

    def _reference(self, slot: Slot, photo: Sheet) -> Reference:
        sheet, frame = slot
        frames = self._converted[sheet.upload]
        points = None if frame else photo.guiding_points(sheet.id)
        return Reference(
            sheet.upload.name, frames if frame is None else (frames[frame],), self._avoid(slot), points=points
        )

    def _avoid(self, slot: Slot) -> Mask | None:
        marks, key = slot.sheet.avoided_in(slot.frame or 0), (slot.sheet.upload, slot.frame)
        if marks and (key not in self._avoided or self._avoided[key][0] != marks):
            self._avoided[key] = marks, painted(marks, slot.sheet.upload.size)
        return self._avoided[key][1] if marks else None

    def _mismatch(self, state: State, reference: Sheet) -> str | None:
        points = state.photo.guiding_points(reference.id)
        if points is None:
            return None
        return mismatch(self.frames(state.photo.upload)[0], self.frames(reference.upload)[0], points)

    def _unfilled_under(self, hole: Mask, scene: Scene, photo: Sheet) -> Scene:
        """With the original pixels where the hole lies on earlier fills.

        What is in a hole is taken for the thing to remove, and is not copied from a reference that shows it too.
        """
        patches, original = patches_of(photo.fills), self.frames(photo.upload)[0].pixels
        refilled = [(box, hole[box.slices] & (sources_after(patches, box) != KEPT)) for box in boxes_over(hole)]
        if not any(where.any() for _, where in refilled):
            return scene
        pixels = scene.photo.pixels.copy()
        for box, where in refilled:
            np.copyto(pixels[box.slices], original[box.slices], where=where[..., None])
        return scene.with_photo(scene.photo.with_pixels(pixels))

    def _forget_all_but(self, state: State) -> None:
        kept = {sheet.upload for sheet in state.sheets}
        with self._opening:
            self._opened = {upload: frames for upload, frames in self._opened.items() if upload in kept}
            self._motions = {upload: motion for upload, motion in self._motions.items() if upload in kept}
        self._converted = {upload: frames for upload, frames in self._converted.items() if upload in kept}
        self._avoided = {key: known for key, known in self._avoided.items() if key[0] in kept}


def _slots_of(sheet: Sheet, photo: Sheet) -> Iterator[Slot]:
    """The library holds one guide for all of a reference's frames. So each frame of a guided clip goes by itself."""
    is_picked = any(mark.reference == sheet.id and mark.frame is not None for mark in photo.hole)
    if is_picked or sheet.avoid or photo.guiding_points(sheet.id) is not None:
        yield from (Slot(sheet, frame) for frame in range(sheet.upload.frames))
    else:
        yield Slot(sheet)
