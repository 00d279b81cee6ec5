"""A project, and one of its tests."""

import enum
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from reproof.errors import UsageError

Requirements = tuple[str, ...]
UNNAMED = "project"  # stands for the name of an application that has none
_LONGEST_NAME = 70  # characters, of up to three bytes each


class MayBuild(enum.Enum):
    """Which of the project's build code may run."""

    NOTHING = "nothing"  # the run is isolated, and a build would not be
    PURE = "pure"
    COMPILED = "compiled"


@dataclass(frozen=True, kw_only=True)
class Project:
    root: Path
    name: str = ""  # empty for an application that is no package
    version: str = "0"
    python: str = ""
    dependencies: Requirements = ()
    extras: Mapping[str, Requirements] = field(default_factory=dict)
    groups: Mapping[str, Requirements] = field(default_factory=dict)
    entry_points: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by group, and then by name
    source_folders: tuple[str, ...] = ()  # that its settings name, from the root
    elsewhere: tuple[str, ...] = ()  # packages that it takes from outside the index
    needs_build: bool = False  # only a build gives all of its metadata and its files
    hides_dependencies: bool = False  # only a build gives those

    @property
    def label(self) -> str:
        return self.name or UNNAMED

    @property
    def import_path(self) -> tuple[Path, ...]:
        """The folders that an editable install would add."""
        folders = dict.fromkeys(self.root / name for name in (*self.source_folders, "src", ""))
        return tuple(folder for folder in folders if folder.is_dir())


@dataclass(frozen=True)
class PytestSettings:
    file: Path | None = None
    options: tuple[str, ...] = ()  # its addopts, without those that are set aside
    set_aside: tuple[str, ...] = ()
    plugins: Requirements = ()  # its required_plugins


@dataclass(frozen=True, kw_only=True)
class ProjectTest:
    file: Path
    selector: str  # what follows the file and "::" in a node id. Empty for all of the file
    root: Path  # the project's
    settings: PytestSettings = PytestSettings()
    own_names: tuple[str, ...] = ()  # the project's, and those of the packages that it takes from its own folders
    hides_dependencies: bool = False
    may_build: MayBuild = MayBuild.PURE
    chosen: tuple[str, ...] = ()  # the packages of --with and -r, on which no state of the project has a say

    @property
    def name(self) -> str:
        """It can be a file's name."""
        words = re.findall(r"[\w.=+-]+", f"{self.file.stem} {self.selector}")
        return ".".join(words)[:_LONGEST_NAME]

    def refuse_releases_of(self, package: str) -> None:
        if package in self.own_names:
            raise UsageError(
                f"{package}: is the test's own project, whose code comes from its tree and not from a release;"
                " for its earlier code, use `bisect TEST --git .` or `verify TEST --base REV`"
            )

    def node_id(self, file: str) -> str:
        return f"{file}::{self.selector}" if self.selector else file


@dataclass(frozen=True)
class HiddenDependencies:
    """In a spec, it stands for the requirements that only a build of the project can tell."""

    test: ProjectTest
    digest: str  # of the files that the build reads
