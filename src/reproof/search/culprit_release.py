"""Finds the release that brought the bug, between the two versions of the one package that is to blame."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from packaging.version import Version

from reproof.environments.recipes import Recipe
from reproof.repro.bug import KnownBug
from reproof.repro.environment import EnvironmentSpec, Listing, LockPins
from reproof.repro.experiment import Experiment
from reproof.repro.requirements import name_of, public
from reproof.search.axes.mixtures import EnvironmentMixtures
from reproof.search.axes.pythons import Pythons
from reproof.search.axes.releases import Releases
from reproof.search.axis import Conditions
from reproof.search.bisecting import Outset, bisect_along
from reproof.search.bisection import Bisection, Watcher
from reproof.search.prober import Prober
from reproof.search.scope import Scope
from reproof.search.two_environments import PYTHON, BuiltSide


@dataclass(frozen=True)
class CulpritsReleases:
    mixtures: EnvironmentMixtures
    culprit: str
    taken: Sequence[str]  # the culprit, and what had to change with it

    @property
    def can_be_searched(self) -> bool:
        """Whether the two environments have two different releases of it from the index."""
        sides = self.mixtures.good, self.mixtures.bad
        if any(self.culprit not in side.versions or side.is_from_a_url(self.culprit) for side in sides):
            return False
        return self._version_in(self.mixtures.good) != self._version_in(self.mixtures.bad)

    def bisect(self, prober: Prober, bug: KnownBug, scope: Scope, watcher: Watcher) -> Bisection:
        """Raises `UsageError` where the index does not list one of the two releases."""
        good = self._version_in(self.mixtures.good)
        bad = self._version_in(self.mixtures.bad)
        first, last = sorted([good, bad], key=Version)
        scope = replace(scope, first=first, last=last, good=good, bad=bad)
        if bug.learned and bug.learned.references:  # it is learned anew, to name a release in place of an environment
            bug = prober.experiment.bug
        experiment = replace(prober.experiment, spec=self._surroundings(), bug=replace(bug, evidence=None))

        axis: Pythons | Releases
        if self.culprit == PYTHON:
            axis = Pythons(experiment, scope, self.mixtures.context)
        else:
            axis = _ReleasesInAMixture(self.mixtures.bad.recipe, experiment, self.culprit, scope)
        outset = Outset(bad=axis.find(bad, self.culprit), good=axis.find(good, self.culprit), budget=scope.budget)
        return bisect_along(axis, replace(prober, experiment=experiment), outset, watcher)

    def _version_in(self, side: BuiltSide) -> str:
        return public(side.versions[self.culprit])

    def _surroundings(self) -> EnvironmentSpec:
        """The smallest bad mixture, in which only what came along may give way to another release of the culprit."""
        bad = self.mixtures.bad
        spec = self.mixtures.spec(self.taken)
        moving = [name for name in self.taken if name in spec.no_deps]
        fixed_pins = [pin for pin in spec.requirements if name_of(pin) not in moving]
        on_both_sides = [name for name in moving if name in self.mixtures.good.versions]
        bad_versions = tuple((name, public(bad.versions[name])) for name in moving)
        # These are looked up on the index again, so what the list says of their origin must be checked again.
        of_the_list = bad.recipe.spec.listing
        listing = Listing(
            names=tuple(name for name in of_the_list.names if name in on_both_sides),
            origins=tuple(origin for origin in of_the_list.origins if origin.name in on_both_sides),
            unavailable=spec.listing.unavailable,
        )
        return replace(
            spec,
            requirements=(*fixed_pins, *on_both_sides),
            no_deps=tuple(map(name_of, fixed_pins)),
            pins=LockPins(bad_versions, give_way=True),
            listing=listing,
        )


class _ReleasesInAMixture(Releases):
    def __init__(self, model: Recipe, experiment: Experiment, package: str, scope: Scope) -> None:
        plain = replace(experiment.overrides, checkout=None, patch=None, python=None)
        super().__init__(replace(experiment, overrides=plain), package, scope, model.context)
        self._model = model
        self.deps = ("pinned",)
        self.hints.needs_loaded_files = True  # the mixtures ran in that way, so their verdicts serve here

    def recipe(self, point: str, conditions: Conditions) -> contextlib.nullcontext[Recipe]:
        return contextlib.nullcontext(replace(self._model, spec=self.spec(point, conditions), refresh=False))
