"""The views in which a run works in a mirror of its folder."""

from collections.abc import Iterator
from pathlib import Path

from reproof.execution.confinement.access import Access, Lessons, is_inside
from reproof.execution.confinement.folders import Workspace
from reproof.execution.confinement.mirror import Mirror
from reproof.execution.confinement.view import View
from reproof.processes.host import Host
from reproof.protocol.confinement import Attempt, Guard, Incident, Places


class MirrorView(View):
    """The run works in a mirror of links. Its relative paths are private, and absolute ones name the real files."""

    def __init__(self, access: Access, workspace: Workspace, host: Host, lessons: Lessons) -> None:
        super().__init__(access, workspace, host, lessons)
        self.mirror = Mirror(workspace.scratch)
        self.has_links = host.can_supervise
        self._fill()
        self._add_layers(self._usual_folders())

    def inside(self, path: Path) -> Path:
        is_real = path.is_relative_to(self.workspace.scratch) or self.access.is_allowed(path)
        if path in self.access.edits or (is_inside(path, self.access.roots) and not is_real):
            return self.mirror.twin_of(path)
        return path

    def outside(self, path: str) -> str:
        if not Path(path).is_relative_to(self.mirror.root):
            return path
        return self.mirror.original_of(Path(path)).as_posix()

    def written_in(self, folder: Path) -> Iterator[tuple[Path, Path]]:
        return super().written_in(folder) if self.layers.cover_of(folder) else self.mirror.written_in(folder)

    def python(self, executable: Path) -> Path:
        return self.mirror.twin_of(executable) if self._wanted_environment() else executable

    def places(self) -> Places:
        return super().places()._replace(mirror=str(self.mirror.root))

    def can_provide_for(self, incident: Incident) -> bool:
        path = Path(incident.subject)
        if incident.attempt != Attempt.WRITE or path in self.lessons.wanted:
            return super().can_provide_for(incident)
        if self._is_in_environment(path) and not self._wanted_environment():
            return True
        return self._is_reached_by_link(path) or super().can_provide_for(incident)

    def _fill(self) -> None:
        self.mirror.link_everything()
        folders = [self.access.folder, *self.access.private]
        for folder in folders:
            if not self.access.is_allowed(folder):
                self.mirror.make_folder(folder)
        self._put_edits_and_allowed()
        self.mirror.copy_the_nearest(folder for folder in folders if not self.access.is_allowed(folder))
        for path in self.lessons.wanted:
            if is_inside(path, self.access.roots):
                self.mirror.make_private(path)

    def _put_edits_and_allowed(self) -> None:
        for path, text in self.access.edits.items():
            self.mirror.put(path, text.encode(errors="surrogateescape"))
        for path in self.access.allowed:
            twin = self.mirror.twin_of(path)
            if twin.is_symlink() or not twin.is_dir():  # a folder that is there by now holds an edit
                self.mirror.lead_to_the_real(path)

    def _mirrored(self) -> tuple[Path, ...]:
        return self.access.roots

    def _is_reached_by_link(self, path: Path) -> bool:
        """The run may have come to a large file's real path by resolving the mirror's link to it."""
        return is_inside(path, self.access.roots) and self.mirror.twin_of(path).is_symlink()

    def _is_in_environment(self, path: Path) -> bool:
        """Only a virtual environment works from another place."""
        root = self.access.environment
        return root is not None and (root / "pyvenv.cfg").exists() and path.is_relative_to(root.resolve())

    def _wanted_environment(self) -> bool:
        return any(map(self._is_in_environment, self.lessons.wanted))


class CopyView(MirrorView):
    """A mirror without links, for a host on which nothing would see compiled code write through one."""

    def guard(self) -> Guard:
        return super().guard()._replace(sees_part=True)

    def can_provide_for(self, incident: Incident) -> bool:
        if incident.attempt not in (Attempt.READ, Attempt.ASK, Attempt.LIST):
            return View.can_provide_for(self, incident)
        return Path(self.outside(incident.subject)) not in self.lessons.wanted

    def withholds(self, path: str) -> bool:
        original = Path(self.outside(path))
        return original != Path(path) and original not in self.mirror.copied and not Path(path).exists()

    def python(self, executable: Path) -> Path:
        return executable

    def _fill(self) -> None:
        self.mirror.root.mkdir()
        for path in (*self.access.roots, *self.access.private, *self.lessons.wanted):
            if not self.access.is_allowed(path):
                self.mirror.copy(path, skipping=self.access.allowed)
        self._put_edits_and_allowed()
