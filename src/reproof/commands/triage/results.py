"""What a triage may spend, and what it has found."""

import enum
from dataclasses import dataclass, replace

from reproof.commands.explain.explain import Explanation
from reproof.commands.new.needs import Need
from reproof.commands.new.new import NewRepro
from reproof.errors import UsageError
from reproof.execution.result import RunResult
from reproof.protocol.obstacles import Obstacle
from reproof.search.bisection import Bisection
from reproof.search.probe import Probe
from reproof.search.windows import Window

DOWNLOAD_LIMIT = 2.0  # gigabytes, unless the overrides have `max_download`


class Stage(enum.StrEnum):
    """What follows once the bug has shown."""

    NEWEST = "newest"
    FIX = "fix"  # the search of the later releases
    RELEASES = "releases"
    HUNKS = "hunks"
    COMMIT = "commit"


# Of the budget. Each commit needs a build, while hunks need only runs.
_SHARES = {Stage.HUNKS: 0.05, Stage.COMMIT: 0.1}


@dataclass(frozen=True)
class Budget:
    seconds: float = 300

    def __post_init__(self) -> None:
        if not 0 < self.seconds < float("inf"):
            raise UsageError(f"--seconds: {self.seconds:g} is not a time; give a number above 0")

    def for_narrowing(self, stage: Stage) -> float:
        """The hunks and the commit are extras, so the search for either gets only this many seconds."""
        return self.seconds * _SHARES[stage]


@dataclass(frozen=True)
class Unfinished:
    stage: Stage
    problem: str
    cause: Obstacle


@dataclass(frozen=True)
class Change:
    """Two releases, of which one has the bug."""

    bad: str
    good: str
    is_a_fix: bool  # if not, the good one is the older


@dataclass(frozen=True)
class FoundCommit:
    sha: str
    subject: str


@dataclass(frozen=True, kw_only=True)
class Triage:
    draft: NewRepro
    run: RunResult  # of the repro as it was written
    budget: Budget
    package: str | None = None
    companions: tuple[str, ...] = ()  # the report's other packages, where their pins had to give way
    newest: Probe | None = None
    releases: Bisection | None = None  # the last search that came to its end, since only then are its passes checked
    has_all_releases: bool = False  # if not, that search began at the reported one
    seen_in: frozenset[str] = frozenset()  # releases that had the bug, also in a search that was cut short
    change: Change | None = None  # what `hunks` and `commit` are about
    hunks: Explanation | None = None
    commit: FoundCommit | None = None
    unfinished: tuple[Unfinished, ...] = ()
    seconds: float = 0.0

    @property
    def reported_version(self) -> str | None:
        """The release that the repro ran with."""
        return self.run.packages.get(self.package or "")

    @property
    def needs(self) -> tuple[Need, ...]:
        """What to ask the reporter for. Where the budget allowed no run, reading still shows undefined names."""
        needs = self.draft.needs
        program = self.draft.report.program
        was_not_run = self.run.cause in (Obstacle.OUT_OF_TIME, Obstacle.TOO_LARGE)
        if was_not_run and program.undefined and not program.has_star_import and Need.CODE not in needs:
            return (Need.NAMES, *needs)
        return needs

    @property
    def windows(self) -> list[Window]:
        return self.releases.windows if self.releases else []

    @property
    def has_had_a_lucky_pass(self) -> bool:
        causes = {unfinished.stage: unfinished.cause for unfinished in self.unfinished}
        return causes.get(Stage.RELEASES) == Obstacle.FLAKY

    def without_the_pass_of(self, release: str) -> "Triage":
        """It has failed in a later run. What the search made of its pass is taken back, and so is any other pass."""
        problem = f"{release} passed at first, and showed the bug in a later run"
        newest = self.newest
        if newest and newest.has_passed:
            newest = newest.without_its_pass(problem, Obstacle.FLAKY)
        seen_in = self.seen_in | {release}
        result = replace(self, newest=newest, releases=None, has_all_releases=False, change=None, seen_in=seen_in)
        return result.without(Stage.RELEASES, problem, Obstacle.FLAKY)

    def without(self, stage: Stage, problem: str, cause: Obstacle) -> "Triage":
        return replace(self, unfinished=(*self.unfinished, Unfinished(stage, problem, cause)))
