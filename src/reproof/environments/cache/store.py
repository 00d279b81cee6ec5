"""The harness's cache: folders that are complete or do not exist, shared between commands.

The cache may have been put in a folder that holds other things. So nothing is deleted for its place alone: it must
also have a name or a marker that only Reproof gives.
"""

import contextlib
import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reproof.environments.cache import claims
from reproof.errors import ReproofError
from reproof.progress import Progress

LAYOUT = "v1"
MANIFEST = "reproof.json"
USERS = "reproof-users"  # the folder of an entry's claims
Manifest = dict[str, Any]

_WITHDRAWN = "reproof-withdrawn.json"
_MODELS = "models"
_MODELS_MARKER = "made-by-reproof"
_DIGEST = re.compile(r"[0-9a-f]{16}")
_RECORD_NAME = re.compile(r"[0-9a-f]{16}(\.\w+)?\.json")
_LOG_NAME = re.compile(r"(.*-\d{8}-\d{6}-[0-9a-f]{4}|build-[0-9a-f]{16})\.log")


def digest(*facts: object) -> str:
    text = json.dumps(facts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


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


def update_record(path: Path, changes: dict[str, Any]) -> None:
    record = read_record(path) or {}
    write_atomically(path, json.dumps(record | changes))


@contextlib.contextmanager
def locked(path: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Hold a lock against other threads and processes."""
    import filelock

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path)
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        on_wait()
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@dataclass(frozen=True)
class Entry:
    """One cached folder. Its manifest is written last and removed first, so a folder that has one is complete."""

    path: Path

    def manifest(self) -> Manifest | None:
        return read_record(self.path / MANIFEST)

    def is_ours(self) -> bool:
        if self.path.is_symlink():
            return False
        if _DIGEST.fullmatch(self.path.name):
            return True
        markers = (self.path / MANIFEST, self.path / _WITHDRAWN, self._unfinished_marker)
        return any(marker.exists() for marker in markers)

    def ensure(
        self, fill: Callable[[], Manifest], progress: Progress, sound: Callable[[], bool] = lambda: True
    ) -> Manifest:
        """The manifest, after `fill` has made the folder if it was missing, incomplete or not `sound`."""
        manifest = self.manifest()
        if manifest is not None and sound():
            return manifest
        with locked(self._lock_path, lambda: progress("waiting for another command that is building the same thing")):
            manifest = self.manifest()
            if manifest is not None and sound():
                return manifest
            return self._build(fill)

    @contextlib.contextmanager
    def in_use(self) -> Iterator[bool]:
        """Keep `remove` away, and tell whether the entry is there. It takes no lock, so that a warm run stays quick."""
        claim = self.path / USERS / claims.new_name()
        with contextlib.suppress(FileNotFoundError):
            claim.parent.mkdir(exist_ok=True)
            claim.touch()
        try:
            # We claim and then read the manifest. `remove` deletes it and then reads the claims. So one sees the other.
            yield claim.exists() and self.manifest() is not None
        finally:
            claim.unlink(missing_ok=True)

    def last_used(self) -> float:
        for path in (self.path / USERS, self.path):
            with contextlib.suppress(FileNotFoundError):
                return path.stat().st_mtime
        return 0

    def remove(self) -> bool:
        """Delete the entry, unless a command is building or using it."""
        import filelock

        try:
            with filelock.FileLock(self._lock_path, timeout=0):
                return self._remove_if_unclaimed()
        except filelock.Timeout:
            return False

    @property
    def _lock_path(self) -> Path:
        return self.path.with_name(self.path.name + ".lock")

    @property
    def _unfinished_marker(self) -> Path:
        """It exists while the folder is being built or deleted, and so has no manifest to show whose it is."""
        return self.path.with_name(self.path.name + ".reproof-unfinished")

    def _build(self, fill: Callable[[], Manifest]) -> Manifest:
        if os.path.lexists(self.path) and not self.is_ours():
            raise ReproofError(f"{self.path} is in the way of the cache; move it, or set REPROOF_CACHE_DIR")
        self._delete()
        self._unfinished_marker.touch()
        try:
            manifest = fill()
            write_atomically(self.path / MANIFEST, json.dumps(manifest))
        except BaseException:
            self._delete()
            raise
        self._unfinished_marker.unlink()
        return manifest

    def _remove_if_unclaimed(self) -> bool:
        if not self.path.exists() or not self.is_ours():
            return False
        with contextlib.suppress(FileNotFoundError):
            (self.path / MANIFEST).rename(self.path / _WITHDRAWN)
        if claims.live_claims_in(self.path / USERS):
            with contextlib.suppress(FileNotFoundError):
                (self.path / _WITHDRAWN).rename(self.path / MANIFEST)
            return False
        self._delete()
        return True

    def _delete(self) -> None:
        self._unfinished_marker.touch()
        (self.path / MANIFEST).unlink(missing_ok=True)
        shutil.rmtree(self.path, ignore_errors=True)
        if not self.path.exists():
            self._unfinished_marker.unlink()


@dataclass(frozen=True)
class Cache:
    root: Path

    @classmethod
    def default(cls) -> "Cache":
        if moved := os.environ.get("REPROOF_CACHE_DIR"):
            return cls(Path(moved).expanduser().absolute())
        return cls(_usual_root())

    def folder(self, kind: str) -> Path:
        path = self.root / LAYOUT / kind
        if kind == _MODELS:
            # Other programs name what is in this folder, so only a marker can show that it is ours to empty.
            with contextlib.suppress(FileExistsError):
                path.mkdir(parents=True)
                (path / _MODELS_MARKER).touch()
        return path

    def entry(self, kind: str, name: str) -> Entry:
        return Entry(self.folder(kind) / name)

    def entries(self, kind: str) -> list[Entry]:
        entries = [Entry(path) for path in sorted(self.folder(kind).glob("*")) if path.is_dir()]
        return [entry for entry in entries if entry.is_ours()]

    def records(self, kind: str) -> list[Path]:
        return [path for path in self.folder(kind).glob("*.json") if _RECORD_NAME.fullmatch(path.name)]

    def logs(self) -> list[Path]:
        return [path for path in self.folder("logs").glob("*.log") if _LOG_NAME.fullmatch(path.name)]

    def model_folders(self) -> list[Path]:
        """What runs have downloaded from each hub."""
        models = self.root / LAYOUT / _MODELS
        if not (models / _MODELS_MARKER).exists() and self.root != _usual_root():
            return []
        return [path for path in models.glob("*") if path.is_dir() and not path.is_symlink()]


def _usual_root() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("reproof", appauthor=False)
