"""What the marks call. The list itself says which sites are on, and its first entry that the recorder is there."""

import collections
import functools
import sys
from time import perf_counter
from typing import Any, List, Tuple

from reproof.guest.capture import calls, failures, program
from reproof.guest.capture.sites import FIRST_RUNS, SLOW, Site
from reproof.guest.watching import compilers
from reproof.protocol.recording import Fate

_MOST_RUNNING = 2000


class Watch(List[bool]):
    defined = staticmethod(compilers.defined)
    same = staticmethod(calls.same)

    def __reduce__(self) -> Tuple[Any, ...]:
        """A function that is pickled by value may run where there is no recorder. There, all sites are off."""
        return collections.defaultdict, (bool,)

    def add(self, site: Site) -> int:
        with calls.adding:
            self.append(True)
            calls.sites.append(site)
            return len(self) - 1

    @staticmethod
    def enter(*positional: Any, **keywords: Any) -> Any:
        """The site's index and the callee have no parameters of their own, as a keyword could have any name."""
        callee = positional[1]
        frame = sys._getframe(1)
        if not callable(callee):
            return callee  # calling it gives Python's own error
        if len(calls.running) > _MOST_RUNNING:  # those that raised in a comprehension
            calls.running.clear()
        call = calls.running[id(frame)] = calls.Running(positional[0], callee, positional[2:], keywords)
        call.begin(frame)
        call.started = perf_counter()
        return functools.partial(callee, *call.arguments, **keywords)

    def leave(self, result: Any) -> Any:
        call = calls.running.pop(id(sys._getframe(1)), None)
        if call is None:
            return result
        site = call.site
        site.runs += 1
        site.quick_runs = site.quick_runs + 1 if perf_counter() - call.started < SLOW else 0
        if site.quick_runs >= FIRST_RUNS or (site.runs > 4 * FIRST_RUNS and site.quick_runs > 2):
            self[call.index] = False
        if call.action is not None:
            call.end(result)
        return result

    def assigning(self, index: int, name: str, value: Any, owner: Any) -> Any:
        call = calls.Running(index, setattr, (owner, name, value), {})
        call.begin(sys._getframe(1))
        call.site.runs += 1
        self[index] = call.site.runs < FIRST_RUNS
        if call.action is not None:
            call.end(None)
        return value

    def passing(self) -> None:
        """An exception is leaving a function or a module."""
        frame = sys._getframe(1)
        if frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") == "__main__":
            fate = Fate.UNCAUGHT
        else:
            fate = Fate.RAISED if program.may_be_caught_above(frame) else Fate.ESCAPED
        failures.note(sys.exc_info()[1], fate)
        calls.running.pop(id(frame), None)

    def caught(self, is_reported: bool) -> None:
        failures.note(sys.exc_info()[1], Fate.REPORTED if is_reported else Fate.HANDLED)
        calls.running.pop(id(sys._getframe(1)), None)


WATCH = Watch([True])
