"""The harness's cache: folders that are complete or do not exist, shared between commands."""

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reproof.environments.cache import claims
from reproof.progress import Progress

LAYOUT = "v1"  # a new layout gets a new folder: all here can be built again
MANIFEST = "reproof.json"
_USERS = "reproof-users"


def digest(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()[:16]


def write_atomically(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        draft = Path(folder, path.name)
        draft.write_text(text, encoding="utf-8", newline="\n")
        draft.replace(path)


def read_record(path: Path) -> dict[str, Any] | None:
    """A JSON object of the cache's own. A damaged one counts as none."""
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return record


@dataclass(frozen=True)
class Entry:
    """One cached folder. Its manifest is written last and removed first, so a folder that has one is complete."""

    path: Path

    def manifest(self) -> dict[str, Any] | None:
        return read_record(self.path / MANIFEST)

    def ensure(
        self, fill: Callable[[], dict[str, Any]], progress: Progress, sound: Callable[[], bool] = lambda: True
    ) -> dict[str, Any]:
        """The manifest, after `fill` has made the folder if it was missing, incomplete or not `sound`."""
        if (manifest := self.manifest()) is not None and sound():
            return manifest
        with self._exclusive(progress):
            if (manifest := self.manifest()) is not None and sound():
                return manifest
            self._delete()
            try:
                manifest = fill()
                write_atomically(self.path / MANIFEST, json.dumps(manifest))
            except BaseException:
                self._delete()
                raise
            return manifest

    @contextlib.contextmanager
    def in_use(self) -> Iterator[bool]:
        """Keep `remove` away, and tell whether the entry is there. No lock, so that a warm run stays quick."""
        claim = self.path / _USERS / claims.new_name()
        with contextlib.suppress(FileNotFoundError):
            claim.parent.mkdir(exist_ok=True)
            claim.touch()
        try:
            # We claim and then read the manifest. `remove` deletes it and then reads the claims. So one sees the other.
            yield claim.exists() and self.manifest() is not None
        finally:
            claim.unlink(missing_ok=True)

    def last_used(self) -> float:
        for path in (self.path / _USERS, self.path):
            with contextlib.suppress(FileNotFoundError):
                return path.stat().st_mtime
        return 0

    def remove(self) -> bool:
        """Delete the entry unless a command is building or using it."""
        import filelock

        with contextlib.suppress(filelock.Timeout), filelock.FileLock(self._lock_path, timeout=0):
            manifest, withdrawn = self.path / MANIFEST, self.path / "withdrawn.json"
            with contextlib.suppress(FileNotFoundError):
                manifest.rename(withdrawn)
            if not any(map(claims.is_live, self.path.glob(f"{_USERS}/*"))):
                self._delete()
                return True
            with contextlib.suppress(FileNotFoundError):
                withdrawn.rename(manifest)
        return False

    @property
    def _lock_path(self) -> Path:
        return self.path.with_name(self.path.name + ".lock")

    @contextlib.contextmanager
    def _exclusive(self, progress: Progress) -> Iterator[None]:
        import filelock

        self.path.parent.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self._lock_path)
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout:
            progress("waiting for another command that is building the same thing")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def _delete(self) -> None:
        (self.path / MANIFEST).unlink(missing_ok=True)
        shutil.rmtree(self.path, ignore_errors=True)


@dataclass(frozen=True)
class Cache:
    root: Path

    @classmethod
    def default(cls) -> "Cache":
        if moved := os.environ.get("REPROOF_CACHE_DIR"):
            return cls(Path(moved).expanduser().absolute())
        import platformdirs

        return cls(platformdirs.user_cache_path("reproof", appauthor=False))

    def folder(self, kind: str) -> Path:
        return self.root / LAYOUT / kind

    def entry(self, kind: str, name: str) -> Entry:
        return Entry(self.folder(kind) / name)

    def entries(self, kind: str) -> list[Entry]:
        return [Entry(path) for path in sorted(self.folder(kind).glob("*")) if path.is_dir()]
