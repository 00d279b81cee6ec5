"""The releases of CPython itself, with the same packages wherever a release can have them."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from reproof.environments.context import Context
from reproof.environments.install.remembered import resolution_of
from reproof.environments.python import interpreters
from reproof.environments.python.offered import offered
from reproof.environments.python.platforms import platform_named
from reproof.environments.recipes import Recipe, recipe_for
from reproof.errors import IndexUnreachable, Untestable, UsageError
from reproof.repro.environment import EnvironmentSpec, LockPins
from reproof.repro.experiment import Experiment
from reproof.repro.requirements import minor_of, public, python_range
from reproof.search.axes.release_pythons import minors_in
from reproof.search.axes.releases import read_version
from reproof.search.axis import ANY_PYTHON, Axis, Conditions, Hints, PythonChoice
from reproof.search.probe import Probe
from reproof.search.scope import Scope


class Pythons(Axis):
    package = "python"
    python_choice: "_RefusedMinors"
    hints: "_PythonHints"

    def __init__(self, experiment: Experiment, scope: Scope, context: Context) -> None:
        if experiment.overrides.interpreter or scope.index or scope.pre or scope.companions:
            raise UsageError("python: its releases are searched without --interpreter, --index, --pre or --companion")
        self._experiment = experiment
        self.context = context
        self._notes: list[str] = []
        self._pins_by_point: dict[str, tuple[tuple[str, str], ...]] = {}  # so that a point's repeats get the same ones
        self._conda_subdir = platform_named(experiment.spec.platform).conda_subdir  # None for this machine's own
        self._installed = self._installed_releases()
        self._available = self._available_releases(refresh=scope.fresh or experiment.overrides.refresh)
        self.points = self._in_range(scope)
        self.usual = self._usual_release()
        self.pinned = self.usual if len(minors_in(experiment.spec.python)) == 1 else None
        self.python_choice = _RefusedMinors(context)
        self.hints = _PythonHints(self.points, self._installed)

    @contextlib.contextmanager
    def recipe(self, point: str, conditions: Conditions) -> Iterator[Recipe]:
        experiment = self._experiment
        pins = self._pins_by_point.setdefault(point, self._pins_of_the_first_probe() or experiment.spec.pins.versions)
        spec = replace(experiment.spec, python=python_range(point), pins=LockPins(pins, give_way=True))
        with recipe_for(spec, experiment.own_code, self.context, experiment.overrides.refresh) as recipe:
            try:
                yield recipe
            except Untestable:
                self.python_choice.check(minor_of(point), recipe.spec)
                raise

    def name(self, point: str) -> str:
        return f"Python {point}"

    def find(self, typed: str, flag: str) -> str:
        """X.Y stands for the release that `--python X.Y` would use."""
        wanted = read_version(typed, flag)
        fitting = [release for release in self._available if _cut_to(wanted, release) == wanted.release]
        installed = [release for release in fitting if release in self._installed]
        if fitting:
            return (installed or fitting)[-1]
        older = [release for release in self._available if Version(release) <= wanted]
        newer = [release for release in self._available if Version(release) > wanted]
        nearest = " and ".join(older[-1:] + newer[:1])
        raise UsageError(f"{flag}: Python {typed} is neither installed nor on conda-forge; the nearest are {nearest}")

    def notes(self, deps: str, probes: Mapping[str, Probe]) -> list[str]:
        that_ran = [probes[point] for point in self.points if point in probes and probes[point].python]
        missing = []
        for older, newer in itertools.pairwise(that_ran):
            if older.verdict != newer.verdict:
                between = _patches_between(Version(older.version), Version(newer.version))
                missing += [release for release in between if release not in self._available]
        if not missing:
            return self._notes
        return [*self._notes, f"no build of Python {', '.join(missing)} was to be had, so an edge may lie there"]

    def _installed_releases(self) -> set[str]:
        if self._conda_subdir:
            return set()
        return {interpreter.version for interpreter in interpreters.installed(self.context.cache)}

    def _available_releases(self, refresh: bool) -> list[str]:
        releases = set(self._installed)
        try:
            releases.update(offered(self.context, self._conda_subdir, refresh))
        except IndexUnreachable as error:
            if len(releases) < 2:
                raise
            self._notes.append(f"only the installed Pythons were searched: {error}")
        return sorted((release for release in releases if Version(release).minor >= interpreters.OLDEST), key=Version)

    def _in_range(self, scope: Scope) -> list[str]:
        oldest = self._available[0]
        newest = self._available[-1]
        first = read_version(scope.first or oldest, "--from")
        last = read_version(scope.last or newest, "--to")
        not_too_old = [release for release in self._available if first <= Version(release)]
        points = [release for release in not_too_old if _cut_to(last, release) <= last.release]
        if not points:
            raise UsageError(f"--from, --to: Python has no release between them; try {oldest} to {newest}")
        return points

    def _usual_release(self) -> str | None:
        """The one that `run` would use or fetch."""
        wanted = self._experiment.spec.python
        interpreter = interpreters.candidates(wanted, self.context.cache, self._conda_subdir)[0]
        if interpreter.path:
            return interpreter.version
        of_that_minor = [release for release in self._available if minor_of(release) == interpreter.minor]
        return max(SpecifierSet(wanted).filter(of_that_minor), key=Version, default=None)

    def _pins_of_the_first_probe(self) -> tuple[tuple[str, str], ...]:
        checked_out = self._experiment.package if self._experiment.own_code.checkout else None
        packages = self.hints.first_packages or {}
        return tuple((name, public(version)) for name, version in packages.items() if name != checked_out)


class _RefusedMinors(PythonChoice):
    """Wheels are built for an X.Y, so one refusal usually speaks for all of its patch releases."""

    def __init__(self, context: Context) -> None:
        super().__init__(is_under_test=True)
        self._context = context
        self._refusals: dict[str, Untestable] = {}

    def candidates(self, point: str, near: str) -> list[str]:
        return [] if minor_of(point) in self._refusals else [ANY_PYTHON]

    def why_none(self, point: str) -> str:
        return f"the repro's environment {self._refusals[minor_of(point)]}".removesuffix(".")

    def check(self, minor: str, spec: EnvironmentSpec) -> None:
        try:
            resolution_of(replace(spec, python=python_range(minor)), self._context)
        except Untestable as refusal:
            self._refusals.setdefault(minor, refusal)


class _PythonHints(Hints):
    def __init__(self, points: Sequence[str], installed: set[str]) -> None:
        super().__init__()
        self.first_packages: Mapping[str, str] | None = None  # of the first probe that ran
        self._installed = installed
        self._first_of_series = {next(series) for _, series in itertools.groupby(points, key=minor_of)}

    def likely(self) -> set[str]:
        return self._first_of_series

    def at_hand(self) -> set[str]:
        return self._installed

    def note(self, probe: Probe) -> None:
        if self.first_packages is None and probe.python:
            self.first_packages = probe.packages


def _cut_to(model: Version, release: str) -> tuple[int, ...]:
    """The release's numbers, as many of them as the model has: (3, 12) for the model 3.9 and the release 3.12.4."""
    return Version(release).release[: len(model.release)]


def _patches_between(older: Version, newer: Version) -> list[str]:
    """Those of the newer one's series, since it is not known where an older series ends."""
    first = older.micro + 1 if older.minor == newer.minor else 0
    return [f"3.{newer.minor}.{patch}" for patch in range(first, newer.micro)]
