"""One point of an axis, judged."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from reproof.execution.repeats import is_strained
from reproof.execution.result import RunResult
from reproof.guest.kinds.signature import Signature
from reproof.protocol.codec import portable
from reproof.protocol.events import Use
from reproof.protocol.failure import Limit
from reproof.protocol.obstacles import Obstacle, check_cause
from reproof.repro.bug import Evidence
from reproof.repro.requirements import minor_of
from reproof.search.traceback_text import traceback_text
from reproof.verdict.evidence import TestRecord, records_of, shortfall
from reproof.verdict.judge import JUDGED, Judgement, Verdict

_LONGEST_FAILURE = 2000  # characters

RecordsOfARepeat = dict[str | None, TestRecord]


@portable
class Gap(enum.StrEnum):
    """Why a point has no verdict."""

    NOT_SELECTED = "not-selected"
    TOO_LARGE = "too-large"
    UNFINISHED = "unfinished"
    ERROR = "error"


@portable
@dataclass(frozen=True)
class Probe:
    """What is worth keeping of a run."""

    version: str
    verdict: Verdict
    reason: str
    python: str | None = None  # None where nothing ran
    failure: str = ""
    matches: int = 0  # repeats that reproduced
    repeats: int = 0
    packages: dict[str, str] = field(default_factory=dict)
    simulated: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    offered: Signature | None = None  # what would match its bug test's failure
    log: str | None = None
    cached: bool = False
    traceback: str = ""
    platform: str | None = None
    device: str | None = None
    evidence: Evidence | None = None  # what a pass must show, where this run had the bug
    held_to: Evidence | None = None  # what this run had to show
    lacked: str | None = None  # the input that was missing
    figure: str = ""  # the time or the memory that was measured
    gap: Gap | None = None  # the run itself broke, or was held back
    loaded: tuple[str, ...] = ()  # files of the packages or of the checkout, where that was asked for
    has_passed: bool = False  # its bug tests passed, even if that pass does not count
    may_be_no_bug: bool = False  # it reproduced only by an exception that the repro demands
    records: tuple[RecordsOfARepeat, ...] = ()  # what the repeats that passed have done
    limit: Limit | None = None  # at which it was stopped
    strained: bool = False  # it failed in a way that other work on the machine could have caused
    is_unchecked: bool = False  # it passed on another Python than its bad neighbour, and no Python runs both
    cause: Obstacle | None = None  # why it is `different` or `untestable`

    def __post_init__(self) -> None:
        check_cause(self.verdict not in JUDGED, self.cause)

    @classmethod
    def of(cls, version: str, result: RunResult) -> Self:
        failure = result.judgement.failure
        matches, repeats = result.tally
        return cls(
            version=version,
            verdict=result.verdict,
            reason=result.reason,
            cause=result.cause,
            python=result.python,
            failure=_failure_text(result.judgement),
            matches=matches,
            repeats=repeats,
            packages=result.packages,
            simulated=result.simulated,
            notes=result.notes,
            offered=result.offered,
            log=str(result.log) if result.log else None,
            traceback=traceback_text(failure) if failure else "",
            platform=result.platform,
            device=result.device,
            evidence=result.evidence,
            held_to=result.experiment.bug.evidence,
            figure=result.observation.figure,
            lacked=result.judgement.lacked,
            has_passed=result.has_passed,
            may_be_no_bug=result.may_be_no_bug,
            records=_records_of_passes(result),
            limit=failure.limit if failure else None,
            strained=is_strained(failure),
            loaded=_loaded_files(result),
        )

    @property
    def tally(self) -> tuple[int, int]:
        return self.matches, self.repeats

    @property
    def minor(self) -> str | None:
        return minor_of(self.python) if self.python else None

    def stands_under(self, evidence: Evidence | None) -> bool:
        """Whether a run that was held to this evidence would have had the same verdict."""
        if self.held_to == evidence:
            return True
        if not self.has_passed:
            is_excused = self.may_be_no_bug and evidence is not None and bool(evidence.expected_errors)
            return not is_excused
        if self.verdict != Verdict.ABSENT or evidence is None or evidence.failed_at:
            return False
        # The earlier evidence may have outweighed some doubts. Only evidence with a failing call does that too.
        if self.held_to and not evidence.has_the_failing_call:
            return False
        return not any(shortfall(evidence, records) for records in self.records)

    def followed_by(self, later: "Probe") -> "Probe":
        """With further repeats of the same point. A match outweighs all, and anything outweighs a pass."""
        keeps_its_verdict = self.verdict == Verdict.REPRODUCED or later.verdict == Verdict.ABSENT
        new_records = tuple(records for records in later.records if records not in self.records)
        return replace(
            self if keeps_its_verdict else later,
            matches=self.matches + later.matches,
            repeats=self.repeats + later.repeats,
            records=self.records + new_records,
            cached=self.cached and later.cached,
        )

    def without_its_pass(self, reason: str, cause: Obstacle) -> "Probe":
        """`untestable` for that reason, if it was `absent`."""
        if self.verdict != Verdict.ABSENT:
            return self
        return replace(self, verdict=Verdict.UNTESTABLE, reason=reason, cause=cause)


def differences(one: Mapping[str, str], other: Mapping[str, str]) -> list[str]:
    """The packages that two environments do not have in the same version."""
    return sorted(name for name in one.keys() | other.keys() if one.get(name) != other.get(name))


def _failure_text(judgement: Judgement) -> str:
    raised = judgement.raised
    if raised is None:
        return str(judgement.failure or "")
    return f"{raised.name}: {raised.message.strip()}"[:_LONGEST_FAILURE]


def _records_of_passes(result: RunResult) -> tuple[RecordsOfARepeat, ...]:
    distinct: list[RecordsOfARepeat] = []
    for observation, verdict in zip(result.observations, result.repeats, strict=True):
        records = records_of(observation)
        if verdict == Verdict.ABSENT and records not in distinct:
            distinct.append(records)
    return tuple(distinct)


def _loaded_files(result: RunResult) -> tuple[str, ...]:
    paths: set[str] = set()
    for observation in result.observations:
        paths.update(path for use, path in observation.used or () if use == Use.LOAD)
    return tuple(paths)
