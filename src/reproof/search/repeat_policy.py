"""How often a point runs before its verdict is believed, so that a flaky bug gets no lucky edge."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from reproof.protocol.obstacles import Obstacle
from reproof.repro.bug import KnownBug
from reproof.repro.requirements import minor_of
from reproof.search.axis import Conditions
from reproof.search.probe import Probe
from reproof.search.survey import EdgePair, Survey, Task
from reproof.verdict.learning import TOO_RARE, against_luck, confirming

# A flaky bug is sure to give a failure beside a pass, so the first run of each side shows nothing. With the four that
# follow, which run two at a time, a bug of any rate looks steady on both sides less than 1% of the time.
_RUNS_AT_AN_EDGE = 5


def runs_at_an_edge(bug: KnownBug) -> int:
    """Of each side. Repeats that the user has chosen are left as they are."""
    least = against_luck(bug).repeats
    return least if least == bug.repeats else max(least, _RUNS_AT_AN_EDGE)


class RepeatPolicy:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._asked: set[tuple[str, str | None, int]] = set()  # a point, its Python, and the runs that it was to have
        self._failures: dict[tuple[str, str | None], Probe] = {}  # kept even after a point moves to another Python

    def checks(self, edges: Sequence[EdgePair]) -> list[Task]:
        """The repeats that are due next. The bad sides come first, as they show whether the bug is flaky."""
        return self._failing_checks(edges) or self._passing_checks(edges)

    def bug_for_a_pass(self) -> KnownBug | None:
        """With the repeats that a pass needs, by what is known now. None where the bug is too rare for any to count."""
        return confirming(self._survey.bug, self._failures_so_far())

    def judge_until_it_fails(
        self, point: str, pythons: Sequence[str] = (), conditions: Conditions | None = None
    ) -> Probe:
        """For a point that is said to be bad, whose first pass may be a lucky one. The verdict is not recorded."""
        conditions = conditions or self._survey.conditions
        probe = self._survey.judge(point, pythons, conditions)
        runs = runs_at_an_edge(conditions.bug)
        if not probe.has_passed or probe.repeats >= runs:
            return probe
        return self._continued(probe, runs, conditions)

    def _failing_checks(self, edges: Sequence[EdgePair]) -> list[Task]:
        return self._tasks([edge.failing for edge in edges], runs_at_an_edge(self._survey.bug))

    def _passing_checks(self, edges: Sequence[EdgePair]) -> list[Task]:
        survey = self._survey
        passes = [edge.passing for edge in edges]
        usual_runs = runs_at_an_edge(survey.bug)
        needed = confirming(replace(survey.bug, repeats=usual_runs), self._failures_so_far())
        if needed and needed.repeats == usual_runs:
            return self._tasks(passes, usual_runs)

        if survey.every_point:
            passes = survey.good()
        if needed is None:
            doubted = [probe.without_its_pass(TOO_RARE, Obstacle.FLAKY) for probe in passes]
            return [Task(probe.version, partial(survey.record, probe)) for probe in doubted]
        if passes:
            which = "each pass" if survey.every_point else "each pass at an edge"
            survey.note(f"the bug is flaky, so {which} was repeated until luck is below 1%")
        return self._tasks(passes, needed.repeats)

    def _failures_so_far(self) -> list[Probe]:
        self._failures |= {(probe.version, probe.minor): probe for probe in self._survey.bad()}
        return list(self._failures.values())

    def _tasks(self, probes: Sequence[Probe], runs: int) -> list[Task]:
        """A point is asked only once, since one that can no longer be installed would never get its runs."""
        tasks = []
        for probe in probes:
            request = probe.version, probe.minor, runs
            if probe.repeats < runs and request not in self._asked:
                self._asked.add(request)
                tasks.append(Task(probe.version, partial(self._repeat, probe, runs)))
        return tasks

    def _repeat(self, probe: Probe, runs: int) -> None:
        self._survey.record(self._continued(probe, runs, self._survey.conditions))

    def _continued(self, probe: Probe, runs: int, conditions: Conditions) -> Probe:
        """Go on with the next seeds, on the same Python, until the point has had that many runs."""
        bug = replace(
            conditions.bug, repeats=runs - probe.repeats, first_repeat=probe.repeats, until_match=probe.has_passed
        )
        same_python = [python for python in self._survey.pythons(probe.version) if minor_of(python) == probe.minor]
        return probe.followed_by(self._survey.judge(probe.version, same_python, replace(conditions, bug=bug)))
