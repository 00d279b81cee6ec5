"""Watches the standard library without importing any of it that the repro does not."""

import contextlib
import functools
import importlib.util
import os
import site
import sys
from typing import Any, Callable, Dict, List, Optional

_STANDARD = os.path.normcase(os.path.join(os.path.dirname(os.__file__), ""))
_GUEST = os.path.normcase(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
SITES = [*getattr(site, "getsitepackages", list)(), site.getusersitepackages()]
INSTALLED = tuple(
    os.path.normcase(os.path.join(folder, ""))
    for folder in (*SITES, _STANDARD, os.path.join(sys.prefix, "lib"), os.path.join(sys.prefix, "bin"))
)


def is_installed(path: str) -> bool:
    """False for the user's own files."""
    return os.path.normcase(path).startswith((*INSTALLED, _GUEST, "<frozen"))


def called_by_library() -> bool:
    """Whether an installed package, and not the user's code, made the present call into the standard library."""
    frame: Any = sys._getframe()
    while frame is not None:
        path = os.path.normcase(frame.f_code.co_filename)
        if "-packages" in path or not path.startswith((_STANDARD, _GUEST, "<frozen")):
            return is_installed(path)
        frame = frame.f_back
    return True


def around(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replace a function by the decorated one, which gets the original as its first argument."""

    def replace(wrapper: Callable[..., Any]) -> None:
        original = getattr(owner, name, None)
        if original is None:  # this Python or this release has no such function
            return

        @functools.wraps(original)
        def wrapped(*arguments: Any, **options: Any) -> Any:
            return wrapper(original, *arguments, **options)

        setattr(owner, name, wrapped)

    return replace


def after_import(name: str, change: Callable[[Any], None]) -> None:
    if name in sys.modules:
        change(sys.modules[name])
        return
    if _WAITING not in sys.meta_path:
        sys.meta_path.insert(0, _WAITING)
    _WAITING.changes.setdefault(name, []).append(change)


class _Waiting:
    """A finder that lets the others find a module, and then changes it as soon as it has been executed."""

    def __init__(self) -> None:
        self.changes: Dict[str, List[Callable[[Any], None]]] = {}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Optional[Any]:
        changes = self.changes.pop(name, None)
        if changes is None:
            return None
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.changes[name] = changes  # someone may only be asking whether it exists
        if spec is None or isinstance(spec.loader, type):
            return spec

        @around(spec.loader, "exec_module")
        def execute_and_tell(execute: Any, module: Any) -> None:
            execute(module)
            if module.__name__ != name:
                return
            for change in self.changes.pop(name, []):
                with contextlib.suppress(AttributeError):  # a module of the user's that has this name
                    change(module)

        return spec


_WAITING: Any = _Waiting()
