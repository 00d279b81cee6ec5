"""What a fuzz campaign is given, and what it finds."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reproof.errors import UsageError
from reproof.protocol.obstacles import Obstacle, check_cause
from reproof.repro.environment import Environment
from reproof.repro.values import Repro

_MOST_DETAILED = 3  # lengths for which the count of tried orders is given


@dataclass(frozen=True, kw_only=True)
class Effort:
    seconds: float = 300  # from the end of the imports and the build, shrinking included
    examples: int = 200
    seed: int = 0
    keep_going: bool = False  # past the first finding
    fresh: bool = False  # replay no saved finding
    out: Path | None = None  # where findings are saved; by default in the cache
    # Go on past `examples` until every order of operations has been tried. By default, unless `examples` was changed.
    finish_orders: bool | None = None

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


@dataclass(frozen=True)
class Covered:
    """The orders of operations that were tried, each with some inputs."""

    operations: tuple[str, ...]
    orders: tuple[int, ...]  # how many of one call, of two calls and so on ran in isolation
    screened: int  # further sequences, on rebuilt objects that shared a process
    screened_orders: tuple[int, ...]

    def __str__(self) -> str:
        text = self._in_words(self.orders, f" of {', '.join(self.operations)}")
        if not self.screened:
            return text
        text += f"\n{self.screened} more sequences shared a process"
        if self._whole_length(self.screened_orders) > self._whole_length(self.orders):
            text += f": {self._in_words(self.screened_orders)}"
        return text

    def _whole_length(self, counts: tuple[int, ...]) -> int:
        """The length up to which every order was tried."""
        return sum(count == len(self.operations) ** length for length, count in enumerate(counts, start=1))

    def _in_words(self, counts: tuple[int, ...], of_names: str = "") -> str:
        whole_length = self._whole_length(counts)
        partial = list(enumerate(counts, start=1))[whole_length:]
        details = [f"{count} of {len(self.operations) ** length} of length {length}" for length, count in partial]
        details = details[:_MOST_DETAILED]
        longer_lengths = [length for length, count in partial[_MOST_DETAILED:] if count]
        if longer_lengths:
            details.append(f"some up to length {longer_lengths[-1]}")
        if not whole_length:
            return f"orders{of_names}: {', '.join(details)}"
        every_order = f"every order{of_names} up to length {whole_length}"
        return f"{every_order}; {', '.join(details)}" if details else every_order


@dataclass(frozen=True, kw_only=True)
class Fuzzing:
    repro: Repro
    environment: Environment | None = None
    examples: int = 0
    findings: tuple[Finding, ...] = ()
    problem: str | None = None  # why a lack of findings says nothing
    cause: Obstacle | None = None  # of the problem
    about: str | None = None
    out_of_time: bool = False
    notes: tuple[str, ...] = ()
    log: Path | None = None
    seconds: float = 0.0
    covered: Covered | None = None

    def __post_init__(self) -> None:
        check_cause(bool(self.problem), self.cause)

    @property
    def clean(self) -> bool | None:
        """None for "cannot tell"."""
        if self.findings:
            return False
        return None if self.problem else True
