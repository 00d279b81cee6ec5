"""Lets a run keep files of its own in /dev/shm, as DataLoader workers and semaphores need, and touch no others."""

import contextlib
import os
import shutil

from reproof.guest.confinement.rules import is_under
from reproof.processes.confinement import performing
from reproof.processes.confinement.requests import Request


class SharedMemory:
    def __init__(self) -> None:
        self._folder = os.path.realpath("/dev/shm")
        self._made: set[str] = set()  # by the run, directly in the folder

    def is_the_runs(self, path: str) -> bool:
        """Whether the path is in something that the run has made there, or is still free."""
        if path == self._folder or not is_under(path, self._folder):
            return False
        top = self._top_of(path)
        return top in self._made or not os.path.lexists(top)

    def perform(self, request: Request, paths: list[str]) -> int:
        try:
            result = performing.perform(request, paths)
            self._made.update(map(self._top_of, paths))
            return result
        finally:
            self._made -= {top for top in map(self._top_of, paths) if not os.path.lexists(top)}

    def clear(self) -> None:
        for path in list(self._made):
            shutil.rmtree(path, ignore_errors=True)
            with contextlib.suppress(OSError):
                os.unlink(path)

    def _top_of(self, path: str) -> str:
        return os.path.join(self._folder, path[len(self._folder) + 1 :].partition("/")[0])
