"""A run's view of the files. It reads what `python bug.py` would, and its writes stay private or are refused."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from reproof.execution.confinement.access import Access, Lessons, is_inside, nearest_folder
from reproof.execution.confinement.folders import Workspace, files_in
from reproof.execution.confinement.layers import Layers, MountTable
from reproof.processes.host import Host, HostKind
from reproof.protocol.confinement import Attempt, Confinement, Guard, Incident, Mounts, Places

KEEPERS_RECORD = "incidents"  # in the control folder
GUARDS_RECORD = "incidents"  # in the scratch folder
_KERNEL_SETTINGS = ("/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus")
_SHARED_MEMORY = Path("/dev/shm")


class View:
    """What the views have in common. The run sees each file at its real path, and can change none."""

    def __init__(self, access: Access, workspace: Workspace, host: Host, lessons: Lessons) -> None:
        self.access = access
        self.workspace = workspace
        self.host = host
        self.lessons = replace(lessons)  # as they are now, since another repeat may be adding to them
        self.temporary = workspace.scratch / "tmp"
        self.has_links = False  # in the scratch folder, which stand for files outside it
        self.given: dict[Path, int] = {}  # the private files that --before saved, each with its time of change
        self.layers = Layers((), workspace.control)
        self.mounts = MountTable() if host.has_namespaces and not lessons.layers_fail else None

    def inside(self, path: Path) -> Path:
        """The path by which the run knows a file of the user's."""
        return path

    def outside(self, path: str) -> str:
        """The reverse."""
        return path

    def written_in(self, folder: Path) -> Iterator[tuple[Path, Path]]:
        """Each file that the run made or changed privately, and its path from `folder`."""
        if self.layers.cover_of(folder):
            yield from files_in(self.layers.upper_of(folder))

    def is_as_given(self, private: Path) -> bool:
        """Whether the file was there when the run began, and so is none of its results."""
        return private in self.given and private.stat().st_mtime_ns == self.given[private]

    def withholds(self, path: str) -> bool:
        """Whether the run was not given the user's file at this path, and has not made one of its own there."""
        return False

    def python(self, executable: Path) -> Path:
        return executable

    def places(self) -> Places:
        allowed = [*self.access.allowed, *self._sockets()]
        protected = list(self.access.protected)
        if not self.host.can_supervise and _SHARED_MEMORY.is_dir():  # nobody can tell the run's names from others
            allowed.append(_SHARED_MEMORY)
            protected += _SHARED_MEMORY.iterdir()
        return Places(str(self.workspace.scratch), _texts(allowed), _texts(self.layers.folders), _texts(protected))

    def confinement(self) -> Confinement | None:
        """For one process. None where the kernel has nothing to offer."""
        if not (self.host.has_namespaces or self.host.landlock or self.host.can_supervise):
            return None
        places = self.places()
        return Confinement(
            places=places,
            record=str(self.workspace.control / KEEPERS_RECORD),
            mounts=self._mounts_for(places) if self.host.has_namespaces else None,
            landlock=0 if self.host.has_namespaces else self.host.landlock,
            is_supervised=self.host.can_supervise,
        )

    def guard(self) -> Guard:
        writes_anywhere = Path(self.access.folder.anchor) in self.access.allowed
        return Guard(
            places=self.places(),
            record=str(self.workspace.scratch / GUARDS_RECORD),
            is_supervised=self.host.can_supervise,
            refuses_programs=self.host.kind == HostKind.GUARD and not writes_anywhere,
            has_links=self.has_links,
        )

    def can_provide_for(self, incident: Incident) -> bool:
        """Whether another view, which is prepared for the incident's path, would not refuse it."""
        path = Path(self.outside(incident.subject))
        if path in self.lessons.wanted or not path.is_absolute():
            return False
        if incident.attempt == Attempt.SOCKET:
            return True
        is_write = incident.attempt in (Attempt.WRITE, Attempt.BEYOND_OVERLAY)
        return is_write and not path.is_block_device() and self._cover_for(path.parent) is not None

    def _cover_for(self, folder: Path) -> Path | None:
        """The folder whose layer would take a write in this one."""
        folder = nearest_folder(folder)
        if self.mounts is None or self.access.is_allowed(folder):
            return None
        if is_inside(folder, self.access.protected):  # the layer must lie inside, or it would hide the allowed folder
            return folder if self.mounts.can_cover(folder) else None
        return self.mounts.widest_cover(folder, avoiding=self._mirrored())

    def _mirrored(self) -> tuple[Path, ...]:
        return ()

    def _add_layers(self, folders: list[Path]) -> None:
        """On these folders, and for what earlier tries wanted."""
        wanted = [path for path in self.lessons.wanted if not path.is_socket()]
        covers = [self._cover_for(folder) for folder in {*folders, *(path.parent for path in wanted)}]
        self.layers = Layers(filter(None, covers), self.workspace.control)
        for path in {*folders, *wanted}:
            if self.layers.cover_of(path) and not self.access.is_allowed(path):
                self.layers.prepare(path)

    def _usual_folders(self) -> list[Path]:
        """Where many runs write, apart from their own folders."""
        folders = [Path("/tmp"), Path(tempfile.gettempdir()), self.access.environment]
        return [folder.resolve() for folder in folders if folder and folder.is_dir()]

    def _sockets(self) -> list[Path]:
        """A socket does not work through an overlay, so the run gets the real one."""
        return [path for path in self.lessons.wanted if path.is_socket()]

    def _mounts_for(self, places: Places) -> Mounts:
        # /proc is writable because the CUDA driver names its threads there.
        writable = (places.scratch, *places.allowed, "/proc")
        read_only = [path for path in (*places.protected, *_KERNEL_SETTINGS) if os.path.exists(path)]  # noqa: PTH110
        return Mounts(writable, self.layers.for_one_process(), tuple(read_only))


def _texts(paths: Iterable[Path]) -> tuple[str, ...]:
    return tuple(map(str, paths))
