"""The one search. It knows nothing of packages or processes: it gets an axis, and a function that runs a point.

A pass counts only under conditions in which the bug is known to show. This file settles the dependencies and the
failing side. repeat_policy.py rules out luck, and python_policy.py rules out a Python that hides the bug.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from reproof.protocol.obstacles import Obstacle
from reproof.repro.bug import KnownBug
from reproof.search.axis import Axis, Conditions, ProbeFunction
from reproof.search.failing_side import FailingSide
from reproof.search.probe import Probe
from reproof.search.problems import NoAnswer, not_bad
from reproof.search.python_policy import PythonPolicy
from reproof.search.repeat_policy import RepeatPolicy
from reproof.search.survey import EdgePair, Survey, Task
from reproof.verdict.judge import Verdict
from reproof.verdict.learning import establish

Choose = Callable[[], list[str]]  # gives the points that are wanted next, and none once the search has them all
Rounds = Iterator[list[Task]]

_SHOWS_ONLY_WITH = {
    "latest": "the bug shows only with today's dependencies, not with those of the release's own date",
    "pinned": "the bug shows only with the repro's own dependencies, so every release ran with those",
}


class _BlamedRun(NamedTuple):
    """A try at getting the bug to show. Its conditions hold what the run has taught."""

    conditions: Conditions
    probe: Probe


class Search(Survey):
    def __init__(
        self,
        axis: Axis,
        probe: ProbeFunction,
        bug: KnownBug,
        *,
        every_point: bool = False,
        failing_side: Callable[[], FailingSide] = FailingSide,
    ) -> None:
        """`failing_side` is asked where no point is said to be bad, and none turns out to be."""
        super().__init__(axis, probe, bug, every_point)
        self.problem: NoAnswer | None = None  # why the side that was to be bad is not
        self.is_settled = False
        self.repeats = RepeatPolicy(self)
        self._python_policy = PythonPolicy(self, self.repeats)
        self._failing_side = failing_side

    def run(self, blamed: str | None, choose: Choose) -> None:
        """`blamed` is the point that is said to be bad."""
        for tasks in self.rounds(blamed, choose):
            for task in tasks:
                task.run()

    def rounds(self, blamed: str | None, choose: Choose) -> Rounds:
        """The tasks of one round may run at the same time, and must be over before the next round is asked for."""
        if blamed:
            yield [Task(None, partial(self.establish, blamed)), *self._tasks_beside(blamed, choose)]
        if self.problem and not self.every_point:
            return
        yield from self._probe_chosen(choose)
        if self._other_dependencies_may_show_the_bug():
            yield from self._probe_with_other_dependencies(choose)
        if not blamed and self.probes and not self.bad():
            yield [Task(None, self._ask_for_a_failing_side)]
            yield from self._probe_chosen(choose)
        yield from self._check_edges(choose)
        self.is_settled = True

    def establish(self, blamed: str, pythons: Sequence[str] = ()) -> Probe:
        """Get the bug to show at the point that is said to have it, and learn from that run."""
        conditions, probe = self._best_attempt(blamed, pythons or self.pythons(blamed))
        if conditions.python and probe.minor:
            conditions = replace(conditions, python=probe.minor)
        self.conditions = conditions
        self.blamed = blamed
        self.record(probe)
        if probe.verdict == Verdict.REPRODUCED:
            return probe

        name = self.axis.name(blamed)
        self.problem = not_bad(name, probe, self.bug)
        could_not_run = probe.python is None
        if could_not_run and self.bug.recorded:
            self.hold_passes_to(self.bug.recorded)
        else:
            self.unproven = f"it passes, but the bug was not seen with {name}, which is to have it"
        return self.probes[blamed]

    def rule_out_luck(self, failing: str, passing: Sequence[str]) -> bool:
        """Repeat recorded points as the two sides of an edge are repeated. Tells whether every pass has stood."""
        while True:
            edges = [EdgePair(self.probe_of(failing), self.probe_of(point)) for point in passing]
            if any(edge.passing.verdict != Verdict.ABSENT for edge in edges):
                return False
            checks = self.repeats.checks(edges)
            if not checks:
                return True
            for check in checks:
                check.run()

    def _best_attempt(self, blamed: str, pythons: Sequence[str]) -> _BlamedRun:
        """With the first kind of dependencies that shows the bug. If none does, the first kind stays."""
        if self.axis.python_choice.is_declared:
            pythons = sorted(pythons, key=lambda python: python != self.conditions.python)
        failed_tries: list[Probe] = []
        for deps in self.axis.deps:
            attempt = self._attempt(blamed, pythons, replace(self.conditions, deps=deps))
            if attempt.probe.gap:
                return _BlamedRun(self.conditions, attempt.probe)
            if attempt.probe.verdict == Verdict.REPRODUCED:
                if failed_tries:
                    self.note(_why_other_dependencies(deps, failed_tries[0]))
                return attempt
            failed_tries.append(attempt.probe)
        return _BlamedRun(self.conditions, failed_tries[0])

    def _attempt(self, blamed: str, pythons: Sequence[str], conditions: Conditions) -> _BlamedRun:
        def run(bug: KnownBug) -> Probe:
            return self.repeats.judge_until_it_fails(blamed, pythons, replace(conditions, bug=bug))

        bug, probe = establish(run, conditions.bug)
        return _BlamedRun(replace(conditions, bug=bug), probe)

    def _tasks_beside(self, blamed: str, choose: Choose) -> list[Task]:
        """A search that wants every point need not wait for the blamed one, unless that is to give the signature."""
        if not (self.every_point and self.bug.signatures):
            return []
        return self._tasks_for([point for point in choose() if point != blamed])

    def _tasks_for(self, points: list[str]) -> list[Task]:
        conditions = self.conditions  # as they are now: another task of the same round may change them

        def run(point: str) -> None:
            self.record(self.judge(point, conditions=conditions), conditions)

        return [Task(point, partial(run, point)) for point in points]

    def _probe_chosen(self, choose: Choose) -> Rounds:
        while points := choose():
            yield self._tasks_for(points)
            self._learn_from_the_first_bad_point()

    def _learn_from_the_first_bad_point(self) -> None:
        if self.bug.evidence is None and self.bad():
            self.hold_passes_to(self.bad()[0].evidence)

    def _other_dependencies_may_show_the_bug(self) -> bool:
        if self.bad() or not self.bug.signatures or len(self.axis.deps) == 1:
            return False
        return any(probe.packages.keys() - {self.axis.package} for probe in self.probes.values())

    def _probe_with_other_dependencies(self, choose: Choose) -> Rounds:
        first_conditions = self.conditions
        self.conditions = replace(first_conditions, deps=self.axis.deps[1])
        yield from self._probe_chosen(choose)
        if self.bad():
            self.note(_SHOWS_ONLY_WITH[self.conditions.deps])
            return
        not_run = [probe for probe in self.probes.values() if probe.gap]
        self.conditions = first_conditions
        for probe in not_run:  # the bug may hide there, so their earlier passes do not count
            self.record(probe)
        if not not_run:
            self.note("with today's dependencies, no release had the bug either")

    def _ask_for_a_failing_side(self) -> None:
        side = self._failing_side()
        if side.evidence:
            self.hold_passes_to(side.evidence)
        elif side.lack:
            self.problem = NoAnswer(side.lack, Obstacle.NEVER_FAILED)
            self.unproven = side.lack
        else:
            self.note(side.note)

    def _check_edges(self, choose: Choose) -> Rounds:
        """A check may move an edge, and then the points around the new one are wanted."""
        while True:
            edges = self.edges()
            # Luck is ruled out first, or a lucky pass would be taken for a Python that hides the bug.
            checks = self.repeats.checks(edges) or self._python_policy.checks(edges)
            if checks:
                yield checks
            elif not (self.axis.refinement and self.axis.refinement(self.probes, self.probe_of)):
                return
            self._learn_from_the_first_bad_point()
            yield from self._probe_chosen(choose)


def _why_other_dependencies(deps: str, dated: Probe) -> str:
    """`dated` is the blamed release with the dependencies of its date."""
    if deps == "latest" and not dated.has_passed:
        return f"today's dependencies were used: with those of its date, {dated.version} is {dated.verdict}"
    return _SHOWS_ONLY_WITH[deps]
