"""Reports the failures that leave the exit code at 0: in threads, exit handlers, finalizers and test runners."""

import atexit
import sys
import threading
import warnings
from typing import Any, List, Optional, Sequence, Set, Tuple

from reproof.guest import report
from reproof.guest.kinds.signature import Signature, first_match
from reproof.guest.watching.describing import describe
from reproof.guest.watching.hooks import after_import, around, called_by_library, is_installed
from reproof.protocol import events
from reproof.protocol.failure import Failure, Raised

_MOST = 200  # different failures of one test that are reported, besides those that match

signatures: List[Signature] = []
muted = False  # a library started this process, and deals with its errors itself
left_to_pytest = False  # for a project's own test, which may well start a program that is to fail
_sent: Set[Tuple[Any, ...]] = set()


def fail(error: Optional[BaseException], only_if_it_matches: bool = False) -> None:
    if error is None or muted or left_to_pytest:
        return
    failure = Failure(describe(error))
    raised = failure.chain[0]
    matches = first_match(signatures, failure) is not None
    if not matches and (only_if_it_matches or len(_sent) >= _MOST):
        return
    identity = (raised.types[0], raised.frames[-1:], matches or raised.message[:200])
    if identity not in _sent:
        _sent.add(identity)
        report.send(events.Failed(failure))


def notice(kind: str, what: str = "", chain: Sequence[Raised] = ()) -> None:
    """For a signature kind, by its name: the bug showed, in these words or as this chain."""
    if not muted:
        report.send(events.Failed(Failure(tuple(chain), ending=what, noticed_by=kind)))


def doubt(reason: str, settled_by_evidence: bool = True) -> None:
    if not muted and not left_to_pytest:
        report.send(events.Doubt(reason, weak=settled_by_evidence))


def watch(declared: Sequence[Signature], is_script: bool) -> None:
    signatures[:] = declared
    report.listeners.append(_forget_for_a_new_test)
    _watch_threads()
    _watch_finalizers()
    if is_script:
        after_import("unittest.result", _watch_test_results)
        after_import("doctest", _watch_doctests)

    @around(sys, "excepthook")
    def report_uncaught(show: Any, error_class: Any, error: BaseException, trace: Any) -> None:
        if isinstance(error, Exception):
            fail(error)
        show(error_class, error, trace)

    @around(warnings, "_warn_unawaited_coroutine")
    def report_unawaited(warn: Any, coroutine: Any) -> None:
        if not is_installed(coroutine.cr_code.co_filename) or not called_by_library():
            doubt(f"{coroutine.__qualname__} was never awaited, so its code did not run", settled_by_evidence=False)
        warn(coroutine)


def _forget_for_a_new_test(event: object) -> None:
    if isinstance(event, events.Began):
        _sent.clear()


def _watch_threads() -> None:
    @around(threading.Thread, "_bootstrap_inner")
    def watch_thread(bootstrap: Any, thread: Any) -> None:
        @around(thread, "run")
        def run_thread(run: Any) -> None:
            try:
                run()
            except Exception as error:
                fail(error)
                raise
            finally:
                vars(thread).pop("run", None)

        bootstrap(thread)


def _watch_finalizers() -> None:
    @around(sys, "unraisablehook")
    def report_unraisable(show: Any, failure: Any) -> None:
        error = failure.exc_value
        if isinstance(error, Exception):
            # As Python ends it clears each module's names, on which many a harmless finalizer trips.
            tripped = sys.is_finalizing() and isinstance(error, (AttributeError, TypeError, ImportError, NameError))
            fail(error, only_if_it_matches=tripped)
        show(failure)

    if sys.version_info < (3, 10):  # an exit handler's error does not reach that hook

        @around(atexit, "register")
        def register_watched(register: Any, function: Any, *arguments: Any, **options: Any) -> Any:
            register(_ExitHandler(function), *arguments, **options)
            return function


class _ExitHandler:
    def __init__(self, function: Any) -> None:
        self.function = function

    def __eq__(self, other: Any) -> bool:  # for atexit.unregister
        return bool(self.function == other)

    def __call__(self, *arguments: Any, **options: Any) -> None:
        try:
            self.function(*arguments, **options)
        except Exception as error:
            fail(error)
            raise


def _watch_doctests(module: Any) -> None:
    @around(module.DocTestRunner, "report_unexpected_exception")
    def report_doctest_exception(show: Any, runner: Any, *arguments: Any) -> None:
        fail(arguments[-1][1])
        show(runner, *arguments)

    @around(module.DocTestRunner, "report_failure")
    def doubt_wrong_output(show: Any, runner: Any, *arguments: Any) -> None:
        doubt("a doctest's output was wrong; check it with an assert", settled_by_evidence=False)
        show(runner, *arguments)


def _watch_test_results(module: Any) -> None:
    """For a script that runs its own unittest cases."""

    def failing(add: Any, result: Any, *arguments: Any) -> None:
        if arguments[-1]:  # a subtest that passed has no error
            fail(arguments[-1][1])
        add(result, *arguments)

    for name in ("addError", "addFailure", "addSubTest", "addExpectedFailure"):
        around(module.TestResult, name)(failing)

    @around(module.TestResult, "stopTestRun")
    def doubt_unrun_tests(stop: Any, result: Any) -> None:
        if result.skipped:
            doubt(f"unittest skipped {result.skipped[0][0]}")
        elif not result.testsRun:
            doubt("unittest ran no test")
        stop(result)
