"""Keeps the cache under its limit, by removing what was used longest ago."""

import contextlib
import csv
import os
import time
from collections.abc import Iterator
from pathlib import Path

from reproof.environments.cache import usage
from reproof.environments.cache.copies import sweep_scratch
from reproof.environments.cache.package_store import PackageStore
from reproof.environments.cache.store import Cache, Entry, locked
from reproof.environments.context import Context
from reproof.errors import UsageError
from reproof.repro.requirements import normalise

DEFAULT_LIMIT = 20.0  # gigabytes
Build = tuple[str, str, int]  # a package's name, version and size: equal builds are hard links to the same files

_GB = 2**30
_LOGS_STAY_FOR = 24 * 3600  # seconds. A result that was just shown names its log
_BUILDS_READ: dict[Entry, frozenset[Build]] = {}  # an environment's packages never change


def limit() -> float:
    """In gigabytes."""
    setting = os.environ.get("REPROOF_CACHE_LIMIT") or DEFAULT_LIMIT
    with contextlib.suppress(ValueError):
        if float(setting) > 0:
            return float(setting)
    raise UsageError(f"REPROOF_CACHE_LIMIT: {setting!r} is not a number above 0; give gigabytes, such as 20")


def make_room(context: Context) -> None:
    """Remove things until the rest fits under the limit, with what the installs under way will add."""
    _bytes_left_over_limit(context)


def make_room_or_tell(context: Context) -> None:
    """As `make_room`. Where what cannot be removed is too much, the user is told once."""
    if _bytes_left_over_limit(context) > 0:
        context.tell_once(
            f"the cache is over its limit of {limit():g} GB with only what is in use, Pythons and models left;"
            " raise REPROOF_CACHE_LIMIT, or run `reproof cache prune` afterwards"
        )


def _bytes_left_over_limit(context: Context) -> float:
    """Make room. What stays is measured against the limit with no allowance for the installs under way."""
    cache = context.cache
    allowed = limit() * _GB
    # With two commands at it at once, each would remove enough for both.
    with locked(cache.folder("reproof-room.lock"), lambda: context.progress("waiting for room in the cache")):
        sizes = usage.measure(cache, context.progress)
        total = sum(sizes.values())
        wanted = allowed - PackageStore(cache).expected_growth()
        if total > wanted:
            context.progress("removing what was used longest ago, as the cache is full")
            for removed in _removals(cache):
                total -= sizes.get(removed, 0)
                if total <= wanted:
                    break
    return total - allowed


def _removals(cache: Cache) -> Iterator[Path]:
    """Each step removes one thing and gives its path. What is cheapest to lose comes first."""
    store = PackageStore(cache)
    left_by_kills = list(cache.folder("scratch").glob("*"))
    sweep_scratch(cache)
    yield from (folder for folder in left_by_kills if not folder.exists())
    yield from _remove_unused_wheels(store)
    for entry in sorted([*cache.entries("environments"), *cache.entries("wheels")], key=Entry.last_used):
        if entry.remove():
            yield entry.path
            yield from _remove_unused_wheels(store)
    for log in cache.logs():
        with contextlib.suppress(OSError):
            if time.time() - log.stat().st_mtime > _LOGS_STAY_FOR:
                log.unlink()
                yield log
    for folder in store.other_folders():
        if store.remove_other_folder(folder):
            yield folder


def _remove_unused_wheels(store: PackageStore) -> Iterator[Path]:
    for wheel in store.unused_wheels():
        if store.remove_wheel(wheel):
            yield wheel


def builds(cache: Cache) -> dict[Entry, frozenset[Build]]:
    """The builds in each complete environment. Manifests are read once, since a matrix calls this often."""
    entries = cache.entries("environments")
    for entry in entries:
        manifest = None if entry in _BUILDS_READ else entry.manifest()
        if manifest:
            versions = manifest["packages"]
            sizes = manifest.get("sizes", {})
            _BUILDS_READ[entry] = frozenset((name, versions.get(name), size) for name, size in sizes.items())
    return {entry: _BUILDS_READ[entry] for entry in entries if entry in _BUILDS_READ}


def sizes_in(site: Path) -> dict[str, int]:
    """The bytes of each installed package, without its metadata and scripts."""
    sizes = {}
    for record in site.glob("*.dist-info/RECORD"):
        metadata_folder = record.parent.name
        with record.open(encoding="utf-8", newline="") as listing:
            rows = [row for row in csv.reader(listing) if len(row) == 3]
        package_rows = [row for row in rows if not row[0].startswith(("..", metadata_folder))]
        name = normalise(metadata_folder.partition("-")[0])
        sizes[name] = sum(_size_of(site / path, recorded) for path, _, recorded in package_rows)
    return sizes


def _size_of(file: Path, recorded: str) -> int:
    if recorded.isdecimal():
        return int(recorded)
    return file.stat().st_size if file.is_file() else 0
