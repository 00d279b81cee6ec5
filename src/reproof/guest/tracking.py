"""Reports what a repro uses: the user's own files, so that a verdict is not reused after they change, and on request
the lines that it runs in some installed files."""

import builtins
import importlib.machinery
import io
import os
import sys
import threading
from os.path import normcase
from typing import Any, Dict, Sequence, Set, Tuple

from . import report


def track_files(ignored: Sequence[str]) -> None:
    prefixes = tuple(normcase(os.path.join(folder, "")) for folder in (*ignored, "/proc", "/sys", "/dev"))
    seen: Set[Tuple[str, bool]] = set()

    def note(path: Any, written: bool = False) -> None:
        if isinstance(path, (str, bytes, os.PathLike)):
            name = os.path.abspath(os.fsdecode(path))
            if not normcase(os.path.join(name, "")).startswith(prefixes) and (name, written) not in seen:
                seen.add((name, written))
                report.send("used", path=name, written=written)

    def audit(event: str, arguments: Any) -> None:
        if event == "open":
            note(arguments[0], bool((arguments[2] or 0) & os.O_WRONLY))
        elif event in ("os.listdir", "os.scandir", "ctypes.dlopen", "sqlite3.connect"):
            note(arguments[0])
        elif event == "import":
            note(arguments[1])

    def noting_open(file: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        note(file, "r" not in mode)
        return plain_open(file, mode, *arguments, **options)

    def noting_import(self: Any, fullname: str) -> Any:
        note(self.path)  # its bytecode may be all that is opened
        return get_code(self, fullname)

    plain_open = open
    loader: Any = importlib.machinery.SourceFileLoader
    get_code, loader.get_code = loader.get_code, noting_import
    if hasattr(sys, "addaudithook"):
        sys.addaudithook(audit)
    else:  # before Python 3.8
        builtins.open = io.open = noting_open


class Tracer:
    """Notes the lines that run in some files, and which of them run outside any import."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.ran: Dict[str, Tuple[Set[int], Set[int]]] = {normcase(path): (set(), set()) for path in paths}
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)

    def finish(self) -> None:
        sys.settrace(None)
        # A compiled module has no lines, and counts as used if it was loaded.
        modules = [module for module in list(sys.modules.values()) if type(module) is type(sys)]
        loaded = {normcase(str(vars(module).get("__file__"))) for module in modules}
        used = {path: [list(each) for each in lines] for path, lines in self.ran.items() if lines[0] or path in loaded}
        report.send("ran", lines=used)

    def _on_call(self, frame: Any, *_: Any) -> Any:
        path = normcase(frame.f_code.co_filename)
        if path not in self.ran:
            return None
        caller = frame
        while caller is not None and not caller.f_code.co_filename.startswith("<frozen importlib"):
            caller = caller.f_back
        records = self.ran[path][: 1 if caller else 2]

        def on_line(frame: Any, *_: Any) -> Any:
            for lines in records:
                lines.add(frame.f_lineno)
            return on_line

        return on_line(frame)
