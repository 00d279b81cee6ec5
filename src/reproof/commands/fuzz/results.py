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
        if self.screened:
            more = self._whole(self.screened_orders) > self._whole(self.orders)
            text += (
                f"\n{self.screened} more sequences shared a process"
                + f": {self._in_words(self.screened_orders)}" * more
            )
        return text

    def _whole(self, counts: tuple[int, ...]) -> int:
        """The length up to which every order was tried."""
        return sum(count == len(self.operations) ** length for length, count in enumerate(counts, start=1))

    def _in_words(self, counts: tuple[int, ...], names: str = "") -> str:
        whole = self._whole(counts)
        some = [
            f"{count} of {len(self.operations) ** n} of length {n}" for n, count in enumerate(counts, 1) if n > whole
        ]
        some[3:] = (
            [f"some up to length {max(n for n, count in enumerate(counts, 1) if count)}"]
            if any(counts[whole + 3 :])
            else []
        )
        first = f"every order{names} up to length {whole}" if whole else f"orders{names}"
        return first + ("; " if whole else ": ") * bool(some) + ", ".join(some)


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
    covered: Covered | None = None

    @property
    def clean(self) -> bool | None:
        """None for "cannot tell"."""
        return False if self.findings else None if self.problem else True
