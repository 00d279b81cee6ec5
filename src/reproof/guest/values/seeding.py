"""Makes two runs alike where chance would part them, and unlike in what the script reads from a clock."""

import functools
import itertools
import os
import sys
import time
from typing import Any, Dict, Set

from reproof.guest import report
from reproof.guest.watching.hooks import after_import, around, called_by_library, is_installed
from reproof.guest.watching.measuring import once, watcher
from reproof.protocol import events

_GENERATORS = {"random": "seed", "numpy.random": "seed", "torch": "manual_seed", "paddle": "seed"}
_CLOCKS = ("time", "perf_counter", "monotonic", "process_time")


class _Seeds:
    """Releases draw other numbers as they load, so each generator is seeded again after the script's imports."""

    def __init__(self) -> None:
        self.first = 1000 * int(os.environ.get("REPROOF_SEED", 0))
        self._seed: Dict[str, Any] = {}
        self._the_users: Set[str] = set()

    def take(self, name: str, module: Any) -> None:
        self._seed[name] = getattr(module, _GENERATORS[name])
        self._seed[name](self.first)

        @around(module, _GENERATORS[name])
        def _(seed: Any, *arguments: Any, **options: Any) -> Any:
            if not (watcher().is_importing and called_by_library()):
                self._the_users.add(name)
            return seed(*arguments, **options)

    def after_imports(self, number: int) -> None:
        for name in self._seed.keys() - self._the_users:
            self._seed[name](self.first + number)


@once
def seed_generators() -> None:
    seeds, imports = _Seeds(), itertools.count()
    for name in _GENERATORS if report.is_open() else ():
        after_import(name, functools.partial(seeds.take, name))
    after_import("numpy.random", functools.partial(_seed_new_generators, seeds.first))

    def seed_again(event: object) -> None:
        if isinstance(event, events.Began) or (isinstance(event, events.Clock) and event.is_running):
            seeds.after_imports(next(imports))

    report.listeners.append(seed_again)


def _seed_new_generators(first: int, module: Any) -> None:
    made = itertools.count(first)

    @around(module, "default_rng")
    def _(make: Any, seed: Any = None) -> Any:
        return make(next(made) if seed is None and not watcher().is_importing else seed)


@once
def skew_clocks() -> None:
    """Two quick runs often print the same time. With this, whatever the script takes from a clock differs."""
    time.sleep(1 - time.time() % 1)  # `datetime.now` and the libraries read the true clock, often to the second
    ahead, last = [3661.7], [0]

    def read(scale: int, clock: Any) -> Any:
        caller = sys._getframe(2)
        if is_installed(caller.f_code.co_filename):
            return clock()
        ahead[0] += 0.7 * (caller.f_lineno != last[0])  # a loop that waits for a deadline is not hurried
        last[0] = caller.f_lineno
        return clock() + (ahead[0] if scale == 1 else int(ahead[0] * scale))

    for name in _CLOCKS:
        around(time, name)(functools.partial(read, 1))
        around(time, f"{name}_ns")(functools.partial(read, 10**9))
