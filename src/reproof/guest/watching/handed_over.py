"""Follows a function of the package that the user's code hands to other code, as in `retry(lib.f, 3)`.

No mark sees whether such a function is ever called, nor what it raises. So it is traced, until the user's code or the
package is seen to be its caller.
"""

import sys
import threading
from types import CodeType, FrameType, FunctionType, MethodType
from typing import Any, Dict, List, Optional, Set

from reproof.guest.watching import caught, counting, user_files

_followed: Set[CodeType] = set()
_uncalled: Dict[CodeType, List[str]] = {}  # with the sites that handed it over


def note(key: str, value: Any) -> Any:
    function = value.__func__ if type(value) is MethodType else value
    if type(function) is not FunctionType or not user_files.is_the_packages(function.__code__.co_filename):
        return value
    if sys.gettrace() not in (None, _on_call):  # a debugger has the one place for tracing
        return value
    _followed.add(function.__code__)
    if threading.active_count() == 1:  # a thread that is already running cannot be traced
        _uncalled.setdefault(function.__code__, []).append(key)
    resume()
    return value


def may_run_elsewhere() -> None:
    """Another process has started, in which we would not see the call."""
    _uncalled.clear()


def settle() -> None:
    while _uncalled:
        for key in _uncalled.popitem()[1]:
            counting.take_back(key)


def suspend() -> None:
    if sys.gettrace() is _on_call:
        sys.settrace(None)
        threading.settrace(None)


def resume() -> None:
    if _followed and sys.gettrace() is None:
        threading.settrace(_on_call)
        sys.settrace(_on_call)


def _on_call(frame: FrameType, event: str, argument: Any) -> Any:
    if frame.f_code not in _followed:
        if not _followed:
            suspend()
        return None
    _uncalled.pop(frame.f_code, None)
    caller = frame.f_back.f_code.co_filename if frame.f_back else ""
    if user_files.is_marked(caller) or user_files.is_the_packages(caller):
        _followed.discard(frame.f_code)
        return None
    return _Call().on_event


class _Call:
    def __init__(self) -> None:
        self._error: Optional[BaseException] = None

    def on_event(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "exception":
            self._error = argument[1].with_traceback(argument[2])
        elif event == "return" and self._error is not None:
            error, self._error = self._error, None
            if not counting.last_operation(frame).startswith(("RETURN_", "YIELD_", "RESUME")):
                caught.note(error)
        return self.on_event
