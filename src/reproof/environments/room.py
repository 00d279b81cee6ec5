"""Keeps the environments under a cap on disk use."""

import contextlib
import csv
import os
from dataclasses import replace
from pathlib import Path

from reproof.environments.cache import Cache, Entry
from reproof.environments.workshop import Workshop
from reproof.errors import ReproofError, UsageError
from reproof.model.requirements import normalise

DEFAULT_LIMIT = 20.0  # gigabytes
Build = tuple[str, str, int]  # a package's name, version and size: equal builds are hard links to the same files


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


def builds(cache: Cache) -> dict[Entry, set[Build]]:
    manifests = {entry: manifest for entry in cache.entries("environments") if (manifest := entry.manifest())}
    return {
        entry: {(name, manifest["packages"].get(name), size) for name, size in manifest.get("sizes", {}).items()}
        for entry, manifest in manifests.items()
    }


def make_room(workshop: Workshop) -> None:
    """Remove the environments that were used longest ago, until the rest fit. Those in use stay."""
    from reproof.environments.uv import run_uv

    held = builds(workshop.cache)
    before = set[Build]().union(*held.values())
    for entry in sorted(held, key=Entry.last_used):
        if sum(size for _, _, size in set[Build]().union(*held.values())) <= limit() * 2**30:
            break
        if entry.remove():
            del held[entry]
    if freed := {
        name for name, _, size in before - set[Build]().union(*held.values()) if size > limit() * 2**30 / 1000
    }:
        # The space returns only once uv lets go of its links too. It will not while another uv is at work.
        impatient = replace(workshop.sources, variables=workshop.sources.variables | {"UV_LOCK_TIMEOUT": "5"})
        with contextlib.suppress(ReproofError):
            run_uv(["cache", "clean", *sorted(freed)], replace(workshop, sources=impatient))


def _size(file: Path) -> int:
    return file.stat().st_size if file.is_file() else 0
