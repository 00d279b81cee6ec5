"""Lets a path hook run the script that Python was started on, as Python itself would have."""

import importlib.machinery
import os
import sys
from types import CodeType
from typing import Any, Dict


class ScriptLoader:
    """The finder and the loader of `__main__`. A subclass says how the script is compiled and run."""

    def __init__(self, typed: str) -> None:
        self._typed = typed

    def find_spec(self, name: str, target: Any = None) -> Any:
        if name != "__main__":
            return None
        return importlib.machinery.ModuleSpec(name, self, origin=self._typed)  # type: ignore[arg-type]

    def get_code(self, name: str) -> CodeType:
        return compile("__loader__.run(globals())", __file__, "exec")

    def run(self, namespace: Dict[str, Any]) -> None:
        raise NotImplementedError

    def prepare(self, namespace: Dict[str, Any]) -> importlib.machinery.SourceFileLoader:
        """Python has put the script's own path at the head of sys.path, where its folder belongs."""
        path = os.path.abspath(self._typed)
        sys.path_importer_cache.pop(self._typed, None)
        if getattr(sys.flags, "safe_path", False):
            del sys.path[0]
        else:
            sys.path[0] = os.path.dirname(os.path.realpath(path))
        loader = importlib.machinery.SourceFileLoader("__main__", path)
        namespace.update(__file__=self._typed, __loader__=loader, __spec__=None, __package__=None, __cached__=None)
        return loader
