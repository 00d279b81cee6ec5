"""Follows the tasks that the user's code gives to a pool or an event loop. Such a task fails or stalls in silence."""

import gc
import sys
from typing import Any, Callable, Dict, Optional, Sequence, Tuple

from reproof.guest.watching import caught, failures
from reproof.guest.watching.hooks import after_import, around, called_by_library

ErrorIn = Callable[..., Optional[BaseException]]  # given the arguments with which a task is finished

_uncollected: Dict[int, Tuple[Any, BaseException]] = {}  # tasks that failed, whose result nobody has asked for
_waiting: Dict[int, Tuple[Any, Callable[[Any], bool]]] = {}  # each task, and how to tell that it is over


def watch() -> None:
    after_import("asyncio.base_events", _watch_event_loops)
    after_import("concurrent.futures._base", _watch_futures)
    after_import("multiprocessing.pool", _watch_pools)


def report_silent_ones() -> None:
    while _uncollected:
        failures.fail(_uncollected.popitem()[1][1])
    if not all(is_over(task) for task, is_over in list(_waiting.values())):
        failures.doubt("a pool was closed before one of the script's tasks was over; wait for its result")
    if "asyncio.tasks" in sys.modules:  # a task that is still referred to would complain only as Python ends
        task_class = sys.modules["asyncio.tasks"].Task
        for value in gc.get_objects():
            if issubclass(type(value), task_class) and getattr(value, "_log_traceback", False):
                failures.fail(value._exception)


def _watch_event_loops(module: Any) -> None:
    @around(module.BaseEventLoop, "default_exception_handler")
    def report_logged_error(log: Any, loop: Any, context: Dict[str, Any]) -> None:
        failures.fail(context.get("exception"))
        log(loop, context)


def _watch_futures(module: Any) -> None:
    _watch_start(module.Future, lambda future: future.done() and not future.cancelled())
    _watch_end(module.Future, "set_exception", lambda error: error)
    _watch_end(module.Future, "set_result", lambda result: None)
    _watch_collecting(module.Future, ("result", "exception"))


def _watch_pools(module: Any) -> None:
    def error_in(number: int, outcome: Tuple[bool, Any]) -> Optional[BaseException]:
        succeeded, value = outcome
        return None if succeeded else value

    _watch_start(module.ApplyResult, lambda result: result.ready())
    _watch_start(module.IMapIterator, lambda results: results._index == results._length)
    for task_class in (module.ApplyResult, module.MapResult, module.IMapIterator, module.IMapUnorderedIterator):
        _watch_end(task_class, "_set", error_in)
    _watch_collecting(module.ApplyResult, ("get",))
    _watch_collecting(module.IMapIterator, ("__next__", "next"))


def _watch_start(task_class: Any, is_over: Callable[[Any], bool]) -> None:
    @around(task_class, "__init__")
    def note_task(start: Any, task: Any, *arguments: Any, **options: Any) -> None:
        task._is_the_users = not called_by_library()
        if task._is_the_users:
            _waiting[id(task)] = task, is_over
        start(task, *arguments, **options)


def _watch_end(task_class: Any, method: str, error_in: ErrorIn) -> None:
    @around(task_class, method)
    def note_uncollected_error(finish: Any, task: Any, *arguments: Any, **options: Any) -> None:
        error = error_in(*arguments, *options.values()) if getattr(task, "_is_the_users", False) else None
        if isinstance(error, Exception):
            _uncollected[id(task)] = task, error
            caught.note(error)
        finish(task, *arguments, **options)
        _, is_over = _waiting.get(id(task), (None, None))
        if is_over and is_over(task):
            _waiting.pop(id(task), None)  # or we would keep its result alive


def _watch_collecting(task_class: Any, methods: Sequence[str]) -> None:
    def collect(ask: Any, task: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return ask(task, *arguments, **options)
        finally:
            _uncollected.pop(id(task), None)

    for method in methods:
        around(task_class, method)(collect)
