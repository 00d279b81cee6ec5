"""What a run on the bad side teaches: the bug's signature, what a pass must show, and how many passes it takes."""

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
        learned = replace(bug, signatures=(loosen(seen.offered),), learned=loosen(seen.offered))
        if (seen := run(learned)).verdict == Verdict.ABSENT and bug.repeats < _WHEN_FLAKY:
            seen = run(learned := replace(learned, repeats=_WHEN_FLAKY))
        bug = learned if seen.verdict == Verdict.REPRODUCED else bug
    return replace(bug, evidence=seen.evidence) if seen.verdict == Verdict.REPRODUCED else bug, seen


def repeats_needed(bad: Iterable[Run]) -> int:
    """The passes in a row that these bad runs would give less than 1% of the time; 1 where none of them was flaky.

    The rate is itself uncertain: 1 failure in 3 runs asks for 40 passes, and 30 in 90 for 20.
    """
    flaky = [each.tally for each in bad if 0 < each.tally[0] < each.tally[1]]
    matches, runs = sum(tally[0] for tally in flaky), sum(tally[1] for tally in flaky)
    count, luck = 0, 1.0
    while flaky and luck >= LUCK and count <= MOST_REPEATS:
        luck *= (runs - matches + 1 + count) / (runs + 2 + count)  # Laplace's rule of succession
        count += 1
    return -(-count // 10) * 10 or 1  # in tens, so that a slightly different rate asks for no new run


def confirming(bug: KnownBug, bad: Iterable[Run]) -> KnownBug | None:
    """The bug as a pass must be held against it. None where it is too rare for any pass to count."""
    needed = repeats_needed(bad)
    if needed <= bug.repeats:
        return bug
    return replace(bug, repeats=needed, until_match=True) if needed <= MOST_REPEATS else None


TOO_RARE = f"the bug is so flaky that {MOST_REPEATS} passes could still be luck; make the repro fail more often"
