"""Gives each release a Python that it has wheels for, and that the repro allows."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from reproof.environments.index.release import Release, pythons_for
from reproof.errors import ReproofError
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.experiment import Experiment
from reproof.repro.requirements import minor_of, python_range
from reproof.search.axis import Conditions, PythonChoice
from reproof.search.markers import applies

_MINORS = range(6, 30)
_PATCHES = 30  # more than any Python has had
_MOST_OTHER_PYTHONS = 4  # that are tried for a lighter environment


class ReleasePythons(PythonChoice):
    def __init__(
        self, experiment: Experiment, releases: Mapping[str, Release], is_heavy: Callable[[str, Conditions], bool]
    ) -> None:
        self._spec = experiment.spec
        self._releases = releases
        self._is_heavy = is_heavy
        self._allowed = minors_in(experiment.spec.python)
        self._ranked: dict[tuple[str, str], list[str]] = {}
        super().__init__(preferred=_nearest_to_our_own(list(self._allowed)), is_declared=bool(experiment.spec.python))
        self._only = experiment.overrides.python or self._only_allowed_release()

    def candidates(self, point: str, near: str) -> list[str]:
        release = self._releases[point]
        if self._only:
            return [self._only] if minor_of(self._only) in release.pythons else []
        if (point, near) not in self._ranked:
            self._ranked[point, near] = pythons_for(release, near)
        return self._ranked[point, near]

    def why_none(self, point: str) -> str:
        if self._releases[point].pythons:
            return f"it has no wheel for Python {self._only}"
        return "it has no wheel for this platform on Python 3.6 or later"

    def lightest_first(self, point: str, pythons: Sequence[str], conditions: Conditions) -> Sequence[str]:
        """A CPU build of a dependency may be on offer for one Python only. The others would fetch gigabytes of CUDA."""
        if len(pythons) < 2 or (self.is_declared and pythons[0] == self.preferred):
            return pythons
        if not self._is_heavy_on(pythons[0], point, conditions):
            return pythons
        others = sorted(pythons[1:], key=lambda python: python not in (conditions.python, self.preferred))
        for other in others[:_MOST_OTHER_PYTHONS]:
            if self._is_heavy_on(other, point, conditions) is False:
                return [other, *(python for python in pythons if python != other)]
        return pythons

    def spec_on(self, python: str) -> EnvironmentSpec:
        """The repro's own spec there: the patch releases that it allows, and the requirements whose markers hold."""
        spec = self._spec
        patches = self._allowed.get(python, [])
        if len(patches) == 1:
            wanted = python_range(patches[0])
        elif 0 < len(patches) < _PATCHES:
            wanted = f"{python_range(python)},{spec.python}"
        else:
            wanted = python_range(python)
        newest = patches[-1] if patches else python

        def that_apply(requirements: Sequence[str]) -> tuple[str, ...]:
            return tuple(requirement for requirement in requirements if applies(requirement, newest, spec.platform))

        return replace(
            spec, python=wanted, requirements=that_apply(spec.requirements), constraints=that_apply(spec.constraints)
        )

    def _only_allowed_release(self) -> str | None:
        """As with a header's ==3.12.4."""
        releases = [release for patches in self._allowed.values() for release in patches]
        return releases[0] if len(releases) == 1 else None

    def _is_heavy_on(self, python: str, point: str, conditions: Conditions) -> bool | None:
        """None where it cannot be resolved. The probe meets the same error, and reports it."""
        try:
            return self._is_heavy(point, replace(conditions, python=python))
        except ReproofError:
            return None


def minors_in(version_range: str) -> dict[str, list[str]]:
    """Each X.Y that the range allows, with the X.Y.Z that it allows of it."""
    specifiers = SpecifierSet(version_range)
    allowed = {}
    for minor in _MINORS:
        patches = [f"3.{minor}.{patch}" for patch in range(_PATCHES)]
        if specifiers:
            patches = list(specifiers.filter(patches))
        if patches:
            allowed[f"3.{minor}"] = patches
    return allowed


def _nearest_to_our_own(minors: Sequence[str]) -> str:
    our_minor = sys.version_info.minor
    return min(minors, key=lambda minor: abs(Version(minor).minor - our_minor), default=f"3.{our_minor}")
