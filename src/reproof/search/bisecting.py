"""Bisects along any axis."""

import contextlib
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from reproof.environments.cache import eviction
from reproof.environments.cache.store import digest, read_record, update_record
from reproof.errors import Untestable
from reproof.execution.running import check_machine
from reproof.protocol.obstacles import Obstacle
from reproof.search.axis import Axis, Conditions
from reproof.search.bisection import Bisection, Watcher, unwatched
from reproof.search.boundary import Answer, Halving
from reproof.search.contrast import learn_difference
from reproof.search.engine import Search
from reproof.search.failing_side import failing_side
from reproof.search.lookahead import Lookahead
from reproof.search.probe import Probe
from reproof.search.prober import Prober
from reproof.search.problems import NextStep, NoAnswer, advice_in, cause_in, not_good
from reproof.search.scope import Scope
from reproof.search.windows import answers_at
from reproof.verdict.judge import Verdict

_NO_SIGNATURE = "there is no signature, and the two ends do not show which failure is the bug"


@dataclass(frozen=True, kw_only=True)
class Outset:
    """What a bisection starts from."""

    bad: str | None = None  # the point that is said to have the bug
    good: str | None = None  # one that is said not to
    budget: int = Scope().budget  # probes for finding a first bad point


def bisect_along(axis: Axis, prober: Prober, outset: Outset = Outset(), watcher: Watcher = unwatched) -> Bisection:
    """With no bad point and no signature, the bug is learned from the usual point, or from the one end that fails."""
    started = time.monotonic()
    result = _Bisector(axis, prober, outset, watcher).run()
    if not all(probe.cached for probe in result.probes.values()):
        eviction.make_room(prober.context)
    return replace(result, seconds=time.monotonic() - started)


def learn_between(search: Search, prober: Prober, good: str, bad: str, pythons: Sequence[str] = ()) -> None:
    """With no signature and no failure, the bug is whatever differs."""
    if search.bug.signatures:
        return
    if search.repeats.judge_until_it_fails(bad, pythons).verdict != Verdict.DIFFERENT:
        learn_difference(search, prober, good, bad)


def next_points(search: Search, outset: Outset, cheap: Collection[str] = ()) -> list[str]:
    """The point to run next, and then those that are likely to follow it. Empty when every edge is found."""
    probes = search.probes
    hints = search.axis.hints
    runnable = [point for point in search.axis.points if search.pythons(point)]

    def among(points: list[str]) -> list[str]:
        blamed = points.index(outset.bad) if outset.bad in points else None
        halving = Halving(len(points), blamed, outset.budget, _indexes(hints.likely(), points), _indexes(cheap, points))
        return _next_and_following(halving, points, probes)

    shortlist = hints.shortlist()
    if shortlist is None:
        return among(runnable)
    preferred = {*shortlist, *probes, *runnable[:1], *runnable[-1:]}
    return among([point for point in runnable if point in preferred]) or among(runnable)


def _indexes(chosen: Collection[str], points: list[str]) -> frozenset[int]:
    return frozenset(index for index, point in enumerate(points) if point in chosen)


def _next_and_following(halving: Halving, points: list[str], probes: Mapping[str, Probe]) -> list[str]:
    known = answers_at(points, probes)
    first = halving.next_probe(known)
    if first is None:
        return []
    following = [halving.next_probe(known | {first: answer}) for answer in (Answer.BAD, Answer.GOOD)]
    return [points[index] for index in dict.fromkeys([first, *following]) if index is not None]


class _Bisector:
    def __init__(self, axis: Axis, prober: Prober, outset: Outset, watcher: Watcher) -> None:
        self._axis = axis
        self._prober = prober
        self._outset = outset
        self._watcher = watcher
        self._must_pass = outset.good  # or the far end, where the signature is learned from the near one
        experiment = prober.experiment
        headers_side = partial(failing_side, experiment, prober.context)
        self._search = Search(axis, self._probe, experiment.bug, failing_side=headers_side)
        self._lookahead = Lookahead(self._search, prober)
        self._run_point = replace(prober, before_run=self._lookahead.start).along(axis)
        self._cheap = self._cheap_points()

    def run(self) -> Bisection:
        with contextlib.closing(self._lookahead):
            try:
                check_machine(self._prober.experiment, self._prober.context)
                self._search.run(self._blamed_point(), self._choose)
            except Untestable as problem:
                return self._so_far(problem)
        return self._so_far(self._search.problem)

    def _cheap_points(self) -> set[str]:
        """The points that were at hand when this search first ran. A repeat then finds its verdicts stored."""
        experiment = self._prober.experiment
        axis = self._axis
        question = experiment.repro.source, experiment.overrides, axis.package, axis.points[0], self._outset
        path = self._prober.context.cache.folder("specs") / f"{digest('search', question)}.json"
        record = None if self._prober.fresh else read_record(path)
        if record is None:
            record = {"points": sorted(axis.hints.at_hand())}
            update_record(path, record)
        return set(record["points"])

    def _blamed_point(self) -> str | None:
        bad = self._outset.bad
        good = self._outset.good
        if bad is None and not self._search.bug.signatures:
            bad = self._point_to_learn_from()
            if good is None and not self._axis.usual:
                points = self._axis.points
                self._must_pass = points[0] if bad == points[-1] else points[-1]
        if good and bad:
            learn_between(self._search, self._prober, good, bad)
        return bad

    def _point_to_learn_from(self) -> str:
        """The usual point, the newest or the oldest: the first of them that does not pass."""
        points = self._axis.points
        usual = [point for point in points if point == self._axis.usual]
        # Each gets one run at first. Only if they all pass is it worth asking whether that was luck.
        for judge in (self._search.judge, self._search.repeats.judge_until_it_fails):
            for candidates in (usual, reversed(points), points):
                probe = self._first_that_runs(candidates, judge)
                if probe and not probe.has_passed and probe.version != self._outset.good:
                    return probe.version
        raise NoAnswer(_NO_SIGNATURE, Obstacle.NO_SIGNATURE, NextStep.NAME_A_BAD_POINT)

    def _first_that_runs(self, points: Iterable[str], judge: Callable[[str], Probe]) -> Probe | None:
        for point in points:
            if not self._search.pythons(point):
                continue
            probe = judge(point)
            if self._search.pythons(point):  # the try may have ruled the point out, and others with it
                return probe
        return None

    def _choose(self) -> list[str]:
        if self._must_pass:
            probe = self._search.probes.get(self._must_pass)
            if probe is None:
                return [self._must_pass]
            if probe.verdict != Verdict.ABSENT and self._outset.good:
                raise not_good(self._axis.name(self._must_pass), probe)
            if probe.verdict != Verdict.ABSENT:
                raise NoAnswer(_NO_SIGNATURE, Obstacle.NO_SIGNATURE, NextStep.NAME_A_BAD_POINT)
        return next_points(self._search, self._outset, self._cheap)[:1]

    def _likely_after(self, point: str) -> list[str]:
        if self._must_pass and self._must_pass not in self._search.probes:
            return [] if point == self._must_pass else [self._must_pass]
        upcoming = next_points(self._search, self._outset, self._cheap)
        return upcoming[1:] if upcoming[:1] == [point] else []

    def _probe(self, point: str, conditions: Conditions) -> Probe:
        self._watcher(replace(self._so_far(self._search.problem), running=point))
        self._lookahead.prepare(point, conditions, partial(self._likely_after, point))
        probe = self._run_point(point, conditions)
        self._axis.hints.note(probe)
        return probe

    def _so_far(self, problem: Untestable | None) -> Bisection:
        search = self._search
        axis = self._axis
        probes = search.probes
        without_a_run = [search.ruled_out(point) for point in axis.points if point not in probes]
        return Bisection(
            repro=self._prober.experiment.repro,
            overrides=self._prober.experiment.overrides,
            package=axis.package,
            versions=tuple(axis.points),
            labels=dict(axis.labels),
            probes={point: probes[point] for point in axis.points if point in probes},
            ruled_out={probe.version: probe for probe in without_a_run if probe},
            deps=search.conditions.deps,
            learned=search.bug.learned,
            problem=str(problem) if problem else None,
            cause=cause_in(problem),
            advice=advice_in(problem),
            notes=tuple(search.notes),
            unit=axis.unit,
        )
