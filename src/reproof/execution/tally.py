"""Adds up what the processes of one repeat said, into one `Observation`."""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from reproof.execution.transcript import Transcript
from reproof.protocol.events import CollectedTest, Doubt, FileUsed
from reproof.protocol.failure import Failure
from reproof.protocol.measures import Measures
from reproof.repro.values import Outline
from reproof.verdict.calls import Calls
from reproof.verdict.observation import Observation, Outcome

IMPORT = "the import"


@dataclass
class Tally:
    outline: Outline
    one_bug_test: bool  # each bug test has a process of its own
    only: Sequence[str] | None = None  # the tests that were asked for, where that is not all
    collected: tuple[CollectedTest, ...] = ()
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    stray: list[Failure] = field(default_factory=list)
    untestable: str | None = None
    transcripts: list[Transcript] = field(default_factory=list)
    calls: Calls = Calls()
    _made_progress: bool = True  # the last process has run a test

    def goes_on(self) -> bool:
        """After a crash, a new process takes the tests that are left."""
        return not self.transcripts or (self._made_progress and bool(self._pending()))

    def add(self, transcript: Transcript, endings: list[Failure], last_line: str) -> None:
        """While the process's folder is still there."""
        self.transcripts.append(transcript)
        self.untestable = self.untestable or transcript.untestable
        self.collected = self.collected or transcript.collected
        self.calls += transcript.calls.calls(transcript.path.parent, transcript.output)
        outcomes = [*transcript.outcomes, *filter(None, [transcript.current])]
        self._made_progress = any(outcome.test not in self.outcomes for outcome in outcomes)
        self.outcomes.update({outcome.test: outcome for outcome in outcomes})

        late = transcript.loose + endings
        if transcript.current and endings:
            self._blame(transcript.current.test, endings)
            self.stray += transcript.loose
        elif outcomes and (self.one_bug_test or self.outline.is_script):
            self._blame(outcomes[-1].test, late)  # a crash at exit: the process ran nothing else of its kind
        elif outcomes or len(self.transcripts) > 1:
            self.stray += late
        elif transcript.importing and late and not transcript.collected:
            self.outcomes[IMPORT] = Outcome(IMPORT, bug=True, failures=tuple(late))
            self.outcomes.update({name: Outcome(name, bug=False, ran=False) for name in self.outline.controls})
        elif not transcript.importing and not self.untestable:
            self.untestable = f"the repro never started: {endings[-1] if endings else 'pytest stopped'}: {last_line}"
        else:
            self.stray += late

    def observation(self) -> Observation:
        unrun = [Outcome(test.name, test.is_bug, ran=False) for test in self._pending()]
        parts = self.transcripts
        notes = [note for part in parts for note in part.notes]
        simulated = [what for part in parts for what in part.simulated]
        coverage = [file for part in parts for file in part.coverage]
        measured = functools.reduce(Measures.plus, (part.measured for part in parts))
        wrong_code = _first(part.wrong_code for part in parts)
        card = _first(part.card for part in parts)
        can_tell_of_cuda = card is not None or all(part.finished for part in parts)
        return Observation(
            outcomes=(*self.outcomes.values(), *unrun),
            collected=self.collected,
            stray=tuple(self.stray),
            untestable=self.untestable,
            wrong_code=wrong_code,
            doubts=tuple(self._doubts()),
            calls=self.calls,
            notes=tuple(dict.fromkeys(notes)),
            simulated=tuple(dict.fromkeys(simulated)),
            used_cuda=card is not None if can_tell_of_cuda else None,
            card=card,
            asked_for_checkout=any(part.asked_for_checkout for part in parts),
            read_stdin=any(part.read_stdin for part in parts),
            measured=measured,
            python=parts[0].python,
            campaign=tuple(parts[0].campaign),
            checked_values=parts[0].checked_values,
            used=self._files_used(),
            coverage=tuple(coverage),
        )

    def _pending(self) -> list[CollectedTest]:
        chosen = (test for test in self.collected if self.only is None or test.name in self.only)
        return [test for test in chosen if test.name not in self.outcomes]

    def _blame(self, test: str, failures: list[Failure]) -> None:
        self.outcomes[test] = replace(self.outcomes[test], failures=(*self.outcomes[test].failures, *failures))

    def _doubts(self) -> Iterator[Doubt]:
        functions = {re.sub(r"\[.*", "", test.name).rpartition("::")[2] for test in self.collected}
        for name in self.outline.bug_tests:
            if self.collected and name not in functions:
                yield Doubt(f"{name} is marked as a bug test, but pytest did not collect it")
        if self.outline.left_out:
            yield Doubt(self.outline.left_out, weak=False)
        for transcript in self.transcripts:
            yield from transcript.doubts

    def _files_used(self) -> frozenset[FileUsed] | None:
        used: set[FileUsed] = set()
        for transcript in self.transcripts:
            if transcript.used is None or not transcript.has_kernels_list:
                return None
            used |= transcript.used
        return frozenset(used)


def _first(texts: Iterable[str | None]) -> str | None:
    return next(filter(None, texts), None)
