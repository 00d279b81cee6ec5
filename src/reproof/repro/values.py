"""A repro: one file, and what its header says."""

import sys
from dataclasses import dataclass, field
from pathlib import Path

from reproof.errors import UsageError
from reproof.guest.kinds.keys import suggest
from reproof.guest.kinds.signature import Signature
from reproof.repro.origins import Origin
from reproof.repro.projects.values import ProjectTest

DEFAULT_ENV = "default"
REPROS_FOLDER = "repros"
DEPS = ("dated", "latest")
PLATFORMS = ("linux", "windows", "macos")
HOST = {"win32": "windows", "darwin": "macos"}.get(sys.platform, "linux")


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
    args: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()  # from [tool.uv]
    from_elsewhere: tuple[str, ...] = ()  # packages that [tool.uv.sources] takes from a repository or a path
    origins: tuple[Origin, ...] = ()  # of those that it takes from another index
    deps: str | None = None
    before: str | None = None  # the script that runs first, from the repro's folder
    before_with: tuple[str, ...] = ()


@dataclass(frozen=True)
class Outline:
    """What can be told about a file without running it."""

    summary: str = ""
    is_script: bool = True
    left_out: str | None = None  # what of a notebook cannot be run, so that its pass proves nothing
    added_lines: int = 0  # at the top of a notebook's script, which display values and are not the user's
    cannot_fail: str | None = None  # why it is no experiment at all
    controls: tuple[str, ...] = ()
    bug_tests: tuple[str, ...] = ()
    has_campaign: bool = False

    @property
    def tools(self) -> tuple[str, ...]:
        """What the guest needs installed for it."""
        needed = {"pytest>=7": not self.is_script, "hypothesis>=6.79": self.has_campaign}
        return tuple(tool for tool, is_needed in needed.items() if is_needed)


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
    source: str = field(default="", repr=False)
    notes: tuple[str, ...] = ()  # on what of the header is not honoured
    draft: bool = False  # written from a report, so a pass says nothing without a signature
    isolated: bool = False  # a stranger's code: it gets no network, and none of the user's files
    reported_on: str | None = None  # the reporter's platform, which the bug may or may not need
    seen_in: tuple[tuple[str, str], ...] = ()  # the project's files in which the bug was seen, each with its digest
    test: ProjectTest | None = None  # where it is a project's own test, which has no header

    @property
    def name(self) -> str:
        return self.test.name if self.test else self.path.stem

    @property
    def root(self) -> Path:
        """Where conftest.py and fixtures/ are."""
        if self.test:
            return self.test.root
        folder = self.path.parent
        return folder.parent if folder.name == REPROS_FOLDER else folder

    @property
    def lock_path(self) -> Path:
        return self.path.with_suffix(".lock")

    def setup(self, env: str | None = None) -> Setup:
        if env is not None and env not in self.setups:
            raise UsageError(f"{self.path}: --env {env}: no such environment; {suggest(env, list(self.setups))}")
        return self.setups[env or DEFAULT_ENV]
