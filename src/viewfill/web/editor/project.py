"""One editing session: its work, kept in step with its file."""

import secrets
import sqlite3
import threading
import time
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from viewfill.errors import InputError
from viewfill.images import is_widened, load_frames, load_hole, load_picture
from viewfill.options import MAX_REFERENCES, Options
from viewfill.web.editor.marks import Bitmap, Mark
from viewfill.web.editor.messages import Settings
from viewfill.web.editor.state import Sheet, State, Upload, Work
from viewfill.web.editor.storage import ProjectFile
from viewfill.web.editor.workbench import DECODED_AHEAD, Workbench
from viewfill.web.intake import MEGABYTE, Limits
from viewfill.web.problems import Refusal
from viewfill.web.uploads import check_megapixels
from viewfill.web.workers import Task

Change: TypeAlias = Callable[[State], State]

_RETRY_SECONDS = 3


class Project:
    """Safe to use from any thread. Quick edits never wait for slow work, so the user can paint during a fill.

    Each change is on disk before it is answered. If it cannot be written it stands all the same, and the project
    stays in `unsaved` until a later save succeeds.
    """

    def __init__(self, file: ProjectFile, work: Work, limits: Limits, base: Options, unsaved: set["Project"]) -> None:
        self.id = file.id
        self.limits = limits
        self.task: Task | None = None  # the fill or search in progress
        self.preparation: Task | None = None  # of the photo, for clicks
        self.workbench = Workbench()
        self.rejections: dict[Hashable, str | None] = {}  # of the references tried so far, by `State.pairing`
        self.recognition_failure: str | None = None  # in the last search for passers-by
        self.save_trouble: str | None = None
        self._file: ProjectFile | None = file
        self._work = work
        self._base = base
        self._unsaved = unsaved
        self._next_retry = 0.0
        self._opening, self._changes = secrets.token_hex(4), 0
        self._lock = threading.RLock()

    @property
    def work(self) -> Work:
        return self._work

    @property
    def state(self) -> State:
        return self._work.state

    @property
    def settings(self) -> Settings:
        return Settings(**self._work.settings)

    @property
    def revision(self) -> dict[str, Any]:
        """Tells the page whether what it shows is out of date, and which of two answers is the newer."""
        return {"opening": self._opening, "changes": self._changes}

    def options(self, task: Task | None = None) -> Options:
        return replace(self._base, **self.settings.options(), progress=task.progress if task else None)

    def new_id(self) -> int:
        with self._lock:
            self._work = replace(self._work, last_id=self._work.last_id + 1)
            return self._work.last_id

    def touch(self) -> None:
        """Announce a change that is not part of the work, as when a reference has been aligned."""
        with self._lock:
            self._changes += 1

    def commit(self, change: Change) -> None:
        """Make a change that can be undone."""
        with self._lock:
            self._become(self._work.followed_by(change(self.state)))

    def travel(self, steps: int) -> None:
        """Undo (-1) or redo (1)."""
        with self._lock:
            self._become(self._work.travelled(steps))

    def configure(self, settings: Mapping[str, Any]) -> None:
        with self._lock:
            self._become(replace(self._work, settings={**self._work.settings, **settings}))

    def add(self, name: str, content: bytes) -> None:
        frames = load_frames(content, name)
        if len(self.state.sheets) <= DECODED_AHEAD:
            _ = frames[0].pixels  # once, for the thumbnail, the tiles and the matching
        upload = Upload.of(name, content, frames)
        self.workbench.adopt(upload, frames)
        with self._lock:
            work = replace(self._work, last_picture_id=self._work.last_picture_id + 1)
            self._check_room_for(upload)
            state = work.state.with_sheets((*work.state.sheets, Sheet(work.last_picture_id, upload)))
            # The pictures that a project starts with are where undo stops.
            self._become(replace(work, history=(state,)) if len(work.history) == 1 else work.followed_by(state))

    def add_mask(self, name: str, content: bytes) -> None:
        """Add a mask file to what is painted on the photo."""
        photo, picture = self.state.photo, load_picture(content, name)
        try:
            hole = load_hole(picture, photo.upload.size, None)
        except InputError as error:  # its second line, if it has one, names a flag of the command line
            raise InputError(str(error).partition("\n")[0]) from None
        if not hole.any():
            raise InputError(f"{name}: the mask is empty. Its bright or opaque part should cover what is to go.")
        mark = Mark(Bitmap.of(hole), widened=is_widened(picture))
        self.commit(lambda state: state.marked(photo.id, "hole", mark))

    def retry_save(self, at_once: bool = False) -> None:
        """If the last save failed, and not just now, try again."""
        with self._lock:
            if self.save_trouble and (at_once or time.monotonic() > self._next_retry):
                self._save()

    def delete(self) -> None:
        with self._lock:
            if self._file:
                self._file.delete()
            self._file = None  # so that work still in progress does not bring it back
            self._unsaved.discard(self)

    def _check_room_for(self, upload: Upload) -> None:
        state, name = self.state, upload.name
        if any(sheet.upload.content == upload.content for sheet in state.sheets):
            raise InputError(f"{name}: this picture is already here. A reference must be another view.")
        if len(state.references) >= MAX_REFERENCES:
            raise InputError(f"{name}: over the limit of {MAX_REFERENCES} references. Keep the closest views.")
        uploads = [*(sheet.upload for sheet in state.sheets), upload]
        check_megapixels(name, [each.size for each in uploads for _ in range(each.frames)], self.limits.megapixels)

    def _become(self, work: Work) -> None:
        if work.nbytes > max(self.limits.project_bytes, self._work.nbytes):
            limit = self.limits.project_bytes / MEGABYTE
            raise Refusal(413, f"The project would be over the limit of {limit:g} MB. Download it, and start anew.")
        self._work = work
        self._changes += 1
        self._save()

    def _save(self) -> None:
        if self._file is None:
            return
        before = self.save_trouble
        try:
            self._file.save(self._work)
        except (OSError, sqlite3.Error) as error:
            self.save_trouble = f"{getattr(error, 'strerror', None) or error}, in {self._file.path.parents[1]}"
            self._next_retry = time.monotonic() + _RETRY_SECONDS
            self._unsaved.add(self)
        else:
            self.save_trouble = None
            self._unsaved.discard(self)
        self._changes += self.save_trouble != before
