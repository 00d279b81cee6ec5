"""Keeps a mirror's links from being noticed, by having each replaced just before something would look at it.

os.walk, rmtree and realpath treat a link otherwise than the folder or the file that it stands for. So do git, find and
gzip, and SQLite follows links by itself to the user's real file.
"""

import contextlib
import itertools
import os
import re
import stat
from typing import List, Set, Tuple

from reproof.guest.confinement import links, rules
from reproof.guest.confinement.resolving import Resolver
from reproof.guest.confinement.rules import Change, Effect
from reproof.protocol.confinement import Guard

_MOST_BYTES = 200 * 2**20  # that one process has copied, only for them to be looked at
_MOST_ENTRIES = 3000  # that are replaced before another program starts
# Libraries start these all the time. They take a link for its file, so nothing need be copied for them.
_FOLLOWS_LINKS = re.compile(
    r"(\S*[/-])?(python|cc|gcc|g\+\+|c\+\+|clang|clang\+\+|nvcc|ptxas|ld|ldconfig|objdump|ninja|nvidia-smi|rocm-smi"
    r"|uname|lscpu|nproc|file|which)[-\d.]*( [^;&|\n]*)?|\S*git (--)?version"
)


class PlainFiles:
    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._places = guard.places
        self._bytes_left = _MOST_BYTES
        self._prepared: Set[Tuple[int, str]] = set()  # by process, since a fork may get a mirror of its own
        # These are taken before anything watches them, as our calls are not the script's.
        self._scandir = os.scandir
        self._stat = os.stat
        self._open = os.open
        self._chown = os.chown

    def before_a_look(self, path: str) -> None:
        """At the path itself, without following a link."""
        if links.original_of(path) is None:
            return
        status = self._stat(path)
        if stat.S_ISDIR(status.st_mode):
            self._make_folder(path)
        elif self._is_in_mirror(path) and status.st_size <= self._bytes_left:  # a model's files are links anyway
            self._bytes_left -= status.st_size
            self._make_file(path)

    def before_a_scan(self, folder: str) -> None:
        self._make_folder(folder)
        for entry in self._scandir(folder):
            if entry.is_symlink() and entry.is_dir():
                self.before_a_look(entry.path)

    def before_a_database(self, path: str) -> None:
        """SQLite opens it for writing whatever it is asked, and makes its journal beside it."""
        if self._is_in_mirror(path):
            self._make_file(path)

    def before_a_program(self, command: str, folder: str) -> None:
        """Nothing tells us what another program looks at. So the nearest files of its folder are all made plain."""
        is_prepared = (os.getpid(), folder) in self._prepared
        if is_prepared or not self._is_in_mirror(folder) or _FOLLOWS_LINKS.fullmatch(command):
            return
        self._prepared.add((os.getpid(), folder))
        for _, path in sorted(self._files_near(folder)):
            with contextlib.suppress(OSError):
                self.before_a_look(path)

    def _files_near(self, start: str) -> List[Tuple[int, str]]:
        """The size and the path of each. The folders on the way are made plain."""
        files = []
        folders = [start, *self._repository_above(start)]
        entries_left = _MOST_ENTRIES
        for folder in folders:
            entries = self._open_up(folder, entries_left)
            entries_left -= len(entries)
            if _belongs_to_a_tool(folder, [entry.name for entry in entries]):
                continue
            for entry in entries:
                with contextlib.suppress(OSError):
                    if entry.is_file():
                        files.append((entry.stat().st_size, entry.path))
                    elif entry.is_dir() and entry.path != start:
                        folders.append(entry.path)
        return files

    def _repository_above(self, folder: str) -> List[str]:
        """git looks at its whole tree, wherever in it it starts."""
        above = folder
        while self._is_in_mirror(above):
            with contextlib.suppress(OSError):
                self._stat(os.path.join(above, ".git"))
                return [] if above == folder else [above]
            above = os.path.dirname(above)
        return []

    def _open_up(self, folder: str, most: int) -> "List[os.DirEntry[str]]":
        """Makes the folder plain, and gives its entries. One that has more than `most` stays as it is."""
        try:
            with self._scandir(folder) as listing:
                entries = list(itertools.islice(listing, most + 1))
            if len(entries) > most:
                return []
            self._make_folder(folder)
        except OSError:
            return []
        return entries

    def _is_in_mirror(self, path: str) -> bool:
        return self._places.mirror is not None and rules.is_under(path, self._places.mirror)

    # We make a call that changes nothing, before which the keeper replaces the links.
    # Where there is a keeper it alone does that, so that no two processes race.

    def _make_folder(self, path: str) -> None:
        if self._guard.is_supervised:
            os.close(self._open(path, rules.O_PATH | os.O_DIRECTORY))
        else:
            Resolver(self._places).real_path(Change(Effect.ENTER, path))

    def _make_file(self, path: str) -> None:
        if self._guard.is_supervised:
            self._chown(path, -1, -1)


def _belongs_to_a_tool(folder: str, names: List[str]) -> bool:
    """Of .git, only the stores of contents do. git follows a link at its index or at a branch to the real file."""
    parents, name = os.path.split(folder)
    if ".git" in parents.split(os.sep):
        return name in ("objects", "lfs")
    return "pyvenv.cfg" in names or (name != ".git" and rules.is_tool_folder_name(name))
