"""What a run may do with the machine's files, whichever way a host has of holding it to that."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from reproof.guest.confinement.rules import is_under_any


@dataclass(frozen=True)
class Isolation:
    """What a stranger's code gets, apart from the system's files."""

    script: Path | None = None
    trees: tuple[Path, ...] = ()  # checkouts, which it may read and change privately
    readable: tuple[Path, ...] = ()  # its environment, and what of ours it needs
    withheld: tuple[Path, ...] = ()  # the user's private files among those
    has_network: bool = False


@dataclass(frozen=True)
class Access:
    folder: Path  # the working directory
    private: tuple[Path, ...]  # the folders in which the run is expected to write
    edits: Mapping[Path, str] = field(default_factory=dict)  # texts that stand in the place of files
    allowed: tuple[Path, ...] = ()  # what is written under these is real
    environment: Path | None = None  # its root
    cache: Path | None = None  # stays as it is, even inside an allowed folder
    isolation: Isolation | None = None

    @property
    def roots(self) -> tuple[Path, ...]:
        return outermost(self.private)

    @property
    def protected(self) -> tuple[Path, ...]:
        if self.cache and self.cache not in self.allowed and is_inside(self.cache, self.allowed):
            return (self.cache,)
        return ()

    def is_allowed(self, path: Path) -> bool:
        if not is_inside(path, self.protected):
            return is_inside(path, self.allowed)
        return any(path.is_relative_to(folder) and is_inside(folder, self.protected) for folder in self.allowed)


@dataclass
class Lessons:
    """What earlier tries of a run have shown about the view that it needs."""

    wanted: frozenset[Path] = frozenset()  # paths that were refused, and that the next view prepares for
    needs_mirror: bool = False  # it does something in its folder that an overlay cannot follow
    layers_fail: bool = False  # the kernel refused to mount one


def is_inside(path: Path, folders: Iterable[Path]) -> bool:
    """Also true for one of the folders itself. `is_relative_to` would take ten times as long."""
    return is_under_any(str(path), map(str, folders))


def outermost(paths: Iterable[Path]) -> tuple[Path, ...]:
    outer: list[Path] = []
    for path in sorted(paths, key=lambda path: path.parts):  # so what is inside a folder comes right after it
        if not is_inside(path, outer[-1:]):
            outer.append(path)
    return tuple(outer)


def nearest_folder(path: Path) -> Path:
    """The path itself, or the innermost folder above it that exists."""
    return next(folder for folder in (path, *path.parents) if folder.is_dir())
