"""Gathers what one guest process and its children say about the user's code, and reads their counters."""

import array
import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from reproof.protocol import events
from reproof.protocol.failure import Failure
from reproof.protocol.sites import Counting, MarkedFile
from reproof.verdict.calls import Calls, CaughtError, Count, SiteCount

_SHORTEST_MESSAGE = 4  # characters. A shorter one, such as a KeyError's, may be in any output


@dataclass
class CallLog:
    _files: dict[MarkedFile, None] = field(default_factory=dict)
    _counters: list[tuple[str | None, Counting]] = field(default_factory=list)
    _caught: list[CaughtError] = field(default_factory=list)
    _compiler_ran: bool = False

    def note(self, event: object, test: str | None, outside: Callable[[str], str]) -> None:
        """`test` is the one that is running, and `outside` turns the guest's paths into ours."""
        match event:
            case MarkedFile(path):
                self._files[event._replace(path=outside(path.replace("\\", "/")))] = None
            case Counting():
                self._counters.append((test, event))
            case events.Caught(failure, has_package_frame, has_left_the_package):
                failure = failure.with_paths(outside)
                self._caught.append(CaughtError(test, failure, has_package_frame, has_left_the_package))
            case events.CompilerRan():
                self._compiler_ran = True

    def calls(self, folder: Path, output: str) -> Calls:
        """Once the process is over. `folder` is its job's."""
        numbers = {name: _numbers_in(folder, name) for name in {counter.file for _, counter in self._counters}}
        counts = tuple(
            SiteCount(test, counter.key, Count(*numbers[counter.file][counter.place : counter.place + 2]))
            for test, counter in self._counters
        )
        caught = tuple(replace(error, was_printed=_is_in(error.failure, output)) for error in self._caught)
        return Calls(tuple(self._files), counts, caught, self._compiler_ran)


def _numbers_in(folder: Path, name: str) -> "array.array[int]":
    numbers = array.array("I")
    with contextlib.suppress(OSError, ValueError):  # a full disk, which the judge hears of otherwise
        numbers.frombytes((folder / Path(name).name).read_bytes())
    return numbers


def _is_in(failure: Failure, output: str) -> bool:
    raised = failure.chain[0]
    first_line = raised.message.strip().partition("\n")[0]
    return (first_line if len(first_line) >= _SHORTEST_MESSAGE else raised.name) in output
