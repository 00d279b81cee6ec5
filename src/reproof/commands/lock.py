"""Writes and checks a repro's pins."""

import contextlib
from dataclasses import dataclass, replace

from packaging.requirements import Requirement

from reproof.environments.cache.store import write_atomically
from reproof.environments.context import Context
from reproof.environments.install.resolution import versions
from reproof.environments.install.resolving import resolve
from reproof.errors import Untestable, UsageError
from reproof.execution.running import run_experiment
from reproof.progress import Progress, quiet
from reproof.repro import experiment
from reproof.repro.environment import EnvironmentSpec, LockPins
from reproof.repro.lock import Lock, Record, inputs_of, read_locks, read_record, record_digest, render_locks
from reproof.repro.overrides import Overrides
from reproof.repro.requirements import name_of, public, url_of
from reproof.repro.targets import Target, load, refuse_a_projects_test
from reproof.repro.values import Repro
from reproof.verdict.learning import establish


@dataclass(frozen=True)
class LockResult:
    repro: Repro
    written: bool = False
    problems: tuple[str, ...] = ()
    has_stale_record: bool = False  # the repro has changed since its failing call was recorded


def check_lock(target: Target) -> LockResult:
    """Whether the lock is the header's. Needs no network."""
    repro = load(target)
    refuse_a_projects_test(repro, "lock")
    locks = read_locks(repro)
    problems = [f"{env}: {problem}" for env in repro.setups if (problem := _problem(repro, env, locks.get(env)))]
    problems += [f"{env}: is locked, but no longer in the header" for env in locks if env not in repro.setups]
    is_stale = _is_stale(read_record(repro), repro)
    if is_stale:
        problems.append("the repro has changed since its failing call was recorded")
    return LockResult(repro, problems=tuple(problems), has_stale_record=is_stale)


def lock(target: Target, refresh: bool = False, *, record: bool = False, progress: Progress = quiet) -> LockResult:
    """Bring the lock up to date, keeping the pins that still fit; with `refresh`, take the newest releases.

    With `record`, the repro also runs, and the lock keeps the call that fails.
    """
    repro = load(target)
    refuse_a_projects_test(repro, "lock")
    context = Context.default(progress)
    old_locks = read_locks(repro)
    locks = {env: _current(repro, env, None if refresh else old_locks.get(env), context) for env in repro.setups}
    old_record = read_record(repro)
    if locks != old_locks:
        write_atomically(repro.lock_path, render_locks(locks, old_record))
    new_record = _record(repro, context) if record else old_record
    if new_record != old_record:
        write_atomically(repro.lock_path, render_locks(locks, new_record))
    is_written = locks != old_locks or new_record != old_record
    return LockResult(repro, written=is_written, has_stale_record=_is_stale(new_record, repro))


def _is_stale(record: Record | None, repro: Repro) -> bool:
    return record is not None and record.repro != record_digest(repro)


def _current(repro: Repro, env: str, old: Lock | None, context: Context) -> Lock:
    if old and not _problem(repro, env, old):
        return old
    try:
        return _resolve(repro, env, old, context)
    except Untestable as reason:
        raise UsageError(f"{repro.path}: the environment {env} {reason}") from None


def _record(repro: Repro, context: Context) -> Record:
    pinned = experiment.resolve(repro)
    _, run = establish(lambda bug: run_experiment(replace(pinned, bug=bug), context), pinned.bug)
    if run.evidence is None:
        raise UsageError(f"--record: {repro.name} does not fail with its own pins, so there is no call to record")
    return Record(record_digest(repro), replace(run.evidence, failed_at=(), shown=""))


def _problem(repro: Repro, env: str, lock: Lock | None) -> str | None:
    if lock is None:
        return "is not locked"
    if lock.inputs != inputs_of(repro, env):
        return "the header has changed since it was locked"
    for wanted in map(Requirement, repro.setup(env).dependencies):
        version = lock.packages.get(wanted.name)
        fits = version and all(spec.contains(version, True) or "+" in spec.version for spec in wanted.specifier)
        if not fits and not wanted.marker:
            return f"the lock has {version or 'nothing'} for {wanted}"
    return None


def _resolve(repro: Repro, env: str, old: Lock | None, context: Context) -> Lock:
    setup = repro.setup(env)
    if urls := list(filter(url_of, setup.dependencies)):
        raise UsageError(f"{repro.path}: dependencies: {name_of(urls[0])} is a URL, which no lock holds; pin it")
    spec = _spec_of(repro, Overrides(env=env), old)
    resolution = resolve(spec, context)
    python = resolution.interpreter.minor
    packages = versions(resolution.pins)

    def add_the_needs_of(wider: EnvironmentSpec) -> None:
        so_far = dict(spec.pins.versions) | packages
        pins = LockPins(tuple(so_far.items()), give_way=True)
        needed = versions(resolve(replace(wider, python=f"=={python}.*", pins=pins), context).pins)
        packages.update(needed | packages)

    if setup.checkout:
        add_the_needs_of(_spec_of(repro, Overrides(env=env, checkout=repro.root), old))
    # A +cpu build needs fewer packages than the index's own. Those who get that one need them locked too.
    plain_builds = tuple(public(pin).replace("==", "===") for pin in resolution.pins.values() if "+" in pin)
    if plain_builds:
        with contextlib.suppress(Untestable):
            add_the_needs_of(replace(spec, requirements=spec.requirements + plain_builds))
    return Lock(python, inputs_of(repro, env), packages)


def _spec_of(repro: Repro, overrides: Overrides, old: Lock | None) -> EnvironmentSpec:
    """The old lock's pins stay where they still fit."""
    unlocked = experiment.resolve(repro, overrides, locked=False).spec
    old_versions = tuple(sorted(old.packages.items())) if old else ()
    return replace(unlocked, pins=LockPins(old_versions, give_way=True))
