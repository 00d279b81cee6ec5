"""A repro with the local files that it uses, for a machine that shares no disk with ours."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from reproof.environments.cache.store import Entry, digest
from reproof.errors import ReproofError
from reproof.progress import quiet
from reproof.repro.files import named_in
from reproof.repro.values import Repro

LARGEST = 50 * 2**20  # bytes


class BundledFile(NamedTuple):
    content: bytes
    is_executable: bool


@dataclass(frozen=True)
class Bundle:
    main: str  # the repro, among the files
    files: dict[str, BundledFile]  # by relative path

    @cached_property
    def identity(self) -> str:
        hashes = {name: hashlib.sha256(file.content).hexdigest() for name, file in self.files.items()}
        return digest(self.main, hashes, [file.is_executable for file in self.files.values()])

    def base_for(self, repro: Repro) -> Path:
        """The folder that the paths start from."""
        return repro.path.parents[self.main.count("/")]

    def unpack(self, repro: Repro, entry: Entry) -> Repro:
        def write() -> dict[str, str]:
            for name, file in self.files.items():
                path = entry.path / "files" / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(file.content)
                path.chmod(0o755 if file.is_executable else 0o644)
            return {"repro": self.main}

        entry.ensure(write, quiet)
        return replace(repro, path=entry.path / "files" / self.main)


def bundle(repro: Repro, package: str | None, more: Iterable[Path] = (), working: Path | None = None) -> Bundle:
    """The repro, its lock, its preloads, and all that their Python files import or name in a string, in turn."""
    folders = {repro.path.parent, repro.root, working or repro.root}
    preloads = [repro.path.parent / name for setup in repro.setups.values() for name in setup.preload]
    waiting = [repro.path, repro.lock_path, *preloads, *more]
    files: dict[Path, BundledFile] = {}
    size = 0
    while waiting:
        path = Path(os.path.normpath(waiting.pop()))
        if path in files or not os.path.isfile(path):  # noqa: PTH113
            continue
        size += path.stat().st_size
        if size > LARGEST:
            raise ReproofError(
                f"{repro.name} uses more than {LARGEST // 2**20} MB of local files, with {path.name};"
                " put large data on the workers, under an absolute path"
            )
        files[path] = BundledFile(path.read_bytes(), os.access(path, os.X_OK))
        if path.suffix == ".py":
            waiting += _named_by_relative_path(files[path].content, {path.parent, *folders}, package)
    base = os.path.commonpath([*folders, *(path.parent for path in files)])
    names = {path: path.relative_to(base).as_posix() for path in files}
    main = names[Path(os.path.normpath(repro.path))]
    return Bundle(main, {names[path]: files[path] for path in sorted(files)})


def _named_by_relative_path(content: bytes, folders: set[Path], package: str | None) -> list[Path]:
    """A file that the source names by its absolute path is expected to be on the worker."""
    source = content.decode("utf-8-sig", "replace")
    return [path for path in named_in(source, folders, [package]) if str(path) not in source]
