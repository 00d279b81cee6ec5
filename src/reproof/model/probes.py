"""One release or commit, judged."""

from dataclasses import dataclass, field
from typing import Self

from reproof.guest.signature import Signature
from reproof.model.offer import signature_for
from reproof.model.results import RunResult
from reproof.model.verdict import Verdict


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
            offered=signature_for(failure, version) if failure and result.bug_test_failed else None,
            log=str(result.log) if result.log else None,
        )

    @property
    def minor(self) -> str | None:
        return ".".join(self.python.split(".")[:2]) if self.python else None


def differences(one: dict[str, str], other: dict[str, str]) -> list[str]:
    """The packages that two environments do not have in the same version."""
    return sorted(name for name in one.keys() | other.keys() if one.get(name) != other.get(name))
