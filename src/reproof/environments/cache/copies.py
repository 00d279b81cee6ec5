"""A private copy of an environment, whose files can be swapped without touching the shared ones."""

import contextlib
import csv
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from reproof.environments.cache import claims
from reproof.environments.cache.store import Cache
from reproof.repro.environment import Environment
from reproof.repro.requirements import normalise


@dataclass(frozen=True)
class Installed:
    """The packages of an environment that we built."""

    environment: Environment

    @property
    def root(self) -> Path:
        return self.environment.root

    @property
    def site(self) -> Path:
        return next(
            path for pattern in ("lib/*/site-packages", "Lib/site-packages") for path in self.root.glob(pattern)
        )

    def record_of(self, package: str) -> Path | None:
        records = (path for path in self.site.glob("*-info") if normalise(path.name.partition("-")[0]) == package)
        return next(records, None)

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
        if content is not None:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
            file.chmod(0o755)  # some are programs
            return
        for folder in file.parents[: path.count("/")]:  # an empty folder would still import, as a namespace
            for each in (folder / "__pycache__", folder):
                with contextlib.suppress(OSError):
                    each.rmdir()


@contextlib.contextmanager
def scratch_folder(cache: Cache) -> Iterator[Path]:
    """On the cache's disk, so that hard links work. What a killed command left is swept up here."""
    sweep_scratch(cache)
    folder = cache.folder("scratch") / claims.new_name()
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def link_or_copy(source: str, destination: str) -> None:
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy2(source, destination)


def sweep_scratch(cache: Cache) -> None:
    for folder in cache.folder("scratch").glob("[0-9]*-*"):
        if not claims.is_live(folder):
            shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def private_copy(environment: Environment, cache: Cache) -> Iterator[Copy]:
    original, scripts = Installed(environment).root, environment.executable.parent
    with scratch_folder(cache) as folder:
        root = folder / "environment"

        def link(source: str, destination: str) -> None:
            # Scripts name their Python, and a `pip` that named the original would install into it.
            if Path(source).parent == scripts and Path(source).stat().st_size < 50_000:
                Path(destination).write_bytes(Path(source).read_bytes().replace(bytes(original), bytes(root)))
                shutil.copymode(source, destination)
            else:
                link_or_copy(source, destination)

        skipped = shutil.ignore_patterns("reproof-users", "*.pyc.*")  # other commands may be writing these
        shutil.copytree(original, root, symlinks=True, ignore=skipped, copy_function=link)
        yield Copy(replace(environment, executable=root / environment.executable.relative_to(original)))
