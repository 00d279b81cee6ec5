"""From a header, the flags, the lists of -r and the lock to the spec of one environment."""

import re
from dataclasses import dataclass, replace

from reproof.repro import requirements
from reproof.repro.environment import Allowance, Dating, EnvironmentSpec, Listing, LockPins, OwnCode
from reproof.repro.lock import Lock, inputs_of, read_locks
from reproof.repro.origins import Origin
from reproof.repro.overrides import Overrides
from reproof.repro.requirements import name_of
from reproof.repro.values import DEFAULT_ENV, HOST, Application, Repro, Setup

_HAS_UPPER_LIMIT = re.compile(r"[^;]*(<|==|~=)")
_NO_APPLICATION = Application("", ())


@dataclass(frozen=True, kw_only=True)
class SpecRequest:
    """All that has a say in the environment."""

    repro: Repro
    setup: Setup
    overrides: Overrides
    added: tuple[str, ...]  # the requirements of --with
    own_code: OwnCode
    platform: str

    @property
    def deps(self) -> str | None:
        return self.overrides.deps or self.setup.deps


def specify(request: SpecRequest, locked: bool) -> tuple[EnvironmentSpec, tuple[str, ...]]:
    """The spec, and notes for the result. A list goes before the header, a flag before both, and the lock is last."""
    spec = _of_the_header(request)
    spec, list_notes = _with_lists(spec, request)
    spec = _with_flags(spec, request)
    spec = _with_date(spec, request)
    lock_notes: tuple[str, ...] = ()
    if locked and _can_use_the_lock(request):
        spec, lock_notes = _with_lock(spec, request)
    return spec, (*lock_notes, *request.repro.notes, *list_notes)


def _of_the_header(request: SpecRequest) -> EnvironmentSpec:
    setup = request.setup
    overrides = request.overrides
    application = request.own_code.application or _NO_APPLICATION
    is_foreign = request.platform != HOST
    builds = {*setup.build, *map(requirements.normalise, overrides.build)}
    return EnvironmentSpec(
        python=setup.requires_python,
        platform=request.platform if is_foreign else None,
        cuda=overrides.device == "cuda",
        hides_gpus=overrides.device == "cpu",
        requirements=requirements.replace(setup.dependencies, application.dependencies),
        constraints=setup.constraints,
        tools=request.repro.outline.tools,
        no_deps=setup.no_deps + application.no_deps,
        dating=Dating(until=None if overrides.deps else setup.exclude_newer),
        pins=LockPins(give_way=bool(application.dependencies) or is_foreign),
        listing=Listing(origins=_origins_in(setup)),
        allowance=Allowance(
            builds=tuple(sorted(builds)),
            isolates_builds=_isolates_builds(request.repro, overrides),
            max_download=overrides.max_download,
        ),
    )


def _origins_in(setup: Setup) -> tuple[Origin, ...]:
    """As in uv, a source applies only to the header's own dependencies."""
    by_name = {origin.name: origin for origin in setup.origins}
    with_a_source = [wanted for wanted in setup.dependencies if name_of(wanted) in by_name]
    return tuple(replace(by_name[name_of(wanted)], requirement=wanted) for wanted in with_a_source)


def _isolates_builds(repro: Repro, overrides: Overrides) -> bool | None:
    if overrides.isolated is not None:
        return overrides.isolated
    return True if repro.isolated or overrides.requirement_files else None


def _with_lists(spec: EnvironmentSpec, request: SpecRequest) -> tuple[EnvironmentSpec, tuple[str, ...]]:
    """The notes say what of the lists is left out."""
    files = request.overrides.requirement_files
    if not files:
        return spec, ()
    from reproof.repro.lists import needed_by, read_list, with_list  # their parsers are slow to import

    needed = needed_by(request.repro, request.setup, request.own_code.package)
    listed = read_list(*files).building({*needed, *spec.allowance.builds})
    notes = listed.notes
    release = listed.python_release
    if release and not request.overrides.python:
        notes += (f"the list has Python {release}; for that very release, add --python {release}",)
    return with_list(spec, listed, needed), notes


def _with_flags(spec: EnvironmentSpec, request: SpecRequest) -> EnvironmentSpec:
    """--with takes a package out of the hands of the header, the list and the date."""
    python = request.overrides.python
    if python:
        spec = replace(spec, python=requirements.python_range(python), pins=spec.pins.loosened())
    if not request.added:
        return spec

    changed = set(map(name_of, request.added))
    listing = replace(
        spec.listing.without_origins_of(changed),
        names=tuple(name for name in spec.listing.names if name not in changed),
        optional=tuple(name for name in spec.listing.optional if name not in changed),
    )
    return replace(
        spec,
        requirements=requirements.replace(spec.requirements, request.added),
        constraints=tuple(constraint for constraint in spec.constraints if name_of(constraint) not in changed),
        dating=spec.dating.exempting(changed) if spec.dating.until else spec.dating,
        pins=spec.pins.loosened(),
        listing=listing,
    )


def _with_date(spec: EnvironmentSpec, request: SpecRequest) -> EnvironmentSpec:
    """The date is that of the package's pin, or else of the newest pin."""
    if request.deps != "dated" or spec.dating.until:
        return spec
    on_the_index = [wanted for wanted in spec.requirements if not requirements.url_of(wanted)]
    limited = [wanted for wanted in on_the_index if _HAS_UPPER_LIMIT.match(wanted)]
    of_the_package = [wanted for wanted in limited if name_of(wanted) == request.own_code.package]
    giving_dates = of_the_package or limited or on_the_index
    return replace(spec, dating=Dating(by_newest_of=tuple(giving_dates), companions=request.setup.companions))


def _can_use_the_lock(request: SpecRequest) -> bool:
    """A lock holds the dependencies of the header's own pins, chosen in the header's own way."""
    if request.overrides.interpreter or request.deps != request.setup.deps:
        return False
    moves_the_date = request.deps == "dated" and (request.added or request.overrides.requirement_files)
    return not moves_the_date


def _with_lock(spec: EnvironmentSpec, request: SpecRequest) -> tuple[EnvironmentSpec, tuple[str, ...]]:
    repro = request.repro
    overrides = request.overrides
    locks = read_locks(repro)
    if not locks:
        return spec, ()
    env = overrides.env or DEFAULT_ENV
    lock = locks.get(env)
    is_current = lock is not None and lock.inputs == inputs_of(repro, env)

    if lock and is_current and not overrides.python and not spec.listing.names:
        spec = replace(spec, python=f"{spec.python},=={lock.python}.*".lstrip(","))
    # Beside a list, the lock still serves for what the list does not name.
    give_way = spec.pins.give_way or not is_current or bool(overrides.requirement_files)
    decided = {*map(name_of, request.added), *spec.listing.names}
    spec = replace(spec, pins=LockPins(_versions_in(lock, decided), give_way))
    if is_current:
        return spec, ()
    return spec, (f"the lock is out of date; run `reproof lock {repro.name}`",)


def _versions_in(lock: Lock | None, left_out: set[str]) -> tuple[tuple[str, str], ...]:
    packages = lock.packages if lock else {}
    return tuple((name, version) for name, version in sorted(packages.items()) if name not in left_out)
