"""Sees each warning as it is issued, by Python or by compiled code, whatever the filters then do with it."""

import sys
import threading
import warnings
from typing import Any, Callable, List

from ..raised import Raised, frames_of, type_names
from .hooks import around, called_by_library

listeners: List[Callable[[Raised], None]] = []
_state = threading.local()
_blocks: List[Any] = []  # for each open catch_warnings: the filters before it if a library opened it, or else None


class _Text:
    """Python asks a filter's pattern about the text, and then its class about the category."""

    def match(self, text: Any) -> bool:
        _state.text = str(text)
        return True


class _Asking(type):
    def __subclasscheck__(cls, category: type) -> bool:
        text = vars(_state).pop("text", None)
        if text is not None and not _is_a_librarys_own(text, category):
            stack, frame = [], sys._getframe(1)  # type: (List[Any], Any)
            while frame is not None:
                stack.insert(0, (frame, frame.f_lineno))
                frame = frame.f_back
            frames = tuple(each for each in frames_of(stack) if "runpy" not in each.path)
            for listener in listeners:
                listener(Raised(type_names(category), text, frames))
        return False


_FILTER: Any = ("ignore", _Text(), _Asking("Watching", (Warning,), {}), None, 0)


def watch(listener: Callable[[Raised], None]) -> None:
    listeners.append(listener)
    if listeners[1:]:
        return

    def stay_first(changed: Any = lambda: None) -> None:
        filters: Any = warnings.filters
        filters[:] = [_FILTER, *(each for each in filters if each is not _FILTER)]
        changed()

    stay_first()
    for name in ("_filters_mutated", "_filters_mutated_lock_held"):
        around(warnings, name)(stay_first)

    @around(warnings.catch_warnings, "__enter__")
    def _(enter: Any, block: Any) -> Any:
        is_runner = any(name in sys._getframe(2).f_code.co_filename for name in ("_pytest", "unittest"))
        _blocks.append((block._record, list(warnings.filters)) if called_by_library() and not is_runner else None)
        return enter(block)

    @around(warnings.catch_warnings, "__exit__")
    def _(leave: Any, *arguments: Any) -> Any:
        del _blocks[-1:]
        return leave(*arguments)


def _is_a_librarys_own(text: str, category: type) -> bool:
    """One that a library provokes and silences inside its own call never reaches a user, and is often the very fix."""
    for records, before in filter(None, _blocks):
        added = [each for each in warnings.filters if not any(each is old for old in before)]
        if records or any(
            action in ("ignore", "error") and issubclass(category, kind) and (not pattern or pattern.match(text))
            for action, pattern, kind, _, _ in added
        ):
            return True
    return False
