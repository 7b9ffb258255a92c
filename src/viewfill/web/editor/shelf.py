"""All of the user's projects: on disk, and the few used lately in memory too."""

import contextlib
import re
import secrets
import threading
import weakref
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import platformdirs

from viewfill.images.files import contents
from viewfill.options import Options
from viewfill.web.editor.project import Project
from viewfill.web.editor.state import Work
from viewfill.web.editor.storage import GONE, Label, ProjectFile
from viewfill.web.editor.workbench import Workbench
from viewfill.web.intake import Limits
from viewfill.web.problems import Refusal
from viewfill.web.uploads import plain_name

_ID = re.compile(r"[0-9a-f]{24}")  # in one letter case, for file systems that know no other
_KEPT_OPEN = 8  # projects
_KEPT_DECODED = 2


def usual_folder() -> Path:
    return platformdirs.user_data_path("viewfill", appauthor=False) / "projects"


class Shelf:
    """A project leaves memory only when it is safely on disk, and leaves the disk only when the user deletes it."""

    def __init__(self, folder: Path, limits: Limits, base: Options) -> None:
        """Each project's own settings go on top of the `base` options."""
        self.folder = folder.absolute()
        self.base = base
        self._limits = limits
        self._alive: weakref.WeakValueDictionary[str, Project] = weakref.WeakValueDictionary()
        self._open: list[Project] = []  # the last asked for is last
        self._decoded: list[Project] = []
        self._unsaved: set[Project] = set()
        self._lock = threading.RLock()

    def new(self, is_demo: bool = False) -> Project:
        """It has no file until its first change."""
        return self.use(self._admit(self._file(secrets.token_hex(12)), Work(is_demo=is_demo)))

    def find(self, id: str) -> Project:
        with self._lock:
            project = self._alive.get(id) or self._admit(file := self._file(id), file.load())
            self._open = [*(other for other in self._open if other is not project), project][-_KEPT_OPEN:]
            while self._open[1:] and sum(each.work.nbytes for each in self._open) > self._limits.project_bytes:
                del self._open[0]
            return project

    def use(self, project: Project) -> Project:
        """Let this project keep its pictures decoded. Another gives them up, which loses nothing."""
        with self._lock:
            self._decoded = [*(other for other in self._decoded if other is not project), project]
            while len(self._decoded) > _KEPT_DECODED:
                self._decoded.pop(0).workbench = Workbench()
        return project

    def open_files(self, paths: Sequence[Path]) -> Project:
        """A project of files named on the command line. No request leads here."""
        project = self.new()
        try:
            for path in paths:
                with contents(path, str(path)) as content:
                    project.add(plain_name(path.name), bytes(content))
        except Exception:
            self.delete(project.id)
            raise
        return project

    def open_demo(self) -> Project:
        """The bundled pair, with the thing to remove already painted."""
        bundle = resources.files("viewfill") / "demo_pair"
        project = self.new(is_demo=True)
        for name in "photo.jpg", "reference.jpg":
            project.add(name, (bundle / name).read_bytes())
        project.add_mask("mask.png", (bundle / "mask.png").read_bytes())
        return project

    def listing(self) -> list[dict[str, Any]]:
        """Every project, the last changed first."""
        ids = {path.name for path in self.folder.glob("*") if _ID.fullmatch(path.name)}
        entries = map(self._entry, ids | {project.id for project in list(self._unsaved)})
        return sorted(filter(None, entries), key=lambda entry: -(entry["changed"] or float("inf")))

    def label(self, id: str) -> Label:
        project = self._alive.get(id)
        return Label.of(project.work) if project else self._file(id).label()

    def delete(self, id: str) -> None:
        with self._lock:
            project = self._alive.get(id)
            (project or self._file(id)).delete()
            self._alive.pop(id, None)
            self._open = [other for other in self._open if other is not project]
            self._decoded = [other for other in self._decoded if other is not project]

    def save_all(self) -> list[str]:
        """Try again to save what could not be saved. Returns why each that is left failed."""
        for project in list(self._unsaved):
            project.retry_save(at_once=True)
        return [project.save_trouble or "" for project in list(self._unsaved)]

    def _file(self, id: str) -> ProjectFile:
        if not _ID.fullmatch(id):
            raise Refusal(404, GONE)
        return ProjectFile(self.folder / id)

    def _admit(self, file: ProjectFile, work: Work) -> Project:
        with self._lock:
            project = self._alive[file.id] = Project(file, work, self._limits, self.base, self._unsaved)
            return self.find(project.id)

    def _entry(self, id: str) -> dict[str, Any] | None:
        trouble = changed = size = None
        try:
            label = self.label(id)
        except Refusal as refusal:
            if refusal.status_code == 404:
                return None
            label, trouble = Label("Cannot be opened"), refusal.detail
        with contextlib.suppress(OSError):  # it may never have been saved
            status = self._file(id).path.stat()
            changed, size = status.st_mtime, status.st_size
        facts = {"name": label.name, "pictures": label.pictures, "fills": label.fills}
        return facts | {"id": id, "changed": changed, "bytes": size, "trouble": trouble}
