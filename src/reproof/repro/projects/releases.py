"""The release of a dependency that a project gets when nothing pins it."""

from collections.abc import Sequence

from packaging.requirements import Requirement

from reproof.repro.environment import EnvironmentSpec
from reproof.repro.requirements import name_of


def newest_allowed(package: str, versions: Sequence[str], spec: EnvironmentSpec) -> str:
    """`versions` are oldest first. The newest of all, where the project allows none of them."""
    wanted = [Requirement(text) for text in (*spec.requirements, *spec.constraints) if name_of(text) == package]
    limits = [requirement.specifier for requirement in wanted if not requirement.marker]
    allowed = [version for version in versions if all(limit.contains(version, prereleases=True) for limit in limits)]
    return (allowed or versions)[-1]
