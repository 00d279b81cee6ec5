"""What happened in one run of a repro, before any judgement. Python 3.7 and up."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from reproof.protocol.failure import Failure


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
class Doubt:
    """Why the bug may not have had its chance."""

    reason: str
    weak: bool = True  # it falls where the statement that fails on the bad side is seen to run


@dataclass(frozen=True)
class Observation:
    outcomes: tuple[Outcome, ...] = ()
    stray: tuple[Failure, ...] = ()  # failures that belong to no test
    untestable: str | None = None  # why nothing ran
    wrong_code: str | None = None  # what ran in the place of the code under test
    disk_full: bool = False
    read_stdin: bool = False
    doubts: tuple[Doubt, ...] = ()
    reached: frozenset[int] = frozenset()  # of the statements that were asked about
    notes: tuple[str, ...] = ()
    simulated: tuple[str, ...] = ()
    used_cuda: bool | None = None  # None where the process died before it could say
    card: str | None = None  # the one that it used
    asked_for_checkout: bool = False
    python: str | None = None
    fuzzed: tuple[dict[str, Any], ...] = ()  # what a campaign reported
    # Only where they were watched for:
    checked_values: str | None = None  # a digest of the values that a script's failed check compared
    used: frozenset[tuple[str, str]] | None = frozenset()  # how, and which of the user's files. None: too many to tell
    measured: dict[str, Any] = field(default_factory=dict)  # the fields of `Measures`
    figure: str = ""  # what a signature kind measured, in words
    coverage: tuple[Coverage, ...] = ()  # for each process, and each file that it used
