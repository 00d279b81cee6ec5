"""Gives a spec its environment: the cached one, with no network, or a new one."""

import contextlib
import dataclasses
import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reproof.environments.cache import eviction
from reproof.environments.cache.store import Entry, digest, read_record, write_atomically
from reproof.environments.context import Context
from reproof.environments.index.sources import local_path, stamp
from reproof.environments.python.platforms import platform_named
from reproof.errors import IndexUnreachable, ReproofError, Untestable
from reproof.repro.environment import Environment, EnvironmentSpec
from reproof.repro.requirements import name_of, normalise, url_of

if TYPE_CHECKING:
    from reproof.environments.install.resolving import Resolution


@contextlib.contextmanager
def provide(spec: EnvironmentSpec, context: Context, refresh: bool = False) -> Iterator[Environment]:
    """The spec's environment, safe from pruning while the block lasts."""
    for _ in range(3):
        entry, is_new, notes = _find_or_build(spec, context, refresh)
        with entry.in_use() as present:
            if present and (manifest := entry.manifest()):
                if is_new:
                    eviction.make_room(context)
                python, facts = (
                    platform_named(spec.platform).python_in(entry.path),
                    (manifest["python"], manifest["packages"]),
                )
                notes += tuple((read_record(_memo(spec, context, "notes")) or {}).get(entry.path.name, ()))
                yield Environment(python, *facts, notes=notes, platform=spec.platform)
                return
    raise ReproofError("the environment keeps being removed; wait for `reproof cache prune` to end")


def identify(spec: EnvironmentSpec, context: Context, refresh: bool = False) -> str:
    """The name of the spec's environment, whether or not it is built."""
    return _remembered(spec, context, refresh).get(context.sources.fingerprint()) or _resolve(spec, context)[1]


def is_built(spec: EnvironmentSpec, context: Context) -> bool:
    name = _remembered(spec, context, False).get(context.sources.fingerprint())
    return bool(name and context.cache.entry("environments", name).manifest())


def resolution_of(spec: EnvironmentSpec, context: Context) -> "Resolution":
    from reproof.environments.install.resolving import resolve  # a warm run does without it

    if spec not in context.resolved:
        try:
            context.resolved.setdefault(spec, resolve(spec, context))
        except Untestable as refusal:  # which takes longest, as every way out was tried
            context.resolved.setdefault(spec, refusal)
    answer: Resolution | Untestable = context.resolved[spec]
    if isinstance(answer, Untestable):
        raise answer
    return answer


def _find_or_build(spec: EnvironmentSpec, context: Context, refresh: bool) -> tuple[Entry, bool, tuple[str, ...]]:
    names = _remembered(spec, context, refresh)
    entries = {sources: context.cache.entry("environments", name) for sources, name in names.items()}
    platform = platform_named(spec.platform)
    built = {key: each for key, each in entries.items() if each.manifest() and platform.python_in(each.path).exists()}
    if entry := built.get(context.sources.fingerprint()):
        return entry, False, ()
    try:
        return _build(spec, *_resolve(spec, context), context), True, ()
    except IndexUnreachable:
        if not built:
            raise
        note = "the index is out of reach; this environment is from earlier index settings"
        return list(built.values())[-1], False, (note,)


def _wheel_stamps(spec: EnvironmentSpec) -> list[tuple[int, int] | None]:
    """For each requirement that is a URL. None where it is not on this machine, and so can change unseen."""
    urls = [url for requirement in spec.requirements if (url := url_of(requirement))]
    return [stamp(path) if (path := local_path(url)) and path.is_file() else None for url in urls]


def _memo(spec: EnvironmentSpec, context: Context, kind: str = "names") -> Path:
    facts = dataclasses.asdict(spec) | {"max_download": None}
    return context.cache.folder("specs") / f"{digest(facts, _wheel_stamps(spec))}.{kind}.json"


def _remembered(spec: EnvironmentSpec, context: Context, refresh: bool) -> dict[str, str]:
    """The environment that the spec resolved to, under each set of index settings."""
    return {} if refresh or None in _wheel_stamps(spec) else read_record(_memo(spec, context)) or {}


def _resolve(spec: EnvironmentSpec, context: Context) -> tuple["Resolution", str]:
    from reproof.environments.python.interpreters import obtain

    resolution, sources, memo = resolution_of(spec, context), context.sources.fingerprint(), _memo(spec, context)
    # Named by content, so that all specs with the same answer share one environment.
    python = obtain(resolution.interpreter, context)
    name = digest(python, resolution.pins, resolution.build, sources, _wheel_stamps(spec))
    if (notes := _memo(spec, context, "notes")).exists() or resolution.notes:
        write_atomically(notes, json.dumps((read_record(notes) or {}) | {name: resolution.notes}))
    write_atomically(memo, json.dumps((read_record(memo) or {}) | {sources: name}))
    return resolution, name


def _build(spec: EnvironmentSpec, resolution: "Resolution", name: str, context: Context) -> Entry:
    from reproof.environments.install import bytecode, downloads
    from reproof.environments.install.uv import index_options, run_uv
    from reproof.environments.python import interpreters
    from reproof.environments.python.existing import packages_in

    eviction.limit()  # a mistake in it should not wait behind a download
    python, version = interpreters.obtain(resolution.interpreter, context)
    entry, platform = context.cache.entry("environments", name), platform_named(spec.platform)
    context = dataclasses.replace(context, sources=context.sources.past_the_first_index()) if spec.cuda else context

    def install() -> dict[str, Any]:
        site, into = platform.create(python, version, entry.path, context)
        if resolution.pins:
            with tempfile.TemporaryDirectory(prefix="reproof-") as folder:
                pins = Path(folder, "pins.txt")
                # With "==", a plain version would be met by a +cpu build that the resolution passed over.
                exact = (pin if url_of(pin) else pin.replace("==", "===") for pin in resolution.pins.values())
                pins.write_text("\n".join(exact), encoding="utf-8")
                command: list[str | Path] = ["pip", "install", *into, "--no-deps", "-r", pins]
                command += ["--no-sources", *index_options(resolution.build, context)]
                downloads.clear(spec, resolution, context, lambda: _uncached(command, resolution, context))
                context.progress(f"installing {len(resolution.pins)} packages for Python {version}")
                with _rebuilt_locally(resolution, context) as names:
                    run_uv([*command, *(f"--refresh-package={name}" for name in names)], context)
        platform.finish(entry.path)
        packages = packages_in([site])
        if missing := resolution.pins.keys() - packages.keys():
            raise ReproofError(f"uv's settings kept {min(missing)} from being installed; run again with UV_NO_CONFIG=1")
        manifest: dict[str, Any] = {"python": version, "packages": packages, "site": str(site.relative_to(entry.path))}
        manifest["sizes"] = eviction.sizes_in(site)
        bytecode.inherit(entry, manifest, context.cache)
        return manifest

    entry.ensure(install, context.progress, sound=platform.python_in(entry.path).exists)
    return entry


def _uncached(install: list[str | Path], resolution: "Resolution", context: Context) -> set[str]:
    """The packages that uv's own cache lacks."""
    from reproof.environments.install.uv import run_uv

    plan = run_uv([*install, "--dry-run", "--verbose"], context)
    named = set(map(normalise, re.findall(r"Identified uncached distribution: ([\w.-]+)", plan)))
    return (named or set(resolution.pins)) if "Would download" in plan else set()


@contextlib.contextmanager
def _rebuilt_locally(resolution: "Resolution", context: Context) -> Iterator[set[str]]:
    """The packages whose find-links file has changed since we last installed it. uv would use its old copy."""
    record = context.cache.folder("find-links.json")
    seen, pins = read_record(record) or {}, set(resolution.pins.values())
    changed = {
        str(file): (name_of(pin), stamp(file))
        for pin, files in context.sources.local_pins().items()
        for file in files
        if pin in pins and seen.get(str(file)) != list(stamp(file))
    }
    yield {name for name, _ in changed.values()}
    if changed:
        write_atomically(record, json.dumps(seen | {file: mark for file, (_, mark) in changed.items()}))
