"""What a reporter's list says about which package a name stands for."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from reproof.repro.environment import EnvironmentSpec
from reproof.repro.requirements import is_exact, name_of


@dataclass(frozen=True)
class Origin:
    """Where a list's package came from. Another index may have another package under the same name and version."""

    requirement: str  # with its marker
    indexes: tuple[str, ...] = ()  # it came from one of these. A lock may name none for the default index
    hashes: tuple[str, ...] = ()  # the SHA-256 of each of its files

    @property
    def name(self) -> str:
        return name_of(self.requirement)

    @property
    def release(self) -> str:
        return self.requirement.partition(";")[0].strip()


@dataclass(frozen=True)
class Unavailable:
    """A list's package that cannot be had, and for which a release from the index must not stand in."""

    name: str
    reason: str  # for the `untestable` result
    a_pin_will_do: bool = True  # the user can choose the stand-in, by an exact version in the header or a flag


@dataclass(frozen=True, kw_only=True)
class ListedSpec(EnvironmentSpec):
    """A spec that a list has gone into."""

    origins: tuple[Origin, ...] = ()
    unavailable: tuple[Unavailable, ...] = ()


def sha256_among(hashes: Iterable[str]) -> tuple[str, ...]:
    """Of hashes that are written as "sha256:..." or "md5:..."."""
    return tuple(text.removeprefix("sha256:") for text in hashes if text.startswith("sha256:"))


def without_stand_in(spec: EnvironmentSpec) -> dict[str, str]:
    """The packages that must not come from the index, and why."""
    if not isinstance(spec, ListedSpec):
        return {}
    pinned = {name_of(requirement) for requirement in spec.requirements if is_exact(requirement)}
    pinned |= dict(spec.pins).keys()
    settled = {package.name for package in spec.unavailable if package.a_pin_will_do and package.name in pinned}
    return {package.name: package.reason for package in spec.unavailable if package.name not in settled}


def replaced_by_own_code(spec: EnvironmentSpec, name: str) -> EnvironmentSpec:
    """The user's code runs in the package's place, so it no longer matters which release is installed."""
    if not isinstance(spec, ListedSpec):
        return spec
    return replace(
        spec,
        origins=tuple(origin for origin in spec.origins if origin.name != name),
        unavailable=tuple(package for package in spec.unavailable if package.name != name),
    )
