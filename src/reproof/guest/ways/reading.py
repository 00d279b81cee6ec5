"""Sees whether anything reads the variable or the arguments that a way adds."""

import atexit
import hashlib
import mmap
import os
import sys
from typing import Any, Iterator, List, Optional, Sequence

from reproof.guest import report
from reproof.guest.watching.hooks import after_import, around
from reproof.guest.watching.measuring import watcher
from reproof.guest.ways.facts import note
from reproof.protocol import events
from reproof.protocol.ways import Sighting, Way

_MAPS = "/proc/self/maps"


class VariableWatch:
    def __init__(self, way: Way) -> None:
        self._way = way
        self._mapping: Any = type(os.environ)
        self._look_up = self._mapping.__getitem__
        self._last_name: Optional[str] = None
        self._is_read = False

    def install(self) -> None:
        def look_up(variables: Any, name: str) -> Any:
            value = self._look_up(variables, name)
            if name == self._way.variable and value == self._way.value and not self._is_copying():
                self._is_read = True
                self._mapping.__getitem__ = self._look_up
                note(Sighting.VARIABLE_READ, name)
            self._last_name = name
            return value

        self._mapping.__getitem__ = look_up
        if report.is_open():
            atexit.register(self._search_binaries)

    def _is_copying(self) -> bool:
        """A copy of the environment looks up every variable, in their order."""
        names = list(os.environ)
        position = names.index(self._way.variable)
        return position > 0 and names[position - 1] == self._last_name

    def _search_binaries(self) -> None:
        """C's `getenv` cannot be watched, but a library that calls it holds the name. Many hold a word like DEBUG."""
        name = self._way.variable
        is_telling = "_" in name or name.startswith("PYTHON")
        if self._is_read or not is_telling or not os.path.exists(_MAPS):
            return
        self._mapping.__getitem__ = self._look_up
        if os.environ.get(name) == self._way.value and any(_holds(path, name) for path in _loaded_binaries()):
            note(Sighting.VARIABLE_IN_BINARY, name)


def _loaded_binaries() -> List[bytes]:
    with open(_MAPS, "rb") as maps:
        rows = [line.rstrip(b"\n").split(None, 5) for line in maps]
    paths = {row[5] for row in rows if len(row) == 6 and b"x" in row[1]}
    return [path for path in sorted(paths) if os.path.isfile(path) and os.access(path, os.R_OK)]


def _holds(path: bytes, name: str) -> bool:
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(b"\0" + name.encode() + b"\0") >= 0


class _WatchedArguments(List[str]):
    """Stands for `sys.argv`, whose last words the way has added."""

    added: Sequence[str] = ()

    def __contains__(self, word: object) -> bool:
        if word in self.added:
            _note_arguments_read()
        return super().__contains__(word)

    def __getitem__(self, position: Any) -> Any:
        found = super().__getitem__(position)
        words = found if isinstance(position, slice) else [found]
        if any(word in self.added for word in words):
            _note_arguments_read()
        return found

    def __iter__(self) -> Iterator[str]:
        _note_arguments_read()
        return super().__iter__()

    def __len__(self) -> int:
        _note_arguments_read()
        return super().__len__()

    def __reduce__(self) -> Any:
        return list, (self.copy(),)


def _note_arguments_read() -> None:
    if not (watcher().is_importing and _is_read_by_a_library()):
        note(Sighting.ARGUMENTS_READ)


def _is_read_by_a_library() -> bool:
    return "-packages" in sys._getframe(3).f_code.co_filename


def watch_added_arguments(way: Way) -> None:
    def replace_arguments(event: object) -> None:
        if isinstance(event, events.Began):
            arguments = _WatchedArguments(sys.argv)
            arguments.added = way.arguments
            sys.argv = arguments

    report.listeners.append(replace_arguments)


def watch_argparse() -> None:
    """A flag may repeat the default, and `parse_known_args` ignores one that is misspelled."""

    def note_options(argparse: Any) -> None:
        @around(argparse.ArgumentParser, "parse_known_args")
        def parse(parse_them: Any, *arguments: Any, **options: Any) -> Any:
            parsed = parse_them(*arguments, **options)
            text = ascii(parsed[0])
            note(Sighting.ARGUMENTS_PARSED, hashlib.sha256(text.encode()).hexdigest())
            return parsed

    after_import("argparse", note_options)
