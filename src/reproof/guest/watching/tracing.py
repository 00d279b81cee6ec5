"""Reports the lines that a repro runs in some installed files."""

import sys
import threading
from os.path import normcase
from typing import Any, NamedTuple, Sequence, Set

from reproof.guest import report
from reproof.protocol import events


class _Lines(NamedTuple):
    all: Set[int]
    after_imports: Set[int]


class Tracer:
    """Notes the lines that run in some files, and which of them run outside any import."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._ran = {normcase(path): _Lines(set(), set()) for path in paths}
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)

    def finish(self) -> None:
        sys.settrace(None)
        # A compiled module has no lines, and counts as used if it was loaded.
        modules = [module for module in list(sys.modules.values()) if type(module) is type(sys)]
        loaded = {normcase(str(vars(module).get("__file__"))) for module in modules}
        for path, lines in self._ran.items():
            if lines.all or path in loaded:
                report.send(events.Coverage(path, frozenset(lines.all), frozenset(lines.after_imports)))

    def _on_call(self, frame: Any, *_: Any) -> Any:
        lines = self._ran.get(normcase(frame.f_code.co_filename))
        if lines is None:
            return None
        is_in_an_import = _is_in_an_import(frame)

        def on_line(frame: Any, *_: Any) -> Any:
            lines.all.add(frame.f_lineno)
            if not is_in_an_import:
                lines.after_imports.add(frame.f_lineno)
            return on_line

        return on_line(frame)


def _is_in_an_import(frame: Any) -> bool:
    while frame is not None and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    return frame is not None
