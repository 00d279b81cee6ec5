"""How much of the disk the cache takes, as `du` counts it: in blocks, and each file once."""

import contextlib
import json
import os
import stat
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from reproof.environments.cache import claims
from reproof.environments.cache.package_store import PackageStore
from reproof.environments.cache.store import Cache, Entry, read_record, write_atomically
from reproof.progress import Progress

OTHER_ENTRIES = ("wheels", "pythons", "foreign-pythons", "wine", "libraries", "bundles")
RECORDS = ("specs", "releases", "verdicts")
LINKED_TO_STORE = "linked"  # the key of a manifest whose environment was installed from the package store

# A folder that can change at any time is walked each time, unless it has this many files. Then it is once a minute.
_MANY_FILES = 2000
_Weigh = Callable[[str, os.stat_result], int]


@dataclass(frozen=True)
class _Part:
    path: Path
    stamp: float | None  # changes whenever the size may have; None where nothing tells
    weigh: _Weigh


def measure(cache: Cache, progress: Progress) -> dict[Path, int]:
    """The bytes of each part of the cache. Walking it all can take a minute, so the figures are kept."""
    ledger_path = cache.folder("reproof-sizes.json")
    old_ledger = read_record(ledger_path) or {}
    ledger = {}
    minute = time.time() // 60
    parts = list(_parts(cache))
    for number, part in enumerate(parts, 1):
        stamp = minute if part.stamp is None else part.stamp
        figures = old_ledger.get(str(part.path))
        if figures is None or not _still_hold(figures, stamp, part):
            progress(f"measuring the cache ({number} of {len(parts)})")
            weights = [part.weigh(name, status) for name, status in _walk(part.path)]
            figures = {"stamp": stamp, "files": len(weights), "bytes": sum(weights)}
        ledger[str(part.path)] = figures
    if ledger != old_ledger:
        with contextlib.suppress(OSError):  # the disk may be full, which is when the cache gets pruned
            write_atomically(ledger_path, json.dumps(ledger))

    sizes = {Path(path): figures["bytes"] for path, figures in ledger.items()}
    for file in _single_files(cache):
        with contextlib.suppress(OSError):
            sizes[file] = _whole(file.name, file.lstat())
    return sizes


def _still_hold(figures: dict[str, float], stamp: float, part: _Part) -> bool:
    if part.stamp is None and figures["files"] < _MANY_FILES:
        return False
    return figures["stamp"] == stamp


def _parts(cache: Cache) -> Iterator[_Part]:
    store = PackageStore(cache)
    for wheel in store.wheels():
        yield _Part(wheel, 0, _whole)
    for entry in cache.entries("environments"):
        yield _environment_part(entry)
    for kind in OTHER_ENTRIES:
        for entry in cache.entries(kind):
            stamp = None if entry.manifest() is None else entry.last_used()
            yield _Part(entry.path, stamp, _whole)
    for folder in (*store.other_folders(), *cache.model_folders(), cache.folder("findings")):
        if folder.exists():
            yield _Part(folder, None, _whole)
    for folder in claims.claims_in(cache.folder("scratch")):
        yield _Part(folder, None, _unless_linked)


def _environment_part(entry: Entry) -> _Part:
    """An environment grows as it is used, by the bytecode that Python compiles."""
    manifest = entry.manifest()
    if manifest is None:
        return _Part(entry.path, None, _unless_linked)
    weigh = _unless_in_store if manifest.get(LINKED_TO_STORE) else _share
    return _Part(entry.path, entry.last_used(), weigh)


def _single_files(cache: Cache) -> Iterator[Path]:
    yield from cache.logs()
    for kind in RECORDS:
        yield from cache.records(kind)


def _walk(top: Path) -> Iterator[tuple[str, os.stat_result]]:
    """The name and status of the folder and of all that is in it. Another command may be deleting it."""
    for folder, _, names in os.walk(top):
        for name in (os.curdir, *names):
            with contextlib.suppress(OSError):
                yield name, os.lstat(f"{folder}{os.sep}{name}")


def _whole(name: str, status: os.stat_result) -> int:
    blocks: int | None = getattr(status, "st_blocks", None)  # Windows gives none
    return status.st_size if blocks is None else blocks * 512


def _links(status: os.stat_result) -> int:
    return 1 if stat.S_ISDIR(status.st_mode) else max(1, status.st_nlink)


def _share(name: str, status: os.stat_result) -> int:
    return _whole(name, status) // _links(status)


def _unless_linked(name: str, status: os.stat_result) -> int:
    return _whole(name, status) if _links(status) == 1 else 0


def _unless_in_store(name: str, status: os.stat_result) -> int:
    """Environments share their bytecode with each other, and the rest with the package store, where it is counted."""
    return _share(name, status) if name.endswith(".pyc") else _unless_linked(name, status)
