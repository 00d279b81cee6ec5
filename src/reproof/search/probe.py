"""One release or commit, judged."""

import re
from dataclasses import dataclass, field
from typing import Any, Self

from reproof.guest.raised import Frame
from reproof.guest.signature import Signature
from reproof.guest.observation import Failure
from reproof.verdict.learning import signature_for
from reproof.execution.result import RunResult
from reproof.verdict.judge import Verdict

_FRAMES, _EXCEPTIONS, _MESSAGE = 40, 4, 4000  # how much of a traceback is kept
_STRAIN = re.compile(r"^timed out|SIGKILL|MemoryError|out of memory|Cannot allocate memory", re.IGNORECASE)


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

    @classmethod
    def of(cls, version: str, result: RunResult) -> Self:
        failure, raised = result.judgement.failure, result.judgement.raised
        return cls(
            version=version,
            verdict=result.verdict,
            reason=result.reason,
            python=result.python,
            failure=f"{raised.name}: {raised.message.strip()}"[:2000] if raised else str(failure or ""),
            matches=result.repeats.count(Verdict.REPRODUCED),
            repeats=len(result.repeats),
            packages=result.packages,
            simulated=result.simulated,
            notes=result.notes,
            offered=signature_for(failure, version)
            if failure and result.bug_test_failed and not result.judgement.lacked
            else None,
            log=str(result.log) if result.log else None,
            traceback=_traceback(failure) if failure else "",
            platform=result.platform,
            device=result.device,
        )

    @classmethod
    def remembered(cls, facts: dict[str, Any]) -> Self:
        """From its fields, as they come back from JSON."""
        facts = facts | {"verdict": Verdict(facts["verdict"]), "cached": True}
        facts |= {"simulated": tuple(facts["simulated"]), "notes": tuple(facts["notes"])}
        facts["offered"] = facts["offered"] and Signature(*facts["offered"])
        return cls(**facts)

    @property
    def strained(self) -> bool:
        """Whether it failed in a way that other work on the machine could have caused."""
        return self.verdict in (Verdict.REPRODUCED, Verdict.DIFFERENT) and bool(_STRAIN.search(self.failure))

    @property
    def minor(self) -> str | None:
        return ".".join(self.python.split(".")[:2]) if self.python else None


def differences(one: dict[str, str], other: dict[str, str]) -> list[str]:
    """The packages that two environments do not have in the same version."""
    return sorted(name for name in one.keys() | other.keys() if one.get(name) != other.get(name))


def _traceback(failure: Failure) -> str:
    if not failure.chain:
        return "\n".join([*_stack(failure.stack), f"The process {failure.ending}"])
    blocks = [
        "\n".join([*_stack(raised.frames), f"{raised.name}: {raised.message.strip()[:_MESSAGE]}".removesuffix(": ")])
        for raised in reversed(failure.chain[:_EXCEPTIONS])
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
