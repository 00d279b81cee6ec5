"""Writes and checks a repro's pins."""

import contextlib
from dataclasses import dataclass, replace

from packaging.requirements import Requirement

from reproof.environments.cache.store import write_atomically
from reproof.environments.context import Context
from reproof.environments.install.resolving import resolve, versions
from reproof.errors import Untestable, UsageError
from reproof.execution.running import run_experiment
from reproof.progress import Progress, quiet
from reproof.repro import experiment
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.experiment import with_lock
from reproof.repro.lock import Lock, Record, inputs_of, read_locks, read_record, record_digest, render_locks
from reproof.repro.overrides import Overrides
from reproof.repro.requirements import name_of, public, url_of
from reproof.repro.targets import Target, load
from reproof.repro.values import Repro
from reproof.verdict.learning import establish


@dataclass(frozen=True)
class LockResult:
    repro: Repro
    written: bool = False
    problems: tuple[str, ...] = ()


def check_lock(target: Target) -> LockResult:
    """Whether the lock is the header's. Needs no network."""
    repro = load(target)
    locks = read_locks(repro)
    problems = [f"{env}: {problem}" for env in repro.setups if (problem := _problem(repro, env, locks.get(env)))]
    problems += [f"{env}: is locked, but no longer in the header" for env in locks if env not in repro.setups]
    record = read_record(repro)
    if record and record.repro != record_digest(repro):
        problems.append("the repro has changed since its failing call was recorded (--record)")
    return LockResult(repro, problems=tuple(problems))


def lock(target: Target, refresh: bool = False, *, record: bool = False, progress: Progress = quiet) -> LockResult:
    """Bring the lock up to date, keeping the pins that still fit; with `refresh`, take the newest releases.

    With `record`, the repro also runs, and the lock keeps the call that fails.
    """
    repro = load(target)
    context = Context.default(progress)
    old_locks = read_locks(repro)
    locks = {env: _current(repro, env, None if refresh else old_locks.get(env), context) for env in repro.setups}
    old_record = read_record(repro)
    if locks != old_locks:
        write_atomically(repro.lock_path, render_locks(locks, old_record))
    new_record = _record(repro, context) if record else old_record
    if new_record != old_record:
        write_atomically(repro.lock_path, render_locks(locks, new_record))
    return LockResult(repro, written=locks != old_locks or new_record != old_record)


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
    for requirement in filter(url_of, repro.setup(env).dependencies):
        raise UsageError(f"{repro.path}: dependencies: {name_of(requirement)} is a URL, which no lock holds; pin it")

    def spec_with(overrides: Overrides) -> EnvironmentSpec:
        return with_lock(experiment.resolve(repro, overrides, locked=False).spec, old, True, frozenset(), True)

    spec = spec_with(Overrides(env=env))
    resolution = resolve(spec, context)
    packages = versions(resolution.pins)
    if repro.setup(env).checkout:
        python, pins = f"=={resolution.interpreter.minor}.*", tuple((dict(spec.pins) | packages).items())
        for_tree = spec_with(Overrides(env=env, checkout=repro.root))
        packages = versions(resolve(replace(for_tree, python=python, pins=pins), context).pins) | packages
    # A +cpu build needs fewer packages than the index's own. Those who get that one need them locked too.
    if plain := tuple(public(pin).replace("==", "===") for pin in resolution.pins.values() if "+" in pin):
        python, pins = f"=={resolution.interpreter.minor}.*", tuple((dict(spec.pins) | packages).items())
        with contextlib.suppress(Untestable):
            wider = replace(spec, python=python, requirements=spec.requirements + plain, pins=pins)
            packages = versions(resolve(wider, context).pins) | packages
    return Lock(resolution.interpreter.minor, inputs_of(repro, env), packages)
