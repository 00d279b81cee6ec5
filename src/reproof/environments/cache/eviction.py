"""Keeps the environments under a cap on disk use."""

import contextlib
import csv
import itertools
import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

from reproof.environments.cache.store import Cache, Entry
from reproof.environments.context import Context
from reproof.errors import ReproofError, UsageError
from reproof.repro.requirements import normalise

DEFAULT_LIMIT = 20.0  # gigabytes
Build = tuple[str, str, int]  # a package's name, version and size: equal builds are hard links to the same files
_READ: dict[Path, dict[str, tuple[Entry, frozenset[Build]]]] = {}  # safe to keep: an environment never changes


def limit() -> float:
    typed = os.environ.get("REPROOF_CACHE_LIMIT") or DEFAULT_LIMIT
    with contextlib.suppress(ValueError):
        if float(typed) > 0:
            return float(typed)
    raise UsageError(f"REPROOF_CACHE_LIMIT: {typed!r} is not a number above 0; give gigabytes, such as 20")


def sizes_in(site: Path) -> dict[str, int]:
    sizes = {}
    for record in site.glob("*.dist-info/RECORD"):
        with record.open(encoding="utf-8", newline="") as listing:
            rows = [row for row in csv.reader(listing) if len(row) == 3 and not row[0].startswith("..")]
        files = [row for row in rows if not row[0].startswith(record.parent.name)]
        measured = (int(size) if size.isdecimal() else _size(site / path) for path, _, size in files)
        sizes[normalise(record.parent.name.partition("-")[0])] = sum(measured)
    return sizes


def builds(cache: Cache) -> dict[Entry, frozenset[Build]]:
    """The builds in each complete environment. Manifests are read once, since a matrix calls this often."""
    folder = cache.folder("environments")
    names = set(os.listdir(folder)) if folder.is_dir() else set()  # noqa: PTH208
    known = {name: each for name, each in _READ.get(folder, {}).items() if name in names}
    for name in names - known.keys():
        if not name.endswith(".lock") and (manifest := (entry := Entry(folder / name)).manifest()):
            sizes = manifest.get("sizes", {}).items()
            known[name] = entry, frozenset((each, manifest["packages"].get(each), size) for each, size in sizes)
    _READ[folder] = known
    return dict(known.values())


def make_room(context: Context) -> None:
    """Remove the environments that were used longest ago, until the rest fit. Those in use stay."""
    held, cap = builds(context.cache), limit() * 2**30
    users = Counter(itertools.chain.from_iterable(held.values()))
    total, freed = sum(size for _, _, size in users), set[str]()
    for entry in sorted(held, key=Entry.last_used) if total > cap else ():
        if total <= cap:
            break
        context.progress("removing an old environment, as the cache is full")
        if entry.remove():
            users.subtract(held[entry])
            gone = [build for build in held[entry] if not users[build]]
            total -= sum(size for _, _, size in gone)
            freed |= {name for name, _, size in gone if size > cap / 1000}
    _drop_from_uv(freed, context)


def _drop_from_uv(freed: set[str], context: Context) -> None:
    """Remove these packages from uv's cache, whose hard links would keep the space in use.

    uv refuses while another uv is running, so each name is saved as a file until a later call succeeds.
    """
    from reproof.environments.install.uv import run_uv

    folder = context.cache.folder("freed")
    for name in freed:
        folder.mkdir(exist_ok=True)
        (folder / name).touch()
    if owed := sorted(folder.glob("*")):
        context.progress("removing the packages of old environments from uv's cache")
        patience = {"UV_LOCK_TIMEOUT": "5" if freed else "1"}  # seconds
        impatient = replace(context.sources, variables=context.sources.variables | patience)
        with contextlib.suppress(ReproofError):
            run_uv(["cache", "clean", *(path.name for path in owed)], replace(context, sources=impatient))
            for path in owed:
                path.unlink(missing_ok=True)


def _size(file: Path) -> int:
    return file.stat().st_size if file.is_file() else 0
