"""Reports what a repro uses: the user's own files, so that a verdict is not reused after they change, and on request
the lines that it runs in some installed files."""

import builtins
import importlib.machinery
import io
import os
import sys
import threading
from typing import Any, Dict, List, Sequence, Set, Tuple

from . import report


def track_files(ignored: Sequence[str]) -> None:
    prefixes = tuple(os.path.join(folder, "") for folder in (*ignored, "/proc", "/sys", "/dev"))
    seen: Set[Tuple[str, bool]] = set()

    def note(path: Any, written: bool = False) -> None:
        if isinstance(path, (str, bytes, os.PathLike)):
            name = os.path.abspath(os.fsdecode(path))
            if not os.path.join(name, "").startswith(prefixes) and (name, written) not in seen:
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


def trace_lines(paths: Sequence[str]) -> Dict[str, Set[int]]:
    """The lines that run from now on in these files. The answer fills as they do."""
    ran: Dict[str, Set[int]] = {path: set() for path in paths}

    def on_line(frame: Any, event: str, _: Any) -> Any:
        ran[frame.f_code.co_filename].add(frame.f_lineno)
        return on_line

    def on_call(frame: Any, event: str, _: Any) -> Any:
        return on_line if frame.f_code.co_filename in ran else None

    threading.settrace(on_call)
    sys.settrace(on_call)
    return ran


def lines_run(ran: Dict[str, Set[int]]) -> Dict[str, List[int]]:
    """Each file that was used, with its lines. A compiled module that was loaded has none."""
    sys.settrace(None)
    loaded = {vars(module).get("__file__") for module in list(sys.modules.values()) if type(module) is type(sys)}
    return {path: sorted(filter(None, lines)) for path, lines in ran.items() if lines or path in loaded}
