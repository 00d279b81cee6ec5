"""The part of confinement that runs inside each Python of a run. It sees only Python's own calls.

Where the keeper supervises the run's system calls, the guard merely keeps Python from noticing that. Elsewhere it
does the refusing itself.
"""

import contextlib
import errno
import os
import re
import stat
import sys
import threading
from typing import Any, Callable, Iterator, Optional, Tuple

from reproof.guest.confinement import rules
from reproof.guest.confinement.incidents import IncidentLog
from reproof.guest.confinement.plain_files import PlainFiles
from reproof.guest.confinement.resolving import Resolver
from reproof.guest.confinement.rules import Change, Effect
from reproof.guest.watching import file_calls
from reproof.guest.watching.file_calls import Action, FileCall
from reproof.guest.watching.hooks import after_import, around, called_by_library
from reproof.protocol.confinement import Attempt, Guard

_EFFECTS = {
    Action.WRITE: Effect.WRITE,
    Action.OVERWRITE: Effect.OVERWRITE,
    Action.CREATE: Effect.CREATE,
    Action.REMOVE: Effect.REMOVE,
    Action.REMOVE_FOLDER: Effect.REMOVE_FOLDER,
    Action.ATTRIBUTES: Effect.ATTRIBUTES,
    Action.ENTER: Effect.ENTER,
}
_CHILDS_FOLDER = 4  # the place of `cwd` after the command, among the arguments of `Popen._execute_child`
_HARMLESS = re.compile(r"/proc/\d+/.*|/dev/fd/\d+|(.*\\)?(nul|con|conout\$)|\\\\[.?]\\pipe\\.*", re.IGNORECASE)


def stand_guard(guard: Guard) -> None:
    if guard.is_supervised:
        _repeat_interrupted_calls()
    if guard.is_supervised and not guard.has_links:
        return
    watch = _Watch(guard)
    file_calls.listen_closely(watch.before_call)
    if not guard.is_supervised:
        _close_the_side_doors(watch)
    elif guard.places.mirror:
        _watch_what_python_hands_over(watch)
    if guard.refuses_programs:
        from reproof.guest.confinement.programs import refuse_other_programs

        refuse_other_programs(watch.log)


def _close_the_side_doors(watch: "_Watch") -> None:
    """Parts of the standard library, such as py_compile, go past `os` and `open`."""
    system = sys.modules[os.name]
    for name in ("open", *file_calls.CHANGING_FUNCTIONS):
        if hasattr(system, name):
            setattr(system, name, getattr(os, name))
    if hasattr(sys, "addaudithook"):
        sys.addaudithook(watch.before_event)
    if os.name == "nt":
        vars(__import__("_winapi")).pop("CopyFile2", None)  # without it, shutil copies through `open`


def _watch_what_python_hands_over(watch: "_Watch") -> None:
    """Other programs and SQLite look at files without Python's functions."""

    def start_child(start: Any, child: Any, command: Any, *rest: Any) -> Any:
        watch.before_program(command, rest[_CHILDS_FOLDER])
        return start(child, command, *rest)

    def start_shell(system: Any, command: Any) -> Any:
        watch.before_program(command, None)
        return system(command)

    def open_database(connect: Any, *arguments: Any, **options: Any) -> Any:
        database = arguments[0] if arguments else options.get("database")
        if isinstance(database, (str, bytes, os.PathLike)):
            watch.before_database(os.fsdecode(database))
        return connect(*arguments, **options)

    around(os, "system")(start_shell)
    after_import("subprocess", lambda module: around(module.Popen, "_execute_child")(start_child))
    after_import("sqlite3.dbapi2", lambda module: around(module, "connect")(open_database))


def _repeat_interrupted_calls() -> None:
    """A signal can interrupt a call while it waits for the keeper. Python itself repeats only `open`."""

    def repeating(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            while True:
                try:
                    return function(*arguments, **options)
                except InterruptedError:
                    continue

        return call

    for name in file_calls.CHANGING_FUNCTIONS:
        file_calls.replace_in_os(name, repeating)


class _Watch:
    def __init__(self, guard: Guard) -> None:
        self.log = IncidentLog(guard.record)
        self._guard = guard
        self._places = guard.places
        self._resolver = Resolver(guard.places)
        self._state = threading.local()
        self._plain_files = PlainFiles(guard) if guard.has_links and os.name == "posix" else None

    def before_call(self, call: FileCall) -> None:
        if getattr(self._state, "is_busy", False):
            return
        with self._busy():
            if call.action in (Action.SCAN, Action.LOOK_AT_LINK):
                self._hide_links(call)
            if call.action in (Action.READ, Action.LOOK) and self._places.mirror:
                self._note_if_outdated(call.path, self._places.mirror)
            if self._guard.sees_part:
                self._note_what_is_missing(call)
            if call.action in _EFFECTS and not self._guard.is_supervised:
                self._check(Change(_EFFECTS[call.action], call.path, call.follows_link, call.may_create))

    def before_event(self, event: str, arguments: Any) -> None:
        """sqlite3 and io.FileIO open files without a function that could be wrapped."""
        if event == "sqlite3.connect":
            path = _database_file(os.fsdecode(arguments[0]))
        elif event == "open" and not isinstance(arguments[0], int) and set(arguments[1] or "") & set("wax+"):
            path = os.fsdecode(arguments[0])
        else:
            return
        if path:
            self.before_call(FileCall(Action.WRITE, os.path.join(os.getcwd(), path), may_create=True))

    def before_program(self, command: Any, folder: Any) -> None:
        with self._busy(), contextlib.suppress(OSError, TypeError):  # Python itself reports a wrong argument
            is_one_word = isinstance(command, (str, bytes, os.PathLike))
            if self._plain_files and (is_one_word or isinstance(command, (list, tuple))):
                line = os.fsdecode(command) if is_one_word else " ".join(map(os.fsdecode, command))
                self._plain_files.before_a_program(line, os.path.abspath(os.fsdecode(folder or ".")))

    def before_database(self, name: str) -> None:
        path = _database_file(name)
        with self._busy(), contextlib.suppress(OSError):
            if self._plain_files and path:
                self._plain_files.before_a_database(os.path.join(os.getcwd(), path))

    @contextlib.contextmanager
    def _busy(self) -> Iterator[None]:
        """The guard's own calls are not to be watched."""
        self._state.is_busy = True
        try:
            yield
        finally:
            self._state.is_busy = False

    def _hide_links(self, call: FileCall) -> None:
        if self._plain_files is None or not rules.is_under(call.path, self._places.scratch):
            return
        with contextlib.suppress(OSError):
            if call.action == Action.LOOK_AT_LINK:
                self._plain_files.before_a_look(call.path)
            elif os.path.isdir(call.path):
                self._plain_files.before_a_scan(call.path)

    def _note_if_outdated(self, path: str, mirror: str) -> None:
        """An absolute path names the user's file, even after the run has changed its own by a relative path."""
        is_isolated = self._places.readable is not None
        if os.name != "posix" or is_isolated or rules.is_under(path, self._places.scratch):
            return
        twin = mirror + path
        differs = os.path.isfile(twin) and _version_of(twin) != _version_of(path)
        if differs and rules.is_under(os.path.realpath(twin), mirror):
            self.log.note(Attempt.OUTDATED, path)

    def _note_what_is_missing(self, call: FileCall) -> None:
        """Only the harness can tell whether the user has such a file."""
        is_listing = call.action in (Action.LIST, Action.SCAN)
        if call.action == Action.LOOK_AT_LINK or rules.is_under_any(call.path, self._places.readable or ()):
            return
        if not is_listing and os.path.exists(call.path):
            return
        path = os.path.realpath(call.path)
        if call.action in _EFFECTS and (call.may_create or call.action == Action.CREATE):
            path = os.path.dirname(path)
            if os.path.exists(path):
                return
        if is_listing:
            self.log.note(Attempt.PROBE if called_by_library() else Attempt.LIST, path)
        elif call.action == Action.LOOK:
            self.log.note(Attempt.PROBE if called_by_library() else Attempt.ASK, path)
        elif not self._guard.is_supervised:
            self.log.note(Attempt.READ, path)

    def _check(self, change: Change) -> None:
        path = self._resolver.real_path(change)
        if change.effect == Effect.ENTER or _is_harmless(change, path):
            return
        if rules.writable_place(self._places, path):
            if rules.is_under(path, self._places.scratch):
                _unshare_content(change, path)
            return
        if os.name == "nt" and self._is_in_wines_drive(path):
            return
        code = rules.natural_error(change, path)
        if code in (errno.ENOENT, errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ENOTEMPTY):
            raise OSError(code, os.strerror(code), change.path)
        if not rules.is_optional(path):
            self.log.note(Attempt.WRITE, path)
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), change.path)

    def _is_in_wines_drive(self, path: str) -> bool:
        """Under Wine, drive C: is a folder in the run's scratch space."""
        prefix = os.environ.get("WINEPREFIX", "").replace("/", os.sep)
        return rules.is_under("Z:" + prefix, self._places.scratch) and rules.is_under(path, r"C:\users")


def _version_of(path: str) -> Optional[Tuple[int, int]]:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _is_harmless(change: Change, path: str) -> bool:
    if change.effect not in (Effect.WRITE, Effect.OVERWRITE):
        return False
    if _HARMLESS.fullmatch(path):
        return True
    return os.path.exists(path) and stat.S_ISCHR(os.stat(path).st_mode)


def _unshare_content(change: Change, path: str) -> None:
    """On Windows, a run gets hard links to the shared models. A write must not reach the other name."""
    is_write = change.effect in (Effect.WRITE, Effect.OVERWRITE, Effect.ATTRIBUTES)
    if os.name == "nt" and is_write and os.path.isfile(path) and os.stat(path).st_nlink > 1:
        import shutil

        shutil.copy2(path, path + ".reproof")
        os.replace(path + ".reproof", path)


def _database_file(name: str) -> str:
    """The file that sqlite3 may change, or an empty string."""
    if name.startswith("file:"):
        from urllib.parse import unquote, urlsplit

        address = urlsplit(name)
        name = "" if re.search(r"mode=(ro|memory)", address.query) else unquote(address.path)
    return "" if name == ":memory:" else name
