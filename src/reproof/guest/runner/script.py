"""Runs a plain script as its own bug test."""

import ast
import builtins
import os
import sys
import traceback
import types
from typing import Iterator, List, Sequence

from reproof.guest import report
from reproof.guest.runner import debugging
from reproof.guest.watching import failures
from reproof.guest.watching.describing import describe
from reproof.guest.watching.marks import add_marks
from reproof.guest.watching.statements import does_work
from reproof.protocol import events
from reproof.protocol.job import Job

_SKIPS = ("unittest.case.SkipTest", "builtins.Skipped", "_pytest.outcomes.Skipped")
_ENDERS = ("_sitebuiltins", "/unittest/main.py")  # the builtin exit(), and a test run that is over


def run_script(job: Job, source: bytes) -> None:
    path, module = job.target.path, ast.parse(source, job.target.path)
    last_lines = [line for statement in _last_statements(module) for line in _own_lines(statement)]
    add_marks(module, job.reach, is_script=True)
    code = compile(module, path, "exec", dont_inherit=True)
    script = types.ModuleType("__main__")
    script.__file__ = path
    vars(script).update(__builtins__=builtins)
    sys.modules["reproof.guest.__main__"], sys.modules["__main__"] = sys.modules["__main__"], script
    sys.argv = [path, *job.target.arguments]
    parent = os.getpid()

    report.send(events.Began(os.path.basename(path), is_bug=True))
    try:
        exec(code, vars(script))
    except BaseException as error:
        if os.getpid() != parent:
            raise  # a forked child, whose exit code the script may be waiting for
        _report(error, path, last_lines)
        if job.extras.checked_values:
            from reproof.guest.values.checked_values import digest_of

            report.send(events.CheckedValues(digest_of(error, path, ast.parse(source))))
    report.send(events.Ended())


def _report(error: BaseException, path: str, last_lines: Sequence[int]) -> None:
    chain = describe(error)
    if debugging.was_quit(error):
        debugging.stop_at(error)  # where Ctrl-C fell
    elif isinstance(error, SystemExit) and error.code in (None, 0):
        # `sys.exit(main())` on the last line is how scripts end. Any other exit may have jumped over the check.
        frames = [frame for frame in chain[0].frames if not any(part in frame.path for part in _ENDERS)]
        if not all(frame.path == path.replace("\\", "/") and frame.line in last_lines for frame in frames):
            report.send(events.Exited(tuple(frames)))
    elif any(name in _SKIPS for name in chain[0].types):
        report.send(events.Skipped(chain[0].message))
    else:
        failures.fail(error)
        own = error.__traceback__
        traceback.print_exception(type(error), error, own.tb_next if own else None)
        debugging.stop_at(error.with_traceback(own.tb_next if own else None))


def _last_statements(module: ast.Module) -> Iterator[ast.stmt]:
    """The statements after which their module or function has nothing left to do, and has skipped nothing."""

    def tails(block: List[ast.stmt]) -> Iterator[ast.stmt]:
        last = block[-1] if block else None
        if isinstance(last, ast.If):
            # A branch that only exits has jumped over the other one's work.
            working = [branch for branch in (last.body, last.orelse) if any(map(does_work, branch))]
            blocks = working or [last.body, last.orelse]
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
