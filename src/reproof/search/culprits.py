"""Finds which of the changes between two environments bring the bug."""

import time
from collections.abc import Collection, Mapping
from dataclasses import replace

from reproof.environments.cache import eviction
from reproof.errors import Untestable, UsageError
from reproof.execution.running import check_machine
from reproof.protocol.obstacles import Obstacle
from reproof.search.axes.mixtures import EnvironmentMixtures
from reproof.search.axis import Conditions
from reproof.search.bisecting import learn_between
from reproof.search.bisection import Bisection, Blame, Watcher
from reproof.search.culprit_release import CulpritsReleases
from reproof.search.delta_debugging import smallest_cause
from reproof.search.engine import Search
from reproof.search.probe import Probe
from reproof.search.prober import Prober
from reproof.search.problems import NoAnswer, advice_in, not_good
from reproof.search.scope import Scope
from reproof.search.two_environments import BAD, GOOD, TwoEnvironments
from reproof.verdict.judge import Verdict
from reproof.verdict.learning import TOO_RARE


def bisect_between(environments: TwoEnvironments, prober: Prober, scope: Scope, watcher: Watcher) -> Bisection:
    started = time.monotonic()
    prober = replace(prober, recent_probes={})  # the two ends of a culprit's releases have often run as mixtures
    hunt = None
    try:
        check_machine(prober.experiment, prober.context)
        good, bad = environments.build()
        hunt = _Hunt(EnvironmentMixtures(good, bad, prober.context), prober, watcher)
        result = hunt.run(scope)
    except Untestable as problem:
        so_far = hunt.so_far() if hunt else _nothing_yet(prober)
        result = replace(so_far, problem=str(problem), cause=problem.cause, advice=advice_in(problem))
    eviction.make_room(prober.context)
    notes = tuple(dict.fromkeys([*environments.notes, *result.notes]))
    return replace(result, overrides=prober.experiment.overrides, notes=notes, seconds=time.monotonic() - started)


def _nothing_yet(prober: Prober) -> Bisection:
    experiment = prober.experiment
    return Bisection(repro=experiment.repro, overrides=experiment.overrides, package=None, versions=(), blame=Blame())


class _Hunt:
    def __init__(self, axis: EnvironmentMixtures, prober: Prober, watcher: Watcher) -> None:
        self._axis = axis
        self._prober = prober
        self._watcher = watcher
        self._search = Search(axis, self._probe, prober.experiment.bug)
        self._run_point = prober.along(axis)
        self._culprits: list[str] = []
        self._taken: list[str] = []  # the culprits, and what had to change with them

    def run(self, scope: Scope) -> Bisection:
        self._confirm_sides()
        self._find_culprits()
        self._note_doubtful_culprits()
        if len(self._culprits) > 1:
            return self.so_far()
        return self._with_the_culprits_release(scope)

    def so_far(self) -> Bisection:
        axis = self._axis
        probes = self._search.probes
        blame = Blame(
            changes={name: (axis.good.versions.get(name), axis.bad.versions.get(name)) for name in axis.changed},
            culprits=tuple(self._culprits),
            along=tuple(name for name in self._taken if name not in self._culprits),
            mixtures={point: probes[point] for point in (BAD, *probes) if point in probes},
        )
        return replace(
            _nothing_yet(self._prober),
            package=self._culprits[0] if len(self._culprits) == 1 else None,
            blame=blame,
            deps="pinned",
            learned=self._search.bug.learned,
            notes=self._without_the_sides_notes(self._search.notes),
        )

    def _confirm_sides(self) -> None:
        search = self._search
        if not self._axis.changed:
            raise NoAnswer("the two environments have the same Python and packages", Obstacle.NO_DIFFERENCE)
        learn_between(search, self._prober, GOOD, BAD)
        search.establish(BAD)
        if search.problem:
            raise search.problem
        self._confirm(BAD, [])

    def _confirm(self, failing: str, passing: list[str]) -> bool:
        """Whether these mixtures pass by more than luck. The good environment must do so, or there is no answer."""
        search = self._search
        have_stood = search.rule_out_luck(failing, [GOOD, *passing])
        if search.repeats.bug_for_a_pass() is None:
            raise NoAnswer(TOO_RARE, Obstacle.FLAKY)
        if search.probes[GOOD].verdict != Verdict.ABSENT:
            raise not_good(self._axis.name(GOOD), search.probes[GOOD])
        return have_stood

    def _find_culprits(self) -> None:
        """A lucky pass gets an innocent package blamed, so this goes on until the passes that it rests on stand."""
        probes = self._search.probes
        weights = self._axis.weights(probes[BAD], probes[GOOD])
        while True:
            causes = self._smallest_consistent_cause(weights)
            taken = self._axis.consistent(causes)
            culprits = self._among_tied_packages(causes, weights)
            if self._confirm(self._axis.point(taken), self._passes_within(taken)):
                break
        self._taken = taken
        self._culprits = sorted(culprits)

    def _smallest_consistent_cause(self, weights: Mapping[str, float]) -> list[str]:
        causes = smallest_cause(weights, self._has_bug_when_consistent)
        while simpler := self._with_one_swapped_for_what_came_along(causes):
            causes = smallest_cause(dict.fromkeys(simpler, 1.0), self._has_bug_when_consistent)
        return causes

    def _with_one_swapped_for_what_came_along(self, causes: list[str]) -> list[str] | None:
        """A package may only seem to be a cause, because it needs a newer release of the real one."""
        along = [name for name in self._axis.consistent(causes) if not self._forces_one_of(name, causes)]
        if not along:
            return None
        for dropped in causes:
            rest = [*(name for name in causes if name != dropped), *along]
            if self._has_bug_when_consistent(rest):
                return rest
        return None

    def _among_tied_packages(self, causes: list[str], weights: Mapping[str, float]) -> list[str]:
        """Packages that demand each other's versions are tried apart, against their own rules."""
        taken = self._axis.consistent(causes)
        tied = [name for name in weights if name in taken and self._forces_one_of(name, causes)]
        if len(tied) <= len(causes):
            return causes
        free = [name for name in taken if name not in tied]
        return smallest_cause({name: weights[name] for name in tied}, lambda names: self._has_bug(names + free))

    def _forces_one_of(self, name: str, others: Collection[str]) -> bool:
        """Whether it is one of them, or cannot change without one of them."""
        return not set(others).isdisjoint(self._axis.consistent([name]))

    def _passes_within(self, taken: Collection[str]) -> list[str]:
        """The mixtures that passed with only a part of these changes."""
        passes = (probe.version for probe in self._search.good())
        return [point for point in passes if point != GOOD and self._axis.taken[point] < set(taken)]

    def _note_doubtful_culprits(self) -> None:
        if len(self._culprits) == 1:
            return
        for name in self._culprits:
            others = self._axis.point([other for other in self._taken if other != name])
            verdict = self._search.probe_of(others).verdict
            if verdict in (Verdict.DIFFERENT, Verdict.UNTESTABLE):
                self._search.note(
                    f"the change of {name} may be needed only to run the others, which are {verdict} alone"
                )

    def _with_the_culprits_release(self, scope: Scope) -> Bisection:
        blamed = self.so_far()

        def with_the_blame(result: Bisection) -> Bisection:
            notes = (*blamed.notes, *self._without_the_sides_notes(result.notes))
            return replace(result, blame=blamed.blame, notes=notes, learned=result.learned or blamed.learned)

        releases = CulpritsReleases(self._axis, self._culprits[0], self._taken)
        if not releases.can_be_searched:
            return blamed
        bug = self._search.repeats.bug_for_a_pass() or self._search.bug
        try:
            result = releases.bisect(self._prober, bug, scope, lambda so_far: self._watcher(with_the_blame(so_far)))
        except UsageError as error:
            return replace(blamed, notes=(*blamed.notes, f"its release was not found: {error}"))
        if result.problem:
            return replace(blamed, notes=(*blamed.notes, f"its release was not found: {result.problem}"))
        return with_the_blame(result)

    def _without_the_sides_notes(self, notes: Collection[str]) -> tuple[str, ...]:
        """The result gives each of those once, with the name of its side."""
        of_the_sides = {*self._axis.good.environment.notes, *self._axis.bad.environment.notes}
        return tuple(note for note in notes if note not in of_the_sides)

    def _has_bug_when_consistent(self, taken: Collection[str]) -> bool:
        return self._has_bug(self._axis.consistent(taken))

    def _has_bug(self, taken: Collection[str]) -> bool:
        search = self._search
        point = self._axis.point(taken)
        if point not in search.probes:
            bug = search.repeats.bug_for_a_pass() or search.bug
            search.record(search.judge(point, conditions=replace(search.conditions, bug=bug)))
        return search.probes[point].verdict == Verdict.REPRODUCED

    def _probe(self, point: str, conditions: Conditions) -> Probe:
        self._watcher(replace(self.so_far(), running=point))
        return self._run_point(point, conditions)
