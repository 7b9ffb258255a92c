"""One editing session: its history, and the slow work that adds to it."""

import itertools
import secrets
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from viewfill.errors import InputError
from viewfill.gather.strangers import is_a_crowd
from viewfill.images import load_frames, load_hole, load_picture
from viewfill.imaging.arrays import Array
from viewfill.imaging.boxes import Box
from viewfill.options import MAX_REFERENCES, Options
from viewfill.pipeline.outcome import KEPT, SYNTHESISED, Outcome
from viewfill.result import Result
from viewfill.web.editor.fills import sources_after
from viewfill.web.editor.marks import Mark, Region, painted, separate
from viewfill.web.editor.state import Sheet, State, Upload
from viewfill.web.editor.workbench import DECODED_AHEAD, Workbench
from viewfill.web.intake import MEGABYTE, Limits
from viewfill.web.problems import Refusal
from viewfill.web.uploads import check_megapixels
from viewfill.web.workers import Cancelled, Task

Change: TypeAlias = Callable[[State], State]

UNDO_STEPS = 200


class Project:
    """Safe to use from any thread. Quick edits never wait for slow work, so the user can paint during a fill."""

    def __init__(self, limits: Limits) -> None:
        self.id = secrets.token_urlsafe(12)
        self.revision = 0  # rises with every change, so that the page can tell which answer is the newest
        self.nbytes = 0
        self.task: Task | None = None  # the fill or search in progress
        self.workbench = Workbench()
        self._limits = limits
        self._ids = itertools.count(1)
        self._history, self._position = [State()], 0
        self._rejections: dict[tuple[Any, ...], str | None] = {}
        self._editing = threading.RLock()
        self._working = threading.Lock()

    @property
    def state(self) -> State:
        with self._editing:
            return self._history[self._position]

    def moment(self) -> tuple[State, dict[str, Any]]:
        """The state, and where it stands in the history."""
        with self._editing:
            can_undo, can_redo = self._position > 0, self._position < len(self._history) - 1
            return self.state, {"revision": self.revision, "canUndo": can_undo, "canRedo": can_redo}

    def commit(self, change: Change, undo_steps: int = UNDO_STEPS) -> None:
        """Make a change, and keep so many steps of the history before it."""
        with self._editing:
            history = [*self._history[: self._position + 1], change(self.state)][-undo_steps - 1 :]
            parts = {id(part): part for state in history for part in state.parts()}
            nbytes = sum(part.nbytes for part in parts.values())
            if nbytes > self._limits.project_bytes:
                limit = self._limits.project_bytes / MEGABYTE
                raise Refusal(413, f"The project would be over the limit of {limit:g} MB. Download it, and start anew.")
            self._history, self._position, self.nbytes = history, len(history) - 1, nbytes
            self.revision += 1

    def travel(self, steps: int) -> None:
        """Undo (-1) or redo (1)."""
        with self._editing:
            self._position = min(max(self._position + steps, 0), len(self._history) - 1)
            self.revision += 1

    def add(self, name: str, content: bytes) -> None:
        frames = load_frames(content, name)
        if len(self.state.sheets) <= DECODED_AHEAD:
            _ = frames[0].pixels  # once, for the thumbnail, the tiles and the matching
        sheet = Sheet(next(self._ids), Upload.of(name, content, frames))

        def added(state: State) -> State:
            if any(other.upload.content == content for other in state.sheets):
                raise InputError(f"{name}: this picture is already here. A reference must be another view.")
            if len(state.references) >= MAX_REFERENCES:
                raise InputError(f"{name}: over the limit of {MAX_REFERENCES} references. Keep the closest views.")
            sheets = (*state.sheets, sheet)
            sizes = [each.upload.size for each in sheets for _ in range(each.upload.frames)]
            check_megapixels(name, sizes, self._limits.megapixels)
            return state.with_sheets(sheets)

        with self._editing:  # the pictures that a project starts with are where undo stops
            self.commit(added, 0 if len(self._history) == 1 else UNDO_STEPS)
        self.workbench.adopt(sheet.upload, frames)

    def add_mask(self, name: str, content: bytes) -> None:
        """Add a mask file to what is painted on the photo."""
        photo = self.state.photo
        try:
            hole = load_hole(load_picture(content, name), photo.upload.size, None)
        except InputError as error:  # its second line, if it has one, names a flag of the command line
            raise InputError(str(error).partition("\n")[0]) from None
        if not hole.any():
            raise InputError(f"{name}: the mask is empty. Its bright or opaque part should cover what is to go.")
        mark = Mark(Region.of(hole))
        self.commit(lambda state: state.marked(photo.id, "hole", mark))

    def alignment(self, state: State, reference: Sheet) -> tuple[bool, str | None]:
        """Whether this reference has been tried against the photo, and if it failed, why."""
        key = _alignment_key(state, reference)
        return key in self._rejections, self._rejections.get(key)

    def align_next(self) -> None:
        """Try the first reference that has not been tried."""
        with self._working:
            state = self.state
            untried = [sheet for sheet in state.references if not self.alignment(state, sheet)[0]]
            if untried and state.photo_id is not None:
                rejection = self.workbench.rejection(state, untried[0])
                with self._editing:
                    self._rejections[_alignment_key(state, untried[0])] = rejection
                    self.revision += 1

    def find_passers_by(self, task: Task, options: Options) -> None:
        with self._working:
            start = self.state
            if not start.references:
                raise InputError("Add another photo of the scene first, to show what is passing.")
            mask = self.workbench.passers_by(start, replace(options, progress=task.progress))
        found = {next(self._ids): region for region in separate(mask)}
        crowded = is_a_crowd(mask)
        task.check()
        if found or start.photo.passers_by or start.photo.crowded:
            self.commit(lambda state: state.changing(start.photo.id, passers_by=found, crowded=crowded))

    def fill(self, task: Task, options: Options, again: bool = False) -> None:
        """Fill what is painted; or `again`, do the last fill over with the references and guides as they now are."""
        with self._working:
            start = self.state
            photo = start.photo
            if again and not photo.fills:
                raise InputError("Nothing has been filled yet.")
            earlier, hole = (photo.fills[:-1], photo.fills[-1].marks) if again else (photo.fills, photo.hole)
            asked = start.changing(photo.id, fills=earlier, hole=hole)
            fill = self.workbench.fill(asked, next(self._ids), replace(options, progress=task.progress))
        used = () if again else hole

        def filled(state: State) -> State:
            now = state.sheet(photo.id)
            if now.fills != photo.fills or now.hole[: len(used)] != used:  # undone meanwhile
                raise Cancelled
            return state.changing(photo.id, fills=(*earlier, fill), hole=now.hole[len(used) :])

        task.check()
        self.commit(filled)

    def result(self, with_painted: bool, options: Options) -> Result:
        """All the fills as one result. `with_painted` adds to its mask what is painted and not yet filled."""
        photo = self.state.photo
        original = self.workbench.picture(photo.upload)
        mask: Array = sources_after(photo.fills, Box.of_size(original.size)) != KEPT
        if with_painted:
            mask |= painted(photo.hole, original.size)
        outcome = Outcome(self.workbench.retouched(photo).pixels, mask * np.int8(SYNTHESISED), 0, "editor")
        return Result("fill", original, (), outcome, mask, options, 0)


def _alignment_key(state: State, reference: Sheet) -> tuple[Any, ...]:
    """All that decides whether a reference aligns."""
    points = None if state.photo_id is None else state.photo.guiding_points(reference.id)
    return state.photo_id, reference.id, hash(b"" if points is None else points.tobytes())
