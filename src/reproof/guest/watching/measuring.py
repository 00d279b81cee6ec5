"""Times a run's work and follows its memory, leaving out the imports. Each costs nothing unless a signature asks."""

import contextlib
import functools
import importlib
import os
import sys
import threading
import time
from typing import Any, Callable, Dict, Iterator, List, Optional

from reproof.guest import report
from reproof.guest.watching.hooks import around
from reproof.protocol import events
from reproof.protocol.measures import Measures

_now = time.perf_counter  # as it is before anything replaces it


def once(watch: Callable[..., None]) -> Callable[..., None]:
    return functools.lru_cache(maxsize=None)(watch)


class Work:
    """Is told when a bug test starts to work, when it stops for an import, and when it is over."""

    def start(self) -> None: ...

    def stop(self) -> None: ...

    def count_pause(self) -> None:
        """The import failed. Python tries such a one anew each time, which is a well-known way to be slow."""

    def done(self) -> None: ...


class _Watcher:
    def __init__(self) -> None:
        self.works: List[Work] = []
        self.pauses = 1 if report.is_open() else 0  # a child process works from its start
        self.is_importing = False
        self._is_bug = False
        self._thread = threading.get_ident()
        report.listeners.append(self._listen)
        around(importlib._bootstrap, "_find_and_load")(self._load)

    def _listen(self, event: object) -> None:
        if isinstance(event, events.Clock):
            self._pause(-1 if event.is_running else 1)
        elif isinstance(event, events.Began):
            self._is_bug = event.is_bug
            if self._is_bug:
                self._pause(-1)
        elif isinstance(event, events.Ended) and self._is_bug:
            self._pause(1)
            for work in self.works:
                work.done()

    def _pause(self, more: int) -> None:
        """Pauses nest: 1 begins one, and -1 ends one."""
        was_working = not self.pauses
        self.pauses += more
        for work in self.works:
            if was_working and more > 0:
                work.stop()
            elif not self.pauses:
                work.start()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """For work of our own."""
        self._pause(1)
        try:
            yield
        finally:
            self._pause(-1)

    def _load(self, load: Any, *arguments: Any) -> Any:
        """An import anywhere: in a function, or one that a package has put off until its first use."""
        if self.is_importing or threading.get_ident() != self._thread:
            return load(*arguments)
        self.is_importing = True
        self._pause(1)
        try:
            return load(*arguments)
        except ImportError:
            if self.pauses == 1:
                for work in self.works:
                    work.count_pause()
            raise
        finally:
            self.is_importing = False
            self._pause(-1)


@functools.lru_cache(maxsize=None)
def watcher() -> _Watcher:
    return _Watcher()


def follow(work: Work) -> None:
    watcher().works.append(work)
    if not watcher().pauses:
        work.start()


class _Time(Work):
    def __init__(self) -> None:
        self._seconds = self._since = 0.0

    def start(self) -> None:
        self._since = _now()

    def stop(self) -> None:
        self._seconds += _now() - self._since
        self._since = _now()

    count_pause = stop

    def done(self) -> None:
        report.send(events.Measured(Measures(seconds=self._seconds)))


@once
def watch_time() -> None:
    follow(_Time())


class _Memory(Work):
    """Tells the harness from where on this process's memory counts, so that it can follow the whole tree."""

    def __init__(self) -> None:
        self._pid = os.getpid()
        self._base = self._kept = self._peak = self._highest = 0

    def start(self) -> None:
        sizes = _sizes()
        self._base = sizes["VmRSS"] - self._kept
        self._highest = sizes["VmHWM"]
        self._tell(self._base)

    def stop(self) -> None:
        self._tell(None)
        sizes = _sizes()
        self._kept = sizes["VmRSS"] - self._base
        self._peak = max(self._peak, sizes["VmHWM"] - self._base if sizes["VmHWM"] > self._highest else self._kept)

    def done(self) -> None:
        report.send(events.Measured(Measures(growth=self._peak / 2**20)))

    def _tell(self, base: Optional[int]) -> None:
        if os.getpid() == self._pid:
            report.send(events.MemoryBase(self._pid, base))


def _sizes() -> Dict[str, int]:
    with open("/proc/self/status", "rb") as status:
        rows = (line.split() for line in status if line.startswith(b"Vm"))
        return {"VmHWM": 0, **{row[0][:-1].decode(): 1024 * int(row[1]) for row in rows}}


@once
def watch_memory() -> None:
    if sys.platform == "linux":
        follow(_Memory())
