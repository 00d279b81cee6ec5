"""One point of an axis, judged."""

import enum
import re
from dataclasses import dataclass, field
from typing import Self

from reproof.execution.result import RunResult
from reproof.guest.kinds.signature import Signature
from reproof.protocol.codec import portable
from reproof.protocol.events import Use
from reproof.protocol.failure import Failure, Frame
from reproof.repro.bug import Evidence
from reproof.repro.requirements import minor_of
from reproof.verdict.judge import Verdict

_FRAMES, _EXCEPTIONS, _MESSAGE = 40, 4, 4000  # how much of a traceback is kept
_STRAIN = re.compile(r"^timed out|SIGKILL|MemoryError|out of memory|Cannot allocate memory", re.IGNORECASE)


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
            loaded=tuple({path for each in result.observations for use, path in each.used or () if use == Use.LOAD}),
        )

    def stands_under(self, evidence: Evidence | None) -> bool:
        """Whether a run that was held to this evidence would have had the same verdict."""
        if self.held_to == evidence or self.python is None or self.verdict in (Verdict.REPRODUCED, Verdict.DIFFERENT):
            return True
        return self.verdict == Verdict.ABSENT and self.held_to is None and evidence == Evidence()

    @property
    def tally(self) -> tuple[int, int]:
        return self.matches, self.repeats

    @property
    def strained(self) -> bool:
        """Whether it failed in a way that other work on the machine could have caused."""
        return self.verdict in (Verdict.REPRODUCED, Verdict.DIFFERENT) and bool(_STRAIN.search(self.failure))

    @property
    def minor(self) -> str | None:
        return minor_of(self.python) if self.python else None


def differences(one: dict[str, str], other: dict[str, str]) -> list[str]:
    """The packages that two environments do not have in the same version."""
    return sorted(name for name in one.keys() | other.keys() if one.get(name) != other.get(name))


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
