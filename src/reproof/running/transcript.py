"""Reads the guest's report as it grows, and keeps track of what it means."""

import json
import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from reproof.guest.raised import Frame, from_json, without_runner
from reproof.model.observation import Coverage, Failure, Outcome

_STACK_LINE = re.compile(r'^  File "(.*)", line (\d+) in (.*)$', re.MULTILINE)
_MOST_FAILURES = 20  # kept for one test


@dataclass
class Transcript:
    """What one guest process has said so far."""

    path: Path
    outside: Callable[[str], str] = str  # turns the guest's paths into ours
    python: str | None = None
    untestable: str | None = None
    importing: bool = False  # pytest has begun to import the module
    collected: dict[str, bool] | None = None  # each test, and whether it is a bug test
    outcomes: list[Outcome] = field(default_factory=list)
    current: Outcome | None = None
    loose: list[Failure] = field(default_factory=list)  # outside any test
    simulated: list[str] = field(default_factory=list)
    used_cuda: bool | None = None
    card: str | None = None
    asked_for_checkout: bool = False
    read: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)
    coverage: list[Coverage] = field(default_factory=list)
    fuzzed: list[dict[str, Any]] = field(default_factory=list)
    finished: bool = False
    clock: float | None = None  # since when a hang is being counted
    _shape_only: int = 0
    _offset: int = 0

    def catch_up(self) -> None:
        with self.path.open("rb") as report:
            report.seek(self._offset)
            for line in report:
                if line.endswith(b"\n"):
                    self._offset += len(line)
                    self._note(json.loads(line))

    def fail(self, failure: Failure) -> None:
        if self.current is None:
            self.loose.append(failure)
        else:
            self.current = replace(self.current, failures=(*self.current.failures[-_MOST_FAILURES:], failure))

    def _note(self, event: dict[str, Any]) -> None:
        match event["event"]:
            case "started":
                self.python = event["python"]
            case "untestable":
                self.untestable = event["reason"]
            case "importing":
                self.importing = True
            case "collected":
                self.collected = dict(event["tests"])
            case "begin":
                self.current = Outcome(event["test"], event["bug"], shape_only=self._shape_only > 0)
                self.clock = time.monotonic() if event["bug"] else None
            case "clock":
                self.clock = time.monotonic() if event["running"] else None
            case "failed":
                chain = [each._replace(frames=self._ours(each.frames)) for each in from_json(event["chain"])]
                self.fail(Failure(chain=tuple(chain)))
            case "exited":
                stack = self._ours(Frame(*frame) for frame in event["frames"])
                self.fail(Failure(ending="exited before its last statement", stack=stack))
            case "skipped" if self.current:
                self.current = replace(self.current, skipped=event["reason"])
            case "end" if self.current:
                self.outcomes.append(self.current)
                # A hang at exit is the test's too, but a framework's slow teardown gets a fresh allowance.
                self.clock = time.monotonic() if self.current.bug else None
                self.current = None
            case "simulating":
                self.simulated += [event["what"]] * (event["what"] not in self.simulated)
                self._shape_only += event["shape_only"]
                if self.current and event["shape_only"]:
                    self.current = replace(self.current, shape_only=True)
            case "simulated":
                self._shape_only -= event["shape_only"]
            case "used":
                (self.written if event["written"] else self.read).add(self.outside(event["path"]))
            case "ran":
                self.coverage = [
                    Coverage(self.outside(path), *map(frozenset, lines)) for path, lines in event["lines"].items()
                ]
            case "checkout":
                self.asked_for_checkout = True
            case "fuzz":
                self.fuzzed.append(event)
            case "finished":
                self.finished, self.used_cuda, self.card = True, event["card"] is not None, event["card"]

    def _ours(self, frames: Iterable[Frame]) -> tuple[Frame, ...]:
        return tuple(frame._replace(path=self.outside(frame.path)) for frame in frames)


def read_stack(dump: str, outside: Callable[[str], str]) -> tuple[Frame, ...]:
    """The frames of a faulthandler dump: the thread that crashed, or else the main one, which comes last."""
    import linecache

    last = re.split(r"(?m)^(?:Windows fatal exception|Timeout \()", dump)[-1]  # Windows dumps handled ones too
    threads = [thread for thread in last.split("\n\n") if _STACK_LINE.search(thread)]
    chosen = next((thread for thread in threads if "Current thread" in thread), threads[-1] if threads else "")
    frames = []
    for escaped, line, function in reversed(_STACK_LINE.findall(chosen)):
        file = outside(re.sub(r"\\(x[89a-f][0-9a-f]|u[0-9a-f]{4})", lambda code: chr(int(code[1][1:], 16)), escaped))
        linecache.checkcache(file)
        frames.append(Frame(file.replace("\\", "/"), int(line), function, linecache.getline(file, int(line)).strip()))
    return without_runner([frame for frame in frames if "runpy" not in frame.path])
