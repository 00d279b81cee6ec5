"""Sees each warning as it is issued, by Python or by compiled code, whatever the filters then do with it."""

import sys
import threading
import traceback
import warnings
from typing import Any, Callable, Dict, List, Optional, Set, Tuple

from reproof.guest.watching.describing import frames_of, type_names
from reproof.guest.watching.hooks import around, is_installed
from reproof.protocol.failure import Raised

listeners: List[Callable[[Raised], None]] = []
_seen: Set[int] = set()
_state = threading.local()
_blocks: Dict[int, Any] = {}  # each open catch_warnings: in which call, whether it records, and the filters before it


class _Text:
    """Python asks a filter's pattern about the text, and then its class about the category."""

    pattern = ""  # libraries copy the filters to their workers

    def match(self, text: Any) -> bool:
        _state.text = str(text)
        return True


class _Asking(type):
    def __subclasscheck__(cls, category: type) -> bool:
        text = vars(_state).pop("text", None)
        if text is not None and not _is_a_librarys_own(text, category):
            _note(text, category, sys._getframe().f_back)
        return False


class _Watching(Warning, metaclass=_Asking):
    pass


_FILTER: Any = ("ignore", _Text(), _Watching, None, 0)


def _note(text: str, category: type, frame: Any) -> None:
    stack = [each for each in traceback.walk_stack(frame) if "runpy" not in each[0].f_code.co_filename] if frame else []
    key = hash((text, category, *((id(each.f_code), line) for each, line in stack)))
    if key not in _seen:  # a loop may warn a million times
        _seen.add(key) if len(_seen) < 100_000 else None
        for listener in listeners:
            listener(Raised(type_names(category), text, frames_of(stack[::-1])))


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
        _blocks[id(block)] = _users_call(), block._record, list(warnings.filters)
        return enter(block)

    @around(warnings.catch_warnings, "__exit__")
    def _(leave: Any, block: Any, *arguments: Any) -> Any:
        _blocks.pop(id(block), None)
        return leave(block, *arguments)


def _users_call() -> Optional[Tuple[int, int]]:
    """The frame and the instruction at which the user's code waits."""
    frame: Any = sys._getframe()
    while frame is not None and (is_installed(frame.f_code.co_filename) or frame.f_code.co_filename[0] == "<"):
        frame = frame.f_back
    return frame and (id(frame), frame.f_lasti)


def _is_a_librarys_own(text: str, category: type) -> bool:
    """One that a library provokes and silences inside one call never reaches a user, and is often the very fix."""
    call = _users_call() if _blocks else None
    for _, records, before in [block for block in list(_blocks.values()) if call and block[0] == call]:
        added = [each for each in warnings.filters if not any(each is old for old in before)]
        if records or any(
            action in ("ignore", "error") and issubclass(category, kind) and (not pattern or pattern.match(text))
            for action, pattern, kind, _, _ in added
        ):
            return True
    return False
