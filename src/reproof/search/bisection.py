"""Bisects along any axis, and says what was found."""

import contextlib
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from reproof.environments.cache import eviction
from reproof.errors import Untestable
from reproof.execution.running import check_machine
from reproof.guest.kinds.signature import Signature
from reproof.repro.overrides import Overrides
from reproof.repro.values import Repro
from reproof.search.axis import Axis, Conditions
from reproof.search.boundary import Answer, Halving, spans
from reproof.search.contrast import learn_difference
from reproof.search.engine import Search
from reproof.search.failing_side import failing_side
from reproof.search.lookahead import Lookahead
from reproof.search.probe import Probe
from reproof.search.prober import Prober
from reproof.search.stored import as_at_first
from reproof.verdict.judge import JUDGED, Verdict

_ANSWERS = {Verdict.REPRODUCED: Answer.BAD, Verdict.ABSENT: Answer.GOOD}
_NO_SIGNATURE = "there is no signature, and the two ends do not show which failure is the bug; add --bad"


@dataclass(frozen=True)
class Window:
    last_good: str | None
    first_bad: str
    last_bad: str
    first_fixed: str | None
    untested: tuple[str, ...]


def windows_in(points: Sequence[str], probes: Mapping[str, Probe], infer: bool = True) -> list[Window]:
    """With `infer`, a point between two bad ones that was never run is taken to be bad."""
    known = _answers(points, probes)
    if not infer:
        known = dict.fromkeys(range(len(points)), Answer.UNKNOWN) | known
    windows = []
    for span in spans(len(points), known):
        edges = [None if index is None else points[index] for index in (span.last_good, span.first_fixed)]
        # Python changed across such an edge, and may be what makes the difference. So it is left open.
        unchecked = [edge for edge in edges if edge and probes[edge].is_unchecked]
        last_good, first_fixed = (None if edge in unchecked else edge for edge in edges)
        untested = sorted([*(points[index] for index in span.untested), *unchecked], key=points.index)
        windows.append(Window(last_good, points[span.first_bad], points[span.last_bad], first_fixed, tuple(untested)))
    return windows


@dataclass(frozen=True)
class Blame:
    """What a search between two environments found."""

    changes: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)  # the good and the bad version
    culprits: tuple[str, ...] = ()  # the smallest set of them that brings the bug
    along: tuple[str, ...] = ()  # those that the culprits' requirements force to change too
    mixtures: dict[str, Probe] = field(default_factory=dict)  # "good", "bad", or what was taken from the bad one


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
    seconds: float = 0.0
    unit: str = "release"
    stopped: bool = False  # by an error, so that the edges may not be the last word
    blame: Blame | None = None  # between two environments. The releases are then those of a single culprit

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
        if self.culprits and not self.problem:
            return True
        verdicts = {probe.verdict for probe in self.probes.values()}
        return None if self.problem or verdicts.isdisjoint(JUDGED) else Verdict.REPRODUCED in verdicts


Watcher = Callable[[Bisection], None]


def unwatched(_: Bisection) -> None:
    """A bisection that nobody follows as it goes."""


def next_points(search: Search, seed: str | None, budget: int, cheap: Collection[str] = ()) -> list[str]:
    """The point to run next, and then those that are likely to follow it. Empty when every edge is found."""
    probes, every = search.probes, [point for point in search.axis.points if search.pythons(point)]

    def among(points: list[str]) -> list[str]:
        marked = (
            frozenset(index for index, point in enumerate(points) if point in chosen)
            for chosen in (search.axis.likely(probes), cheap)
        )
        halving = Halving(len(points), points.index(seed) if seed in points else None, budget, *marked)
        if (index := halving.next_probe(known := _answers(points, probes))) is None:
            return []
        guesses = [halving.next_probe(known | {index: answer}) for answer in (Answer.BAD, Answer.GOOD)]
        return [points[each] for each in dict.fromkeys([index, *guesses]) if each is not None]

    if (shortlist := search.axis.shortlist(probes)) is None:
        return among(every)
    first = {*shortlist, *probes, *every[:1], *every[-1:]}
    return among([point for point in every if point in first]) or among(every)


def bisect_along(
    axis: Axis, prober: Prober, seed: str | None, budget: int, watcher: Watcher, good: str | None = None
) -> Bisection:
    """With no `seed` and no signature, the bug is learned from the usual point or the one end that fails."""
    started, experiment = time.monotonic(), prober.experiment
    asked = experiment.repro.source, experiment.overrides, axis.package, axis.points[0], seed, good
    cheap, other_end = as_at_first(prober.context.cache, asked, axis.at_hand, prober.fresh), None

    def probe(point: str, conditions: Conditions) -> Probe:
        watcher(so_far(running=point))
        lookahead.prepare(point, conditions, partial(following, point))
        axis.note_probe(judged := run(point, conditions))
        return judged

    def following(point: str) -> list[str]:
        if (to_pass := good or other_end) and to_pass not in search.probes:
            return [to_pass] * (point != to_pass)
        upcoming = next_points(search, seed, budget, cheap)
        return upcoming[1:] if upcoming[:1] == [point] else []

    def choose() -> list[str]:
        if (to_pass := good or other_end) and to_pass not in search.probes:
            return [to_pass]
        if to_pass and (passing := search.probes[to_pass]).verdict != Verdict.ABSENT:
            raise Untestable(not_good(axis.name(good), passing) if good else _NO_SIGNATURE)
        return next_points(search, seed, budget, cheap)[:1]

    def so_far(running: str | None = None) -> Bisection:
        probes = search.probes
        unprobed = (point for point in axis.points if point not in probes)
        return Bisection(
            repro=experiment.repro,
            overrides=experiment.overrides,
            package=axis.package,
            versions=tuple(axis.points),
            labels=dict(axis.labels),
            probes={point: probes[point] for point in axis.points if point in probes},
            ruled_out={point: verdict for point in unprobed if (verdict := search.ruled_out(point))},
            running=running,
            deps=search.conditions.deps,
            learned=search.bug.learned,
            problem=search.problem,
            notes=tuple(search.notes),
            unit=axis.unit,
        )

    search = Search(axis, probe, experiment.bug, failing_side=partial(failing_side, experiment, prober.context))
    with contextlib.closing(Lookahead(search, prober)) as lookahead:
        run = replace(prober, beside=lookahead.beside).along(axis)
        try:
            check_machine(experiment, prober.context)
            bad = seed
            if not bad and not experiment.bug.signatures:
                bad = _failing_point(search, good)
                other_end = None if axis.usual else axis.points[0 if bad == axis.points[-1] else -1]
            if good and bad:
                learn_between(search, prober, good, bad)
            search.run(bad, choose)
        except Untestable as reason:
            search.problem = str(reason)
    if not all(each.cached for each in search.probes.values()):
        eviction.make_room(prober.context)
    return replace(so_far(), seconds=time.monotonic() - started)


def learn_between(search: Search, prober: Prober, good: str, bad: str) -> None:
    """With no signature and no failure, the bug is whatever differs."""
    if not search.bug.signatures and search.judge(bad).verdict != Verdict.DIFFERENT:
        learn_difference(search, prober, good, bad)


def not_good(name: str, probe: Probe) -> str:
    return f"{name} was to be good, but it is {probe.verdict}: {probe.failure or probe.reason}"


def _failing_point(search: Search, good: str | None) -> str:
    """The usual point, the newest or the oldest: the first of them that does not pass."""
    points = search.axis.points
    for candidates in ([point for point in points if point == search.axis.usual], points[::-1], points):
        # A probe may rule out its own point, and others with it.
        tried = (search.judge(point) for point in candidates if search.pythons(point))
        probe = next((probe for probe in tried if search.pythons(probe.version)), None)
        if probe and not probe.has_passed and probe.version != good:
            return probe.version
    raise Untestable(_NO_SIGNATURE)


def _answers(points: Sequence[str], probes: Mapping[str, Probe]) -> dict[int, Answer]:
    return {i: _ANSWERS.get(probes[point].verdict, Answer.UNKNOWN) for i, point in enumerate(points) if point in probes}
