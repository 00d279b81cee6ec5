"""A repro: one file, and what its header says."""

from dataclasses import dataclass, field
from pathlib import Path

from reproof.errors import UsageError
from reproof.guest.header import suggest
from reproof.guest.signature import Signature

DEFAULT_ENV = "default"
REPROS_FOLDER = "repros"
PLATFORMS = ("linux", "windows", "macos")


@dataclass(frozen=True)
class Application:
    """A project with no package on the index. The repro has a stand-in for it, and drives its tree when given one."""

    name: str
    files: tuple[str, ...]  # by which its tree is known
    dependencies: tuple[str, ...] = ()
    no_deps: tuple[str, ...] = ()


@dataclass(frozen=True)
class Setup:
    """What the header asks of one environment."""

    requires_python: str = ""
    dependencies: tuple[str, ...] = ()
    package: str | None = None
    no_deps: tuple[str, ...] = ()
    build: tuple[str, ...] = ()
    companions: tuple[str, ...] = ()
    preload: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()
    exclude_newer: str | None = None
    platform: str | None = None
    checkout: Application | None = None


@dataclass(frozen=True)
class Outline:
    """What can be told about a file without running it."""

    summary: str = ""
    is_script: bool = True
    is_idle: bool = False  # a script that only defines things, so that passing proves nothing
    is_blank: bool = False  # not even an import, so that it cannot fail either
    controls: tuple[str, ...] = ()
    has_campaign: bool = False

    @property
    def tools(self) -> tuple[str, ...]:
        """What the guest needs installed for it."""
        return ("pytest>=7",) * (not self.is_script) + ("hypothesis>=6.79",) * self.has_campaign


@dataclass(frozen=True)
class Repro:
    path: Path
    outline: Outline = Outline()
    issue: str | None = None
    signatures: tuple[Signature, ...] = ()
    expect: str = "reproduced"
    timeout: float | None = None
    memory: float | None = None
    repeat: int | None = None
    setups: dict[str, Setup] = field(default_factory=lambda: {DEFAULT_ENV: Setup()})

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def root(self) -> Path:
        """Where conftest.py and fixtures/ are."""
        folder = self.path.parent
        return folder.parent if folder.name == REPROS_FOLDER else folder

    @property
    def lock_path(self) -> Path:
        return self.path.with_suffix(".lock")

    def setup(self, env: str | None = None) -> Setup:
        if env is not None and env not in self.setups:
            raise UsageError(f"{self.path}: --env {env}: no such environment; {suggest(env, list(self.setups))}")
        return self.setups[env or DEFAULT_ENV]
