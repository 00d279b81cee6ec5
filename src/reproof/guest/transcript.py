"""Reads the guest's report as it grows, and keeps track of what it means."""

import contextlib
import json
import re
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from reproof.guest.raised import Frame, from_json, without_runner
from reproof.guest.observation import Coverage, Doubt, Failure, Outcome

_STACK_LINE = re.compile(r'^  File "(.*)", line (\d+) in (.*)$', re.MULTILINE)
_MOST_FAILURES = 1000  # kept for one test: the first ones, and the last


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
    card: str | None = None
    asked_for_checkout: bool = False
    wrong_code: str | None = None
    doubts: list[Doubt] = field(default_factory=list)
    reached: set[int] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    checked_values: str | None = None
    used: set[tuple[str, str]] | None = field(default_factory=set)
    coverage: list[Coverage] = field(default_factory=list)
    fuzzed: list[dict[str, Any]] = field(default_factory=list)
    finished: bool = False
    clock: float | None = None  # since when a hang is being counted
    _shape_only: int = 0
    _offset: int = 0

    def catch_up(self, files_only: bool = False) -> None:
        with self.path.open("rb") as report:
            report.seek(self._offset)
            for line in report:
                if line.endswith(b"\n"):
                    self._offset += len(line)
                    with contextlib.suppress(json.JSONDecodeError):  # cut short by a full disk or a kill
                        if (event := json.loads(line))["event"] in ("used", "opened") or not files_only:
                            self._note(event)

    def fail(self, failure: Failure) -> None:
        if self.current is None:
            self.loose.append(failure)
        elif self.current.bug or not failure.caught:  # a control may well print an error that it expects
            self.current = replace(self.current, failures=(*self.current.failures[:_MOST_FAILURES], failure))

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
                self.fail(Failure(tuple(chain), caught=event.get("caught", False), marked=event.get("marked", True)))
            case "crashed":
                self.fail(Failure(signal=event["signal"], ending=f"had a child process die of {event['signal']}"))
            case "doubt" if not self.current or self.current.bug or not event["weak"]:
                self.doubts.append(Doubt(event["reason"], event["weak"]))
            case "reached" if not self.current or self.current.bug:
                self.reached.add(event["statement"])
            case "wrong code":
                self.wrong_code = f"{self.outside(event['path'])} ran, although {event['why']}"
            case "note":
                self.notes.append(event["text"])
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
            case "used" if self.used is not None:
                self.used.add((event["use"], self.outside(event["path"])))
            case "opened" if self.used is not None:
                paths = event["paths"]
                self.used = None if paths is None else self.used | {("open", self.outside(path)) for path in paths}
            case "ran":
                self.coverage = [
                    Coverage(self.outside(path), *map(frozenset, lines)) for path, lines in event["lines"].items()
                ]
            case "checkout":
                self.asked_for_checkout = True
            case "values":
                self.checked_values = event["digest"]
            case "fuzz":
                self.fuzzed.append(event)
            case "finished":
                self.finished = True
            case "cuda":
                self.card = event["card"]

    def _ours(self, frames: Iterable[Frame]) -> tuple[Frame, ...]:
        return tuple(frame._replace(path=self.outside(frame.path)) for frame in frames)


def read_stack(dump: str, outside: Callable[[str], str], edits: Mapping[Path, str]) -> tuple[Frame, ...]:
    """The frames of a faulthandler dump: the thread that crashed, or else the main one, which comes last."""
    import linecache

    last = re.split(r"(?m)^(?:Windows fatal exception|Timeout \()", dump)[-1]  # Windows dumps handled ones too
    threads = [thread for thread in last.split("\n\n") if _STACK_LINE.search(thread)]
    chosen = next((thread for thread in threads if "Current thread" in thread), threads[-1] if threads else "")
    frames = []
    for escaped, line, function in reversed(_STACK_LINE.findall(chosen)):
        file = outside(re.sub(r"\\(x[89a-f][0-9a-f]|u[0-9a-f]{4})", lambda code: chr(int(code[1][1:], 16)), escaped))
        linecache.checkcache(file)
        lines = edits[Path(file)].split("\n") if Path(file) in edits else linecache.getlines(file)
        frames.append(Frame(file.replace("\\", "/"), int(line), function, "".join(lines[int(line) - 1 :][:1]).strip()))
    return without_runner([frame for frame in frames if "runpy" not in frame.path])
