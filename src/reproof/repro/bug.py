"""What is known about the bug so far. A search adds to it, and each later run is held against it."""

from dataclasses import dataclass

from reproof.guest.kinds.signature import Signature
from reproof.protocol.codec import portable
from reproof.protocol.failure import Frame
from reproof.repro.environment import EnvironmentSpec


@portable
@dataclass(frozen=True)
class Evidence:
    """What a pass must be seen to run. It has only what a pass does not imply, so for most repros it is empty."""

    test: str | None = None  # the bug test that must pass
    statements: tuple[tuple[int, int], ...] = ()  # each one's number, as `statements_of` counts, and its line
    failed_at: tuple[Frame, ...] = ()  # for a bug that raises nothing: the line that printed or made what is wrong


@dataclass(frozen=True)
class KnownBug:
    signatures: tuple[Signature, ...] = ()
    repeats: int = 1
    learned: Signature | None = None
    evidence: Evidence | None = None  # None until the bug has been seen
    until_match: bool = False  # the repeats are there to confirm a pass, so the first match ends them
    # Where a search has its own way to a release that a signature compares with: its name and spec, best first.
    references: tuple[tuple[str, EnvironmentSpec], ...] = ()
