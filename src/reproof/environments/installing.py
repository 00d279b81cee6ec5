"""Gives a spec its environment: the cached one, with no network, or a new one."""

import contextlib
import dataclasses
import json
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reproof.environments.cache import Entry, digest, read_record, write_atomically
from reproof.environments.sources import local_path, stamp
from reproof.environments.workshop import Workshop
from reproof.errors import IndexUnreachable, ReproofError
from reproof.model.environment import Environment, EnvironmentSpec
from reproof.model.requirements import normalise, url_of

if TYPE_CHECKING:
    from reproof.environments.resolving import Resolution


@contextlib.contextmanager
def provide(spec: EnvironmentSpec, workshop: Workshop, refresh: bool = False) -> Iterator[Environment]:
    """The spec's environment, safe from pruning while the block lasts."""
    for _ in range(3):
        entry, notes = _find_or_build(spec, workshop, refresh)
        with entry.in_use() as present:
            if present and (manifest := entry.manifest()):
                yield Environment(_python_of(entry), manifest["python"], manifest["packages"], notes=notes)
                return
    raise ReproofError("the environment keeps being removed; wait for `reproof cache prune` to end")


def _find_or_build(spec: EnvironmentSpec, workshop: Workshop, refresh: bool) -> tuple[Entry, tuple[str, ...]]:
    urls = [url for requirement in spec.requirements if (url := url_of(requirement))]
    files = [stamp(path) if (path := local_path(url)) and path.is_file() else None for url in urls]
    memo = workshop.cache.folder("specs") / f"{digest(dataclasses.asdict(spec), files)}.json"
    names = {} if refresh or None in files else read_record(memo) or {}  # what is behind a URL can move
    entries = {sources: workshop.cache.entry("environments", name) for sources, name in names.items()}
    known = {sources: entry for sources, entry in entries.items() if entry.manifest() and _python_of(entry).exists()}
    sources = workshop.sources.fingerprint()
    if sources in known:
        return known[sources], ()

    from reproof.environments.resolving import resolve  # a warm run does without it

    try:
        entry = _build(resolve(spec, workshop), [sources, files], workshop)
    except IndexUnreachable:
        if not known:
            raise
        return list(known.values())[-1], ("the index is out of reach; this environment is from earlier index settings",)
    write_atomically(memo, json.dumps((read_record(memo) or {}) | {sources: entry.path.name}))
    return entry, ()


def _build(resolution: "Resolution", origin: object, workshop: Workshop) -> Entry:
    from reproof.environments import bytecode, interpreters
    from reproof.environments.existing import packages_in
    from reproof.environments.uv import index_options, run_uv

    python, version = interpreters.obtain(resolution.interpreter, workshop)
    # Named by content, so that all specs with the same answer share one environment.
    entry = workshop.cache.entry("environments", digest(python, version, resolution.pins, resolution.build, origin))

    def install() -> dict[str, Any]:
        run_uv(["venv", "--no-project", "--no-config", "--clear", "--python", python, entry.path], workshop)
        site = next(entry.path.glob("Lib/site-packages" if sys.platform == "win32" else "lib/*/site-packages"))
        if resolution.pins:
            workshop.progress(f"installing {len(resolution.pins)} packages for Python {version}")
            with tempfile.TemporaryDirectory(prefix="reproof-") as folder:
                pins = Path(folder, "pins.txt")
                pins.write_text("\n".join(resolution.pins.values()), encoding="utf-8")
                command: list[str | Path] = ["pip", "install", "--python", _python_of(entry), "--no-deps", "-r", pins]
                with _rebuilt_locally(resolution, workshop) as names:
                    command += [f"--refresh-package={name}" for name in names]
                    run_uv([*command, "--no-sources", *index_options(resolution.build, workshop)], workshop)
        packages = packages_in([site])
        if missing := resolution.pins.keys() - packages.keys():
            raise ReproofError(f"uv's settings kept {min(missing)} from being installed; run again with UV_NO_CONFIG=1")
        manifest = {"python": version, "packages": packages, "site": str(site.relative_to(entry.path))}
        bytecode.inherit(entry, manifest, workshop.cache)
        return manifest

    entry.ensure(install, workshop.progress, sound=_python_of(entry).exists)
    return entry


@contextlib.contextmanager
def _rebuilt_locally(resolution: "Resolution", workshop: Workshop) -> Iterator[set[str]]:
    """The packages whose find-links file has changed since we last installed it. uv would use its old copy."""
    record = workshop.cache.folder("find-links.json")
    seen, pins = read_record(record) or {}, set(resolution.pins.values())
    changed = {}
    for file in workshop.sources.local_files():
        found = re.match(r"(.+?)-(\d[^-]*?)(?:-.*\.whl|\.tar\.gz|\.zip)$", file.name)
        if found and f"{normalise(found[1])}=={found[2]}" in pins and seen.get(str(file)) != list(stamp(file)):
            changed[str(file)] = (normalise(found[1]), stamp(file))
    yield {name for name, _ in changed.values()}
    if changed:
        write_atomically(record, json.dumps(seen | {file: mark for file, (_, mark) in changed.items()}))


def _python_of(entry: Entry) -> Path:
    return entry.path / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
