"""Two environments, and mixtures of them: the good one with some packages as the bad one has them."""

import contextlib
import functools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from importlib.metadata import PathDistribution

from packaging.requirements import InvalidRequirement, Requirement

from reproof.environments.cache.copies import Installed
from reproof.environments.context import Context
from reproof.environments.index.releases import releases_of
from reproof.environments.install.resolving import Resolution
from reproof.environments.recipes import Recipe
from reproof.repro.environment import Environment, EnvironmentSpec
from reproof.repro.requirements import minor_of, normalise, public, python_range, url_of
from reproof.search.axis import Axis, Conditions
from reproof.search.markers import applies
from reproof.search.probe import Probe, differences

PYTHON = "python"  # changes as a package does
GOOD, BAD = "good", "bad"


@dataclass(frozen=True)
class Side:
    """One of the two environments, built."""

    recipe: Recipe
    resolution: Resolution
    environment: Environment

    @functools.cached_property
    def versions(self) -> dict[str, str]:
        return {name: self.environment.packages[name] for name in self.resolution.pins} | {
            PYTHON: self.environment.python
        }

    @functools.cached_property
    def needs(self) -> dict[str, list[Requirement]]:
        """What each package asks for, as far as this environment has it. A reporter's own may break some rules."""
        found: dict[str, list[Requirement]] = {}
        for record in Installed(self.environment).site.glob("*.dist-info"):
            for text in PathDistribution(record).requires or ():
                with contextlib.suppress(InvalidRequirement):
                    holds = applies(text, self.environment.python, self.environment.platform)
                    if holds and self.meets(wanted := Requirement(text)):
                        found.setdefault(normalise(record.name.partition("-")[0]), []).append(wanted)
        return found

    def meets(self, wanted: Requirement) -> bool:
        version = self.versions.get(normalise(wanted.name))
        return version is not None and wanted.specifier.contains(version, prereleases=True)

    def runs_on(self, name: str, python: str) -> bool:
        """Whether the package, as it is here, can be installed on that Python."""
        if name not in self.resolution.pins or url_of(self.resolution.pins[name]):
            return True
        context, build = self.recipe.context, name in self.resolution.build
        releases = releases_of(name, context.sources, context, build, False, self.environment.platform)
        same = [each for each in releases if public(each.version) == public(self.versions[name])]
        return all(minor_of(python) in each.pythons for each in same)


class Mixtures(Axis):
    """Its points are the two environments. A mixture is run by the name that `point` gives it."""

    unit = "environment"
    compares_pythons = False
    needs_loads = True

    def __init__(self, good: Side, bad: Side, context: Context) -> None:
        self.good, self.bad, self.context = good, bad, context
        self.points, self.labels = [GOOD, BAD], {}
        pins = differences(good.resolution.pins, bad.resolution.pins)  # two wheels may have one version
        self.changed = sorted({*differences(good.versions, bad.versions), *pins})
        self._taken = {GOOD: frozenset[str](), BAD: frozenset(self.changed)}

    def name(self, point: str) -> str:
        return f"the {point} environment" if point in self.points else f"the good environment with {point}"

    def reference(self, point: str) -> str:
        return f"environment={point}"

    def point(self, taken: Collection[str]) -> str:
        """The good environment, with these packages as the bad one has them."""
        names = list(taken)
        text = ", ".join(names) if len(names) <= 4 else f"{', '.join(names[:2])} and {len(names) - 2} more"
        point = next((point for point, known in self._taken.items() if known == set(taken)), None)
        point = point or (text if text not in self._taken else f"{text} ({len(self._taken)})")
        self._taken[point] = frozenset(taken)
        return point

    def consistent(self, taken: Collection[str]) -> list[str]:
        """With all that must change too, for each package to have what it asks for."""
        names = list(taken)
        for name in names:  # grows as it goes
            names += [other for other in self._dragged.get(name, ()) if other not in names]
        return names

    def weights(self, failing: Probe, passing: Probe) -> dict[str, float]:
        """The changes, likeliest first: packages in the traceback, those that were imported, Python, and the rest."""
        framed = set(re.findall(r'File ".*/site-packages/(.*?)"', failing.traceback))
        loaded = {*failing.loaded, *passing.loaded}
        groups: list[list[str]] = [[], [], [], []]
        for name in self.changed:
            files = {path for side in (self.good, self.bad) for path in Installed(side.environment).files_of(name)}
            groups[2 if name == PYTHON else 0 if files & framed else 1 if files & loaded else 3].append(name)
        shares = zip(groups, (0.45, 0.4, 0.05, 0.1), strict=True)
        return {name: share / len(group) for group, share in shares for name in group}

    def spec(self, taken: Collection[str]) -> EnvironmentSpec:
        """Exactly those versions, so that nothing needs resolving."""
        good, bad, host = self.good.resolution, self.bad.resolution, self.bad if PYTHON in taken else self.good
        pins = {name: pin for name, pin in good.pins.items() if name not in taken}
        pins = dict(sorted((pins | {name: pin for name, pin in bad.pins.items() if name in taken}).items()))
        build = tuple(name for name in pins if name in (bad if name in taken else good).build)
        spec = EnvironmentSpec(
            python=python_range(host.environment.python),
            requirements=tuple(pins.values()),
            no_deps=tuple(pins),
            build=build,
            platform=host.environment.platform,
            cuda=host.recipe.spec.cuda,
            max_download=host.recipe.spec.max_download,
        )
        self.context.resolved[spec] = replace(host.resolution, pins=pins, build=build, notes=())
        return spec

    @contextlib.contextmanager
    def recipe(self, point: str, conditions: Conditions) -> Iterator[Recipe]:
        if point in self.points:
            yield (self.good if point == GOOD else self.bad).recipe
        else:
            yield replace(self.bad.recipe, spec=self.spec(self._taken[point]), refresh=False)

    @functools.cached_property
    def _dragged(self) -> dict[str, list[str]]:
        """For each change, those that it cannot do without."""
        good, bad, changed = self.good, self.bad, set(self.changed)
        pairs = [(name, normalise(w.name)) for name, needs in bad.needs.items() for w in needs if not good.meets(w)]
        pairs += [(normalise(w.name), name) for name, needs in good.needs.items() for w in needs if not bad.meets(w)]
        old, new = good.environment.python, bad.environment.python
        for name in sorted(changed - {PYTHON}) if minor_of(old) != minor_of(new) else ():
            pairs += [(PYTHON, name)] * (not good.runs_on(name, new)) + [(name, PYTHON)] * (not bad.runs_on(name, old))
        found: dict[str, list[str]] = {}
        for name, other in sorted(pairs):
            found.setdefault(name, []).extend([other] * (other in changed))
        return found
