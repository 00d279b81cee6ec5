"""Builds the two environments of --good-env and --bad-env, each from a list of packages or a date."""

import contextlib
import re
from dataclasses import replace
from datetime import UTC, date, datetime, time
from pathlib import Path

from reproof.environments.context import Context
from reproof.environments.install.installing import resolution_of
from reproof.environments.recipes import recipe_for
from reproof.errors import IndexUnreachable, Untestable, UsageError
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.experiment import Experiment
from reproof.repro.lists import read_list
from reproof.repro.requirements import is_exact, minor_of, name_of, python_range
from reproof.search.axes.mixtures import BAD, GOOD, Side

Given = Path | str | date  # a list of packages, or a day


class Sides(contextlib.ExitStack):
    """Mistakes in what was given are found at once. `build` does the slow work."""

    def __init__(self, experiment: Experiment, good: Given, bad: Given, context: Context) -> None:
        super().__init__()
        self._experiment, self._context = experiment, context
        self.notes: list[str] = []
        self._releases: dict[str, str | None] = {}  # of Python, as a list names it
        self._specs = {BAD: self._read(BAD, bad), GOOD: self._read(GOOD, good)}

    def build(self) -> tuple[Side, Side]:
        """The good and the bad. One that names no Python gets the other's, if it can have it."""
        own, sides = self._experiment.spec.python, dict[str, Side]()
        for which in sorted(self._specs, key=lambda which: self._specs[which].python == own):
            spec = self._specs[which]
            try:
                for other in sides.values() if spec.python == own else ():
                    spec = self._beside(spec, other)
                sides[which] = self._on_its_own_release(which, spec) or self._open(spec)
            except Untestable as reason:
                raise Untestable(f"the {which} environment {reason}") from None
            self.notes += [f"in the {which} environment, {note}" for note in sides[which].resolution.notes]
        return sides[GOOD], sides[BAD]

    def _read(self, which: str, given: Given) -> EnvironmentSpec:
        flag, experiment = f"--{which}-env", self._experiment
        if isinstance(given, str) and not Path(given).exists() and re.fullmatch(r"today|\d[\d./-]*", given):
            try:
                given = date.today() if given == "today" else date.fromisoformat(given)
            except ValueError:
                raise UsageError(f"{flag}: {given!r} is not a date or a file; write a date as 2024-03-31") from None
        if isinstance(given, date):
            exact = tuple(sorted(name_of(each) for each in experiment.spec.requirements if is_exact(each)))
            end = datetime.combine(given, time(23, 59, 59), UTC).isoformat()
            return replace(experiment.spec, exclude_newer=end, pins=(), dated_by=(), undated=exact)
        listed = read_list(path := Path(given).expanduser(), flag=flag)
        self._releases[which] = None if experiment.overrides.python else listed.python_release
        self.notes += [f"in the {which} environment, {note}" for note in listed.notes]
        return experiment.with_overrides(requirement_files=(*experiment.overrides.requirement_files, path)).spec

    def _beside(self, spec: EnvironmentSpec, other: Side) -> EnvironmentSpec:
        """On the other side's Python, unless that costs it a package."""
        own = resolution_of(spec, self._context)
        if own.interpreter.minor == minor_of(other.environment.python):
            return spec
        kept = tuple(each for each in spec.requirements if name_of(each) in own.pins)
        moved = replace(spec, python=python_range(other.environment.python), requirements=kept, optional=())
        with contextlib.suppress(Untestable):
            resolution_of(moved, self._context)
            return moved
        return spec

    def _on_its_own_release(self, which: str, spec: EnvironmentSpec) -> Side | None:
        """A list stands for its X.Y, unless the two lists differ only in the patch release, which may be the cause."""
        releases = {each for each in self._releases.values() if each}
        if len(releases) != 2 or len(set(map(minor_of, releases))) != 1:
            return None
        try:
            return self._open(replace(spec, python=python_range(self._releases[which] or "")))
        except (Untestable, IndexUnreachable):
            self.notes.append(f"the {which} environment's Python {self._releases[which]} could not be had")
            return None

    def _open(self, spec: EnvironmentSpec) -> Side:
        # With `refresh`, what runs is what was resolved just now, and not what the spec meant on an earlier day.
        recipe = self.enter_context(recipe_for(spec, self._experiment.own_code, self._context, refresh=True))
        resolution = resolution_of(recipe.spec, self._context)
        return Side(recipe, resolution, self.enter_context(replace(recipe, change=None).opened()))
