"""Loads a repro for its campaign, or for the script of a finding."""

import contextlib
import importlib.machinery
import importlib.util
import os
import sys
import types
from typing import Any, Optional

FOLDER_NOTE = "repro-folder.txt"  # beside the findings in the cache. It names the folder that their paths start in
_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_SHIPPED = (os.path.join(_PACKAGE, "corpus", "repros"), os.path.join(_PACKAGE, "..", "..", "repros"))  # or in a clone


def located(path: str, finding: str) -> str:
    """A relative path starts in the note's folder, beside the finding, in the working folder or in the corpus."""
    beside = os.path.dirname(os.path.abspath(finding))
    folders = [beside, os.getcwd(), *_SHIPPED]
    with contextlib.suppress(OSError), open(os.path.join(beside, FOLDER_NOTE), "rb") as note:
        folders = [os.fsdecode(note.read()), *folders]
    candidates = [os.path.normpath(os.path.join(folder, path)) for folder in folders]
    return next(filter(os.path.isfile, candidates), candidates[0])


def use_repro(path: str) -> types.ModuleType:
    """Make the repro at `path` importable as `repro`, whatever its file is called."""
    path = located(path, sys._getframe(1).f_globals.get("__file__", ""))
    folder = os.path.dirname(path)
    sys.path.append(folder)
    if os.path.basename(folder) == "repros":
        sys.path.append(os.path.dirname(folder))
    spec: Any = importlib.util.spec_from_file_location("repro", path)
    module = sys.modules["repro"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    sys.meta_path.append(_MovedFixtures(module))
    return module


class _MovedFixtures:
    """A stored finding may import from a module of fixtures/ that has moved since. The repro has the same names.

    Python asks this finder last, so it never stands in for a module that is there.
    """

    def __init__(self, repro: types.ModuleType) -> None:
        self._repro = repro

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Optional[importlib.machinery.ModuleSpec]:
        if name.partition(".")[0] != "fixtures" or _is_imported_by_a_library():
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: Any) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        vars(module).update((name, value) for name, value in vars(self._repro).items() if not name.startswith("__"))


def _is_imported_by_a_library() -> bool:
    """Test tools look for an unrelated package that is named `fixtures` too."""
    frame: Any = sys._getframe(2)
    while frame is not None and "importlib" in frame.f_code.co_filename:
        frame = frame.f_back
    return frame is not None and "-packages" in frame.f_code.co_filename
