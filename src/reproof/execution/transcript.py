"""Reads one guest process's report as it grows."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from reproof.execution.call_log import CallLog
from reproof.protocol import codec, events
from reproof.protocol.failure import Failure
from reproof.protocol.measures import Measures
from reproof.verdict.observation import Outcome

_MOST_FAILURES = 1000  # kept for one test: the first ones, and the last


@dataclass
class Transcript:
    """What the process has said so far, and the Pythons that it started."""

    path: Path
    outside: Callable[[str], str] = str  # turns the guest's paths into ours
    python: str | None = None
    untestable: str | None = None
    importing: bool = False  # pytest has begun to import the module
    collected: tuple[events.CollectedTest, ...] = ()
    outcomes: list[Outcome] = field(default_factory=list)
    current: Outcome | None = None
    loose: list[Failure] = field(default_factory=list)  # outside any test
    simulated: list[str] = field(default_factory=list)
    card: str | None = None
    asked_for_checkout: bool = False
    measured: Measures = Measures()
    memory_bases: dict[int, int | None] = field(default_factory=dict)  # by process. None while it imports
    read_stdin: bool = False
    wrong_code: str | None = None
    doubts: list[events.Doubt] = field(default_factory=list)
    calls: CallLog = field(default_factory=CallLog)
    notes: list[str] = field(default_factory=list)
    checked_values: str | None = None
    used: set[events.FileUsed] | None = field(default_factory=set)  # None where they cannot all be known
    has_kernels_list: bool = False  # of the files that compiled code opened
    coverage: list[events.Coverage] = field(default_factory=list)
    campaign: list[events.CampaignEvent] = field(default_factory=list)
    finished: bool = False
    output: str = ""  # the start and the end of all that it printed, once it is over
    clock: float | None = None  # since when a hang is being counted
    _shape_only: int = 0  # such simulations that are open
    _offset: int = 0

    def catch_up(self, files_only: bool = False) -> None:
        with self.path.open("rb") as report:
            report.seek(self._offset)
            for line in report:
                if not line.endswith(b"\n"):
                    break
                self._offset += len(line)
                with contextlib.suppress(codec.Unreadable):  # cut short by a full disk or a kill
                    event = codec.read(line.decode(errors="replace"), object)
                    self._note_files(event)
                    if not files_only:
                        self._follow_the_tests(event)
                        self._note_facts(event)
                        self.calls.note(event, self.current.test if self.current else None, self.outside)

    def _follow_the_tests(self, event: object) -> None:
        match event:
            case events.Started(python):
                self.python = python
            case events.CannotRun(reason):
                self.untestable = reason
            case events.ModuleImported():
                self.importing = True
            case events.Collected(tests):
                self.collected = tests
            case events.Began(test, is_bug):
                self.current = Outcome(test, is_bug, shape_only=self._shape_only > 0)
                self._set_clock(is_bug)
            case events.Clock(is_running):
                self._set_clock(is_running)
            case events.Failed(failure):
                self._fail(failure.with_paths(self.outside))
            case events.Doubt(_, weak) if not (weak and self._is_in_a_control()):
                self.doubts.append(event)
            case events.Skipped(reason) if self.current:
                self.current = replace(self.current, skipped=reason)
            case events.Ended() if self.current:
                self.outcomes.append(self.current)
                # A hang at exit is the test's too, but the clock starts anew, as a framework's teardown is slow.
                self._set_clock(self.current.bug)
                self.current = None
            case events.Finished():
                self.finished = True

    def _note_facts(self, event: object) -> None:
        match event:
            case events.WrongCode(path, why):
                self.wrong_code = f"{self.outside(path)} ran, although {why}"
            case events.Note(text):
                self.notes.append(text)
            case events.SimulationBegan(what, shape_only):
                self.simulated.append(what)
                self._shape_only += shape_only
                if self.current and shape_only:
                    self.current = replace(self.current, shape_only=True)
            case events.SimulationEnded(shape_only):
                self._shape_only -= shape_only
            case events.CardUsed(name):
                self.card = name
            case events.CheckoutAsked():
                self.asked_for_checkout = True
            case events.StdinRead():
                self.read_stdin = True
            case events.Coverage(path):
                self.coverage.append(event._replace(path=self.outside(path)))
            case events.CheckedValues(digest):
                self.checked_values = digest
            case events.Measured(measures):
                self.measured = self.measured.plus(measures)
            case events.MemoryBase(pid, base):
                self.memory_bases[pid] = base
            case (
                events.Replayed()
                | events.CampaignMistake()
                | events.CampaignUnstable()
                | events.CampaignProgress()
                | events.FindingMade()
            ):
                self.campaign.append(event)

    def _note_files(self, event: object) -> None:
        if self.used is None:
            return
        match event:
            case events.FileUsed(use, path):
                self.used.add(events.FileUsed(use, self.outside(path)))
            case events.FilesOpened(None) | events.UnknownInput():
                self.used = None
            case events.FilesOpened(paths) if paths is not None:
                self.has_kernels_list = True
                self.used.update(events.FileUsed(events.Use.OPEN, self.outside(path)) for path in paths)

    def _is_in_a_control(self) -> bool:
        return self.current is not None and not self.current.bug

    def _set_clock(self, is_running: bool) -> None:
        self.clock = time.monotonic() if is_running else None

    def _fail(self, failure: Failure) -> None:
        if self.current is None:
            self.loose.append(failure)
        elif self.current.bug or not failure.noticed_by:  # a control may well warn
            self.current = replace(self.current, failures=(*self.current.failures[:_MOST_FAILURES], failure))
