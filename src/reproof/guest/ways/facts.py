"""Reports what a run has shown of a way."""

import functools
from typing import Any, Callable

from reproof.guest import report
from reproof.protocol import events
from reproof.protocol.measures import Measures
from reproof.protocol.ways import Sighting, WayFact


@functools.lru_cache(maxsize=None)
def note(sighting: Sighting, subject: str = "") -> None:
    report.send(events.Measured(Measures(way_facts=(WayFact(sighting, subject),))))


def at_first_call(owner: Any, name: str, action: Callable[[], None]) -> None:
    """The original is put back then, so that later calls cost nothing and no compiler meets our code."""
    original = getattr(owner, name)

    def first_call(*arguments: Any, **options: Any) -> Any:
        setattr(owner, name, original)
        action()
        return original(*arguments, **options)

    setattr(owner, name, first_call)
