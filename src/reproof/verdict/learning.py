"""What a run on the bad side teaches: the bug's signature, what a pass must show, and how many passes it takes."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Protocol, TypeVar

from reproof.guest.kinds.signature import Signature
from reproof.repro.bug import Evidence, KnownBug
from reproof.verdict.judge import Verdict

LUCK = 0.01  # the chance with which a pass may be a lucky one
MOST_REPEATS = 300
_WHEN_FLAKY = 10  # repeats, where a learned failure did not come again


class Run(Protocol):
    @property
    def verdict(self) -> Verdict: ...

    @property
    def has_passed(self) -> bool:
        """Whether its bug tests passed, whatever that was worth."""

    @property
    def offered(self) -> Signature | None:
        """What would match its bug test's failure. None where that is no bug, as for a missing input."""

    @property
    def evidence(self) -> Evidence | None: ...

    @property
    def tally(self) -> tuple[int, int]:
        """How many of its repeats reproduced, and how many there were."""


R = TypeVar("R", bound=Run)


def establish(
    run: Callable[[KnownBug], R], bug: KnownBug, loosen: Callable[[Signature], Signature] = lambda offered: offered
) -> tuple[KnownBug, R]:
    """Run a side that is said to be bad. A learned signature counts only once it has matched another run."""
    seen = run(bug)
    if not bug.signatures and seen.offered:
        signature = loosen(seen.offered)
        learned = replace(bug, signatures=(signature,), learned=signature)
        seen = run(learned)
        if seen.has_passed and bug.repeats < _WHEN_FLAKY:
            learned = replace(learned, repeats=_WHEN_FLAKY)
            seen = run(learned)
        if seen.verdict == Verdict.REPRODUCED:
            bug = learned
    if seen.verdict == Verdict.REPRODUCED:
        bug = replace(bug, evidence=seen.evidence)
    return bug, seen


def against_luck(bug: KnownBug) -> KnownBug:
    """With the repeats that each side of a comparison gets. A slowdown is timed over several runs as it is."""
    if any(signature.kind.quiet_machine and signature.references for signature in bug.signatures):
        return bug
    return replace(bug, repeats=max(bug.repeats, bug.least_repeats))


def repeats_needed(bad: Iterable[Run]) -> int:
    """The passes in a row that these bad runs would give less than 1% of the time; 1 where none of them was flaky.

    The rate is itself uncertain: 1 failure in 3 runs asks for 40 passes, and 30 in 90 for 20. Each flaky point of a
    search was one more chance for a lucky edge, so they share the 1%.
    """
    tallies = [run.tally for run in bad]
    flaky = [(matches, runs) for matches, runs in tallies if 0 < matches < runs]
    if not flaky:
        return 1
    matches = sum(matches for matches, _ in flaky)
    runs = sum(runs for _, runs in flaky)
    passes, luck = 0, 1.0
    while luck >= LUCK / len(flaky) and passes <= MOST_REPEATS:
        luck *= (runs - matches + 1 + passes) / (runs + 2 + passes)  # Laplace's rule of succession
        passes += 1
    return math.ceil(passes / 10) * 10  # in tens, so that a slightly different rate asks for no new run


def confirming(bug: KnownBug, bad: Iterable[Run]) -> KnownBug | None:
    """The bug as a pass must be held against it. None where it is too rare for any pass to count."""
    needed = repeats_needed(bad)
    if needed <= bug.repeats:
        return bug
    return replace(bug, repeats=needed, until_match=True) if needed <= MOST_REPEATS else None


TOO_RARE = f"the bug is so flaky that {MOST_REPEATS} passes could still be luck; make the repro fail more often"
