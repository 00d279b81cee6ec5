"""The releases of a package, each on a Python and with dependencies that suit it."""

import contextlib
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from reproof.environments.cache import eviction
from reproof.environments.context import Context
from reproof.environments.index.release import pythons_for
from reproof.environments.index.releases import releases_of
from reproof.environments.install.downloads import is_heavy
from reproof.environments.recipes import Recipe
from reproof.errors import ReproofError, UsageError
from reproof.repro import requirements
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.experiment import Experiment
from reproof.repro.requirements import minor_of, name_of, normalise
from reproof.search.axis import Axis, Conditions
from reproof.search.markers import applies
from reproof.search.probe import Probe
from reproof.search.scope import Scope

_PATCHES = 30  # more than any Python has had
_OTHER_PYTHONS = 4  # that are tried for a lighter environment


class NoReleases(UsageError):
    """The range is empty."""


class Releases(Axis):
    unit = "release"
    package: str

    def __init__(self, experiment: Experiment, package: str | None, scope: Scope, context: Context) -> None:
        self._experiment, self._scope, self.package = experiment, scope, _package_of(experiment, package)
        self.context = context.with_index(scope.index)
        self._companions = tuple(
            sorted({*experiment.setup.companions, *map(normalise, scope.companions)} - {self.package})
        )
        deps = scope.deps or (experiment.deps if experiment.deps == "latest" else None)
        self.deps = (deps,) if deps else ("dated", "latest", "pinned")
        self._allowed, own = minors_in(experiment.spec.python), sys.version_info.minor
        self.python = min(self._allowed, key=lambda each: abs(Version(each).minor - own), default=f"3.{own}")
        is_exact = sum(map(len, self._allowed.values())) == 1  # as a header's ==3.12.4 is
        self._only = experiment.overrides.python or (self._allowed[self.python][0] if is_exact else None)
        self.python_is_declared = bool(experiment.spec.python)

        sources = context.sources.only_index(scope.index) if scope.index else context.sources
        build, refresh = self.package in experiment.spec.build, experiment.overrides.refresh or scope.fresh
        found = releases_of(self.package, sources, context, build, refresh, experiment.spec.platform)
        if not found:
            raise UsageError(f"{self.package}: the index has no such package; give the name that pip installs it by")
        self.releases = {release.version: release for release in found}
        self._ranked: dict[tuple[str, str], list[str]] = {}
        self._versions = {read_version(point, ""): point for point in self.releases}
        pinned = replace(experiment, spec=self._for_python(self.python)).pinned(self.package)
        self.pinned = self._versions.get(read_version(pinned, "dependencies")) if pinned else None
        bad, good = scope.bad and self.find(scope.bad, "--bad"), scope.good and self.find(scope.good, "--good")
        self.points = self._in_range({bad or self.pinned, good})
        self.labels = {point: "yanked" for point in self.points if self.releases[point].yanked}
        usable = [point for point in self.points if self.releases[point].pythons]
        self._first_of_series = set({Version(point).release[:2]: point for point in reversed(usable)}.values())

    def find(self, typed: str, flag: str) -> str:
        """The release as the index spells it."""
        if (wanted := read_version(typed, flag)) in self._versions:
            return self._versions[wanted]
        near = [*[v for v in self._versions if v < wanted][-1:], *[v for v in self._versions if v > wanted][:1]]
        raise UsageError(f"{flag}: the index has no release {typed}; the nearest are {' and '.join(map(str, near))}")

    def point_of(self, reference: str) -> str | None:
        name, _, version = reference.partition("==")
        with contextlib.suppress(UsageError):
            return self.find(version.strip(), "") if name_of(name) == self.package else None
        return None

    def pythons(self, point: str, near: str) -> list[str]:
        if self._only:
            return [self._only] if minor_of(self._only) in self.releases[point].pythons else []
        if (point, near) not in self._ranked:
            self._ranked[point, near] = pythons_for(self.releases[point], near)
        return self._ranked[point, near]

    def lightest_first(self, point: str, pythons: Sequence[str], conditions: Conditions) -> Sequence[str]:
        """A CPU build of a dependency may be on offer for one Python only. The others would fetch gigabytes of CUDA."""

        def is_light(python: str) -> bool | None:
            with contextlib.suppress(ReproofError):  # the probe meets the same error
                return not is_heavy(self.spec(point, replace(conditions, python=python)), self.context)
            return None

        is_declared = self.python_is_declared and pythons[:1] == [self.python]
        if len(pythons) < 2 or is_declared or is_light(pythons[0]) is not False:
            return pythons
        others = sorted(pythons[1:], key=lambda python: python not in (conditions.python, self.python))
        light = next(filter(is_light, others[:_OTHER_PYTHONS]), None)
        return sorted(pythons, key=lambda python: python != light)

    def why_no_python(self, point: str) -> str:
        if self.releases[point].pythons:
            return f"it has no wheel for Python {self._only}"
        return "it has no wheel for this platform on Python 3.6 or later"

    def likely(self, probes: Mapping[str, Probe]) -> set[str]:
        return self._first_of_series

    def at_hand(self) -> set[str]:
        builds = set[eviction.Build]().union(*eviction.builds(self.context.cache).values())
        built = {read_version(version, "") for name, version, _ in builds if name == self.package}
        return {point for version, point in self._versions.items() if version in built}

    def download_size(self, point: str) -> int:
        return self.releases[point].size

    def notes(self, deps: str, probes: Mapping[str, Probe]) -> list[str]:
        dates = [self.releases[point].pythons.values() for point in probes]
        undated = deps == "dated" and any(each and not any(each) for each in dates)
        return ["where the index gives no upload time, a release ran with today's dependencies"] * undated

    def recipe(self, point: str, conditions: Conditions) -> contextlib.nullcontext[Recipe]:
        # What "latest" means changes from day to day, so it is resolved anew.
        refresh = self._experiment.overrides.refresh or conditions.deps == "latest"
        return contextlib.nullcontext(Recipe(self.spec(point, conditions), self.context, refresh))

    def spec(self, point: str, conditions: Conditions) -> EnvironmentSpec:
        own, moving = self._for_python(conditions.python), (self.package, *self._companions)
        # A companion of a pre-release may be one too; ">=0.dev0" is how a requirement says so.
        early = ">=0.dev0" if Version(point).is_prerelease else ""
        moved = [requirements.retarget(own.requirements, self.package, f"=={point}")]
        moved += [requirements.retarget(own.requirements, name, early) for name in self._companions]
        spec = replace(
            own,
            requirements=requirements.replace(own.requirements, tuple(moved)),
            constraints=tuple(each for each in own.constraints if name_of(each) not in moving),
            companions=self._companions,
            pins=tuple(pin for pin in own.pins if pin[0] not in moving),
            pins_give_way=True,
        )
        if conditions.deps == "pinned":  # as `run --with` has it
            return replace(spec, undated=(*own.undated, *moving))
        uploaded = self.releases[point].pythons[minor_of(conditions.python)] if conditions.deps == "dated" else None
        exact = [name_of(each) for each in spec.requirements if each not in moved and requirements.is_exact(each)]
        return replace(
            spec,
            exclude_newer=uploaded and (datetime.fromisoformat(uploaded) + timedelta(hours=1)).isoformat(),
            undated=(*exact, *(self._companions if early else ())),  # nightly indexes often give no dates
            subject=self.package,
            dated_by=(),
            # The lock still serves for what no date decides: pytest, and what the user's own pins need.
            pins=spec.pins if uploaded else (),
        )

    def _for_python(self, python: str) -> EnvironmentSpec:
        """The repro's own spec there: the patch releases that it allows, and the requirements whose markers hold."""
        own, patches = self._experiment.spec, self._allowed.get(python, [])
        wanted = requirements.python_range(python) + f",{own.python}" * (0 < len(patches) < _PATCHES)
        newest = patches[-1] if patches else python
        return replace(
            own,
            python=requirements.python_range(newest) if len(patches) == 1 else wanted,
            requirements=tuple(each for each in own.requirements if applies(each, newest, own.platform)),
            constraints=tuple(each for each in own.constraints if applies(each, newest, own.platform)),
        )

    def _in_range(self, wanted: set[str | None]) -> list[str]:
        """Pre-releases only with --pre, or where they are `wanted` or named as an end."""
        scope, every = self._scope, list(self.releases)
        first = read_version(scope.first, "--from") if scope.first else None
        last = read_version(scope.last, "--to") if scope.last else None
        points = [
            point
            for version, point in self._versions.items()
            if (first or version) <= version <= (last or version)
            and (scope.pre or not version.is_prerelease or point in wanted or version in (first, last))
        ]
        if not points:
            span = f"the index has {every[0]} to {every[-1]}, and --pre adds pre-releases"
            raise NoReleases(f"--from, --to: {self.package} has no release between them; {span}")
        return points


def minors_in(python_range: str) -> dict[str, list[str]]:
    """Each X.Y that the range allows, with the X.Y.Z that it allows of it."""
    wanted = SpecifierSet(python_range)
    every = {f"3.{minor}": [f"3.{minor}.{patch}" for patch in range(_PATCHES)] for minor in range(6, 30)}
    allowed = {minor: list(wanted.filter(patches) if wanted else patches) for minor, patches in every.items()}
    return {minor: patches for minor, patches in allowed.items() if patches}


def read_version(typed: str, flag: str) -> Version:
    try:
        return Version(Version(typed).public)
    except InvalidVersion:
        raise UsageError(f"{flag}: {typed!r} is not a version; for commits, add --git PATH") from None


def _package_of(experiment: Experiment, typed: str | None) -> str:
    overrides = experiment.overrides
    if overrides.interpreter or overrides.checkout or overrides.patch:
        raise UsageError("--interpreter, --checkout and --patch fix the package's code, which this command varies")
    if typed and name_of(typed) != normalise(typed):
        raise UsageError(f"{typed}: is not a package's name; give the name alone")
    if (package := normalise(typed) if typed else experiment.package) is None:
        raise UsageError(f"{experiment.repro.path}: package: it is not clear which to vary; name it after the target")
    return package
