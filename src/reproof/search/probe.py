"""One point of an axis, judged."""

import enum
from dataclasses import dataclass, field, replace
from typing import Self

from reproof.execution.repeats import is_strained
from reproof.execution.result import RunResult
from reproof.guest.kinds.signature import Signature
from reproof.protocol.codec import portable
from reproof.protocol.events import Use
from reproof.protocol.failure import Failure, Frame, Limit
from reproof.repro.bug import Evidence
from reproof.repro.requirements import minor_of
from reproof.verdict.evidence import TestRecord, records_of, shortfall
from reproof.verdict.judge import Verdict

_FRAMES, _EXCEPTIONS, _MESSAGE = 40, 4, 4000  # how much of a traceback is kept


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
    python: str | None = None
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
    has_passed: bool = False  # its bug tests did, whatever that was worth
    may_be_no_bug: bool = False  # it reproduced only by an exception that the repro demands
    records: tuple[dict[str | None, TestRecord], ...] = ()  # what each repeat that passed has done
    limit: Limit | None = None  # at which it was stopped
    strained: bool = False  # it failed in a way that other work on the machine could have caused
    is_unchecked: bool = False  # it passed on another Python than its bad neighbour, and no Python runs both

    @classmethod
    def of(cls, version: str, result: RunResult) -> Self:
        failure, raised = result.judgement.failure, result.judgement.raised
        return cls(
            version=version,
            verdict=result.verdict,
            reason=result.reason,
            python=result.python,
            failure=f"{raised.name}: {raised.message.strip()}"[:2000] if raised else str(failure or ""),
            matches=result.tally[0],
            repeats=result.tally[1],
            packages=result.packages,
            simulated=result.simulated,
            notes=result.notes,
            offered=result.offered,
            log=str(result.log) if result.log else None,
            traceback=_traceback(failure) if failure else "",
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
            loaded=tuple({path for each in result.observations for use, path in each.used or () if use == Use.LOAD}),
        )

    def stands_under(self, evidence: Evidence | None) -> bool:
        """Whether a run that was held to this evidence would have had the same verdict."""
        if self.held_to == evidence:
            return True
        if not self.has_passed:
            return not (self.may_be_no_bug and evidence and evidence.expected_errors)
        if self.verdict != Verdict.ABSENT or evidence is None or evidence.failed_at:
            return False
        # Only a failing call settles the doubts that an earlier one has settled.
        if self.held_to and not evidence.has_the_failing_call:
            return False
        return not any(shortfall(evidence, records) for records in self.records)

    def followed_by(self, more: "Probe") -> "Probe":
        """With further repeats of the same point. A match outweighs all, and anything outweighs a pass."""
        speaker = self if self.verdict == Verdict.REPRODUCED or more.verdict == Verdict.ABSENT else more
        return replace(
            speaker,
            matches=self.matches + more.matches,
            repeats=self.repeats + more.repeats,
            records=self.records + more.records[:1],
            cached=self.cached and more.cached,
        )

    @property
    def tally(self) -> tuple[int, int]:
        return self.matches, self.repeats

    @property
    def minor(self) -> str | None:
        return minor_of(self.python) if self.python else None


def differences(one: dict[str, str], other: dict[str, str]) -> list[str]:
    """The packages that two environments do not have in the same version."""
    return sorted(name for name in one.keys() | other.keys() if one.get(name) != other.get(name))


def _records_of_passes(result: RunResult) -> tuple[dict[str | None, TestRecord], ...]:
    records: list[dict[str | None, TestRecord]] = []
    for seen, verdict in zip(result.observations, result.repeats, strict=True):
        if verdict == Verdict.ABSENT and records_of(seen) not in records:
            records.append(records_of(seen))
    return tuple(records)


def _traceback(failure: Failure) -> str:
    if not failure.chain:
        return "\n".join([*_stack(failure.stack), f"The process {failure.ending}"])
    blocks = [
        "\n".join([*_stack(raised.frames), f"{raised.name}: {raised.message.strip()[:_MESSAGE]}".removesuffix(": ")])
        for raised in reversed([each for each in failure.chain if not each.quoted][:_EXCEPTIONS])
    ]
    return "\n\nThis led to:\n\n".join(blocks)


def _stack(frames: tuple[Frame, ...]) -> list[str]:
    shown = [
        f'  File "{frame.path}", line {frame.line}, in {frame.function}\n    {frame.source[:300]}'.rstrip()
        for frame in frames
        if not frame.is_runner
    ]
    if len(shown) > _FRAMES:
        shown[_FRAMES // 2 : -_FRAMES // 2] = [f"  ... {len(shown) - _FRAMES} more frames"]
    return ["Traceback (most recent call last):", *shown] if shown else []
