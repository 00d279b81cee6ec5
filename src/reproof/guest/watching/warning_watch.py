"""Sees each warning as it is issued, by Python or by compiled code, whatever the filters then do with it."""

import sys
import threading
import traceback
import warnings
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Set, Tuple

from reproof.guest.watching.describing import frames_of, type_names
from reproof.guest.watching.hooks import around, is_installed
from reproof.protocol.failure import Raised

listeners: List[Callable[[Raised], None]] = []
_seen: Set[int] = set()
_state = threading.local()
_blocks: Dict[int, "_Block"] = {}  # by the id of each open catch_warnings
_MOST_REMEMBERED = 100_000


class _Block(NamedTuple):
    users_call: Optional[Tuple[int, int]]  # during which it was opened
    records: bool
    filters_before: List[Any]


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
    frames = traceback.walk_stack(frame) if frame else ()
    stack = [(caller, line) for caller, line in frames if "runpy" not in caller.f_code.co_filename]
    key = hash((text, category, *((id(caller.f_code), line) for caller, line in stack)))
    if key in _seen:  # a loop may warn a million times
        return
    if len(_seen) < _MOST_REMEMBERED:
        _seen.add(key)
    for listener in listeners:
        listener(Raised(type_names(category), text, frames_of(stack[::-1])))


def watch(listener: Callable[[Raised], None]) -> None:
    listeners.append(listener)
    if listeners[1:]:
        return

    def stay_first(changed: Any = lambda: None) -> None:
        filters: Any = warnings.filters
        filters[:] = [_FILTER, *(other for other in filters if other is not _FILTER)]
        changed()

    stay_first()
    for name in ("_filters_mutated", "_filters_mutated_lock_held"):
        around(warnings, name)(stay_first)

    @around(warnings.catch_warnings, "__enter__")
    def note_block(enter: Any, block: Any) -> Any:
        _blocks[id(block)] = _Block(_users_call(), block._record, list(warnings.filters))
        return enter(block)

    @around(warnings.catch_warnings, "__exit__")
    def forget_block(leave: Any, block: Any, *arguments: Any) -> Any:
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
    opened_in_this_call = [block for block in list(_blocks.values()) if call and block.users_call == call]
    return any(block.records or _has_silenced(block, text, category) for block in opened_in_this_call)


def _has_silenced(block: _Block, text: str, category: type) -> bool:
    added = [rule for rule in warnings.filters if not any(rule is old for old in block.filters_before)]
    for action, pattern, silenced, _, _ in added:
        if action in ("ignore", "error") and issubclass(category, silenced) and (not pattern or pattern.match(text)):
            return True
    return False
