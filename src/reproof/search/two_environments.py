"""Builds the good and the bad environment of a bisection, each from a list of packages or a date."""

import contextlib
import functools
import re
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from reproof.environments.cache.copies import Installed
from reproof.environments.context import Context
from reproof.environments.index.releases import releases_of
from reproof.environments.install.remembered import resolution_of
from reproof.environments.install.resolution import Resolution
from reproof.environments.recipes import Recipe, recipe_for
from reproof.errors import IndexUnreachable, Untestable, UsageError
from reproof.repro.environment import Dating, Environment, EnvironmentSpec
from reproof.repro.experiment import Experiment
from reproof.repro.lists import read_list
from reproof.repro.requirements import minor_of, name_of, normalise, public, python_range, url_of
from reproof.search.markers import applies

ListOrDay = Path | str | date
GOOD = "good"
BAD = "bad"
PYTHON = "python"  # changes as a package does

_LOOKS_LIKE_A_DAY = re.compile(r"today|\d[\d./-]*")


@dataclass(frozen=True)
class BuiltSide:
    """One of the two environments."""

    recipe: Recipe
    resolution: Resolution
    environment: Environment

    @functools.cached_property
    def versions(self) -> dict[str, str]:
        packages = {name: self.environment.packages[name] for name in self.resolution.pins}
        return packages | {PYTHON: self.environment.python}

    @functools.cached_property
    def needs(self) -> list[tuple[str, Requirement]]:
        """Each package with a requirement of its own that is met here. A reporter's environment may break others."""
        needs = []
        for folder in Installed(self.environment).site.glob("*.dist-info"):
            package = normalise(folder.name.partition("-")[0])
            needs += [
                (package, Requirement(text)) for text in PathDistribution(folder).requires or () if self._has(text)
            ]
        return needs

    def meets(self, requirement: Requirement) -> bool:
        version = self.versions.get(normalise(requirement.name))
        return version is not None and requirement.specifier.contains(version, prereleases=True)

    def runs_on(self, name: str, python: str) -> bool:
        """Whether the package, as it is here, can be installed on that Python."""
        if name not in self.resolution.pins or self.is_from_a_url(name):
            return True
        context = self.recipe.context
        is_built = name in self.resolution.build
        releases = releases_of(name, context.sources, context, is_built, False, self.environment.platform)
        builds = [release for release in releases if public(release.version) == public(self.versions[name])]
        return all(minor_of(python) in build.pythons for build in builds)

    def is_from_a_url(self, name: str) -> bool:
        return bool(url_of(self.resolution.pins.get(name, "")))

    def _has(self, requirement: str) -> bool:
        try:
            is_asked_for = applies(requirement, self.environment.python, self.environment.platform)
            return is_asked_for and self.meets(Requirement(requirement))
        except InvalidRequirement:
            return False


class TwoEnvironments(contextlib.ExitStack):
    """Mistakes in what was given are found at once. `build` does the slow work."""

    def __init__(self, experiment: Experiment, good: ListOrDay, bad: ListOrDay, context: Context) -> None:
        super().__init__()
        self.notes: list[str] = []
        self._experiment = experiment
        self._context = context
        self._listed_pythons: dict[str, str] = {}  # the X.Y.Z that a side's list names
        self._specs = {BAD: self._read(BAD, bad), GOOD: self._read(GOOD, good)}

    def build(self) -> tuple[BuiltSide, BuiltSide]:
        """The good and the bad. One that names no Python is built second, so that it can have the other's."""
        first, second = sorted(self._specs, key=self._names_no_python)
        sides = {first: self._build(first, other=None)}
        sides[second] = self._build(second, other=sides[first])
        return sides[GOOD], sides[BAD]

    def _names_no_python(self, side: str) -> bool:
        return self._specs[side].python == self._experiment.spec.python

    def _read(self, side: str, list_or_day: ListOrDay) -> EnvironmentSpec:
        flag = f"--{side}-env"
        if isinstance(list_or_day, date):
            return self._as_of(list_or_day)
        path = Path(list_or_day).expanduser()
        if isinstance(list_or_day, str) and _LOOKS_LIKE_A_DAY.fullmatch(list_or_day) and not path.exists():
            return self._as_of(_read_day(list_or_day, flag))

        overrides = self._experiment.overrides
        listed = read_list(path, flag=flag)
        if listed.python_release and not overrides.python:
            self._listed_pythons[side] = listed.python_release
        self.notes += [f"in the {side} environment, {note}" for note in listed.notes]
        return self._experiment.with_overrides(requirement_files=(*overrides.requirement_files, path)).spec

    def _as_of(self, day: date) -> EnvironmentSpec:
        spec = self._experiment.spec
        end_of_day = datetime.combine(day, time(23, 59, 59), UTC).isoformat()
        dating = Dating(until=end_of_day, exempt=spec.exact_names)
        return replace(spec, dating=dating, pins=replace(spec.pins, versions=()))

    def _build(self, side: str, other: BuiltSide | None) -> BuiltSide:
        spec = self._specs[side]
        try:
            if other and self._names_no_python(side):
                spec = self._on_the_python_of(other, spec)
            built = self._on_its_patch_release(side, spec) or self._open(spec)
        except Untestable as reason:
            raise Untestable(f"the {side} environment {reason}", reason.cause) from None
        self.notes += [f"in the {side} environment, {note}" for note in built.resolution.notes]
        return built

    def _on_the_python_of(self, other: BuiltSide, spec: EnvironmentSpec) -> EnvironmentSpec:
        """The spec stays as it is where the move would cost it a package."""
        resolution = resolution_of(spec, self._context)
        if resolution.interpreter.minor == minor_of(other.environment.python):
            return spec
        installed = tuple(requirement for requirement in spec.requirements if name_of(requirement) in resolution.pins)
        all_needed = replace(spec.listing, optional=())
        moved = replace(spec, python=python_range(other.environment.python), requirements=installed, listing=all_needed)
        try:
            resolution_of(moved, self._context)
        except Untestable:
            return spec
        return moved

    def _on_its_patch_release(self, side: str, spec: EnvironmentSpec) -> BuiltSide | None:
        """A list stands for its X.Y, but where the lists differ only in the patch release, that may be the cause."""
        releases = set(self._listed_pythons.values())
        if len(releases) != 2 or len(set(map(minor_of, releases))) != 1:
            return None
        release = self._listed_pythons[side]
        try:
            return self._open(replace(spec, python=python_range(release)))
        except (Untestable, IndexUnreachable):
            self.notes.append(f"the {side} environment's Python {release} could not be had")
            return None

    def _open(self, spec: EnvironmentSpec) -> BuiltSide:
        # With `refresh`, what runs is what was resolved just now, and not what the spec meant on an earlier day.
        recipe = self.enter_context(recipe_for(spec, self._experiment.own_code, self._context, refresh=True))
        resolution = resolution_of(recipe.spec, self._context)
        environment = self.enter_context(replace(recipe, change=None).opened())
        return BuiltSide(recipe, resolution, environment)


def _read_day(typed: str, flag: str) -> date:
    if typed == "today":
        return date.today()
    try:
        return date.fromisoformat(typed)
    except ValueError:
        raise UsageError(f"{flag}: {typed!r} is not a date or a file; write a date as 2024-03-31") from None
