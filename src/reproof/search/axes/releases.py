"""The releases of a package, each on a Python and with dependencies that suit it."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from packaging.version import InvalidVersion, Version

from reproof.environments.cache import eviction
from reproof.environments.cache.store import Cache
from reproof.environments.context import Context
from reproof.environments.index.release import Release
from reproof.environments.index.releases import releases_of
from reproof.environments.install.downloads import is_heavy
from reproof.environments.recipes import Recipe
from reproof.errors import UsageError
from reproof.repro import requirements
from reproof.repro.environment import Dating, EnvironmentSpec
from reproof.repro.experiment import Experiment
from reproof.repro.projects.releases import newest_allowed
from reproof.repro.requirements import minor_of, name_of, normalise
from reproof.search.axes.release_pythons import ReleasePythons
from reproof.search.axis import Axis, Conditions, Hints
from reproof.search.probe import Probe
from reproof.search.scope import Scope

_AFTER_THE_UPLOAD = timedelta(hours=1)  # a release's files are not all uploaded at one moment


class Releases(Axis):
    package: str
    python_choice: ReleasePythons
    download_sizes: Mapping[str, int]

    def __init__(self, experiment: Experiment, package: str | None, scope: Scope, context: Context) -> None:
        self._experiment = experiment
        self.package = _package_to_vary(experiment, package)
        self.context = context.with_index(scope.index)
        self.deps = _kinds_of_dependencies(experiment, scope)
        companions = {*experiment.setup.companions, *map(normalise, scope.companions)}
        self._companions = tuple(sorted(companions - {self.package}))

        self.releases = _listed_releases(self.package, experiment, scope, context)
        self._by_version = {read_version(point, ""): point for point in self.releases}
        self.python_choice = ReleasePythons(experiment, self.releases, self._is_heavy)
        self.pinned = self._pinned_release()
        self.points = self._in_range(scope)
        if experiment.repro.test:  # a project's pin blames no release
            self.usual = self.pinned or newest_allowed(self.package, self.points, experiment.spec)
            self.pinned = None

        in_range = [self.releases[point] for point in self.points]
        self.labels = {release.version: "yanked" for release in in_range if release.yanked}
        self.hints = _ReleaseHints(self.package, in_range, self._by_version, context.cache)
        self.download_sizes = {point: release.size for point, release in self.releases.items()}

    def recipe(self, point: str, conditions: Conditions) -> contextlib.nullcontext[Recipe]:
        # What "latest" means changes from day to day, so it is resolved anew.
        refresh = self._experiment.overrides.refresh or conditions.deps == "latest"
        return contextlib.nullcontext(Recipe(self.spec(point, conditions), self.context, refresh))

    def spec(self, point: str, conditions: Conditions) -> EnvironmentSpec:
        moving = (self.package, *self._companions)
        spec = self._moved_to(point, self.python_choice.spec_on(conditions.python))
        if conditions.deps == "pinned":  # as `run --with` has it
            return replace(spec, dating=spec.dating.exempting(moving))

        exempt = [name for name in spec.exact_names if name not in moving]
        if Version(point).is_prerelease:  # nightly indexes often give no dates
            exempt += self._companions
        dating = Dating(exempt=tuple(exempt), subject=self.package, companions=self._companions)
        uploaded = self.releases[point].pythons[minor_of(conditions.python)] if conditions.deps == "dated" else None
        if not uploaded:
            return replace(spec, dating=dating, pins=replace(spec.pins, versions=()))
        # The lock's pins stay for what no date decides: pytest, and what the user's own pins need.
        until = datetime.fromisoformat(uploaded) + _AFTER_THE_UPLOAD
        return replace(spec, dating=replace(dating, until=until.isoformat()))

    def find(self, typed: str, flag: str) -> str:
        """The release as the index spells it."""
        wanted = read_version(typed, flag)
        if wanted in self._by_version:
            return self._by_version[wanted]
        older = [str(version) for version in self._by_version if version < wanted]
        newer = [str(version) for version in self._by_version if version > wanted]
        nearest = " and ".join(older[-1:] + newer[:1])
        raise UsageError(f"{flag}: the index has no release {typed}; the nearest are {nearest}")

    def point_of(self, reference: str) -> str | None:
        name, _, version = reference.partition("==")
        if name_of(name) != self.package:
            return None
        try:
            return self.find(version.strip(), "")
        except UsageError:
            return None

    def notes(self, deps: str, probes: Mapping[str, Probe]) -> list[str]:
        if deps == "dated" and any(_has_no_upload_time(self.releases[point]) for point in probes):
            return ["where the index gives no upload time, a release ran with today's dependencies"]
        return []

    def _moved_to(self, point: str, spec: EnvironmentSpec) -> EnvironmentSpec:
        """The spec with that release, and with nothing that holds its companions back."""
        moving = (self.package, *self._companions)
        # A companion of a pre-release may be one too, and ">=0.dev0" is how a requirement allows that.
        any_version = ">=0.dev0" if Version(point).is_prerelease else ""
        moved = [requirements.retarget(spec.requirements, self.package, f"=={point}")]
        moved += [requirements.retarget(spec.requirements, name, any_version) for name in self._companions]
        return replace(
            spec,
            requirements=requirements.replace(spec.requirements, tuple(moved)),
            constraints=tuple(constraint for constraint in spec.constraints if name_of(constraint) not in moving),
            dating=replace(spec.dating, companions=self._companions),
            pins=spec.pins.loosened(without=moving),
        )

    def _is_heavy(self, point: str, conditions: Conditions) -> bool:
        return is_heavy(self.spec(point, conditions), self.context)

    def _pinned_release(self) -> str | None:
        """Of several pins, the one whose marker holds on the preferred Python counts."""
        spec = self.python_choice.spec_on(self.python_choice.preferred)
        version = replace(self._experiment, spec=spec).pinned(self.package)
        return self._by_version.get(read_version(version, "dependencies")) if version else None

    def _in_range(self, scope: Scope) -> list[str]:
        """A pre-release is left out, unless the scope asks for pre-releases or names that one."""
        bad = self.find(scope.bad, "--bad") if scope.bad else self.pinned
        good = self.find(scope.good, "--good") if scope.good else None
        first = read_version(scope.first, "--from") if scope.first else None
        last = read_version(scope.last, "--to") if scope.last else None
        points = []
        for version, point in self._by_version.items():
            is_inside = (first or version) <= version <= (last or version)
            is_named = point in (bad, good) or version in (first, last)
            if is_inside and (scope.pre or is_named or not version.is_prerelease):
                points.append(point)
        if not points:
            listed = list(self.releases)
            on_offer = f"the index has {listed[0]} to {listed[-1]}, and --pre adds pre-releases"
            raise UsageError(f"--from, --to: {self.package} has no release between them; {on_offer}")
        return points


class _ReleaseHints(Hints):
    def __init__(
        self, package: str, releases: Sequence[Release], by_version: Mapping[Version, str], cache: Cache
    ) -> None:
        super().__init__()
        self._package = package
        self._by_version = by_version
        self._cache = cache
        first_of_series: dict[tuple[int, ...], str] = {}
        for release in releases:
            if release.pythons:
                first_of_series.setdefault(Version(release.version).release[:2], release.version)
        self._first_of_series = set(first_of_series.values())

    def likely(self) -> set[str]:
        """Most changes come with an X.Y.0."""
        return self._first_of_series

    def at_hand(self) -> set[str]:
        builds = [build for builds in eviction.builds(self._cache).values() for build in builds]
        installed = {read_version(version, "") for name, version, _ in builds if name == self._package}
        return {point for version, point in self._by_version.items() if version in installed}


def read_version(typed: str, flag: str) -> Version:
    """Without its local label, such as +cpu."""
    try:
        return Version(Version(typed).public)
    except InvalidVersion:
        raise UsageError(f"{flag}: {typed!r} is not a version; for commits, add --git PATH") from None


def _package_to_vary(experiment: Experiment, typed: str | None) -> str:
    overrides = experiment.overrides
    if overrides.interpreter or overrides.checkout or overrides.patch:
        raise UsageError("--interpreter, --checkout and --patch fix the package's code, which this command varies")
    if typed and name_of(typed) != normalise(typed):
        raise UsageError(f"{typed}: is not a package's name; give the name alone")
    package = normalise(typed) if typed else experiment.package
    if package is None:
        raise UsageError(f"{experiment.repro.path}: package: it is not clear which to vary; name it after the target")
    if experiment.repro.test:
        experiment.repro.test.refuse_releases_of(package)
    return package


def _kinds_of_dependencies(experiment: Experiment, scope: Scope) -> tuple[str, ...]:
    if scope.deps:
        return (scope.deps,)
    if experiment.deps == "latest":
        return ("latest",)
    return ("dated", "latest", "pinned")


def _listed_releases(package: str, experiment: Experiment, scope: Scope, context: Context) -> dict[str, Release]:
    sources = context.sources.only_index(scope.index) if scope.index else context.sources
    is_built = package in experiment.spec.allowance.builds
    refresh = experiment.overrides.refresh or scope.fresh
    releases = releases_of(package, sources, context, is_built, refresh, experiment.spec.platform)
    if not releases:
        raise UsageError(f"{package}: the index has no such package; give the name that pip installs it by")
    return {release.version: release for release in releases}


def _has_no_upload_time(release: Release) -> bool:
    return bool(release.pythons) and not any(release.pythons.values())
