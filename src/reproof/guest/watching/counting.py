"""Counts how often each site is entered, and how often it gives its result."""

import dis
import itertools
import mmap
import os
from types import FrameType
from typing import Any, Dict, List, NamedTuple, Optional, Set, Tuple

from reproof.guest import report
from reproof.guest.watching.hooks import around
from reproof.protocol import events
from reproof.protocol.sites import MOST_COUNTED, Counting

_PER_FILE = 4096  # counters
_MOST_CHECKED = 50  # promises that are looked at on the way. At the end, all are
_FRAME_OF = {"generator": "gi_frame", "coroutine": "cr_frame", "async_generator": "ag_frame"}
_PROMISING = {*_FRAME_OF, "Future"}

hot: Set[str] = set()  # the sites that are no longer counted
_counters: Dict[str, Tuple[Any, int]] = {}  # for each site: the numbers of a file, and its place among them
_promises: List["_Promise"] = []
_folder: Optional[str] = None
_file: Optional["_CounterFile"] = None


class _CounterFile:
    def __init__(self, folder: Optional[str]) -> None:
        self.name = f"counts-{os.urandom(6).hex()}"
        self.places = itertools.count(0, 2)
        zeros = bytearray(4 * _PER_FILE)
        if folder is None:  # before a fork server has a job
            self.numbers = memoryview(zeros).cast("I")
            return
        with open(os.path.join(folder, self.name), "w+b", buffering=0) as file:
            file.write(zeros)
            self.numbers = memoryview(mmap.mmap(file.fileno(), 0)).cast("I")


class _Promise(NamedTuple):
    """A site gave a generator, a coroutine or a future. That is no result until it has run."""

    key: str
    subject: Any  # the future, or the frame: holding a generator itself would put off its clean-up
    start: Optional[int]  # a generator's first instruction

    def is_kept(self) -> bool:
        if not isinstance(self.subject, FrameType):
            return bool(self.subject.done()) and getattr(self.subject, "_exception", None) is None
        if self.start is None:
            return last_operation(self.subject).startswith("RETURN_") and not _is_at_its_start(self.subject)
        return self.subject.f_lasti != self.start


def start(folder: str) -> None:
    global _folder
    _folder = folder
    _start_anew()
    report.listeners.append(_follow_the_tests)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_start_anew)
        return

    @around(os, "fork")
    def count_anew_in_the_child(fork: Any) -> Any:
        child = fork()
        if child == 0:
            _start_anew()
        return child


def enter(key: str) -> str:
    numbers, place = _counters.get(key) or _new_counter(key)
    numbers[place] += 1
    return key


def leave(key: str, result: Any) -> Any:
    numbers, place = _counters.get(key) or _new_counter(key)
    numbers[place + 1] += 1
    if numbers[place + 1] >= MOST_COUNTED:
        hot.add(key)
    if _promises and len(_promises) <= _MOST_CHECKED:
        _promises[:] = [promise for promise in _promises if not promise.is_kept()]
    if type(result).__name__ in _PROMISING:
        _note_promise(key, result)
    return result


def is_under_way(key: str) -> bool:
    numbers, place = _counters.get(key, ((0, 0), 0))
    return bool(numbers[place] > numbers[place + 1])


def take_back(key: str) -> None:
    """What the site gave has turned out to be no result."""
    numbers, place = _counters.get(key, ((0, 0), 0))
    if numbers[place + 1]:
        numbers[place + 1] -= 1


def settle_promises() -> None:
    while _promises:
        promise = _promises.pop()
        if not promise.is_kept():
            take_back(promise.key)


def last_operation(frame: FrameType) -> str:
    return dis.opname[frame.f_code.co_code[frame.f_lasti]] if frame.f_lasti >= 0 else ""


def _is_at_its_start(frame: FrameType) -> bool:
    return (
        last_operation(frame) in ("", "RETURN_GENERATOR", "POP_TOP") and frame.f_lineno <= frame.f_code.co_firstlineno
    )


def _note_promise(key: str, result: Any) -> None:
    kind = type(result).__name__
    if kind == "Future":
        if hasattr(result, "done"):
            _promises.append(_Promise(key, result, None))
        return
    frame = getattr(result, _FRAME_OF[kind], None)
    if frame is not None and kind == "coroutine":
        _promises.append(_Promise(key, frame, None))
    elif frame is not None and _is_at_its_start(frame):
        _promises.append(_Promise(key, frame, frame.f_lasti))


def _new_counter(key: str) -> Tuple[Any, int]:
    global _file
    file = _file or _CounterFile(_folder)
    place = next(file.places)
    _file = file if place + 2 < _PER_FILE // 2 else None  # half is spare, for threads that arrive together
    report.send(Counting(key, file.name, place))
    return _counters.setdefault(key, (file.numbers, place))


def _follow_the_tests(event: object) -> None:
    """Each test has counts of its own, since what a control ran is no evidence."""
    if isinstance(event, events.Began):
        settle_promises()
        _counters.clear()
        hot.clear()


def _start_anew() -> None:
    """A forked child must not count in its parent's file."""
    global _file
    _file = None
    _counters.clear()
    _promises.clear()
