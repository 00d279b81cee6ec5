"""Reads the guest's report as it grows, and stops a process at its limits. Python 3.7 and up."""

from __future__ import annotations

import contextlib
import json
import re
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Callable, Iterable, Mapping

from reproof.protocol.crashes import crash_in, signal_behind
from reproof.protocol.failure import Failure
from reproof.protocol.raised import Frame, from_json, without_runner
from reproof.verdict.observation import Coverage, Doubt, Outcome

DEFAULT_TIMEOUT = 900.0  # seconds, on top of the signature's `hang`
_STACK_LINE = re.compile(r'^  File "(.*)", line (\d+) in (.*)$', re.MULTILINE)
_MOST_FAILURES = 1000  # kept for one test: the first ones, and the last


@dataclass
class Transcript:
    """What one guest process has said so far. Each event goes to the method `_on_EVENT`."""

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
    measured: dict[str, Any] = field(default_factory=dict)
    memory_bases: dict[int, int | None] = field(default_factory=dict)  # by process. None while it imports
    read_stdin: bool = False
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
            for line in (line for line in report if line.endswith(b"\n")):
                self._offset += len(line)
                with contextlib.suppress(json.JSONDecodeError):  # cut short by a full disk or a kill
                    facts = json.loads(line)
                    event = facts.pop("event")
                    if event in ("used", "opened") or not files_only:
                        getattr(self, f"_on_{event}")(**facts)

    def overdue(self, hang: float | None, timeout: float, deadline: float) -> Failure | None:
        """The limit on time that the process has passed, if any."""
        now = time.monotonic()
        self.catch_up()
        if hang is not None and self.clock is not None and now - self.clock > hang:
            return Failure(hung=True, ending=f"was still running after {hang:g} s")
        return Failure(ending=f"timed out after {timeout:g} s (see --timeout)") if now > deadline else None

    def endings(self, stopped: Failure | None, returncode: int, dump: str, windows: bool) -> list[Failure]:
        """What the process could not say itself. `dump` is what faulthandler and Wine wrote."""
        self.catch_up(files_only=bool(stopped))  # what a process says while we kill it does not count
        died_of = None if stopped else signal_behind(returncode, dump, windows)
        if died_of:
            return [Failure(signal=died_of, ending=f"died of {died_of}")]
        crash = crash_in(dump)
        found = [Failure(signal=crash, ending=f"had a child process die of {crash}", marked=False)] if crash else []
        if stopped:
            return [*found, stopped]
        if not self.finished or self.current:
            return [*found, Failure(ending=f"exited with code {returncode} before it was over")]
        return found + [Failure(ending=f"exited with code {returncode} while shutting down")] * bool(returncode)

    def _fail(self, failure: Failure) -> None:
        if self.current is None:
            self.loose.append(failure)
        elif self.current.bug or not (failure.caught or failure.noticed_by):  # a control may well show an error
            self.current = replace(self.current, failures=(*self.current.failures[:_MOST_FAILURES], failure))

    def _ours(self, frames: Iterable[Frame]) -> tuple[Frame, ...]:
        return tuple(frame._replace(path=self.outside(frame.path)) for frame in frames)

    def _on_fact(self, **facts: Any) -> None:
        """Those that only set a field."""
        vars(self).update(facts)

    def _on_begin(self, test: str, bug: bool) -> None:
        self.current = Outcome(test, bug, shape_only=self._shape_only > 0)
        self._on_clock(running=bug)

    def _on_clock(self, running: bool) -> None:
        self.clock = time.monotonic() if running else None

    def _on_failed(self, chain: Any = (), **facts: Any) -> None:
        self._fail(Failure(tuple(each._replace(frames=self._ours(each.frames)) for each in from_json(chain)), **facts))

    def _on_exited(self, frames: Any) -> None:
        self._fail(Failure(ending="exited before its last statement", stack=self._ours(Frame(*f) for f in frames)))

    def _on_skipped(self, reason: str) -> None:
        self.current = self.current and replace(self.current, skipped=reason)

    def _on_end(self) -> None:
        if self.current:
            self.outcomes.append(self.current)
            # A hang at exit is the test's too, but the clock starts anew, as a framework's teardown is slow.
            self._on_clock(running=self.current.bug)
            self.current = None

    def _on_doubt(self, reason: str, weak: bool) -> None:
        if not self.current or self.current.bug or not weak:
            self.doubts.append(Doubt(reason, weak))

    def _on_work_skipped(self, reason: str) -> None:
        self._on_doubt(reason, weak=True)

    def _on_reached(self, statement: int) -> None:
        if not self.current or self.current.bug:
            self.reached.add(statement)

    def _on_wrong_code(self, path: str, why: str) -> None:
        self.wrong_code = f"{self.outside(path)} ran, although {why}"

    def _on_measured(self, pickled: str) -> None:
        from reproof.guest.values.measures import add_to, received

        add_to(self.measured, received(pickled))

    def _on_memory(self, pid: int, base: int | None) -> None:
        self.memory_bases[pid] = base

    def _on_note(self, text: str) -> None:
        self.notes.append(text)

    def _on_simulating(self, what: str, shape_only: bool) -> None:
        self.simulated += [what] * (what not in self.simulated)
        self._shape_only += shape_only
        if self.current and shape_only:
            self.current = replace(self.current, shape_only=True)

    def _on_simulated(self, shape_only: bool) -> None:
        self._shape_only -= shape_only

    def _on_used(self, use: str, path: str) -> None:
        if self.used is not None:
            self.used.add((use, self.outside(path)))

    def _on_opened(self, paths: list[str] | None) -> None:
        self.used = None if paths is None else self.used
        for path in paths or ():
            self._on_used("open", path)

    def _on_ran(self, lines: dict[str, Any]) -> None:
        self.coverage = [Coverage(self.outside(path), *map(frozenset, ran)) for path, ran in lines.items()]

    def _on_fuzz(self, **facts: Any) -> None:
        self.fuzzed.append(facts)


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
