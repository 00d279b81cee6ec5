"""A repro, its lock and the overrides, resolved once into the value that every command works from."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from reproof.errors import UsageError
from reproof.repro import requirements
from reproof.repro.bug import AGAINST_LUCK, KnownBug
from reproof.repro.credentials import redact
from reproof.repro.environment import EnvironmentSpec, OwnCode
from reproof.repro.lock import Lock, inputs_of, read_locks, recorded_evidence
from reproof.repro.overrides import Overrides
from reproof.repro.requirements import name_of
from reproof.repro.targets import Target, load
from reproof.repro.values import DEFAULT_ENV, HOST, Application, Repro, Setup

_LIST = re.compile(r"(?i)[^=<>@]*\.(txt|in|lock|toml|cfg|json|yml)|(.*[/\\].*|env.*|conda.*)\.yaml|requirements")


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
    reference_runs: dict[object, Any] = field(default_factory=dict, compare=False, repr=False)  # kept for one command

    @property
    def package(self) -> str | None:
        return self.own_code.package

    @property
    def deps(self) -> str | None:
        return self.overrides.deps or self.setup.deps

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.overrides.arguments or self.setup.args

    @property
    def timeout(self) -> float | None:
        return self.overrides.timeout or self.repro.timeout

    @property
    def memory(self) -> float | None:
        return self.overrides.memory or self.repro.memory

    @property
    def isolated(self) -> bool:
        return self.repro.isolated if self.overrides.isolated is None else self.overrides.isolated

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
    added, deps = read_requirements(overrides.requirements), overrides.deps or setup.deps
    # A lock holds the dependencies of the header's own pins, chosen in the header's own way.
    moved = deps != setup.deps or (deps == "dated" and bool(added or overrides.requirement_files))
    locks = read_locks(repro) if locked and not overrides.interpreter and not moved else {}
    stale = bool(locks) and (env not in locks or locks[env].inputs != inputs_of(repro, env))
    platform = "windows" if overrides.platform_of(repro) == "windows" else HOST  # Wine runs no other
    spec, notes = _with_files(_spec(repro, setup, overrides, own_code.application, platform), repro, overrides)
    spec = _with_deps(_with_flags(spec, added, overrides.python), deps, own_code.package, setup)
    changed = frozenset([*map(name_of, added), *spec.listed])
    if overrides.requirement_files and env in locks:  # the lock still serves for what the list does not name
        spec = replace(spec, pins_give_way=True)
    return Experiment(
        repro=repro,
        overrides=overrides,
        setup=setup,
        added=added,
        spec=with_lock(spec, locks.get(env), stale, changed, bool(overrides.python or spec.listed)),
        own_code=own_code,
        bug=_known_bug(repro, overrides),
        platform=platform,
        folder=Path.cwd(),
        notes=(f"the lock is out of date; run `reproof lock {repro.name}`",) * stale + repro.notes + notes,
    )


def _known_bug(repro: Repro, overrides: Overrides) -> KnownBug:
    is_as_recorded = not (overrides.signature or overrides.arguments)
    return KnownBug(
        signatures=overrides.signatures_of(repro),
        repeats=overrides.repeat or repro.repeat or 1,
        least_repeats=overrides.repeat or AGAINST_LUCK,
        recorded=recorded_evidence(repro) if is_as_recorded else None,
    )


def _spec(
    repro: Repro,
    setup: Setup,
    overrides: Overrides,
    application: Application | None,
    platform: str,
) -> EnvironmentSpec:
    application = application or Application("", ())
    return EnvironmentSpec(
        python=setup.requires_python,
        requirements=requirements.replace(setup.dependencies, application.dependencies),
        constraints=setup.constraints,
        tools=repro.outline.tools,
        no_deps=setup.no_deps + application.no_deps,
        build=tuple(sorted({*setup.build, *map(requirements.normalise, overrides.build)})),
        exclude_newer=None if overrides.deps else setup.exclude_newer,
        pins_give_way=bool(application.dependencies or platform != HOST),
        platform=None if platform == HOST else platform,
        cuda=overrides.device == "cuda",
        isolates_builds=_isolates_builds(repro, overrides),
        max_download=overrides.max_download,
    )


def _isolates_builds(repro: Repro, overrides: Overrides) -> bool | None:
    if overrides.isolated is not None:
        return overrides.isolated
    return True if repro.isolated or overrides.requirement_files else None


def _with_files(spec: EnvironmentSpec, repro: Repro, overrides: Overrides) -> tuple[EnvironmentSpec, tuple[str, ...]]:
    """The spec with the lists of -r, and notes on what of them is left out."""
    if not overrides.requirement_files:
        return spec, ()
    from reproof.repro.lists import needed_by, read_list, with_list

    needed = needed_by(repro, overrides)
    listed = read_list(*overrides.requirement_files).building({*needed, *spec.build})
    exact = f"the list has Python {listed.python_release}; for that very release, add --python {listed.python_release}"
    return with_list(spec, listed, needed), listed.notes + (exact,) * bool(
        listed.python_release and not overrides.python
    )


def _with_flags(spec: EnvironmentSpec, added: tuple[str, ...], python: str | None) -> EnvironmentSpec:
    changed = set(map(name_of, added))
    return replace(
        spec,
        python=requirements.python_range(python) if python else spec.python,
        requirements=requirements.replace(spec.requirements, added),
        constraints=tuple(each for each in spec.constraints if name_of(each) not in changed),
        undated=tuple(sorted({*spec.undated, *changed})) if spec.exclude_newer else (),
        pins_give_way=spec.pins_give_way or bool(added or python),
        listed=tuple(name for name in spec.listed if name not in changed),
        optional=tuple(name for name in spec.optional if name not in changed),
    )


def _with_deps(spec: EnvironmentSpec, deps: str | None, package: str | None, setup: Setup) -> EnvironmentSpec:
    """The date is that of the package's pin, or else of the newest pin."""
    if deps != "dated" or spec.exclude_newer:
        return spec
    on_index = [each for each in spec.requirements if not requirements.url_of(each)]
    limited = [each for each in on_index if re.match(r"[^;]*(<|==|~=)", each)]
    own = [each for each in limited if name_of(each) == package]
    return replace(spec, dated_by=tuple(own or limited or on_index), companions=setup.companions)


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
    elif _LIST.fullmatch(typed.strip()) or (re.search(r"[/\\]", typed) and "@" not in typed and path.is_file()):
        raise UsageError(f"{flag}: {redact(typed)} is a file, not a package; give a list of packages with -r FILE")
    elif typed.startswith("git+"):
        raise UsageError(f"{flag}: {redact(typed)} needs a name; write 'NAME @ git+...', and add --build NAME")
    try:
        parsed = requirements.parse(typed)
    except ValueError as error:
        raise UsageError(f"{flag}: {redact(str(error))}") from None
    if (url := requirements.url_of(parsed)) and not re.match(r"git\+|[^#?]*\.whl([#?]|$)", url):
        raise UsageError(f"{flag}: {redact(url)} is not a wheel; build one, and give its path")
    return parsed
