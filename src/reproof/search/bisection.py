"""What a bisection has found."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from reproof.guest.kinds.signature import Signature
from reproof.protocol.obstacles import Obstacle, check_cause
from reproof.repro.overrides import Overrides
from reproof.repro.values import Repro
from reproof.search.probe import Probe
from reproof.search.problems import NextStep
from reproof.search.windows import Window, windows_in
from reproof.verdict.judge import JUDGED, Verdict


@dataclass(frozen=True)
class Blame:
    """What a search between two environments found."""

    changes: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)  # the good and the bad version
    culprits: tuple[str, ...] = ()  # the smallest set of them that brings the bug
    along: tuple[str, ...] = ()  # those that the culprits' requirements force to change too
    mixtures: dict[str, Probe] = field(default_factory=dict)  # "good", "bad", or what was taken from the bad one


@dataclass(frozen=True, kw_only=True)
class CommitSpan:
    """The commits between the two releases of an edge, as their builds tell them."""

    older: str
    newer: str
    first: str  # the commit of the older release
    last: str
    is_the_fix: bool  # the bug went there. Otherwise it came
    is_compiled: bool
    repository: str | None  # its page, where that can show a range of commits


@dataclass(frozen=True, kw_only=True)
class Bisection:
    repro: Repro
    overrides: Overrides
    package: str | None
    versions: tuple[str, ...]  # in order: releases, or commits' hashes
    labels: dict[str, str] = field(default_factory=dict)  # "yanked", or a commit's subject
    probes: dict[str, Probe] = field(default_factory=dict)
    ruled_out: dict[str, Probe] = field(default_factory=dict)  # from metadata alone
    running: str | None = None
    deps: str = "dated"
    learned: Signature | None = None
    problem: str | None = None  # why there is no answer
    cause: Obstacle | None = None  # of the problem
    advice: NextStep | None = None  # what may get one
    notes: tuple[str, ...] = ()
    seconds: float = 0.0
    unit: str = "release"
    stopped: bool = False  # by an error, so that the edges may not be the last word
    blame: Blame | None = None  # between two environments. The releases are then those of a single culprit
    commit_spans: tuple[CommitSpan, ...] = ()

    def __post_init__(self) -> None:
        check_cause(bool(self.problem), self.cause)

    @property
    def culprits(self) -> tuple[str, ...]:
        return self.blame.culprits if self.blame else ()

    @property
    def windows(self) -> list[Window]:
        return windows_in(self.versions, self.ruled_out | self.probes)

    @property
    def not_run(self) -> list[str]:
        return [version for version in self.versions if version not in self.probes and version not in self.ruled_out]

    @property
    def found(self) -> bool | None:
        """Whether a bad release was found. None where nothing could be judged."""
        if self.problem:
            return None
        if self.culprits:
            return True
        verdicts = {probe.verdict for probe in self.probes.values()}
        if verdicts.isdisjoint(JUDGED):
            return None
        return Verdict.REPRODUCED in verdicts

    def stopped_by(self, problem: str) -> "Bisection":
        """An error has ended the search. Its passes count only if it had seen a failure to hold them against."""
        probes = self.probes
        if all(probe.verdict != Verdict.REPRODUCED for probe in probes.values()):
            reason = "it passes, but the search stopped before the bug was seen anywhere"
            probes = {point: probe.without_its_pass(reason, Obstacle.NEVER_FAILED) for point, probe in probes.items()}
        return replace(self, probes=probes, problem=problem, cause=Obstacle.STOPPED, advice=None, stopped=True)


Watcher = Callable[[Bisection], None]


def unwatched(_: Bisection) -> None:
    """A bisection that nobody follows as it goes."""
