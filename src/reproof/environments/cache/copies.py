"""A private copy of an environment, whose files can be swapped without touching the shared ones."""

import contextlib
import csv
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from reproof.environments.cache import claims
from reproof.environments.cache.store import USERS, Cache
from reproof.repro.environment import Environment
from reproof.repro.requirements import normalise

_LARGEST_SCRIPT = 50_000  # bytes. A larger file among the scripts is a compiled program


@dataclass(frozen=True)
class Installed:
    """The packages of an environment that we built."""

    environment: Environment

    @property
    def root(self) -> Path:
        return self.environment.root

    @property
    def site(self) -> Path:
        folders = [*self.root.glob("lib/*/site-packages"), *self.root.glob("Lib/site-packages")]
        return folders[0]

    def record_of(self, package: str) -> Path | None:
        """The folder of the package's metadata."""
        for folder in self.site.glob("*-info"):
            if normalise(folder.name.partition("-")[0]) == package:
                return folder
        return None

    def files_of(self, package: str) -> list[str]:
        """The package's files, as paths inside its wheel. Metadata and scripts are left out."""
        record = self.record_of(package)
        if record is None or not (record / "RECORD").exists():
            return []
        with (record / "RECORD").open(encoding="utf-8", newline="") as listing:
            paths = [row[0] for row in csv.reader(listing) if row]
        return [path for path in paths if not path.startswith(("..", record.name)) and (self.site / path).is_file()]


@dataclass(frozen=True)
class Copy(Installed):
    def put(self, path: str, content: bytes | None) -> None:
        """Replace a file, or with None delete it. The old one is unlinked, never written through."""
        file = self.site / path
        file.unlink(missing_ok=True)
        for bytecode in (file.parent / "__pycache__").glob("*.pyc"):
            if bytecode.name.startswith(f"{file.stem}."):
                bytecode.unlink()
        if content is None:
            self._remove_empty_folders_above(path)
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        file.chmod(0o755)  # some of a package's files are programs

    def _remove_empty_folders_above(self, path: str) -> None:
        """An empty folder would still import, as a namespace package."""
        for folder in (self.site / path).parents[: path.count("/")]:
            with contextlib.suppress(OSError):
                (folder / "__pycache__").rmdir()
            with contextlib.suppress(OSError):
                folder.rmdir()


@contextlib.contextmanager
def scratch_folder(cache: Cache) -> Iterator[Path]:
    """A temporary folder on the cache's disk, so that hard links work."""
    sweep_scratch(cache)
    folder = cache.folder("scratch") / claims.new_name()
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def sweep_scratch(cache: Cache) -> None:
    """Remove the scratch folders that killed commands have left."""
    for folder in claims.claims_in(cache.folder("scratch")):
        if not claims.is_live(folder):
            shutil.rmtree(folder, ignore_errors=True)


def link_or_copy(source: str, destination: str) -> None:
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy2(source, destination)


@contextlib.contextmanager
def private_copy(environment: Environment, cache: Cache) -> Iterator[Copy]:
    original = environment.root
    scripts = environment.executable.parent
    with scratch_folder(cache) as folder:
        root = folder / "environment"

        def copy_file(source: str, destination: str) -> None:
            file = Path(source)
            if file.parent != scripts or file.stat().st_size >= _LARGEST_SCRIPT:
                link_or_copy(source, destination)
                return
            # A script names its Python, and a `pip` that named the original would install into it.
            Path(destination).write_bytes(file.read_bytes().replace(bytes(original), bytes(root)))
            shutil.copymode(source, destination)

        being_written = shutil.ignore_patterns(USERS, "*.pyc.*")  # by other commands
        shutil.copytree(original, root, symlinks=True, ignore=being_written, copy_function=copy_file)
        yield Copy(replace(environment, executable=root / environment.executable.relative_to(original)))
