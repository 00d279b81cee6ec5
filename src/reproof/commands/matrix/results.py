"""Repros by releases: what a matrix is asked for, and what it answers."""

from dataclasses import dataclass, field

from reproof.errors import ReproofError, UsageError
from reproof.guest.kinds.signature import Signature
from reproof.protocol.obstacles import Obstacle, check_cause
from reproof.repro.experiment import Experiment
from reproof.repro.overrides import Overrides
from reproof.repro.values import Repro
from reproof.search.probe import Gap, Probe
from reproof.search.problems import NextStep
from reproof.verdict.judge import Verdict


@dataclass(frozen=True, kw_only=True)
class Workload:
    """How much of a matrix to run, and where."""

    newest: int | None = None  # releases of each package, besides the pinned one
    max_download: float = 1.0  # gigabytes, on each machine
    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        for flag, count in (("--newest", self.newest), ("--jobs", self.jobs)):
            if count is not None and count < 1:
                raise UsageError(f"{flag}: {count} is too few; give 1 or more")
        if not self.max_download >= 0:
            raise UsageError(f"--max-download: {self.max_download} is not a size; give gigabytes, such as 10")


@dataclass(frozen=True)
class Cell:
    version: str
    probe: Probe | None = None
    gap: Gap | None = None
    why: str = ""  # the gap, in words
    yanked: bool = False
    deps: str | None = None  # the dependencies that it ran with, which are not always its row's

    @property
    def verdict(self) -> Verdict | None:
        return self.probe.verdict if self.probe else None


@dataclass(frozen=True, kw_only=True)
class Row:
    """One repro across the releases of its package."""

    repro: Repro
    package: str | None = None
    pinned: str | None = None
    cells: tuple[Cell, ...] = ()  # in version order
    deps: str = "dated"
    learned: Signature | None = None
    problem: str | None = None  # why the row says nothing about the bug
    cause: Obstacle | None = None  # of the problem
    advice: NextStep | None = None  # what may mend that
    error: str | None = None  # what broke before any cell could run
    notes: tuple[str, ...] = ()
    experiment: Experiment | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        check_cause(bool(self.problem), self.cause)


@dataclass(frozen=True)
class Matrix:
    rows: tuple[Row, ...]
    overrides: Overrides
    complete: bool = True
    seconds: float = 0.0
    failure: ReproofError | None = None  # why no row at all could be searched


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the cells that were finished by then."""

    def __init__(self, so_far: Matrix) -> None:
        super().__init__()
        self.so_far = so_far
