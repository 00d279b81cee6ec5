"""Reports the files of the code under test that a run loads, so that a search can look at their changes first."""

import importlib.machinery
import os
from typing import Any, Sequence, Set

from reproof.guest import report
from reproof.guest.watching.file_calls import listen
from reproof.guest.watching.hooks import SITES, around
from reproof.protocol.events import FileUsed, Use


def report_loads(trees: Sequence[str]) -> None:
    """Those among the installed packages and in the trees, each by its path from there."""
    tops = [os.path.join(os.path.abspath(folder), "") for folder in (*SITES, *trees)]
    seen: Set[str] = set()

    def note(action: str, path: str) -> None:
        if action == "read" and path not in seen:
            seen.add(path)
            path = os.path.abspath(path)
            for top in tops:
                if path.startswith(top) and "__pycache__" not in path:
                    report.send(FileUsed(Use.LOAD, path[len(top) :].replace(os.sep, "/")))

    @around(importlib.machinery.SourceFileLoader, "get_code")
    def note_source(load: Any, loader: Any, fullname: str) -> Any:
        note("read", loader.path)
        return load(loader, fullname)

    @around(importlib.machinery.ExtensionFileLoader, "create_module")
    def note_extension(load: Any, loader: Any, spec: Any) -> Any:
        note("read", loader.path)
        return load(loader, spec)

    listen(note, once=True)
