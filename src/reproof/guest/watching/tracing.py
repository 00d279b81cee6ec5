"""Reports the lines that a repro runs in some installed files."""

import sys
import threading
from os.path import normcase
from typing import Any, Dict, Sequence, Set, Tuple

from reproof.guest import report
from reproof.protocol import events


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
        for path, (lines, after_imports) in self.ran.items():
            if lines or path in loaded:
                report.send(events.Coverage(path, frozenset(lines), frozenset(after_imports)))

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
