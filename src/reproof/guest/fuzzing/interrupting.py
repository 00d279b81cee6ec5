"""Interrupts a call part of the way through, as Ctrl-C or an out-of-memory error would."""

import ast
import contextlib
import linecache
import os
import sys
import types
from typing import Any, Callable, Dict, FrozenSet, Iterable, NamedTuple, Tuple

_CLEANING_METHODS = ("__enter__", "__exit__", "__del__")


class _FileLines(NamedTuple):
    calling: FrozenSet[int]  # that make a call
    cleaning: FrozenSet[int]  # in an `except` or a `finally`


_parsed: Dict[str, _FileLines] = {}  # by path


def code_prefix_of(subject: Any) -> str:
    """How the paths of the object's code begin: with its installed package's folder, or else with its one file."""
    module = subject if isinstance(subject, types.ModuleType) else sys.modules.get(type(subject).__module__)
    path = str(getattr(module, "__file__", None) or "\0")
    site, marker, inside_site = path.partition("site-packages" + os.sep)
    if not marker:
        return path
    return site + marker + inside_site.partition(os.sep)[0]


def interrupted(subject: Any, after: int, call: Callable[[], Any]) -> int:
    """Raise KeyboardInterrupt once `after` lines of the object's own code have made calls. Gives how many did.

    Clean-up code is spared, since no program can be asked to survive an interrupt inside its `finally`.
    """
    prefix = code_prefix_of(subject)
    passed = 0

    def on_line(frame: Any, event: str, _: Any) -> Any:
        nonlocal passed
        if event == "line" and frame.f_lineno in _lines_of(frame.f_code.co_filename).calling:
            passed += 1
            if passed > after and not _is_cleaning_up(frame, prefix):
                raise KeyboardInterrupt
        return on_line

    def on_call(frame: Any, *_: Any) -> Any:
        return on_line if frame.f_code.co_filename.startswith(prefix) else None

    sys.settrace(on_call)
    try:
        with contextlib.suppress(KeyboardInterrupt, Exception):
            call()
    finally:
        sys.settrace(None)
    return passed


def traced_files() -> Tuple[str, ...]:
    return tuple(_parsed)


def prepare(paths: Iterable[str]) -> None:
    """Parse the files that one child needed, so that the later ones need not."""
    for path in paths:
        _lines_of(path)


def _is_cleaning_up(frame: Any, prefix: str) -> bool:
    while frame is not None:
        path = frame.f_code.co_filename
        if path.startswith("<frozen importlib") or frame.f_code.co_name in _CLEANING_METHODS:
            return True
        if path.startswith(prefix) and frame.f_lineno in _lines_of(path).cleaning:
            return True
        frame = frame.f_back
    return False


def _lines_of(path: str) -> _FileLines:
    if path not in _parsed:
        _parsed[path] = _parse(path)
    return _parsed[path]


def _parse(path: str) -> _FileLines:
    nodes = list(ast.walk(ast.parse("".join(linecache.getlines(path)))))
    blocks = [part for node in nodes if isinstance(node, ast.Try) for part in (*node.handlers, *node.finalbody)]
    cleaning = {node.lineno for block in blocks for node in ast.walk(block) if hasattr(node, "lineno")}
    calling = {node.lineno for node in nodes if isinstance(node, ast.Call)}
    entering = {node.lineno for node in nodes if isinstance(node, ast.With)}  # Python visits these again as it leaves
    return _FileLines(frozenset(calling - entering), frozenset(cleaning))
