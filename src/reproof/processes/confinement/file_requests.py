"""Answers a run's calls on files."""

import errno
import os
import re
import stat

from reproof.guest.confinement import namespaces, rules
from reproof.guest.confinement.incidents import IncidentLog
from reproof.guest.confinement.rules import Change, Effect
from reproof.processes import family
from reproof.processes.confinement import landlock, moving, performing
from reproof.processes.confinement.requests import Request, error
from reproof.processes.confinement.shared_memory import SharedMemory
from reproof.processes.confinement.viewpoint import Viewpoint
from reproof.protocol.confinement import HOME_FOLDER, Attempt, Confinement

_OF_A_PROCESS = re.compile(r"/proc/(\d+)/(.*)")
_NO_REPLACE = 1  # a flag of renameat2
_PUBLIC_FACTS = ("stat", "statm", "status")  # of other processes. psutil reads them to find a process's children
_SETTINGS = ("/etc", "/run", "/var/cache", "/var/lib", "/dev", "/usr/local/etc")  # programs look there and do without


class FileRequests:
    """Each answer is the call's result, or None to let the call through. An OSError is the call's error."""

    def __init__(self, confinement: Confinement, log: IncidentLog) -> None:
        self._confinement = confinement
        self._places = confinement.places
        self._log = log
        self._is_isolated = self._places.readable is not None
        self._readable = tuple(f"{path}/" for path in self._places.readable or () if path != "/proc")
        has_overlays = bool(self._places.layered) and not self._is_isolated
        self._has_limited_layers = has_overlays and not namespaces.is_real_root()
        self.shared_memory = SharedMemory()

    def answer(self, request: Request) -> int | None:
        changes = request.changes()
        first = changes[0]
        if first.effect == Effect.READ and self._is_plainly_readable(first.path):
            return None
        viewpoint = Viewpoint(self._confinement, request.thread)
        paths = [viewpoint.real_path(change) for change in changes]
        if request.operation == "access":
            return self._answer_access(request, viewpoint, paths[0])
        if first.effect in (Effect.READ, Effect.ENTER):
            self._check_reading(viewpoint, paths[0])
            return None
        if self._goes_to_shared_memory(request, viewpoint, paths):
            return self.shared_memory.perform(request, paths)
        if len(paths) == 2:
            self._fail_across_file_systems(*paths)
        for change, path in zip(changes, paths, strict=True):
            self.check_change(viewpoint, change, path)
        if len(paths) == 2 and self._is_divided(request, viewpoint, *paths):
            return self._move(request, viewpoint, *paths)
        return performing.perform(request, paths) if self._escapes_landlock(request.operation) else None

    def check_change(self, viewpoint: Viewpoint, change: Change, path: str) -> None:
        if self._is_of_the_kernel(change, path):
            return
        if self._is_isolated:
            is_new = change.may_create or change.effect == Effect.CREATE
            needed = os.path.dirname(path) if is_new else path
            if not viewpoint.exists(needed) and os.path.exists(rules.host_path(self._places, needed)):
                self._log.note(Attempt.READ, needed)
        place = self._writable_place(viewpoint, path)
        replaces_the_place = path == place and change.effect in (Effect.REMOVE, Effect.REMOVE_FOLDER)
        if place is None or replaces_the_place:
            self._refuse(Attempt.WRITE, change, path)
        elif self._has_limited_layers and place in self._places.layered:
            self._check_owners(viewpoint, change, path, place)

    def _writable_place(self, viewpoint: Viewpoint, path: str) -> str | None:
        place = rules.writable_place(self._places, path)
        if place in self._places.layered and not viewpoint.has_own_mounts:
            return None
        return place

    def _refuse(self, attempt: Attempt, change: Change, path: str) -> None:
        code = rules.natural_error(change, path)
        if code is None and not rules.is_optional(path):
            self._log.note(attempt, path)
        raise error(code or errno.EACCES)

    def _is_of_the_kernel(self, change: Change, path: str) -> bool:
        """A device such as a GPU or a terminal, a pipe, or a setting of one of the run's processes."""
        process = _OF_A_PROCESS.fullmatch(path)
        if process:
            return family.is_descendant(int(process[1]))
        if change.effect not in (Effect.WRITE, Effect.OVERWRITE) or not path.startswith("/dev/"):
            return False
        if self._is_isolated and not self._is_plainly_readable(path):
            return False
        return os.path.exists(path) and stat.S_ISCHR(os.stat(path).st_mode)

    def _goes_to_shared_memory(self, request: Request, viewpoint: Viewpoint, paths: list[str]) -> bool:
        if request.operation in ("symlink", "mknod"):
            return False
        is_the_runs = all(map(self.shared_memory.is_the_runs, paths))
        return is_the_runs and not any(self._writable_place(viewpoint, path) for path in paths)

    def _answer_access(self, request: Request, viewpoint: Viewpoint, path: str) -> int | None:
        """A script must not skip its work because our mounts are read-only. Its write is what we answer, or note."""
        if not viewpoint.has_own_mounts or self._writable_place(viewpoint, path) or path.startswith("/proc/"):
            return None
        return 0 if viewpoint.exists(path) and os.access(path, request.integer("rights")) else None

    def _escapes_landlock(self, operation: str) -> bool:
        """Whether Landlock would not check the call, or would refuse it even in the scratch folder."""
        version = self._confinement.landlock
        if not version:
            return False
        if operation == "truncate":
            return version < landlock.KNOWS_TRUNCATION
        if operation in ("rename", "link"):
            return version < landlock.KNOWS_MOVES
        return operation in performing.ON_ATTRIBUTES

    # What an isolated run may read.

    def _is_plainly_readable(self, path: str) -> bool:
        """The quick answer for nearly every file that an import opens."""
        return f"{path}/".startswith(self._readable) and "/../" not in path

    def _check_reading(self, viewpoint: Viewpoint, path: str) -> None:
        """The walls do the refusing. We note it where the user has such a file."""
        if not self._is_isolated or self._is_plainly_readable(path):
            return
        if rules.is_under(path, "/proc"):
            self._check_process(path)
            return
        if viewpoint.exists(path) and self._writable_place(viewpoint, path):
            return
        original = rules.host_path(self._places, path)
        if os.path.exists(original):
            is_dispensable = os.path.isdir(original) or rules.is_under_any(path, _SETTINGS)
            self._log.note(Attempt.PROBE if is_dispensable else Attempt.READ, path)

    def _check_process(self, path: str) -> None:
        process = _OF_A_PROCESS.fullmatch(path)
        if not process or process[2] in _PUBLIC_FACTS or not os.path.exists(f"/proc/{process[1]}"):
            return
        if not family.is_descendant(int(process[1])):
            self._log.note(Attempt.PROBE, path)
            raise error(errno.EACCES)

    # What an overlay cannot do.

    def _check_owners(self, viewpoint: Viewpoint, change: Change, path: str, layer: str) -> None:
        """An ordinary user's overlay cannot take in a file or a folder of another user or group."""
        step = path
        while step != layer:
            if viewpoint.exists(step):
                status = os.lstat(viewpoint.reach(step))
                if (status.st_uid, status.st_gid) != (os.geteuid(), os.getegid()):
                    self._refuse(Attempt.BEYOND_OVERLAY, change, path)
            step = os.path.dirname(step)

    def _fail_across_file_systems(self, source: str, destination: str) -> None:
        """Programs expect this error where they would get it without Reproof, and then copy."""
        if self._is_in_home(source) or self._is_in_home(destination):  # which is not on the disk of the user's own
            return
        source_device = _device_of(rules.host_path(self._places, source))
        if source_device != _device_of(rules.host_path(self._places, os.path.dirname(destination))):
            raise error(errno.EXDEV)

    def _is_in_home(self, path: str) -> bool:
        return rules.is_under(path, os.path.join(self._places.scratch, HOME_FOLDER))

    def _is_divided(self, request: Request, viewpoint: Viewpoint, source: str, destination: str) -> bool:
        """Whether the kernel would take the two paths for those of two file systems."""
        if not viewpoint.exists(source) or source.startswith("/proc/"):
            return False
        if not viewpoint.has_own_mounts:
            return _device_of(source) != _device_of(os.path.dirname(destination))
        place = self._writable_place(viewpoint, source)
        if place != self._writable_place(viewpoint, destination):
            return True
        if not self._has_limited_layers or place not in self._places.layered or request.operation != "rename":
            return False
        return os.path.isdir(source) and stat.S_ISDIR(os.lstat(viewpoint.reach(source)).st_mode)

    def _move(self, request: Request, viewpoint: Viewpoint, source: str, destination: str) -> int:
        is_plain_rename = request.operation == "rename" and request.integer("rename_flags") in (0, _NO_REPLACE)
        is_exclusive = request.operation == "link" or request.integer("rename_flags") == _NO_REPLACE
        if is_exclusive and viewpoint.exists(destination):
            raise error(errno.EEXIST)
        if rules.is_under(destination, source):
            raise error(errno.EINVAL)
        if is_plain_rename and moving.can_move_by_copying(source, viewpoint.reach(source)):
            try:
                viewpoint.do_as_the_run(lambda: moving.move_by_copying(source, destination))
                return 0
            except OSError as failure:
                if failure.errno not in (errno.EXDEV, errno.EOVERFLOW):
                    raise
        links_from_a_cache = request.operation == "link" and self._is_in_home(source)  # an installer then copies
        if not links_from_a_cache:
            self._log.note(Attempt.BEYOND_OVERLAY, source)
        raise error(errno.EXDEV)


def _device_of(path: str) -> int:
    """That of the nearest folder that exists, for a path that only the run has."""
    while not os.path.lexists(path):
        path = os.path.dirname(path)
    if os.path.isdir(path) and not os.path.islink(path):
        return os.stat(path).st_dev
    return os.stat(os.path.dirname(path)).st_dev  # on an overlay, a file has the device of its layer
