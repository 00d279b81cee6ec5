"""Reports the failures that leave the exit code at 0: in threads, tasks, exit handlers, finalizers and test runners."""

import atexit
import contextlib
import sys
import threading
import warnings
from typing import Any, Dict, List, Optional, Sequence, Set, Tuple

from reproof.guest import report
from reproof.guest.kinds.signature import Signature, first_match
from reproof.guest.watching.describing import describe
from reproof.guest.watching.hooks import after_import, around, called_by_library, is_installed
from reproof.protocol import events
from reproof.protocol.failure import Failure

SWALLOWED = "the script itself handles the failure"
MOST = 200  # different failures of one process that are reported, besides those that match

signatures: List[Signature] = []
marked = False  # whether this process runs the repro's code with its marks
muted = False  # a library started this process, and deals with its errors itself
_sent: Set[Tuple[Any, ...]] = set()
_uncollected: Dict[int, Tuple[Any, BaseException]] = {}  # tasks that failed, whose result nobody has asked for


def is_muted() -> bool:
    return muted


def fail(error: Optional[BaseException], caught: bool = False, only_if_it_matches: bool = False) -> None:
    if error is None or muted:
        return
    chain = describe(error)
    matches = first_match(signatures, Failure(tuple(chain))) is not None
    key = (chain[0].types[0], chain[0].frames[-1:], matches or chain[0].message[:200], caught)
    if key not in _sent and (matches or (not only_if_it_matches and len(_sent) < MOST)):
        _sent.add(key)
        report.send(events.Failed(Failure(chain, caught=caught, marked=marked)))


def notice(kind: str, what: str = "", chain: Sequence[Any] = ()) -> None:
    """For a signature kind, by its first key: the bug showed, in these words or as this chain."""
    if not muted:
        report.send(events.Failed(Failure(tuple(chain), ending=what, noticed_by=kind, marked=marked)))


def handled(error: BaseException) -> bool:
    """The script itself has dealt with this error. If it is the bug, a pass would hide it. Tells whether it may be."""
    chain = describe(error)
    if len(chain[0].frames) < 2 or (first_match(signatures, Failure(tuple(chain))) is None and signatures):
        return False
    if signatures or not isinstance(error, ImportError):
        place = "".join([f" at line {frame.line}" for frame in chain[0].frames if not is_installed(frame.path)][:1])
        doubt(f"{SWALLOWED}{place} ({chain[0].name}); let it raise")
    return True


def doubt(reason: str, settled_by_evidence: bool = True) -> None:
    if not muted:
        report.send(events.Doubt(reason, weak=settled_by_evidence))


def watch(declared: Sequence[Signature], is_script: bool) -> None:
    signatures[:] = declared
    report.listeners.append(lambda event: _sent.clear() if isinstance(event, events.Began) else None)
    atexit.register(report_uncollected)
    _watch_threads()
    _watch_finalizers()
    after_import("asyncio.base_events", _watch_tasks)
    after_import("concurrent.futures._base", _watch_futures)
    after_import("multiprocessing.pool", _watch_pools)
    if is_script:
        after_import("unittest.result", _watch_test_results)
        after_import("doctest", _watch_doctests)
    if declared:
        _watch_swallowing()

    @around(sys, "excepthook")
    def _(show: Any, kind: Any, error: BaseException, trace: Any) -> None:
        fail(error if isinstance(error, Exception) else None)
        show(kind, error, trace)

    @around(warnings, "_warn_unawaited_coroutine")
    def _(warn: Any, coroutine: Any) -> None:
        if not is_installed(coroutine.cr_code.co_filename):
            doubt(f"{coroutine.__qualname__} was never awaited, so its code did not run", settled_by_evidence=False)
        warn(coroutine)


def report_uncollected() -> None:
    while _uncollected:
        fail(_uncollected.popitem()[1][1])
    if "asyncio.tasks" in sys.modules:  # a task that is still referred to would complain only as Python ends
        import gc

        for each in gc.get_objects():
            if issubclass(type(each), sys.modules["asyncio.tasks"].Task) and getattr(each, "_log_traceback", False):
                fail(each._exception)


def _watch_threads() -> None:
    @around(threading.Thread, "_bootstrap_inner")
    def _(bootstrap: Any, thread: Any) -> None:
        @around(thread, "run")
        def _(run: Any) -> None:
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
    def _(show: Any, failure: Any) -> None:
        error = failure.exc_value
        if isinstance(error, Exception):
            # As Python ends it clears each module's names, on which many a harmless finalizer trips.
            tripped = sys.is_finalizing() and isinstance(error, (AttributeError, TypeError, ImportError, NameError))
            fail(error, only_if_it_matches=tripped)
        show(failure)

    if sys.version_info < (3, 10):  # an exit handler's error does not reach that hook

        @around(atexit, "register")
        def _(register: Any, function: Any, *arguments: Any, **options: Any) -> Any:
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


def _watch_swallowing() -> None:
    """The ways, other than `except`, in which a script keeps an error from ending it."""

    @around(contextlib.suppress, "__exit__")
    def _(leave: Any, block: Any, kind: Any, error: Any, trace: Any) -> Any:
        if error is not None and not is_installed(trace.tb_frame.f_code.co_filename):
            handled(error)
        return leave(block, kind, error, trace)

    def watch_gathering(module: Any) -> None:
        @around(module, "gather")
        def _(gather: Any, *tasks: Any, **options: Any) -> Any:
            future = gather(*tasks, **options)
            if options.get("return_exceptions") and not called_by_library():
                future.add_done_callback(look_through)
            return future

    def look_through(future: Any) -> None:
        for result in getattr(future, "_result", None) or ():
            if isinstance(result, Exception):
                handled(result)

    after_import("asyncio.tasks", watch_gathering)


def _watch_doctests(module: Any) -> None:
    @around(module.DocTestRunner, "report_unexpected_exception")
    def _(show: Any, runner: Any, *arguments: Any) -> None:
        fail(arguments[-1][1])
        show(runner, *arguments)

    @around(module.DocTestRunner, "report_failure")
    def _(show: Any, runner: Any, *arguments: Any) -> None:
        doubt("a doctest's output was wrong; check it with an assert", settled_by_evidence=False)
        show(runner, *arguments)


def _watch_tasks(module: Any) -> None:
    @around(module.BaseEventLoop, "default_exception_handler")
    def _(log: Any, loop: Any, context: Dict[str, Any]) -> None:
        fail(context.get("exception"))
        log(loop, context)


def _watch_futures(module: Any) -> None:
    _watch_results(module.Future, "set_exception", lambda error: error, ("result", "exception"))


def _watch_pools(module: Any) -> None:
    for kind in (module.ApplyResult, module.MapResult):
        _watch_results(kind, "_set", lambda _, outcome: None if outcome[0] else outcome[1], ("get",))
    _watch_results(module.IMapIterator, "_set", lambda _, outcome: None if outcome[0] else outcome[1], ("__next__",))


def _watch_results(kind: Any, finishing: str, error_in: Any, collecting: Sequence[str]) -> None:
    """A task that the script handed to a pool fails in silence unless its result is asked for."""

    @around(kind, "__init__")
    def _(start: Any, task: Any, *arguments: Any, **options: Any) -> None:
        task._of_the_script = not called_by_library()
        start(task, *arguments, **options)

    @around(kind, finishing)
    def _(finish: Any, task: Any, *arguments: Any, **options: Any) -> Any:
        error = error_in(*arguments, *options.values()) if getattr(task, "_of_the_script", False) else None
        if isinstance(error, Exception):
            _uncollected[id(task)] = task, error
        return finish(task, *arguments, **options)

    def collect(ask: Any, task: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return ask(task, *arguments, **options)
        finally:
            if id(task) in _uncollected:
                error = _uncollected.pop(id(task))[1]
                if ask.__name__ == "exception":  # which returns it
                    handled(error)

    for name in collecting:
        around(kind, name)(collect)


def _watch_test_results(module: Any) -> None:
    """For a script that runs its own unittest cases."""

    def failing(add: Any, result: Any, *arguments: Any) -> None:
        fail(arguments[-1] and arguments[-1][1])
        add(result, *arguments)

    for name in ("addError", "addFailure", "addSubTest", "addExpectedFailure"):
        around(module.TestResult, name)(failing)

    @around(module.TestResult, "stopTestRun")
    def _(stop: Any, result: Any) -> None:
        if result.skipped or not result.testsRun:
            doubt(f"unittest skipped {result.skipped[0][0]}" if result.skipped else "unittest ran no test")
        stop(result)
