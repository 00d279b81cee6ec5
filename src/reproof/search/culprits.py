"""Finds which of the changes between two environments bring the bug, and then the release of a single one."""

import contextlib
import time
from collections.abc import Collection
from dataclasses import replace

from packaging.version import Version

from reproof.environments.cache import eviction
from reproof.environments.recipes import Recipe
from reproof.errors import Untestable, UsageError
from reproof.execution.running import check_machine
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.experiment import Experiment
from reproof.repro.requirements import name_of, public, url_of
from reproof.search.axes.mixtures import BAD, GOOD, PYTHON, Mixtures
from reproof.search.axes.pythons import Pythons
from reproof.search.axes.releases import Releases
from reproof.search.axis import Conditions
from reproof.search.bisection import Bisection, Blame, Watcher, bisect_along, learn_between, not_good
from reproof.search.delta_debugging import smallest_cause
from reproof.search.engine import Search
from reproof.search.probe import Probe
from reproof.search.prober import Prober
from reproof.search.scope import Scope
from reproof.search.sides import Sides
from reproof.verdict.judge import Verdict
from reproof.verdict.learning import TOO_RARE, confirming


def bisect_sides(sides: Sides, prober: Prober, scope: Scope, watcher: Watcher) -> Bisection:
    started, experiment = time.monotonic(), prober.experiment
    result = Bisection(repro=experiment.repro, overrides=experiment.overrides, package=None, versions=(), blame=Blame())
    hunt, prober = None, replace(prober, seen={})  # the culprit's two ends may have run as mixtures
    try:
        check_machine(experiment, prober.context)
        hunt = _Hunt(Mixtures(*sides.build(), prober.context), prober, result, watcher)
        hunt.confirm_sides()
        hunt.find_culprits()
        result = hunt.find_release(scope)
    except Untestable as reason:
        result = replace(hunt.so_far() if hunt else result, problem=str(reason))
    eviction.make_room(prober.context)
    notes = tuple(dict.fromkeys([*sides.notes, *result.notes]))
    return replace(result, overrides=experiment.overrides, notes=notes, seconds=time.monotonic() - started)


class _Hunt:
    def __init__(self, axis: Mixtures, prober: Prober, empty: Bisection, watcher: Watcher) -> None:
        self._axis, self._prober, self._empty, self._watcher = axis, prober, empty, watcher
        self._search = Search(axis, self._probe, prober.experiment.bug)
        self._run = prober.along(axis)
        self._probes: dict[str, Probe] = {}
        self._culprits: list[str] = []
        self._taken: list[str] = []  # the culprits, and what had to change with them
        self._notes: list[str] = []

    def so_far(self, running: str | None = None) -> Bisection:
        axis = self._axis
        changes = {name: (axis.good.versions.get(name), axis.bad.versions.get(name)) for name in axis.changed}
        along = tuple(name for name in self._taken if name not in self._culprits)
        notes = (*self._notes, *self._search.notes, *(note for probe in self._probes.values() for note in probe.notes))
        return replace(
            self._empty,
            package=self._culprits[0] if len(self._culprits) == 1 else None,
            blame=Blame(changes, tuple(self._culprits), along, dict(self._probes)),
            running=running,
            deps="pinned",
            learned=self._search.bug.learned,
            notes=self._unsaid(notes),
        )

    def _unsaid(self, notes: tuple[str, ...]) -> tuple[str, ...]:
        """Without those of the two environments, which the result gives once, with the name of their side."""
        said = (*self._axis.good.environment.notes, *self._axis.bad.environment.notes)
        return tuple(note for note in notes if note not in said)

    def confirm_sides(self) -> None:
        search = self._search
        if not self._axis.changed:
            raise Untestable("the two environments have the same Python and packages")
        learn_between(search, self._prober, GOOD, BAD)
        failing = search.establish(BAD)
        if search.problem or (bug := confirming(search.bug, [failing])) is None:
            raise Untestable(search.problem or TOO_RARE)
        search.conditions = replace(search.conditions, bug=bug)
        if (passing := search.judge(GOOD)).verdict != Verdict.ABSENT:
            raise Untestable(not_good(self._axis.name(GOOD), passing))

    def find_culprits(self) -> None:
        axis, weights = self._axis, self._axis.weights(self._probes[BAD], self._probes[GOOD])
        found = smallest_cause(weights, lambda names: self._has_bug(axis.consistent(names)))
        # What a culprit brings with it may be the real cause.
        while along := [name for name in axis.consistent(found) if not set(found) & set(axis.consistent([name]))]:
            rests = ([*(other for other in found if other != name), *along] for name in found)
            if not (rest := next((rest for rest in rests if self._has_bug(axis.consistent(rest))), None)):
                break
            found = smallest_cause(dict.fromkeys(rest, 1.0), lambda names: self._has_bug(axis.consistent(names)))
        self._taken = axis.consistent(found)
        # Packages that demand each other's versions are tried apart, against their own rules.
        tied = [name for name in weights if name in self._taken and set(found) & set(axis.consistent([name]))]
        free = [name for name in self._taken if name not in tied]
        if len(tied) > len(found):
            found = smallest_cause({name: weights[name] for name in tied}, lambda names: self._has_bug(names + free))
        self._culprits = sorted(found)
        for name in self._culprits if len(found) > 1 else ():
            rest = [other for other in self._taken if other != name]
            if not self._has_bug(rest) and (probe := self._probes[axis.point(rest)]).verdict != Verdict.ABSENT:
                self._notes.append(
                    f"the change of {name} may be needed only to run the others, which are {probe.verdict} alone"
                )

    def find_release(self, scope: Scope) -> Bisection:
        """Between the two versions of a single culprit."""
        blamed, axis, (name, *others) = self.so_far(), self._axis, self._culprits
        good, bad = (side.versions.get(name) for side in (axis.good, axis.bad))
        from_elsewhere = any(url_of(side.resolution.pins.get(name, "")) for side in (axis.good, axis.bad))
        if others or not good or not bad or from_elsewhere or public(good) == public(bad):
            return blamed
        first, last = sorted([public(good), public(bad)], key=Version)
        scope = replace(scope, first=first, last=last, good=public(good), bad=public(bad))
        bug = replace(self._search.bug, evidence=None)
        if bug.learned and bug.learned.references:  # learned anew, to name a release in place of an environment
            bug = self._prober.experiment.bug
        experiment = replace(self._prober.experiment, spec=self._around(name), bug=bug)

        def merged(found: Bisection) -> Bisection:
            notes, learned = (*blamed.notes, *self._unsaid(found.notes)), found.learned or blamed.learned
            return replace(found, blame=blamed.blame, notes=notes, learned=learned)

        try:
            releases = (
                Pythons(experiment, scope, axis.context)
                if name == PYTHON
                else _Culprit(axis.bad.recipe, experiment, name, scope)
            )
            ends = releases.find(public(bad), name), releases.find(public(good), name)
        except UsageError as error:
            problem: str | None = str(error)
        else:
            prober = replace(self._prober, experiment=experiment)
            found = bisect_along(
                releases, prober, ends[0], scope.budget, lambda now: self._watcher(merged(now)), ends[1]
            )
            if not (problem := found.problem):
                return merged(found)
        return replace(blamed, notes=(*blamed.notes, f"its release was not found: {problem}"))

    def _around(self, culprit: str) -> EnvironmentSpec:
        """The smallest bad mixture, in which only what came along may give way to another release of the culprit."""
        spec, versions = self._axis.spec(self._taken), self._axis.bad.versions
        moving = [name for name in self._taken if name in spec.no_deps]
        held = [pin for pin in spec.requirements if name_of(pin) not in moving]
        return replace(
            spec,
            requirements=(*held, *(name for name in moving if name in self._axis.good.versions)),
            no_deps=tuple(map(name_of, held)),
            pins=tuple((name, public(versions[name])) for name in moving),
            pins_give_way=True,
        )

    def _has_bug(self, taken: Collection[str]) -> bool:
        point = self._axis.point(taken)
        if point not in self._probes:
            self._probes[point] = self._search.judge(point)
        return self._probes[point].verdict == Verdict.REPRODUCED

    def _probe(self, point: str, conditions: Conditions) -> Probe:
        self._watcher(self.so_far(running=point))
        self._probes[point] = self._run(point, conditions)
        return self._probes[point]


class _Culprit(Releases):
    """A package's releases, in the mixture that showed it to be the cause."""

    needs_loads = True  # as the mixtures did, so that their verdicts serve

    def __init__(self, model: Recipe, experiment: Experiment, package: str, scope: Scope) -> None:
        plain = replace(experiment.overrides, checkout=None, patch=None, python=None)
        super().__init__(replace(experiment, overrides=plain), package, scope, model.context)
        self._model, self.deps = model, ("pinned",)

    def recipe(self, point: str, conditions: Conditions) -> contextlib.nullcontext[Recipe]:
        return contextlib.nullcontext(replace(self._model, spec=self.spec(point, conditions), refresh=False))
