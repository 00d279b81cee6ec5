"""Interrupts a call part of the way through, as Ctrl-C or an out-of-memory error would."""

import ast
import contextlib
import linecache
import os
import sys
import types
from typing import Any, Callable, Dict, FrozenSet, Iterable, Tuple

parsed: Dict[str, Tuple[FrozenSet[int], FrozenSet[int]]] = {}  # by file


def own_code(subject: Any) -> str:
    """Where the object's code is: its installed package's folder, or else its one file."""
    module = subject if isinstance(subject, types.ModuleType) else sys.modules.get(type(subject).__module__)
    path = getattr(module, "__file__", None) or "\0"
    installed, marker, rest = path.partition("site-packages" + os.sep)
    return str(installed + marker + rest.partition(os.sep)[0] if marker else path)


def interrupted(subject: Any, after: int, call: Callable[[], Any]) -> int:
    """Raise KeyboardInterrupt once `after` lines of the object's own code have made calls. Gives how many did.

    Clean-up code is spared, since no program can be asked to survive an interrupt inside its `finally`.
    """
    prefix, left = own_code(subject), after

    def on_line(frame: Any, event: str, _: Any) -> Any:
        nonlocal left
        if event == "line" and frame.f_lineno in _lines(frame.f_code.co_filename)[0]:
            left -= 1
            if left < 0 and not _cleaning_up(frame, prefix):
                raise KeyboardInterrupt
        return on_line

    sys.settrace(lambda frame, *_: on_line if frame.f_code.co_filename.startswith(prefix) else None)
    try:
        with contextlib.suppress(KeyboardInterrupt, Exception):
            call()
    finally:
        sys.settrace(None)
    return after - left


def prepare(paths: Iterable[str]) -> None:
    """Parse the files that one child needed, so that the later ones need not."""
    for path in paths:
        _lines(path)


def _cleaning_up(frame: Any, prefix: str) -> bool:
    while frame is not None:
        path = frame.f_code.co_filename
        if path.startswith("<frozen importlib") or frame.f_code.co_name in ("__enter__", "__exit__", "__del__"):
            return True
        if path.startswith(prefix) and frame.f_lineno in _lines(path)[1]:
            return True
        frame = frame.f_back
    return False


def _lines(path: str) -> Tuple[FrozenSet[int], FrozenSet[int]]:
    """The lines that make a call, and those that clean up."""
    if path not in parsed:
        parsed[path] = _parse(path)
    return parsed[path]


def _parse(path: str) -> Tuple[FrozenSet[int], FrozenSet[int]]:
    nodes = list(ast.walk(ast.parse("".join(linecache.getlines(path)))))
    blocks = [part for node in nodes if isinstance(node, ast.Try) for part in (*node.handlers, *node.finalbody)]
    cleaning = {each.lineno for block in blocks for each in ast.walk(block) if hasattr(each, "lineno")}
    entering = {node.lineno for node in nodes if isinstance(node, ast.With)}  # visited again on the way out
    return frozenset(node.lineno for node in nodes if isinstance(node, ast.Call)) - entering, frozenset(cleaning)
