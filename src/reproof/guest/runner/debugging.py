"""`run --pdb`: the debugger at a failure or a breakpoint. Without it, a `breakpoint()` is passed over."""

import os
import sys
from typing import Any, Optional

from reproof.guest import report
from reproof.guest.watching import failures, user_files
from reproof.guest.watching.hooks import around
from reproof.protocol import events
from reproof.protocol.job import Job

_CALLED_BY_MARKS = {f"reproof.guest.watching.{name}" for name in ("counting", "caught", "compilers", "handed_over")}

_is_on = False
_has_quit = False


def prepare(job: Job) -> None:
    global _is_on
    _is_on = job.extras.debugger and report.is_open()
    if not _is_on:
        sys.breakpointhook = _pass_over
        return
    import contextlib
    import pdb

    with contextlib.suppress(ImportError):
        import readline  # noqa: F401

    @around(pdb.Pdb, "stop_here")
    def skip_marks(would_stop: Any, debugger: Any, frame: Any) -> bool:
        """Stepping goes past the calls that the marks make."""
        return not _is_in_a_mark(frame) and bool(would_stop(debugger, frame))

    @around(pdb.Pdb, "interaction")
    def interact_off_the_clock(interact: Any, debugger: Any, *arguments: Any) -> None:
        global _has_quit
        report.send(events.Clock(is_running=False))
        if any(each.kind.quiet_machine for each in failures.signatures):
            failures.doubt("the debugger stopped the clock", settled_by_evidence=False)
        debugger.stdout = sys.__stdout__  # what it prints is not the repro's output
        try:
            interact(debugger, *arguments)
        except SystemExit:  # from Python 3.14, `quit` at a breakpoint exits without calling `set_quit`
            _has_quit = True
            raise

    @around(pdb.Pdb, "set_quit")
    def note_quitting(leave: Any, debugger: Any) -> None:
        global _has_quit
        _has_quit = True
        leave(debugger)


def was_quit(error: BaseException) -> bool:
    """Whether this error is only the user's way out. If so, the test counts as skipped."""
    names = ("BdbQuit", "SystemExit") if _has_quit else ()
    if not _is_on or type(error).__name__ not in (*names, "KeyboardInterrupt"):
        return False
    failures.doubt("the run was cut short in the debugger", settled_by_evidence=False)
    report.send(events.Skipped("it was cut short in the debugger"))
    return True


def stop_at(error: Optional[BaseException]) -> None:
    """After `quit`, the other tests run to their end, so that there is a verdict."""
    if _is_on and not _has_quit and error is not None:
        import pdb

        pdb.post_mortem(error.__traceback__)


def _is_in_a_mark(frame: Any) -> bool:
    while frame is not None and not user_files.is_marked(frame.f_code.co_filename):
        if frame.f_globals.get("__name__") in _CALLED_BY_MARKS:
            return True
        frame = frame.f_back
    return False


def _pass_over(*_: Any, **__: Any) -> None:
    caller = sys._getframe(1)
    place = f"{os.path.basename(caller.f_code.co_filename)}:{caller.f_lineno}"
    report.send(events.Note(f"the breakpoint() at {place} was passed over; `reproof run --pdb` stops there"))
