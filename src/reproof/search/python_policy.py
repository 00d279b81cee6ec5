"""A pass on another Python than the bad side's is checked, since that Python may be what hides the bug."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from reproof.repro.requirements import minor_of
from reproof.search.axis import ANY_PYTHON
from reproof.search.probe import Probe
from reproof.search.repeat_policy import RepeatPolicy
from reproof.search.survey import EdgePair, Survey, Task
from reproof.verdict.judge import JUDGED, Verdict

_MOST_TRIES = 3  # of Pythons, and of other bad points, for checking one pass


class _CrossCheck(NamedTuple):
    """A bad point, and a Python that may run both it and the pass."""

    failing: Probe
    python: str


class PythonPolicy:
    def __init__(self, survey: Survey, repeats: RepeatPolicy) -> None:
        self._survey = survey
        self._repeats = repeats
        self._showing: set[str | None] = set()  # the Pythons on which a cross-check has shown the bug
        # These hold each probe's point and Python, since a pass that is distrusted comes back on another Python.
        self._checked_edges: set[object] = set()
        self._checked_passes: set[object] = set()

    def checks(self, edges: Sequence[EdgePair]) -> list[Task]:
        """One at a time, as each may rule out a Python for all that follow."""
        if self._survey.axis.python_choice.is_under_test:
            return []
        return self._check_of_an_edge(edges) or self._check_of_another_pass()

    def _check_of_an_edge(self, edges: Sequence[EdgePair]) -> list[Task]:
        for failing, passing in edges:
            identity = _identity(failing), _identity(passing)
            if failing.minor == passing.minor or identity in self._checked_edges:
                continue
            self._checked_edges.add(identity)
            self._checked_passes.add(_identity(passing))
            others = [probe for probe in self._survey.bad() if probe.version != failing.version]
            return [Task(None, partial(self._check, passing, [failing, *others], is_at_an_edge=True))]
        return []

    def _check_of_another_pass(self) -> list[Task]:
        """A bisection that has a bad point reports only its edges, so its other passes need no check."""
        bad = self._survey.bad()
        trusted = self._trusted_pythons(bad)
        if not trusted or (bad and not self._survey.every_point):
            return []
        for passing in self._survey.good():
            if passing.minor in trusted or _identity(passing) in self._checked_passes:
                continue
            self._checked_passes.add(_identity(passing))
            nearest_first = sorted(bad, key=partial(self._distance, passing))
            return [Task(None, partial(self._check, passing, nearest_first, is_at_an_edge=False))]
        return []

    def _trusted_pythons(self, bad: Sequence[Probe]) -> set[str | None]:
        """Those on which the bug has shown, or else the one on which it is said to show."""
        trusted = self._showing | {probe.minor for probe in bad}
        if not trusted and self._survey.axis.python_choice.is_declared:
            return {minor_of(self._survey.conditions.python)}
        return trusted

    def _distance(self, one: Probe, other: Probe) -> int:
        points = list(dict.fromkeys([*self._survey.axis.points, one.version, other.version]))
        return abs(points.index(one.version) - points.index(other.version))

    def _check(self, passing: Probe, bad: list[Probe], is_at_an_edge: bool) -> None:
        """Find one Python on which a bad point fails and this one passes, or find that its own hides the bug."""
        survey = self._survey
        usable = [python for python in survey.pythons(passing.version) if python != ANY_PYTHON]
        for cross_check in self._cross_checks(passing, usable, bad):
            if self._settles(passing, cross_check):
                return
        declared = survey.conditions.python
        if not bad and declared in usable and self._move(passing, declared):
            return
        notes = (*passing.notes, _doubt(passing, bad[0] if is_at_an_edge else None))
        survey.record(replace(passing, notes=notes, is_unchecked=is_at_an_edge))

    def _cross_checks(self, passing: Probe, usable: list[str], bad: list[Probe]) -> list[_CrossCheck]:
        """Best first: the nearest bad point on any shared Python, and then the others on the pass's or their own."""
        if not bad:
            return []
        nearest, *others = bad
        pythons_of = self._survey.pythons
        shared = [python for python in usable if python in pythons_of(nearest.version)]
        shared.sort(key=lambda python: (python != passing.minor, python != nearest.minor))
        checks = [_CrossCheck(nearest, python) for python in shared[:_MOST_TRIES]]

        able_to_move = [other for other in others if passing.minor in pythons_of(other.version)]
        checks += [_CrossCheck(other, passing.minor or "") for other in able_to_move[:_MOST_TRIES]]
        on_their_own = [other for other in others if other.minor in usable]
        checks += [_CrossCheck(other, other.minor or "") for other in on_their_own[:1]]
        return checks

    def _settles(self, passing: Probe, cross_check: _CrossCheck) -> bool:
        """Whether this cross-check has decided what the pass is worth."""
        survey = self._survey
        failing, python = cross_check
        again = failing if failing.minor == python else self._judge_bad_point(failing.version, python)
        if again.gap:
            reason = f"its pass on Python {passing.minor} could not be checked with {failing.version}: {again.reason}"
            survey.record(Probe(passing.version, Verdict.UNTESTABLE, reason, gap=again.gap, cause=again.cause))
            return True
        if again.verdict == Verdict.ABSENT and python == passing.minor:
            self._distrust(python, failing)
            return True
        if again.verdict != Verdict.REPRODUCED or not self._move(passing, python):
            return False
        self._showing.add(python)
        if not survey.every_point:  # a bisection shows both sides of an edge on one Python
            survey.record(again)
        return True

    def _judge_bad_point(self, point: str, python: str) -> Probe:
        """A pass here condemns the Python, so it must not be a lucky one."""
        bug = self._repeats.bug_for_a_pass() or self._survey.bug
        return self._repeats.judge_until_it_fails(point, [python], replace(self._survey.conditions, bug=bug))

    def _move(self, passing: Probe, python: str) -> bool:
        """Judge the point on that Python in place of its own. False where it cannot be judged there."""
        moved = passing if passing.minor == python else self._survey.judge(passing.version, [python])
        if moved.verdict not in JUDGED and moved.gap is None:
            return False
        self._survey.record(moved)
        if moved.verdict == Verdict.REPRODUCED:
            self._distrust(passing.minor or "", moved)
        return True

    def _distrust(self, python: str, failing: Probe) -> None:
        self._survey.hiding_pythons.add(python)
        self._survey.note(
            f"the bug depends on Python: {failing.version} has it on {failing.minor} and not on {python},"
            f" so no pass on Python {python} counts"
        )


def _identity(probe: Probe) -> tuple[str, str | None]:
    return probe.version, probe.minor


def _doubt(passing: Probe, bad_neighbour: Probe | None) -> str:
    if bad_neighbour is None:
        return f"the bug was never seen on Python {passing.minor}, which may be why releases pass there"
    return (
        f"no Python was found that runs both {bad_neighbour.version} and {passing.version}, so the change from Python"
        f" {bad_neighbour.minor} to {passing.minor} may be what makes the difference"
    )
