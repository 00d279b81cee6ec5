"""An environment that is asked for, and one that exists."""

from dataclasses import dataclass, field
from pathlib import Path

from reproof.repro.values import Application


@dataclass(frozen=True, kw_only=True)
class EnvironmentSpec:
    python: str = ""  # a version range; empty for any
    requirements: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()  # what the guest needs; never held to the date
    no_deps: tuple[str, ...] = ()
    build: tuple[str, ...] = ()
    exclude_newer: str | None = None
    undated: tuple[str, ...] = ()  # names that are not held to the date either
    subject: str | None = None  # the package whose release gives the date. A dependency with no wheel by then is newer
    companions: tuple[str, ...] = ()  # released with the subject, so perhaps a little after it
    pins: tuple[tuple[str, str], ...] = ()  # name and version, from a lock
    pins_give_way: bool = False  # to a requirement that they conflict with
    platform: str | None = None  # None for this machine's own
    cuda: bool = False  # a CPU-only build will not do
    dated_by: tuple[str, ...] = ()  # requirements whose newest release gives the date, where there is no `subject`
    listed: tuple[str, ...] = ()  # names from a list. Their pins hold even in a conflict, unless pins give way
    optional: tuple[str, ...] = ()  # names that are left out where the index has no release for this platform
    isolates_builds: bool | None = None  # True where a stranger chose the packages, False after --no-isolated
    max_download: float | None = field(default=None, compare=False)  # gigabytes, for the whole command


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
