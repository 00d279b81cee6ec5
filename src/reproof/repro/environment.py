"""An environment that is asked for, and one that exists."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

from reproof.repro.origins import Origin, Unavailable
from reproof.repro.projects.values import HiddenDependencies, ProjectTest
from reproof.repro.requirements import is_exact, name_of
from reproof.repro.values import Application


@dataclass(frozen=True, kw_only=True)
class Dating:
    """Which day's releases the dependencies come from. By default they are today's."""

    until: str | None = None  # a moment in ISO format. Later uploads are left out
    exempt: tuple[str, ...] = ()  # names that are not held to the date
    subject: str | None = None  # the package whose release gives the date. A dependency with no wheel by then is newer
    companions: tuple[str, ...] = ()  # released with the subject, so perhaps a little after it
    by_newest_of: tuple[str, ...] = ()  # requirements whose newest release gives the date, if there is no `subject`

    def exempting(self, names: Collection[str]) -> "Dating":
        return replace(self, exempt=tuple(sorted({*self.exempt, *names})))


@dataclass(frozen=True)
class LockPins:
    """The versions to keep: a lock's, or those of the environment that this one is compared with."""

    versions: tuple[tuple[str, str], ...] = ()  # name and version
    give_way: bool = False  # to a requirement that they conflict with

    @property
    def are_binding(self) -> bool:
        return bool(self.versions) and not self.give_way

    def loosened(self, without: Collection[str] = ()) -> "LockPins":
        kept = tuple((name, version) for name, version in self.versions if name not in without)
        return LockPins(kept, give_way=True)


@dataclass(frozen=True, kw_only=True)
class Listing:
    """What a list of packages, or a header's [tool.uv.sources], says beyond the requirements themselves."""

    names: tuple[str, ...] = ()  # their pins hold even in a conflict, unless the lock's pins give way
    optional: tuple[str, ...] = ()  # names that are left out where the index has no release for this platform
    origins: tuple[Origin, ...] = ()
    unavailable: tuple[Unavailable, ...] = ()

    def without_origins_of(self, names: Collection[str]) -> "Listing":
        return replace(self, origins=tuple(origin for origin in self.origins if origin.name not in names))


@dataclass(frozen=True, kw_only=True)
class Allowance:
    """What an install may do."""

    builds: tuple[str, ...] = ()  # the packages that may be compiled
    isolates_builds: bool | None = None  # True where a stranger chose the packages, False after --no-isolated
    max_download: float | None = field(default=None, compare=False)  # gigabytes, for the whole command


@dataclass(frozen=True, kw_only=True)
class EnvironmentSpec:
    python: str = ""  # a version range; empty for any
    platform: str | None = None  # None for this machine's own
    cuda: bool = False  # a CPU-only build will not do
    hides_gpus: bool = False  # so a CPU-only build will do, whatever cards the machine has
    requirements: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()  # what the guest needs; never held to the date
    undated: tuple[str, ...] = ()  # names among the requirements that go with the tools, such as pytest's plugins
    hidden: HiddenDependencies | None = None  # of a project whose test is the target
    no_deps: tuple[str, ...] = ()
    dating: Dating = Dating()
    pins: LockPins = LockPins()
    listing: Listing = Listing()
    allowance: Allowance = Allowance()

    @property
    def exact_names(self) -> tuple[str, ...]:
        """The packages that the requirements pin to one version."""
        return tuple(sorted({name_of(requirement) for requirement in self.requirements if is_exact(requirement)}))

    def without_stand_in(self) -> dict[str, str]:
        """The packages that must not come from the index, and why."""
        pinned = {*self.exact_names, *dict(self.pins.versions)}
        unavailable = self.listing.unavailable
        settled = {package.name for package in unavailable if package.a_pin_will_do and package.name in pinned}
        return {package.name: package.reason for package in unavailable if package.name not in settled}

    def with_own_code_for(self, name: str) -> "EnvironmentSpec":
        """The user's code runs in the package's place, so it no longer matters which release is installed."""
        unavailable = tuple(package for package in self.listing.unavailable if package.name != name)
        listing = replace(self.listing.without_origins_of([name]), unavailable=unavailable)
        return replace(self, listing=listing)


@dataclass(frozen=True)
class Environment:
    executable: Path
    python: str
    packages: dict[str, str]
    variables: dict[str, str] = field(default_factory=dict)  # what the interpreter needs to find its packages
    notes: tuple[str, ...] = ()
    replaced: str | None = None  # the package whose code is the user's own
    source: str = ""  # where that code is from, in words
    spec: EnvironmentSpec | None = None  # that gives it again, with the same overrides
    platform: str | None = None
    tree: Path | None = None  # an application's source, which the repro drives by itself
    checkout: Path | None = None  # the tree that `replaced` came from
    work_tree: Path | None = None  # the user's own, where `checkout` is a commit or a patched copy of it
    is_prebuilt: bool = False  # `checkout` holds the files of the installed build, and so needs none of its own

    @property
    def root(self) -> Path:
        folder = self.executable.parent
        return folder.parent if folder.name in ("bin", "Scripts") else folder


@dataclass(frozen=True)
class OwnCode:
    """The user's code in the place of a package's."""

    package: str | None = None
    checkout: Path | None = None
    patch: Path | None = None
    build_command: str | None = None
    application: Application | None = None  # what the checkout is, where it is no package
    work_tree: Path | None = None  # the user's own, where `checkout` is a private clone of it
    test: ProjectTest | None = None  # it stays as it is today, where `checkout` or `patch` changes its project
