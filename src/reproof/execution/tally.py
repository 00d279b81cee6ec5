"""Adds up what the processes of one repeat said, into one `Observation`."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from reproof.execution.transcript import Transcript
from reproof.protocol.events import CollectedTest, Doubt
from reproof.protocol.failure import Failure
from reproof.protocol.measures import Measures
from reproof.repro.values import Outline
from reproof.verdict.observation import Observation, Outcome

IMPORT = "the import"


@dataclass
class Tally:
    outline: Outline
    isolated: bool  # each bug test has a process of its own
    only: Sequence[str] | None = None  # the tests that were asked for, where that is not all
    collected: tuple[CollectedTest, ...] = ()
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    stray: list[Failure] = field(default_factory=list)
    untestable: str | None = None
    transcripts: list[Transcript] = field(default_factory=list)
    _before: int = -1  # outcomes before the last process

    def pending(self) -> dict[str, bool]:
        """The tests that are still to run, and whether each is a bug test."""
        waiting = (test for test in self.collected if test.name not in self.outcomes)
        return {test.name: test.is_bug for test in waiting if self._is_chosen(test.name)}

    def _is_chosen(self, test: str) -> bool:
        return self.only is None or test in self.only

    def goes_on(self) -> bool:
        """After a crash, a new process takes the tests that are left."""
        return not self.transcripts or (len(self.outcomes) > self._before and bool(self.pending()))

    def add(self, transcript: Transcript, endings: list[Failure], last_line: str) -> None:
        self._before = len(self.outcomes)
        self.transcripts.append(transcript)
        self.untestable = self.untestable or transcript.untestable
        self.collected = self.collected or transcript.collected
        first = len(self.transcripts) == 1
        outcomes = transcript.outcomes + ([transcript.current] if transcript.current else [])
        self.outcomes.update({outcome.test: outcome for outcome in outcomes})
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
            self.outcomes.update({name: Outcome(name, bug=False, ran=False) for name in self.outline.controls})
        elif not transcript.importing and not self.untestable:
            self.untestable = f"the repro never started: {endings[-1] if endings else 'pytest stopped'}: {last_line}"
        else:
            self.stray += late

    def _blame(self, test: str, failures: list[Failure]) -> None:
        self.outcomes[test] = replace(self.outcomes[test], failures=(*self.outcomes[test].failures, *failures))

    def observation(self) -> Observation:
        unrun = [Outcome(test, bug, ran=False) for test, bug in self.pending().items()]
        every, first = self.transcripts, self.transcripts[0]
        collected = {re.sub(r"\[.*", "", test.name).rpartition("::")[2] for test in self.collected}
        missed = [name for name in self.outline.bug_tests if self.collected and name not in collected]
        doubts = [Doubt(f"{name} is marked as a bug test, but pytest did not collect it") for name in missed]
        doubts += [Doubt(self.outline.never_run)] if self.outline.never_run else []
        doubts += [Doubt(self.outline.left_out, weak=False)] if self.outline.left_out else []
        card = next(filter(None, (each.card for each in every)), None)
        used = [each.used for each in every if each.used is not None]
        return Observation(
            outcomes=(*self.outcomes.values(), *unrun),
            collected=self.collected,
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
            measured=functools.reduce(Measures.plus, (each.measured for each in every)),
            python=first.python,
            campaign=tuple(first.campaign),
            checked_values=first.checked_values,
            used=frozenset(use for each in used for use in each) if len(used) == len(every) else None,
            coverage=tuple(file for each in every for file in each.coverage),
        )
