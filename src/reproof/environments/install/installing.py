"""Gives a spec its environment: the cached one, with no network, or a new one."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from reproof.environments.cache.store import Entry
from reproof.environments.context import Context
from reproof.environments.install import remembered
from reproof.environments.install.remembered import resolution_of
from reproof.environments.python.platforms import platform_named
from reproof.errors import IndexUnreachable, ReproofError
from reproof.repro.environment import Environment, EnvironmentSpec

_TRIES = 3  # another command may remove an environment just before we claim it


@dataclass(frozen=True)
class _Found:
    entry: Entry
    is_new: bool = False
    notes: tuple[str, ...] = ()


@contextlib.contextmanager
def provide(spec: EnvironmentSpec, context: Context, refresh: bool = False) -> Iterator[Environment]:
    """The spec's environment, safe from removal while the block lasts."""
    for _ in range(_TRIES):
        found = _find_or_build(spec, context, refresh)
        with found.entry.in_use() as is_present:
            manifest = found.entry.manifest() if is_present else None
            if manifest is None:
                continue
            python = platform_named(spec.platform).python_in(found.entry.path)
            notes = found.notes + remembered.notes_of(spec, found.entry.path.name, context)
            with _within_the_limit(found, context):
                yield Environment(python, manifest["python"], manifest["packages"], notes=notes, platform=spec.platform)
            return
    raise ReproofError("the environment keeps being removed; wait for `reproof cache prune` to end")


def identify(spec: EnvironmentSpec, context: Context, refresh: bool = False) -> str:
    """The name of the spec's environment, whether or not it is built."""
    names = {} if refresh else remembered.names_of(spec, context)
    return names.get(context.sources.fingerprint()) or remembered.name_anew(spec, context)


def _find_or_build(spec: EnvironmentSpec, context: Context, refresh: bool) -> _Found:
    built = {} if refresh else _built_for(spec, context)
    if entry := built.get(context.sources.fingerprint()):
        return _Found(entry)

    from reproof.environments.install.filling import fill  # a warm run does without uv

    try:
        entry = context.cache.entry("environments", remembered.name_anew(spec, context))
        fill(entry, spec, resolution_of(spec, context), context)
    except IndexUnreachable:
        if not built:
            raise
        note = "the index is out of reach; this environment is from earlier index settings"
        return _Found(list(built.values())[-1], notes=(note,))
    return _Found(entry, is_new=True)


def _built_for(spec: EnvironmentSpec, context: Context) -> dict[str, Entry]:
    """The spec's usable environments, by the fingerprint of the index settings that each was built under."""
    platform = platform_named(spec.platform)
    built = {}
    for fingerprint, name in remembered.names_of(spec, context).items():
        entry = context.cache.entry("environments", name)
        if entry.manifest() and platform.python_in(entry.path).exists():
            built[fingerprint] = entry
    return built


@contextlib.contextmanager
def _within_the_limit(found: _Found, context: Context) -> Iterator[None]:
    """A new environment takes room twice: as it is installed, and as its first run compiles bytecode."""
    if not found.is_new:
        yield
        return
    from reproof.environments.cache import eviction  # a warm run does without it

    eviction.make_room_or_tell(context)
    yield
    with found.entry.in_use():  # this marks it as used just now, so that it is measured again
        eviction.make_room(context)
