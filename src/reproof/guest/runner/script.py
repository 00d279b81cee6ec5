"""Runs a plain script as its own bug test."""

import ast
import builtins
import os
import sys
import traceback
import types

from reproof.guest import report
from reproof.guest.runner import debugging
from reproof.guest.watching import failures, loading
from reproof.guest.watching.describing import type_names
from reproof.protocol import events
from reproof.protocol.job import Job

_SKIPS = {"unittest.case.SkipTest", "builtins.Skipped", "_pytest.outcomes.Skipped"}


def run_script(job: Job, source: bytes, plain: types.CodeType) -> None:
    path = job.target.path
    code = loading.compiled(source, path, is_script=True) or plain
    script = types.ModuleType("__main__")
    script.__file__ = path
    vars(script).update(__builtins__=builtins)
    sys.modules["reproof.guest.__main__"] = sys.modules["__main__"]
    sys.modules["__main__"] = script
    sys.argv = [path, *job.target.arguments]
    parent = os.getpid()

    report.send(events.Began(os.path.basename(path), is_bug=True))
    try:
        exec(code, vars(script))
    except BaseException as error:
        if os.getpid() != parent:
            raise  # a forked child, whose exit code the script may be waiting for
        _report(error)
        if job.extras.checked_values:
            from reproof.guest.values.checked_values import digest_of

            report.send(events.CheckedValues(digest_of(error, path, ast.parse(source))))
    report.send(events.Ended())


def _report(error: BaseException) -> None:
    if debugging.was_quit(error):
        debugging.stop_at(error)  # where Ctrl-C fell
    elif _SKIPS.intersection(type_names(type(error))):
        report.send(events.Skipped(str(error)))
    elif not (isinstance(error, SystemExit) and error.code in (None, 0)):
        failures.fail(error)
        in_the_script = error.__traceback__.tb_next if error.__traceback__ else None
        traceback.print_exception(type(error), error, in_the_script)
        debugging.stop_at(error.with_traceback(in_the_script))
