"""Makes two runs alike where chance would part them, and unlike in what the script reads from a clock."""

import functools
import itertools
import os
import sys
import time
from typing import Any, Callable, Dict, Set

from reproof.guest import report
from reproof.guest.watching.hooks import after_import, around, called_by_library, is_installed
from reproof.guest.watching.measuring import once, watcher
from reproof.protocol import events

# Each module that has a global generator, and the function that seeds it.
GENERATORS = {"random": "seed", "numpy.random": "seed", "torch": "manual_seed", "paddle": "seed"}
_COARSE_CLOCKS_LAG = 0.03  # seconds. C's `time`, which `strftime` reads, moves only with the kernel's tick
_CLOCKS = ("time", "perf_counter", "monotonic", "process_time")


class _Seeds:
    """Releases draw other numbers as they load, so each generator is seeded again after the script's imports."""

    def __init__(self) -> None:
        self._first_seed = 1000 * int(os.environ.get("REPROOF_SEED", 0))
        self._seeders: Dict[str, Callable[[int], Any]] = {}
        self._seeded_by_user: Set[str] = set()
        self._imports = itertools.count()

    def take_over(self, name: str, module: Any) -> None:
        self._seeders[name] = getattr(module, GENERATORS[name])
        self._seeders[name](self._first_seed)

        @around(module, GENERATORS[name])
        def note_who_seeds(seed: Any, *arguments: Any, **options: Any) -> Any:
            if not (watcher().is_importing and called_by_library()):
                self._seeded_by_user.add(name)
            return seed(*arguments, **options)

    def seed_new_generators(self, numpy_random: Any) -> None:
        seeds = itertools.count(self._first_seed)

        @around(numpy_random, "default_rng")
        def make_seeded(make: Any, seed: Any = None) -> Any:
            if seed is None and not watcher().is_importing:
                seed = next(seeds)
            return make(seed)

    def listen(self, event: object) -> None:
        has_imported = isinstance(event, events.Clock) and event.is_running
        if has_imported or isinstance(event, events.Began):
            seed = self._first_seed + next(self._imports)
            for name in self._seeders.keys() - self._seeded_by_user:
                self._seeders[name](seed)


@once
def seed_generators() -> None:
    seeds = _Seeds()
    if report.is_open():  # workers that all had one seed would all draw the same numbers
        for name in GENERATORS:
            after_import(name, functools.partial(seeds.take_over, name))
    after_import("numpy.random", seeds.seed_new_generators)
    report.listeners.append(seeds.listen)


class _Skew:
    """Puts the script's clocks ahead by an hour, and by a little more at each line that reads one."""

    def __init__(self) -> None:
        self._seconds = 3661.7
        self._last_line = 0

    def read_seconds(self, clock: Callable[[], float]) -> float:
        return clock() + self._ahead_for(sys._getframe(2))

    def read_nanoseconds(self, clock: Callable[[], int]) -> int:
        return clock() + int(self._ahead_for(sys._getframe(2)) * 10**9)

    def _ahead_for(self, caller: Any) -> float:
        if is_installed(caller.f_code.co_filename):
            return 0
        if caller.f_lineno != self._last_line:  # a loop that waits for a deadline is not hurried
            self._seconds += 0.7
        self._last_line = caller.f_lineno
        return self._seconds


@once
def skew_clocks() -> None:
    """Two quick runs often print the same time. With this, whatever the script takes from a clock differs."""
    # `datetime.now` and the libraries read the true clock, often to the second.
    time.sleep(1 - time.time() % 1 + _COARSE_CLOCKS_LAG)
    skew = _Skew()
    for name in _CLOCKS:
        around(time, name)(skew.read_seconds)
        around(time, f"{name}_ns")(skew.read_nanoseconds)
