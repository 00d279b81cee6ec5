"""Two environments, and mixtures of them: the good one with some packages as the bad one has them."""

import contextlib
import functools
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from reproof.environments.cache.copies import Installed
from reproof.environments.context import Context
from reproof.environments.recipes import Recipe
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.requirements import minor_of, normalise, python_range
from reproof.search.axis import Axis, Conditions, Hints, PythonChoice
from reproof.search.exact_specs import exact_spec, mixed
from reproof.search.probe import Probe, differences
from reproof.search.two_environments import BAD, GOOD, PYTHON, BuiltSide

_MOST_NAMED = 4  # packages in a mixture's name
# The chance that the culprit is in each group of the changes. They are tried in this order.
_IN_THE_TRACEBACK = 0.45
_IMPORTED = 0.4
_PYTHON_ITSELF = 0.05
_ANY_OTHER = 0.1


class EnvironmentMixtures(Axis):
    """Its points are the two environments. A mixture is run by the name that `point` gives it."""

    unit = "environment"
    python_choice = PythonChoice(is_under_test=True)
    hints = Hints(needs_loaded_files=True)

    def __init__(self, good: BuiltSide, bad: BuiltSide, context: Context) -> None:
        self.good = good
        self.bad = bad
        self.context = context
        self.points = [GOOD, BAD]
        other_files = differences(good.resolution.pins, bad.resolution.pins)  # two wheels may have one version
        self.changed = sorted({*differences(good.versions, bad.versions), *other_files})
        self.taken = {GOOD: frozenset[str](), BAD: frozenset(self.changed)}  # what each point has of the bad side

    @contextlib.contextmanager
    def recipe(self, point: str, conditions: Conditions) -> Iterator[Recipe]:
        if point == GOOD:
            yield self.good.recipe
        elif point == BAD:
            yield self.bad.recipe
        else:
            yield replace(self.bad.recipe, spec=self.spec(self.taken[point]), refresh=False)

    def name(self, point: str) -> str:
        return f"the {point} environment" if point in self.points else f"the good environment with {point}"

    def reference(self, point: str) -> str:
        return f"environment={point}"

    def point(self, taken: Collection[str]) -> str:
        """The good environment, with these packages as the bad one has them."""
        for point, packages in self.taken.items():
            if packages == set(taken):
                return point
        names = list(taken)
        point = ", ".join(names)
        if len(names) > _MOST_NAMED:
            point = f"{names[0]}, {names[1]} and {len(names) - 2} more"
        if point in self.taken:
            point += f" ({len(self.taken)})"
        self.taken[point] = frozenset(taken)
        return point

    def spec(self, taken: Collection[str]) -> EnvironmentSpec:
        host = self.bad if PYTHON in taken else self.good
        packages = mixed(self.good.resolution, self.bad.resolution, taken)
        resolution = replace(packages, interpreter=host.resolution.interpreter)
        spec = replace(exact_spec(self.bad.recipe.spec, resolution), python=python_range(host.environment.python))
        self.context.resolved[spec] = resolution  # every version is known, so uv need not be asked
        return spec

    def consistent(self, taken: Collection[str]) -> list[str]:
        """With all that must change too, for each package to have what it asks for."""
        names = list(taken)
        for name in names:  # the list grows as the loop goes
            names += [other for other in self._needed_changes.get(name, ()) if other not in names]
        return names

    def weights(self, failing: Probe, passing: Probe) -> dict[str, float]:
        """The changes, likeliest first, each with the chance that it is the culprit."""
        in_the_traceback = set(re.findall(r'File ".*/site-packages/(.*?)"', failing.traceback))
        loaded = {*failing.loaded, *passing.loaded}
        groups: dict[float, list[str]] = {_IN_THE_TRACEBACK: [], _IMPORTED: [], _PYTHON_ITSELF: [], _ANY_OTHER: []}
        for name in self.changed:
            files = self._files_of(name)
            if name == PYTHON:
                groups[_PYTHON_ITSELF].append(name)
            elif files & in_the_traceback:
                groups[_IN_THE_TRACEBACK].append(name)
            elif files & loaded:
                groups[_IMPORTED].append(name)
            else:
                groups[_ANY_OTHER].append(name)
        return {name: chance / len(names) for chance, names in groups.items() for name in names}

    def _files_of(self, package: str) -> set[str]:
        return {path for side in (self.good, self.bad) for path in Installed(side.environment).files_of(package)}

    @functools.cached_property
    def _needed_changes(self) -> dict[str, list[str]]:
        """For each change, the others that it cannot do without."""
        needed = defaultdict(list)
        for name, other in sorted({*self._forced_by_requirements(), *self._forced_by_python()}):
            if other in self.changed:
                needed[name].append(other)
        return needed

    def _forced_by_requirements(self) -> Iterator[tuple[str, str]]:
        """Pairs, in which a change of the first package forces that of the second."""
        for package, requirement in self.bad.needs:
            if not self.good.meets(requirement):
                yield package, normalise(requirement.name)
        for package, requirement in self.good.needs:
            if not self.bad.meets(requirement):
                yield normalise(requirement.name), package

    def _forced_by_python(self) -> Iterator[tuple[str, str]]:
        good_python = self.good.environment.python
        bad_python = self.bad.environment.python
        if minor_of(good_python) == minor_of(bad_python):
            return
        for package in self.changed:
            if not self.good.runs_on(package, bad_python):
                yield PYTHON, package
            if not self.bad.runs_on(package, good_python):
                yield package, PYTHON
