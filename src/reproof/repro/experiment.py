"""A repro, its lock and the overrides, resolved once into the value that every command works from."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from reproof.errors import UsageError
from reproof.repro import requirements
from reproof.repro.bug import KnownBug
from reproof.repro.credentials import redact
from reproof.repro.environment import EnvironmentSpec, OwnCode
from reproof.repro.lock import Lock, inputs_of, read_locks
from reproof.repro.overrides import Overrides
from reproof.repro.requirements import name_of
from reproof.repro.targets import Target, load
from reproof.repro.values import DEFAULT_ENV, HOST, Application, Repro, Setup


@dataclass(frozen=True, kw_only=True)
class Experiment:
    repro: Repro
    overrides: Overrides  # as given, for the command that repeats it
    setup: Setup
    added: tuple[str, ...]  # the requirements of --with
    spec: EnvironmentSpec
    own_code: OwnCode
    bug: KnownBug
    platform: str  # that it runs on
    folder: Path  # the working directory
    notes: tuple[str, ...] = ()

    @property
    def package(self) -> str | None:
        return self.own_code.package

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.overrides.arguments or self.setup.args

    @property
    def timeout(self) -> float | None:
        return self.overrides.timeout or self.repro.timeout

    @property
    def memory(self) -> float | None:
        return self.overrides.memory or self.repro.memory

    def with_overrides(self, **changes: Any) -> "Experiment":
        """The same bug under other flags."""
        other = resolve(self.repro, replace(self.overrides, **changes))
        return replace(other, bug=self.bug, folder=self.folder)

    def pinned(self, package: str) -> str | None:
        """The release that the header, --with or the lock has."""
        asked = (requirements.version_of(each) for each in self.spec.requirements if name_of(each) == package)
        return next(filter(None, asked), None) or dict(self.spec.pins).get(package)


def resolve(target: Target, overrides: Overrides | None = None, locked: bool = True) -> Experiment:
    repro, overrides = load(target), overrides or Overrides()
    env = overrides.env or DEFAULT_ENV
    setup, own_code = repro.setup(env), overrides.own_code(repro)
    if overrides.build_command and not overrides.checkout:
        raise UsageError("--build-command: builds a source tree; add --checkout, or use it with `bisect --git`")
    if overrides.build_command and own_code.application:
        raise UsageError("--build-command: this repro runs the checkout's files as they are; build it beforehand")
    if overrides.arguments and not repro.outline.is_script:
        raise UsageError(f"{repro.path}: is a pytest module, which takes no arguments; leave out those after `--`")
    locks = read_locks(repro) if locked and not overrides.interpreter else {}
    stale = bool(locks) and (env not in locks or locks[env].inputs != inputs_of(repro, env))
    added = read_requirements(overrides.requirements)
    platform = "windows" if overrides.platform_of(repro) == "windows" else HOST  # Wine runs no other
    spec = _spec(repro, setup, overrides, added, own_code.application, platform)
    return Experiment(
        repro=repro,
        overrides=overrides,
        setup=setup,
        added=added,
        spec=with_lock(spec, locks.get(env), stale, frozenset(map(name_of, added)), bool(overrides.python)),
        own_code=own_code,
        bug=KnownBug(overrides.signatures_of(repro), overrides.repeat or repro.repeat or 1),
        platform=platform,
        folder=Path.cwd(),
        notes=(f"the lock is out of date; run `reproof lock {repro.name}`",) * stale + repro.notes,
    )


def _spec(
    repro: Repro,
    setup: Setup,
    overrides: Overrides,
    added: tuple[str, ...],
    application: Application | None,
    platform: str,
) -> EnvironmentSpec:
    application, changed = application or Application("", ()), set(map(name_of, added))
    return EnvironmentSpec(
        python=requirements.python_range(overrides.python) if overrides.python else setup.requires_python,
        requirements=requirements.replace(requirements.replace(setup.dependencies, application.dependencies), added),
        constraints=tuple(each for each in setup.constraints if name_of(each) not in changed),
        tools=repro.outline.tools,
        no_deps=setup.no_deps + application.no_deps,
        build=tuple(sorted({*setup.build, *map(requirements.normalise, overrides.build)})),
        exclude_newer=setup.exclude_newer,
        undated=tuple(sorted(changed)) if setup.exclude_newer else (),
        pins_give_way=bool(added or overrides.python or application.dependencies or platform != HOST),
        platform=None if platform == HOST else platform,
        cuda=overrides.device == "cuda",
    )


def with_lock(
    spec: EnvironmentSpec, lock: Lock | None, stale: bool, changed: frozenset[str], keep_python: bool
) -> EnvironmentSpec:
    pins = {name: version for name, version in lock.packages.items() if name not in changed} if lock else {}
    if lock and not stale and not keep_python:
        spec = replace(spec, python=",".join(filter(None, [spec.python, f"=={lock.python}.*"])))
    return replace(spec, pins=tuple(sorted(pins.items())), pins_give_way=spec.pins_give_way or stale)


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
