"""What is known about the bug so far. A search adds to it, and each later run is held against it."""

from dataclasses import dataclass

from reproof.guest.kinds.signature import Signature
from reproof.protocol.codec import portable
from reproof.protocol.failure import Frame
from reproof.repro.environment import EnvironmentSpec

AGAINST_LUCK = 3  # runs of each side, by default, before a fix or an edge is believed


@portable
@dataclass(frozen=True)
class NeededCall:
    """A site that ran on the failing side, and that a pass must run too."""

    key: str
    file: str  # its name alone
    line: int
    results: int = 1  # that it must give. 0 where the script expects it to raise, so that entering it is enough
    failed_there: bool = False  # if not, it only ran before the failure
    alternatives: tuple[str, ...] = ()  # sites in the other arm of its `if` or `try`. One of them will do in its place


@portable
@dataclass(frozen=True)
class Evidence:
    """What a pass must show, as learned from a run in which the bug showed."""

    test: str | None = None  # the bug test that failed. None for a script, or a module's import
    calls: tuple[NeededCall, ...] = ()
    tolerated: tuple[str, ...] = ()  # classes of other exceptions that the repro caught there too
    expected_errors: tuple[str, ...] = ()  # sites that the repro expects to raise as the bug does, before the bug
    failed_at: tuple[Frame, ...] = ()  # for a bug that raises nothing: the line that printed or made what is wrong
    shown: str = ""  # what that line printed there

    @property
    def has_the_failing_call(self) -> bool:
        return any(call.failed_there for call in self.calls)


@dataclass(frozen=True)
class KnownBug:
    signatures: tuple[Signature, ...] = ()
    repeats: int = 1
    learned: Signature | None = None
    evidence: Evidence | None = None  # None until the bug has been seen
    recorded: Evidence | None = None  # what the lock has kept of the failing call
    least_repeats: int = 1  # of each side, where a pass is compared with a failure
    first_repeat: int = 0  # the seed to begin with, where earlier repeats have run already
    until_match: bool = False  # the repeats are there to confirm a pass, so the first match ends them
    # Where a search has its own way to a release that a signature compares with: its name and spec, best first.
    references: tuple[tuple[str, EnvironmentSpec], ...] = ()
