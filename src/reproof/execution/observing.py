"""One repeat of a repro: as many guest processes as its tests need, turned into one `Observation`."""

import itertools
import re
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from reproof.execution.files import Overlay, View, give_up_overlays, keep_files, run_folder, view_of
from reproof.execution.hubs import notes_on_refusals
from reproof.execution.launch import Launch
from reproof.execution.log import Log
from reproof.execution.process import run_guest, start
from reproof.execution.variables import for_one_repeat
from reproof.guest.failure import Failure
from reproof.guest.observation import Doubt, Observation, Outcome
from reproof.guest.transcript import Transcript
from reproof.processes.tree import KernelRefused
from reproof.repro.values import Outline

IMPORT = "the import"
_NEARLY_FULL = 2**20  # free bytes
# An ordinary user's overlay cannot rename a folder that was there, nor change a file of another group.
_OF_THE_OVERLAY = re.compile(r"Invalid cross-device link|Value too large for defined data type")
Result = TypeVar("Result")


def observe(launch: Launch, outline: Outline, repeat: int, log: Log, keep: Path | None = None) -> Observation:
    """`keep` gets a copy of the files that the run writes."""

    def work(launch: Launch, view: View, scratch: Path) -> Observation:
        tally, deadline = _Tally(outline, launch.job["isolate"]), time.monotonic() + launch.limits.timeout
        untracked = [*launch.job["untracked"], *(scratch / name for name in ("home", "tmp"))]
        for number in itertools.count():  # after a crash, a new process takes the tests that are left
            done, own = list(tally.outcomes), scratch / str(number)
            job = {**launch.job, "done": done, "untracked": [*untracked, own]}
            tally.add(*run_guest(replace(launch, job=job), view, own, deadline, log), log)
            if len(tally.outcomes) == len(done) or not tally.pending() or time.monotonic() > deadline:
                break
        seen = tally.observation()
        failures = [*seen.stray, *(failure for outcome in seen.outcomes for failure in outcome.failures)]
        if (
            isinstance(view, Overlay)
            and not launch.forks
            and any(_OF_THE_OVERLAY.search(str(each)) for each in failures)
        ):
            raise KernelRefused
        if keep:
            keep_files(view, keep)
        notes = (*seen.notes, *view.notes, *notes_on_refusals(failures, launch.variables))
        return replace(seen, notes=notes, disk_full=shutil.disk_usage(scratch).free < _NEARLY_FULL)

    return in_new_view(launch, repeat, work)


def run_unwatched(launch: Launch, script: Path, log: Log) -> int | None:
    """The exit code of `python SCRIPT` with nothing of ours in it. None where it reaches the time limit."""

    def work(launch: Launch, view: View, scratch: Path) -> int | None:
        ours = re.compile(r"PYTHON(PATH|HASHSEED)|REPROOF_\w+|\w+_NUM_THREADS|TZ")
        plain = replace(launch, variables={k: v for k, v in launch.variables.items() if not ours.fullmatch(k)})
        with start(plain, [view.inside(script)], view, view.plan(scratch), scratch, log) as tree:
            return tree.returncode if tree.wait(launch.limits.timeout) else None

    return in_new_view(launch, 0, work)


def in_new_view(launch: Launch, repeat: int, work: Callable[[Launch, View, Path], Result]) -> Result:
    """Do the work with overlays, or again without them if the kernel refuses."""
    fixed = launch.forks.scratch if launch.forks else None
    with run_folder(fixed) as scratch:
        view = view_of(launch.access, scratch, fixed and fixed.parent)
        try:
            return work(replace(launch, variables=for_one_repeat(launch.variables, scratch, repeat)), view, scratch)
        except KernelRefused:
            if not isinstance(view, Overlay):
                raise
    give_up_overlays(launch.access)
    return in_new_view(launch, repeat, work)


@dataclass
class _Tally:
    outline: Outline
    isolated: bool  # each bug test has a process of its own
    tests: dict[str, bool] | None = None  # as collected: whether each is a bug test
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    stray: list[Failure] = field(default_factory=list)
    untestable: str | None = None
    transcripts: list[Transcript] = field(default_factory=list)

    def pending(self) -> dict[str, bool]:
        return {test: bug for test, bug in (self.tests or {}).items() if test not in self.outcomes}

    def add(self, transcript: Transcript, endings: list[Failure], log: Log) -> None:
        self.transcripts.append(transcript)
        self.untestable = self.untestable or transcript.untestable
        first, self.tests = len(self.transcripts) == 1, self.tests or transcript.collected
        outcomes = transcript.outcomes + ([transcript.current] if transcript.current else [])
        self.outcomes |= {outcome.test: outcome for outcome in outcomes}
        late = transcript.loose + endings

        if transcript.current and endings:
            self._blame(transcript.current.test, endings)
            self.stray += transcript.loose
        elif outcomes and (self.isolated or self.outline.is_script):
            self._blame(outcomes[-1].test, late)  # a crash at exit: the process ran nothing else of its kind
        elif outcomes or not first:
            self.stray += late
        elif transcript.importing and late and not transcript.collected:
            self.outcomes[IMPORT] = Outcome(IMPORT, bug=True, failures=tuple(late))
            self.outcomes |= {name: Outcome(name, bug=False, ran=False) for name in self.outline.controls}
        elif not transcript.importing and not self.untestable:
            self.untestable = (
                f"the repro never started: {endings[-1] if endings else 'pytest stopped'}: {log.last_line}"
            )
        else:
            self.stray += late

    def _blame(self, test: str, failures: list[Failure]) -> None:
        self.outcomes[test] = replace(self.outcomes[test], failures=(*self.outcomes[test].failures, *failures))

    def observation(self) -> Observation:
        unrun = [Outcome(test, bug, ran=False) for test, bug in self.pending().items()]
        every, first = self.transcripts, self.transcripts[0]
        collected = {re.sub(r"\[.*", "", test).rpartition("::")[2] for test in self.tests or ()}
        missed = [name for name in self.outline.bug_tests if self.tests and name not in collected]
        doubts = [Doubt(f"{name} is marked as a bug test, but pytest did not collect it") for name in missed]
        doubts += [Doubt(self.outline.never_run)] if self.outline.never_run else []
        card = next(filter(None, (each.card for each in every)), None)
        used = [each.used for each in every if each.used is not None]
        return Observation(
            outcomes=(*self.outcomes.values(), *unrun),
            stray=tuple(self.stray),
            untestable=self.untestable,
            wrong_code=next(filter(None, (each.wrong_code for each in every)), None),
            doubts=(*doubts, *(doubt for each in every for doubt in each.doubts)),
            reached=frozenset(statement for each in every for statement in each.reached),
            notes=tuple(dict.fromkeys(note for each in every for note in each.notes)),
            simulated=tuple(dict.fromkeys(what for each in every for what in each.simulated)),
            used_cuda=True if card else False if all(each.finished for each in every) else None,
            card=card,
            asked_for_checkout=any(each.asked_for_checkout for each in every),
            read_stdin=any(each.read_stdin for each in every),
            measured=_merged([each.measured for each in every]),
            python=first.python,
            fuzzed=tuple(first.fuzzed),
            checked_values=first.checked_values,
            used=frozenset[tuple[str, str]]().union(*used) if len(used) == len(every) else None,
            coverage=tuple(file for each in every for file in each.coverage),
        )


def _merged(processes: list[dict[str, Any]]) -> dict[str, Any]:
    """Each bug test of a module is measured in a process of its own."""
    merged: dict[str, Any] = {}
    for measured in filter(None, processes):
        from reproof.guest.measures import add_to

        add_to(merged, measured)
    return merged
