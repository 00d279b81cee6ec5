"""Runs a plain script as its own bug test."""

import ast
import builtins
import os
import sys
import traceback
import types
from typing import Any, Iterator, List, Sequence

from . import report
from .raised import describe

_CLOCK = "__reproof_clock__"
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
_SKIPS = ("unittest.case.SkipTest", "builtins.Skipped", "_pytest.outcomes.Skipped")


def run_script(path: str, module: ast.Module, with_values: bool = False) -> None:
    last_lines = [line for statement in _last_statements(module) for line in _own_lines(statement)]
    _pause_clock_for_imports(module)
    code = compile(ast.fix_missing_locations(module), path, "exec", dont_inherit=True)
    script = types.ModuleType("__main__")
    script.__file__ = path
    vars(script).update(__builtins__=builtins)
    setattr(builtins, _CLOCK, lambda running: report.send("clock", running=running))
    sys.modules["reproof.guest.__main__"], sys.modules["__main__"] = sys.modules["__main__"], script
    sys.argv = [path]
    parent = os.getpid()

    report.send("begin", test=os.path.basename(path), bug=True)
    try:
        exec(code, vars(script))
    except BaseException as error:
        if os.getpid() != parent:
            raise  # a forked child, whose exit code the script may be waiting for
        _report(error, path, last_lines)
        if with_values and isinstance(error, (AssertionError, SystemExit)):
            from .witness import witness

            report.send("witness", mark=witness(error, path, module))
    report.send("end")


def _report(error: BaseException, path: str, last_lines: Sequence[int]) -> None:
    chain = describe(error)
    if isinstance(error, SystemExit) and error.code in (None, 0):
        # `sys.exit(main())` on the last line is how scripts end. Any other exit may have jumped over the check.
        frames = [frame for frame in chain[0].frames if "_sitebuiltins" not in frame.path]  # the builtin exit()
        if not all(frame.path == path.replace("\\", "/") and frame.line in last_lines for frame in frames):
            report.send("exited", frames=frames)
    elif any(name in _SKIPS for name in chain[0].types):
        report.send("skipped", reason=chain[0].message)
    else:
        report.send("failed", chain=chain)
        own = error.__traceback__
        traceback.print_exception(type(error), error, own.tb_next if own else None)


def _last_statements(module: ast.Module) -> Iterator[ast.stmt]:
    """The statements after which their module or function has nothing left to do."""

    def tails(block: List[ast.stmt]) -> Iterator[ast.stmt]:
        last = block[-1] if block else None
        if isinstance(last, ast.If):
            blocks = [last.body, last.orelse]
        elif isinstance(last, ast.With):
            blocks = [last.body]
        elif isinstance(last, ast.Try):
            # Not the handlers, which cut the body short, nor `finally`, where an exit swallows the exception.
            blocks = [last.orelse or last.body]
        else:
            blocks = []
            if isinstance(last, (ast.Expr, ast.Raise, ast.Return)):
                yield last
        for inner in blocks:
            yield from tails(inner)

    for node in ast.walk(module):
        if isinstance(node, (ast.Module, ast.FunctionDef)):
            yield from tails(node.body)


def _own_lines(statement: ast.stmt) -> List[int]:
    return [node.lineno for node in ast.walk(statement) if hasattr(node, "lineno")]


def _pause_clock_for_imports(parent: Any) -> None:
    """Surround each top-level import with calls that stop and restart the clock for hangs."""
    for field, value in ast.iter_fields(parent):
        if not isinstance(value, list):
            continue
        block = []
        for node in value:
            if isinstance(node, (ast.Import, ast.ImportFrom)) and getattr(node, "module", "") != "__future__":
                block.append(_paused(node))
                continue
            if isinstance(node, ast.AST) and not isinstance(node, (*_SCOPES, ast.expr)):
                _pause_clock_for_imports(node)
            block.append(node)
        setattr(parent, field, block)


def _paused(statement: ast.stmt) -> ast.stmt:
    wrapper: Any = ast.parse(f"try: {_CLOCK}(False)\nfinally: {_CLOCK}(True)").body[0]
    for node in ast.walk(wrapper):
        ast.copy_location(node, statement)
    wrapper.body.append(statement)
    paused: ast.stmt = wrapper
    return paused
