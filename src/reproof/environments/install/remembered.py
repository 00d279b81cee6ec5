"""What a spec resolved to: in this command, so that uv is asked once, and on disk, so that a warm run asks nothing."""

import dataclasses
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from reproof.environments.cache.store import digest, read_record, update_record
from reproof.environments.context import Context
from reproof.environments.index import pytorch
from reproof.environments.index.locations import local_path, stamp
from reproof.errors import Untestable
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.requirements import url_of

if TYPE_CHECKING:
    from reproof.environments.install.resolution import Resolution

# It is part of every name. Environments of format 1 are links into the user's own uv cache, and are never used.
_FORMAT = 2
# It ends the key of an environment with a CPU build that the user did not ask for. A machine that has a GPU may share
# the cache, and must not take that one.
_FOR_CPU = "-cpu"


def resolution_of(spec: EnvironmentSpec, context: Context) -> "Resolution":
    from reproof.environments.install.resolving import resolve  # a warm run does without the resolver

    with context.resolving.setdefault(spec, threading.RLock()):
        if spec not in context.resolved:
            try:
                context.resolved[spec] = resolve(spec, context)
            except Untestable as refusal:  # a refusal takes longest, as every way out was tried
                context.resolved[spec] = refusal
    answer: Resolution | Untestable = context.resolved[spec]
    if isinstance(answer, Untestable):
        raise answer
    return answer


def name_anew(spec: EnvironmentSpec, context: Context) -> str:
    """Resolve the spec, and remember its environment's name. Specs that resolve alike get the same name."""
    from reproof.environments.python.interpreters import obtain  # a warm run does without it

    resolution = resolution_of(spec, context)
    sources = context.sources.fingerprint()
    python = obtain(resolution.interpreter, context)
    facts: list[object] = [python, resolution.pins, resolution.build, sources, _wheel_stamps(spec)]
    if resolution.build:  # a build that is isolated may come out otherwise
        facts.append(spec.allowance.isolates_builds)
    name = digest(_FORMAT, *facts)
    notes_record = _record(spec, context, "notes")
    if resolution.notes or notes_record.exists():
        update_record(notes_record, {name: resolution.notes})
    names: dict[str, str | None] = {sources + _FOR_CPU if resolution.files else sources: name}
    if not resolution.files and pytorch.wants_a_cpu_build(spec, context.sources):
        names[sources + _FOR_CPU] = None
    update_record(_record(spec, context, "names"), names)
    return name


def names_of(spec: EnvironmentSpec, context: Context) -> dict[str, str]:
    """The environment that the spec resolved to, under each fingerprint of the index settings."""
    if None in _wheel_stamps(spec):
        return {}
    record = read_record(_record(spec, context, "names")) or {}
    names = {key: name for key, name in record.items() if not key.endswith(_FOR_CPU)}
    for_cpu = {key.removesuffix(_FOR_CPU): name for key, name in record.items() if name and key.endswith(_FOR_CPU)}
    return names | for_cpu if for_cpu and pytorch.uses_no_gpu(spec) else names


def notes_of(spec: EnvironmentSpec, name: str, context: Context) -> tuple[str, ...]:
    record = read_record(_record(spec, context, "notes")) or {}
    return tuple(record.get(name, ()))


def is_built(spec: EnvironmentSpec, context: Context) -> bool:
    name = names_of(spec, context).get(context.sources.fingerprint())
    return name is not None and context.cache.entry("environments", name).manifest() is not None


def _wheel_stamps(spec: EnvironmentSpec) -> list[tuple[int, int] | None]:
    """One for each requirement that is a URL. None where it is not on this machine, and so can change unseen."""
    stamps = []
    for url in filter(None, map(url_of, spec.requirements)):
        path = local_path(url)
        stamps.append(stamp(path) if path and path.is_file() else None)
    return stamps


def _record(spec: EnvironmentSpec, context: Context, kind: str) -> Path:
    facts = dataclasses.asdict(spec)
    del facts["allowance"]["max_download"]  # it changes no version
    del facts["hides_gpus"]  # one record holds the names for both
    return context.cache.folder("specs") / f"{digest(_FORMAT, facts, _wheel_stamps(spec))}.{kind}.json"
