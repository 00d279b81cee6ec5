"""From a repro, its lock and the overrides to the spec of one environment."""

from pathlib import Path

from reproof.repro.lock import Lock, inputs_of, read_locks
from reproof.environments.python.platforms import HOST, platform_named
from reproof.errors import UsageError
from reproof.repro import requirements
from reproof.repro.credentials import redact
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.overrides import Overrides
from reproof.repro.values import DEFAULT_ENV, Application, Repro
from reproof.repro.requirements import name_of


def plan(repro: Repro, overrides: Overrides) -> tuple[EnvironmentSpec, tuple[str, ...]]:
    """The spec, and what the user should know about it."""
    env = overrides.env or DEFAULT_ENV
    repro.setup(env)
    if overrides.build_command and not overrides.checkout:
        raise UsageError("--build-command: builds a source tree; add --checkout, or use it with `bisect --git`")
    if overrides.build_command and overrides.application_of(repro):
        raise UsageError("--build-command: this repro runs the checkout's files as they are; build it beforehand")
    locks = read_locks(repro)
    lock = locks.get(env)
    stale = bool(locks) and (lock is None or lock.inputs != inputs_of(repro, env))
    notes = (f"the lock is out of date; run `reproof lock {repro.name}`",) if stale else ()
    return spec_for(repro, overrides, lock, stale), notes


def spec_for(repro: Repro, overrides: Overrides, lock: Lock | None, stale: bool) -> EnvironmentSpec:
    setup = repro.setup(overrides.env)
    added = read_requirements(overrides.requirements)
    changed = {name_of(requirement) for requirement in added}
    application = overrides.application_of(repro) or Application("", ())
    wanted = requirements.replace(requirements.replace(setup.dependencies, application.dependencies), added)
    platform = platform_named(overrides.platform_of(repro)).name

    python = setup.requires_python
    if overrides.python:
        python = f"=={overrides.python}" + ".*" * (overrides.python.count(".") == 1)
    elif lock and not stale:
        python = ",".join(filter(None, [python, f"=={lock.python}.*"]))
    pins = {name: version for name, version in lock.packages.items() if name not in changed} if lock else {}
    return EnvironmentSpec(
        python=python,
        requirements=wanted,
        tools=repro.outline.tools,
        no_deps=setup.no_deps + application.no_deps,
        build=tuple(sorted({*setup.build, *map(requirements.normalise, overrides.build)})),
        exclude_newer=setup.exclude_newer,
        undated=tuple(sorted(changed)) if setup.exclude_newer else (),
        pins=tuple(sorted(pins.items())),
        pins_give_way=bool(added or overrides.python or stale or application.dependencies or platform != HOST),
        platform=None if platform == HOST else platform,
        cuda=overrides.device == "cuda",
    )


def read_requirements(typed: tuple[str, ...], flag: str = "--with") -> tuple[str, ...]:
    """The values of --with. Where two name one package, the later counts."""
    return tuple({name_of(parsed): parsed for parsed in (_requirement(each, flag) for each in typed)}.values())


def _requirement(typed: str, flag: str) -> str:
    path = Path(typed).expanduser()
    if typed.endswith(".whl") and "://" not in typed:
        if not path.is_file():
            raise UsageError(f"{flag}: there is no file {typed}; give a wheel's path, or a requirement")
        typed = f"{path.name.partition('-')[0]} @ {path.resolve().as_uri()}"
    try:
        parsed = requirements.parse(typed)
    except ValueError as error:
        raise UsageError(f"{flag}: {redact(str(error))}") from None
    if (url := requirements.url_of(parsed)) and not url.partition("#")[0].partition("?")[0].endswith(".whl"):
        raise UsageError(f"{flag}: {redact(url)} is not a wheel; build one, and give its path")
    return parsed
