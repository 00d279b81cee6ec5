"""What the harness keeps on disk, and how to free the space."""

import contextlib
import re
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from reproof.environments.cache import eviction, usage
from reproof.environments.cache.copies import sweep_scratch
from reproof.environments.cache.package_store import PackageStore
from reproof.environments.cache.store import Cache, Entry
from reproof.progress import Progress, quiet

_DAY = 24 * 3600
_COUNTED = ("environments", "pythons", "libraries")
# A command uses these with no claim on them, so they go only once no environment is left.
_UNCLAIMED = ("foreign-pythons", "wine", "libraries")


@dataclass(frozen=True)
class CacheInfo:
    path: Path
    counts: dict[str, int]
    bytes: int  # each file once, however many environments link to it
    limit: float  # gigabytes


@dataclass(frozen=True)
class Pruned:
    removed: int  # environments
    kept: int
    bytes: int


def cache_info(progress: Progress = quiet) -> CacheInfo:
    cache = Cache.default()
    limit = eviction.limit()
    counts = {kind: _count_complete(cache.entries(kind)) for kind in _COUNTED}
    counts["logs"] = len(cache.logs())
    return CacheInfo(cache.root, counts, _size(cache, progress), limit)


def prune_cache(older_than: float = 0, progress: Progress = quiet) -> Pruned:
    """Remove what is incomplete or has not been used for `older_than` days. What a command is using stays."""
    cache = Cache.default()
    cutoff = time.time() - older_than * _DAY
    size_before = _size(cache, progress)

    removed = _remove(_stale(cache, "environments", cutoff), "environments", progress)
    kept = cache.entries("environments")
    _remove(_stale(cache, "wheels", cutoff), "wheels of checkouts", progress)
    _remove(_stale(cache, "bundles", cutoff), "copies of repros", progress)
    _remove(_unused_pythons(_stale(cache, "pythons", cutoff), kept), "Pythons", progress)
    sweep_scratch(cache)
    _remove_unused_packages(cache, progress)
    if kept:
        # A spec's record lets a kept environment run offline, and a running command writes to its log.
        _remove_files(cache.logs() if older_than else [], cutoff)
    else:
        _remove_the_rest(cache, cutoff, progress)
    if not kept and not older_than:
        _remove_downloads(cache, progress)
    return Pruned(removed, len(kept), max(0, size_before - _size(cache, progress)))


def _count_complete(entries: list[Entry]) -> int:
    return sum(entry.manifest() is not None for entry in entries)


def _size(cache: Cache, progress: Progress) -> int:
    return sum(usage.measure(cache, progress).values())


def _stale(cache: Cache, kind: str, cutoff: float) -> list[Entry]:
    return [entry for entry in cache.entries(kind) if entry.manifest() is None or entry.last_used() <= cutoff]


def _remove(entries: list[Entry], plural: str, progress: Progress) -> int:
    """Gives how many were not in use, and so are gone."""
    removed = 0
    for number, entry in enumerate(entries, 1):
        progress(f"removing {plural} ({number} of {len(entries)})")
        if entry.remove():
            removed += 1
    return removed


def _unused_pythons(pythons: list[Entry], environments: list[Entry]) -> list[Entry]:
    if any(environment.manifest() is None for environment in environments):
        return []  # one is being built, and may not name its Python yet
    homes = [home for environment in environments for home in _homes(environment)]
    return [python for python in pythons if not any(home.is_relative_to(python.path.resolve()) for home in homes)]


def _homes(environment: Entry) -> list[Path]:
    """The folder of the Python that it was made from. Windows has no link to follow, so its settings are read."""
    try:
        settings = (environment.path / "pyvenv.cfg").read_text(encoding="utf-8")
    except FileNotFoundError:
        return []
    return [Path(home).resolve() for home in re.findall(r"(?m)^home = (.+)$", settings)]


def _remove_unused_packages(cache: Cache, progress: Progress) -> None:
    store = PackageStore(cache)
    wheels = store.unused_wheels()
    for number, wheel in enumerate(wheels, 1):
        progress(f"removing packages ({number} of {len(wheels)})")
        store.remove_wheel(wheel)


def _remove_the_rest(cache: Cache, cutoff: float, progress: Progress) -> None:
    for kind in _UNCLAIMED:
        _remove(_stale(cache, kind, cutoff), kind, progress)
    progress("removing logs and records")
    _remove_files(cache.logs(), cutoff)
    for kind in usage.RECORDS:
        _remove_files(cache.records(kind), cutoff)


def _remove_files(files: list[Path], cutoff: float) -> None:
    for file in files:
        with contextlib.suppress(OSError):
            if file.stat().st_mtime <= cutoff:
                file.unlink()


def _remove_downloads(cache: Cache, progress: Progress) -> None:
    store = PackageStore(cache)
    progress("removing index pages and sources")
    for folder in store.other_folders():
        store.remove_other_folder(folder)
    progress("removing models")
    for folder in cache.model_folders():
        shutil.rmtree(folder, ignore_errors=True)
