"""What the harness keeps on disk, and how to free the space."""

import contextlib
import os
import re
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from reproof.environments.cache.copies import sweep_scratch
from reproof.environments.cache.store import Cache, Entry

_DAY = 24 * 3600
_FOLDERS = ("environments", "pythons", "libraries")
_FILES = ("logs", "specs", "releases", "verdicts")


@dataclass(frozen=True)
class CacheInfo:
    path: Path
    counts: dict[str, int]
    bytes: int  # each file once, however many environments link to it


@dataclass(frozen=True)
class Pruned:
    removed: int  # environments
    kept: int
    bytes: int


def cache_info() -> CacheInfo:
    cache = Cache.default()
    counts = {kind: sum(entry.manifest() is not None for entry in cache.entries(kind)) for kind in _FOLDERS}
    return CacheInfo(cache.root, counts | {"logs": len(list(cache.folder("logs").glob("*")))}, _size(cache.folder("")))


def prune_cache(older_than: float = 0) -> Pruned:
    """Remove what is incomplete or has not been used for `older_than` days. What a command is using stays."""
    cache, cutoff = Cache.default(), time.time() - older_than * _DAY
    before = _size(cache.folder(""))

    def is_spent(entry: Entry) -> bool:
        return entry.manifest() is None or entry.last_used() <= cutoff

    removed = sum(entry.remove() for entry in cache.entries("environments") if is_spent(entry))
    kept = cache.entries("environments")
    homes = [home for entry in kept for home in _homes(entry)]
    building = any(entry.manifest() is None for entry in kept)
    for entry in cache.entries("pythons"):
        if is_spent(entry) and not building and not any(home.is_relative_to(entry.path.resolve()) for home in homes):
            entry.remove()
    for entry in (entry for kind in ("wheels", "foreign-pythons", "wine") for entry in cache.entries(kind)):
        if is_spent(entry) and not kept:
            entry.remove()
    if not kept and not older_than:
        shutil.rmtree(cache.folder("models"), ignore_errors=True)
    sweep_scratch(cache)
    for file in (file for kind in _FILES for file in cache.folder(kind).glob("*.*")):
        # A spec's record is what lets a kept environment run offline, and a running command writes to its log.
        with contextlib.suppress(OSError):
            if not kept or (file.suffix == ".log" and older_than and file.stat().st_mtime <= cutoff):
                file.unlink()
    return Pruned(removed, len(kept), max(0, before - _size(cache.folder(""))))


def _homes(environment: Entry) -> list[Path]:
    """The folder of the Python that it was made from. Windows has no link to follow, so its settings are read."""
    try:
        settings = (environment.path / "pyvenv.cfg").read_text(encoding="utf-8")
    except FileNotFoundError:
        return []
    return [Path(home).resolve() for home in re.findall(r"(?m)^home = (.+)$", settings)]


def _size(root: Path) -> int:
    sizes = {}
    for folder, _, names in os.walk(root):
        for name in names:
            with contextlib.suppress(OSError):
                status = Path(folder, name).lstat()
                sizes[status.st_dev, status.st_ino] = status.st_size
    return sum(sizes.values())
