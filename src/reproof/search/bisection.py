"""What bisecting releases and bisecting commits share: the question, the loop and the answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from reproof.search import boundary
from reproof.search.boundary import Answer, Search
from reproof.errors import UsageError
from reproof.guest.signature import Signature
from reproof.repro.overrides import Overrides
from reproof.search.probe import Probe
from reproof.repro.values import Repro
from reproof.verdict.judge import Verdict

DEPS = ("dated", "latest")
_ANSWERS = {Verdict.REPRODUCED: Answer.BAD, Verdict.ABSENT: Answer.GOOD}


@dataclass(frozen=True, kw_only=True)
class Scope:
    """Which releases or commits to look at, and how."""

    first: str | None = None  # --from
    last: str | None = None  # --to
    bad: str | None = None
    deps: str | None = None  # None: dated, unless the bug shows only with the latest
    pre: bool = False
    index: str | None = None
    companions: tuple[str, ...] = ()
    budget: int = 32
    fresh: bool = False

    def __post_init__(self) -> None:
        if self.deps not in (None, *DEPS):
            raise UsageError(f"--deps: {self.deps!r} is not known; choose from {', '.join(DEPS)}")
        if self.budget < 2:
            raise UsageError(f"--budget: {self.budget} is too small; give 2 or more")


@dataclass(frozen=True)
class Window:
    last_good: str | None
    first_bad: str
    last_bad: str
    first_fixed: str | None
    untested: tuple[str, ...]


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
    notes: tuple[str, ...] = ()
    of_commits: bool = False
    seconds: float = 0.0

    @property
    def windows(self) -> list[Window]:
        found = boundary.windows(len(self.versions), answers(self.versions, self.ruled_out | self.probes))

        def name(index: int | None) -> str | None:
            return None if index is None else self.versions[index]

        return [
            Window(
                name(each.last_good),
                self.versions[each.first_bad],
                self.versions[each.last_bad],
                name(each.first_fixed),
                tuple(self.versions[index] for index in each.untested),
            )
            for each in found
        ]

    @property
    def not_run(self) -> list[str]:
        return [version for version in self.versions if version not in self.probes and version not in self.ruled_out]

    @property
    def found(self) -> bool | None:
        """Whether a bad release was found. None where nothing could be judged."""
        verdicts = {probe.verdict for probe in self.probes.values()}
        if self.problem or not verdicts & _ANSWERS.keys():
            return None
        return Verdict.REPRODUCED in verdicts


Watcher = Callable[[Bisection], None]


def unwatched(_: Bisection) -> None:
    """A bisection that nobody follows as it goes."""


def answers(versions: Sequence[str], probes: dict[str, Probe]) -> dict[int, Answer]:
    places = enumerate(versions)
    return {i: _ANSWERS.get(probes[version].verdict, Answer.UNKNOWN) for i, version in places if version in probes}


def search(
    versions: Sequence[str],
    probes: dict[str, Probe],
    seed: str | None,
    budget: int,
    probe: Callable[[str, list[str]], Probe],
) -> None:
    """Add to `probes` until every edge is found. `probe` also gets the versions that are likely to come next."""
    plan = Search(len(versions), versions.index(seed) if seed in versions else None, budget)
    while (index := plan.next_probe(known := answers(versions, probes))) is not None:
        guesses = [plan.next_probe(known | {index: answer}) for answer in (Answer.BAD, Answer.GOOD)]
        likely = [versions[guess] for guess in dict.fromkeys(guesses) if guess is not None]
        probes[versions[index]] = probe(versions[index], likely)
