"""What happened in one run of a repro, before any judgement."""

from dataclasses import dataclass
from typing import Any

from reproof.guest.raised import Frame, Raised


@dataclass(frozen=True)
class Failure:
    """An exception chain, or one of the ways in which a process ends."""

    chain: tuple[Raised, ...] = ()
    signal: str | None = None  # never a kill of ours
    hung: bool = False
    ending: str = ""  # in words, for all but an exception
    stack: tuple[Frame, ...] = ()

    def __str__(self) -> str:
        if not self.chain:
            return self.ending
        message = self.chain[0].message.strip().partition("\n")[0]
        return f"{self.chain[0].name}: {message}" if message else self.chain[0].name


@dataclass(frozen=True)
class Outcome:
    """One test's fate. A plain script is one bug test."""

    test: str
    bug: bool
    failures: tuple[Failure, ...] = ()
    skipped: str | None = None
    ran: bool = True
    shape_only: bool = False

    @property
    def status(self) -> str:
        if self.failures:
            return "failed"
        if not self.ran:
            return "not run"
        return "passed" if self.skipped is None else "skipped"


@dataclass(frozen=True)
class Coverage:
    """The lines of a file that ran."""

    path: str
    lines: frozenset[int] = frozenset()
    after_imports: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Observation:
    outcomes: tuple[Outcome, ...] = ()
    stray: tuple[Failure, ...] = ()  # failures that belong to no test
    untestable: str | None = None  # why nothing ran
    simulated: tuple[str, ...] = ()
    used_cuda: bool | None = None  # None where the process died before it could say
    card: str | None = None  # the one that it used
    asked_for_checkout: bool = False
    python: str | None = None
    fuzzed: tuple[dict[str, Any], ...] = ()  # what a campaign reported
    # Only where they were watched for:
    read: frozenset[str] = frozenset()  # the user's own files
    written: frozenset[str] = frozenset()
    coverage: tuple[Coverage, ...] = ()  # for each process, and each file that it used
