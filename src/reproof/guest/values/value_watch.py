"""Keeps what a repro prints, line by line of its source, and a script's top-level values."""

import ast
import atexit
import bisect
import functools
import io
import linecache
import os
import re
import sys
import types
from typing import Any, Dict, List, Optional, Sequence

from reproof.guest import report
from reproof.guest.values.snapshots import snapshot
from reproof.guest.watching import marks
from reproof.guest.watching.hooks import after_import, around, called_by_library
from reproof.guest.watching.measuring import Work, follow, once, watcher
from reproof.guest.watching.statements import SCOPES, called_name, entry_function, statements_of
from reproof.protocol import events
from reproof.protocol.measures import ENVIRONMENT, Measures, Value

_NAME = "__reproof_values__"
_LAYERS = {"torch": ("Module", "named_modules"), "paddle": ("Layer", "named_sublayers")}
_KEPT = 50_000  # characters from each end of one line's output
_MOST_SHOWN, _MOST_STEPS, _STEP_ROOM = 50, 3000, 1024
_ALL_ROOM = 500_000


class _Values(Work):
    """The calls that are added to a script reach it as a builtin."""

    def __init__(self, path: str, step_by_step: bool) -> None:
        self.path, self._pid = path, os.getpid() if report.is_open() else None
        self.steps: Optional[List[Value]] = [] if step_by_step else None
        self._lines: Dict[str, int] = {}  # where each variable was last assigned
        self._locals: Dict[str, Any] = {}
        self._printed: Dict[int, io.StringIO] = {}
        self._shown: Dict[int, List[Any]] = {}
        self._is_cut, self._sent = False, 0

    def wrote(self, text: str) -> None:
        if os.getpid() != self._pid:
            self._sent += len(text)
            if self._sent < _KEPT and text:
                report.send(events.Measured(Measures(from_children=(_anywhere(text),))))
            return
        line = self.line()
        if line:
            kept = self._printed.get(line) or self._printed.setdefault(line, io.StringIO(newline=""))
            kept.write(text)
            if kept.tell() > 8 * _KEPT:
                self._printed[line] = io.StringIO(self._ends_of(kept), newline="")
                self._printed[line].seek(0, io.SEEK_END)
            if text.strip() and line not in self._shown:
                self.step(self._output_of(line), line, text)

    def line(self) -> int:
        """Where the statement that is running begins, which Pythons do not agree on by themselves."""
        frame: Any = sys._getframe()
        while frame is not None and frame.f_code.co_filename != self.path:
            frame = frame.f_back
        starts = _statement_starts(self.path) if frame else []
        return starts[max(0, bisect.bisect(starts, frame.f_lineno) - 1)] if starts else 0

    def _output_of(self, line: int) -> str:
        """By the line's text, which a header or an export does not move."""
        return "output of " + linecache.getline(self.path, line).partition(" #")[0].strip()[:60].strip()

    def _ends_of(self, kept: io.StringIO) -> str:
        whole = kept.getvalue()
        self._is_cut |= len(whole) > 2 * _KEPT
        return whole[:_KEPT] + whole[-_KEPT:] if len(whole) > 2 * _KEPT else whole

    def shown(self, value: Any, line: int) -> Any:
        if len(self._shown.setdefault(line, [])) < _MOST_SHOWN:
            with watcher().paused():
                self._shown[line].append(snapshot(value, _STEP_ROOM, into_objects=True))
        return value

    def assigned(self, names: Sequence[str], line: int) -> None:
        for name in names:
            self._lines[name] = line

    def changed(self, names: Sequence[str], line: int, variables: Dict[str, Any]) -> None:
        for name in (name for name in names if name in self._lines and name in variables):
            self.step(name, line, variables[name])

    def step(self, name: str, line: int, value: Any, layer: Optional[str] = None) -> None:
        if self.steps is not None and len(self.steps) < _MOST_STEPS:
            self.steps.append(Value(name, line, _anywhere(snapshot(value, _STEP_ROOM)), layer, step=True))

    def leaving(self, variables: Dict[str, Any]) -> None:
        self._locals = variables

    def done(self) -> None:
        every = {**vars(sys.modules["__main__"]), **self._locals}
        names = [name for name in self._lines if name in every and not _is_code(every[name])]
        room = min(16384, _ALL_ROOM // (len(names) or 1))
        values = [Value(name, self._lines[name], _anywhere(snapshot(every[name], room))) for name in names]
        printed = {line: self._ends_of(kept) for line, kept in self._printed.items()}
        for line, text in printed.items():
            shown = self._shown.get(line, [])
            whole = shown if len(shown) < _MOST_SHOWN else None
            values.append(Value(self._output_of(line), line, _anywhere(text), shown=whole))
        values.sort(key=lambda each: each.line)
        measures = Measures(values=(*(self.steps or ()), *values), output="".join(printed.values()), cut=self._is_cut)
        report.send(events.Measured(measures))


class _Stream:
    """Stands in for sys.stdout or sys.stderr."""

    def __init__(self, stream: Any, values: _Values, is_for_errors: bool) -> None:
        self._stream, self._values, self._is_for_errors = stream, values, is_for_errors

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> Any:
        written = self._stream.write(text)
        # On stderr, only what the script prints or logs itself: no warning, progress bar or library's log.
        is_warning = sys._getframe(1).f_globals.get("__name__") in ("warnings", "_py_warnings")
        if not watcher().pauses and not (self._is_for_errors and (is_warning or called_by_library())):
            self._values.wrote(text)
        return written

    def writelines(self, lines: Any) -> None:
        for line in lines:
            self.write(line)


@once
def watch_values(path: str, step_by_step: bool) -> None:
    """`step_by_step` adds the value after each statement, and each layer's output."""
    import builtins

    values = vars(builtins)[_NAME] = _Values(path, step_by_step)
    follow(values)
    for name in ("stdout", "stderr"):
        atexit.register(setattr, sys, name, getattr(sys, name))
        setattr(sys, name, _Stream(getattr(sys, name), values, name == "stderr"))
    marks.also_for_scripts.append(functools.partial(_mark_values, step_by_step))
    for package, names in _LAYERS.items() if step_by_step else ():
        after_import(package, functools.partial(_watch_layers, names, values))


def _mark_values(step_by_step: bool, module: ast.Module) -> None:
    """The variables of `main()` count as top-level ones. A loop's counter is no result."""

    def mark(block: List[Any]) -> None:
        for statement in list(block):
            line, codes = statement.lineno, []
            if isinstance(statement, (ast.Assign, ast.AugAssign, ast.AnnAssign)):
                names = _names_in(getattr(statement, "targets", None) or [getattr(statement, "target", None)])
                codes = [f"assigned({names!r}, {line})", *[f"changed({names!r}, {line}, locals())"] * step_by_step]
            elif isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
                codes = [f"changed({_names_in([statement])!r}, {line}, locals())"] * step_by_step
                _mark_print(statement.value)
            place = block.index(statement) + 1
            block[place:place] = [marks.placed(f"{_NAME}.{code}", statement) for code in codes]
            for part in () if isinstance(statement, SCOPES) else (statement, *getattr(statement, "handlers", ())):
                for field in ("body", "orelse", "finalbody"):
                    mark(getattr(part, field, []))

    entry = entry_function(module)
    if entry and not any(marks.COMPILED.search(ast.dump(each)) for each in entry.decorator_list):
        mark(entry.body)
        whole = marks.placed(f"try: pass\nfinally: {_NAME}.leaving(locals())", entry.body[-1])
        start = int(ast.get_docstring(entry) is not None and len(entry.body) > 1)
        whole.body, entry.body[start:] = entry.body[start:], [whole]
    mark(module.body)


def _names_in(nodes: Sequence[Any]) -> List[str]:
    found = (each.id for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name))
    return [name for name in dict.fromkeys(found) if name[0] != "_"]


def _mark_print(call: ast.Call) -> None:
    if called_name(call) in ("print", "pprint") and not any(isinstance(each, ast.Starred) for each in call.args):
        for place, argument in enumerate(call.args):
            call.args[place] = through = marks.placed(f"{_NAME}.shown(0, {call.lineno})", call).value
            through.args[0] = argument


def _watch_layers(names: Any, values: _Values, package: Any) -> None:
    paths: List[Dict[int, str]] = []  # of the layers of the model that is running

    @around(getattr(package.nn, names[0]), "__call__")
    def _(call: Any, layer: Any, *arguments: Any, **options: Any) -> Any:
        paths.append(paths[-1] if paths else {id(each): name for name, each in getattr(layer, names[1])()})
        try:
            result = call(layer, *arguments, **options)
            values.step("", values.line(), result, paths[-1].get(id(layer)) or type(layer).__name__)
            return result
        finally:
            paths.pop()


@functools.lru_cache(maxsize=None)
def _statement_starts(path: str) -> List[int]:
    with open(path, "rb") as file:
        return sorted({statement.lineno for statement in statements_of(ast.parse(file.read()))})


def _is_code(value: Any) -> bool:
    return isinstance(value, (type, types.ModuleType, types.FunctionType))


def _anywhere(content: Any) -> Any:
    """Each side has an environment of its own, whose folder is no difference."""
    if type(content) is list:
        return [_anywhere(part) for part in content]
    if type(content) is dict:
        return {key: _anywhere(part) for key, part in content.items()}
    folders = "|".join(map(re.escape, [sys.prefix, sys.base_prefix]))
    return re.sub(rf"(?:{folders})(?![\w-])", ENVIRONMENT, content) if isinstance(content, str) else content
