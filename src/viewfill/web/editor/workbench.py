"""A project's decoded pictures and its scene: costly to make and to hold, but all of it can be made again."""

import threading
from collections.abc import Sequence
from dataclasses import replace

from viewfill import api
from viewfill.align import Scene
from viewfill.errors import InputError
from viewfill.images import Picture, Reference, load_frames
from viewfill.imaging.arrays import Mask
from viewfill.imaging.boxes import Box
from viewfill.options import Options
from viewfill.pipeline import finding, holes
from viewfill.web.editor.fills import Fill, pixels_after
from viewfill.web.editor.marks import Mark, painted
from viewfill.web.editor.state import Sheet, State, Upload

DECODED_AHEAD = 4  # references; of more, most will only ever be previewed


class Workbench:
    """Keeps one `Scene` in step with a project's state, redoing as little as it can.

    `adopt` and `picture` may be called from any thread; the other methods, from one at a time.
    """

    def __init__(self) -> None:
        self._opened: dict[Upload, tuple[Picture, ...]] = {}
        self._opening = threading.Lock()
        self._scene: Scene | None = None
        self._photo: Upload | None = None  # the scene's
        self._fills: tuple[Fill, ...] = ()  # that the scene's photo has had
        self._references: dict[Upload, tuple[tuple[Mark, ...], Reference]] = {}  # each with its avoided marks

    def adopt(self, upload: Upload, frames: tuple[Picture, ...]) -> None:
        """Take the frames that were opened when the file arrived. A clip's are large, and wait until they are used."""
        with self._opening:
            if not upload.is_clip:
                self._opened.setdefault(upload, frames)

    def picture(self, upload: Upload) -> Picture:
        """The picture as it arrived, or a clip's first chosen frame."""
        return self._frames(upload)[0]

    def retouched(self, sheet: Sheet) -> Picture:
        """The picture after its fills."""
        original = self.picture(sheet.upload)
        return original.with_pixels(pixels_after(sheet.fills, original.pixels, Box.of_size(original.size)))

    def rejection(self, state: State, reference: Sheet) -> str | None:
        """Match a reference with the photo. Returns why they cannot be aligned, or None."""
        scene, index = self._scene_of(state), state.references.index(reference)
        reason = scene.rejection(index)
        if reason is None and index < DECODED_AHEAD:
            for frame in scene.references[index].frames:
                _ = frame.pixels  # now, while the user is still painting
        return reason

    def passers_by(self, state: State, options: Options) -> Mask:
        return finding.passers_by(self._scene_of(state), None, options)

    def fill(self, state: State, id: int, options: Options) -> Fill:
        """Fill what is painted on the photo."""
        photo, size = state.photo, state.photo.upload.size
        hole = painted(photo.hole, size)
        if not hole.any():
            raise InputError("Nothing is painted. Paint over what you want gone, then fill.")
        chosen = {mark.reference for mark in photo.hole if mark.reference is not None}
        preferred = {each: holes.grow(painted(photo.hole, size, each), options.growth(size)) for each in chosen}
        if photo.avoid:
            options = replace(options, avoid=((None, painted(photo.avoid, size)),))
        scene = self._scene_of(state, [preferred.get(sheet.id) for sheet in state.references])
        result = api.fill_scene(scene, hole, options)
        fill = Fill.of(id, photo.hole, result, [sheet.id for sheet in state.references])
        self._scene, self._fills = scene.with_photo(result.picture), (*photo.fills, fill)
        return fill

    def _frames(self, upload: Upload) -> tuple[Picture, ...]:
        with self._opening:
            if upload not in self._opened:
                self._opened[upload] = load_frames(upload.content, upload.name)
            return self._opened[upload]

    def _scene_of(self, state: State, preferred: Sequence[Mask | None] = ()) -> Scene:
        photo = state.photo
        self._forget_all_but(state)
        if self._scene is None or self._photo is not photo.upload:
            self._scene = api.load_scene(self.picture(photo.upload), (), Options())
            self._photo, self._fills, self._references = photo.upload, (), {}
        if self._fills != photo.fills:
            self._scene, self._fills = self._scene.with_photo(self.retouched(photo)), photo.fills
        references = []
        for sheet, prefer in zip(state.references, preferred or [None] * len(state.references), strict=True):
            reference = self._reference(sheet, self._scene.photo)
            references.append(replace(reference, prefer=prefer, points=photo.guiding_points(sheet.id)))
        self._scene = self._scene.with_references(references)
        return self._scene

    def _reference(self, sheet: Sheet, photo: Picture) -> Reference:
        """With the same frames and mask as last time where it can: that is how a scene knows its own work."""
        upload = sheet.upload
        if upload not in self._references:
            frames = tuple(frame.in_space(photo.space) for frame in self._frames(upload))
            self._references[upload] = (), Reference(upload.name, frames)
        marks, reference = self._references[upload]
        if marks != sheet.avoid:
            reference = replace(reference, avoid=painted(sheet.avoid, upload.size) if sheet.avoid else None)
            self._references[upload] = sheet.avoid, reference
        return reference

    def _forget_all_but(self, state: State) -> None:
        kept = {sheet.upload for sheet in state.sheets}
        with self._opening:
            self._opened = {upload: frames for upload, frames in self._opened.items() if upload in kept}
        self._references = {upload: known for upload, known in self._references.items() if upload in kept}
