"""Reports each exception that reaches the user's code, before anything there can swallow it."""

import functools
import sys
import traceback
from types import FrameType, TracebackType
from typing import Any, Callable, List, Set, Tuple

from reproof.guest import report
from reproof.guest.kinds.signature import first_match
from reproof.guest.watching import counting, failures, user_files
from reproof.guest.watching.describing import describe, frames_of, linked_to, message_of, type_names
from reproof.guest.watching.hooks import after_import, around, called_by_library
from reproof.protocol import events
from reproof.protocol.failure import Failure, Raised

_MOST = 200  # that are reported of one test, besides those that match
_PART_OF_A_PROTOCOL = (StopIteration, StopAsyncIteration)

_of_another_class: Set[Tuple[type, str, int]] = set()  # than any signature's, each with the line that it has passed
_looked_at: Set[Tuple[Any, ...]] = set()
_sent: Set[Tuple[Any, ...]] = set()
_type_names: Callable[[type], Tuple[str, ...]] = functools.lru_cache(maxsize=200)(type_names)


def watch() -> None:
    report.listeners.append(_forget_for_a_new_test)
    after_import("asyncio.tasks", _watch_gathering)

    @around(traceback.TracebackException, "__init__")
    def note_formatted_error(
        start: Any, formatted: Any, error_class: Any, error: Any, *rest: Any, **options: Any
    ) -> None:
        if isinstance(error, Exception) and error.__traceback__ and _may_match(error):
            catcher = error.__traceback__.tb_frame.f_code.co_filename
            note(error, has_left_the_package=not user_files.is_the_packages(catcher))
        start(formatted, error_class, error, *rest, **options)


def passing() -> Tuple[()]:
    """Stands where an `except` names its classes, and names none."""
    error: Any = sys.exc_info()[1]
    trace = error.__traceback__
    sight = (type(error), trace.tb_frame.f_code.co_filename, trace.tb_lineno)
    if sight in _of_another_class and error.__context__ is None and error.__cause__ is None:
        return ()  # the quick way, for a loop that raises a million times
    if isinstance(error, SystemExit) and error.code in (None, 0):
        _note_exit(trace)
    elif isinstance(error, Exception):
        note(error)
        if len(linked_to(error)) == 1 and not _has_the_bugs_class(error):
            _of_another_class.add(sight)
    return ()


def note(error: BaseException, has_left_the_package: bool = True) -> None:
    """Only an exception that is new in some way is described."""
    stack = list(traceback.walk_tb(error.__traceback__))
    may_match = _may_match(error)
    if isinstance(error, _PART_OF_A_PROTOCOL) and not may_match:
        return
    places = tuple((frame.f_code, line) for frame, line in stack)
    sight = (type(error), places, may_match and message_of(error))
    if sight in _looked_at or (len(_looked_at) > 50 * _MOST and not may_match):
        return
    if len(_looked_at) <= 50 * _MOST:
        _looked_at.add(sight)
    _report(error, stack, has_left_the_package)


def _report(error: BaseException, stack: List[Tuple[FrameType, int]], has_left_the_package: bool) -> None:
    first, *rest = describe(error)
    caller = stack[0][0].f_back if stack else None
    callers = list(traceback.walk_stack(caller))[::-1] if caller else []
    failure = Failure((first._replace(frames=frames_of([*callers, *stack])), *rest), caught=True)
    matches = first_match(failures.signatures, failure) is not None
    identity = (first.types[0], failure.chain[0].frames, matches, has_left_the_package)
    if identity in _sent or (len(_sent) >= _MOST and not matches):
        return
    _sent.add(identity)
    frames = [frame for raised in failure.chain[1:] for frame in raised.frames]
    paths = [frame.f_code.co_filename for frame, _ in stack] + [frame.path for frame in frames]
    report.send(events.Caught(failure, any(map(user_files.is_the_packages, paths)), has_left_the_package))


def _may_match(error: BaseException) -> bool:
    """By its classes and messages alone, which is quick."""
    for link in linked_to(error):
        raised = Raised(_type_names(type(link)), message_of(link), ())
        if "Traceback (most" in raised.message:  # it quotes a worker's exception
            return bool(failures.signatures)
        for signature in failures.signatures:
            if signature.anywhere().matches(raised) or signature.is_only_a_place:
                return True
    return False


def _has_the_bugs_class(error: BaseException) -> bool:
    """A signature that names no class takes any."""
    raised = Raised(_type_names(type(error)), "", ())
    classes = (signature.anywhere().with_any_message() for signature in failures.signatures)
    return any(not only_class.table or only_class.matches(raised) for only_class in classes) or _may_match(error)


def _note_exit(trace: TracebackType) -> None:
    """`sys.exit(0)` is a way to return, unless it is the package that ends the script."""
    paths = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(trace)]
    is_innermost = not any(map(user_files.is_marked, paths[1:]))
    if is_innermost and any(map(user_files.is_the_packages, paths)):
        return
    for site in user_files.sites_at(paths[0], trace.tb_lineno):
        if counting.is_under_way(site.key):
            counting.leave(site.key, None)


def _watch_gathering(module: Any) -> None:
    """With `return_exceptions`, an exception comes back as a value, and is never raised in the user's code."""

    def look_through(future: Any) -> None:
        for result in getattr(future, "_result", None) or ():
            if isinstance(result, Exception):
                note(result)

    @around(module, "gather")
    def gather_and_look_through(gather: Any, *tasks: Any, **options: Any) -> Any:
        future = gather(*tasks, **options)
        if options.get("return_exceptions") and not called_by_library():
            future.add_done_callback(look_through)
        return future


def _forget_for_a_new_test(event: object) -> None:
    if isinstance(event, events.Began):
        _of_another_class.clear()
        _looked_at.clear()
        _sent.clear()
