"""All the projects, within a bound on memory."""

import threading
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

from viewfill.images.files import contents
from viewfill.web.editor.project import Project
from viewfill.web.editor.workbench import Workbench
from viewfill.web.intake import Limits
from viewfill.web.problems import Refusal
from viewfill.web.uploads import plain_name

_KEPT_DECODED = 2  # projects


class Shelf:
    """Projects not used lately give up their decoded pictures, which loses nothing. Past the limits, the oldest go."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._projects: dict[str, Project] = {}  # the last used is last
        self._lock = threading.Lock()

    def new(self) -> Project:
        return self._use(Project(self._limits))

    def find(self, id: str) -> Project:
        project = self._projects.get(id)
        if project is None:
            raise Refusal(404, "That project is gone: viewfill was restarted, or it made room for newer ones.")
        return self._use(project)

    def open_files(self, paths: Sequence[Path]) -> Project:
        """A project of files named on the command line. No request leads here."""
        project = self.new()
        for path in paths:
            with contents(path, str(path)) as content:
                project.add(plain_name(path.name), bytes(content))
        return project

    def open_demo(self) -> Project:
        """The bundled pair, with the thing to remove already painted."""
        bundle = resources.files("viewfill") / "demo_pair"
        project = self.new()
        for name in "photo.jpg", "reference.jpg":
            project.add(name, (bundle / name).read_bytes())
        project.add_mask("mask.png", (bundle / "mask.png").read_bytes())
        return project

    def _use(self, project: Project) -> Project:
        with self._lock:
            kept = [*(other for other in self._projects.values() if other is not project), project]
            while len(kept) > self._limits.projects or sum(each.nbytes for each in kept) > self._limits.project_bytes:
                del kept[0]
            for other in kept[:-_KEPT_DECODED]:
                other.workbench = Workbench()
            self._projects = {each.id: each for each in kept}
        return project
