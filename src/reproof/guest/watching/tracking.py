"""Reports the user's files that a run depends on, so that its verdict is not reused after they change."""

import importlib.machinery
import os
import re
import sys
from typing import Any, Sequence, Set, Tuple

from reproof.guest import report
from reproof.guest.watching.file_calls import listen
from reproof.guest.watching.hooks import after_import, around, called_by_library, is_installed
from reproof.protocol.events import FileUsed, UnknownInput, Use

_USES = {"read": Use.READ, "list": Use.LIST, "scan": Use.LIST, "write": Use.READ, "look": Use.LOOK}
_SEARCHING = re.compile(r"[/\\](_pytest|importlib(_metadata)?|pkg_resources)[/\\]|pkgutil")  # list all of sys.path


def track_files(ignored: Sequence[str]) -> None:
    prefixes = tuple(os.path.normcase(os.path.join(folder, "")) for folder in (*ignored, "/proc", "/sys", "/dev"))
    seen: Set[Tuple[str, str]] = set()

    def note(action: str, path: str) -> None:
        if path.startswith(prefixes) or (action, path) in seen:
            return
        seen.add((action, path))
        use = _USES.get(action, Use.WRITE)
        if use is Use.LIST and _is_a_search_for_modules():
            return
        path = os.path.abspath(path)
        if not os.path.normcase(os.path.join(path, "")).startswith(prefixes):
            report.send(FileUsed(use, path))

    def noting_import(self: Any, fullname: str) -> Any:
        note("read", self.path)  # the import system has its own ways to open a file
        return get_code(self, fullname)

    def note_calls(owner: Any, name: str, place: int) -> None:
        function = getattr(owner, name)

        def noting(*arguments: Any, **options: Any) -> Any:
            if arguments[place:] and isinstance(arguments[place], (str, os.PathLike)):
                note("read", os.fspath(arguments[place]))
            return function(*arguments, **options)

        setattr(owner, name, noting)

    loader: Any = importlib.machinery.SourceFileLoader
    get_code, loader.get_code = loader.get_code, noting_import
    note_calls(importlib.machinery.ExtensionFileLoader, "__init__", 2)
    after_import("sqlite3", lambda module: note_calls(module, "connect", 0))
    after_import("ctypes", lambda module: note_calls(module.CDLL, "__init__", 1))
    listen(note, once=True)
    _track_other_inputs()


def _is_a_search_for_modules() -> bool:
    """Whether pytest or the import system lists the folder, with none of the user's code in between."""
    frame: Any = sys._getframe()
    while frame is not None and is_installed(frame.f_code.co_filename):
        if _SEARCHING.search(frame.f_code.co_filename):
            return True
        frame = frame.f_back
    return False


def _track_other_inputs() -> None:
    """Nothing can list what a server answers, or what another program reads."""

    def connecting(connect: Any, connection: Any, address: Any) -> Any:
        if isinstance(address, tuple):  # the others are between the run's own processes
            report.send(UnknownInput())
        return connect(connection, address)

    def starting(start: Any, child: Any, *arguments: Any, **options: Any) -> None:
        command = arguments[0] if arguments else options.get("args")
        is_our_python = isinstance(command, (list, tuple)) and command[0] == sys.executable
        if not is_our_python and not called_by_library():
            report.send(UnknownInput())
        start(child, *arguments, **options)

    def asking_the_shell(run: Any, command: Any) -> Any:
        report.send(UnknownInput())
        return run(command)

    after_import("socket", lambda module: around(module.socket, "connect")(connecting))
    after_import("subprocess", lambda module: around(module.Popen, "__init__")(starting))
    around(os, "system")(asking_the_shell)
