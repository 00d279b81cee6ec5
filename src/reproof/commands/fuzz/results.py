"""What a fuzz campaign is given, and what it finds."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reproof.errors import UsageError
from reproof.repro.environment import Environment
from reproof.repro.values import Repro


@dataclass(frozen=True, kw_only=True)
class Effort:
    seconds: float = 300  # from the end of the imports and the build, shrinking included
    examples: int = 200
    seed: int = 0
    keep_going: bool = False  # past the first finding
    fresh: bool = False  # replay no saved finding
    out: Path | None = None  # where findings are saved; by default in the cache

    def __post_init__(self) -> None:
        if not 0 < self.seconds < float("inf") or self.examples < 1:
            raise UsageError("--seconds, --examples: must be above 0")


@dataclass(frozen=True)
class Finding:
    broken: str  # the property
    steps: tuple[str, ...]
    detail: str
    attributes: tuple[str, ...]  # that differed from a fresh object's before the last step
    script: Path
    shrunk: bool
    seconds: float
    record: dict[str, Any] = field(repr=False)  # as the guest reported it, for replaying


@dataclass(frozen=True, kw_only=True)
class Fuzzing:
    repro: Repro
    environment: Environment | None = None
    examples: int = 0
    findings: tuple[Finding, ...] = ()
    problem: str | None = None  # why a lack of findings says nothing
    about: str | None = None
    out_of_time: bool = False
    notes: tuple[str, ...] = ()
    log: Path | None = None
    seconds: float = 0.0

    @property
    def clean(self) -> bool | None:
        """None for "cannot tell"."""
        return False if self.findings else None if self.problem else True
