"""Chooses every package's version on one Python: by the spec's date, by its lock's pins and for its device."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from packaging.requirements import Requirement

from reproof.environments.context import Context
from reproof.environments.index.pytorch import wants_a_cpu_build
from reproof.environments.install import cpu_builds
from reproof.environments.install.resolution import Pins, Resolution, version_in, versions
from reproof.environments.install.solver import NO_DATE, Query, Solver
from reproof.environments.install.uv_messages import NoSolution
from reproof.environments.python.interpreters import Interpreter
from reproof.errors import ReproofError
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.requirements import is_exact, name_of, public, url_of, version_of

# A dependency that had no usable wheel on the day may come from this many days later. After that, any date will do.
_DELAYS = (3, 120, 600)


def choose_versions(
    spec: EnvironmentSpec, overrides: Sequence[str], interpreter: Interpreter, context: Context
) -> Resolution:
    """`overrides` are requirements that hold whatever other packages ask for. Raises `NoSolution`."""
    exact_constraints = [constraint for constraint in spec.constraints if is_exact(constraint)]
    strict = spec
    if spec.dating.subject:  # a version that is named needs no date
        strict = replace(spec, dating=spec.dating.exempting([name_of(constraint) for constraint in exact_constraints]))
    try:
        return _choose(strict, overrides, interpreter, context)
    except NoSolution:
        if not exact_constraints or not spec.pins.give_way:
            raise
    # The release under test may not allow the header's exact constraints. Then they give way, as a lock's pins do.
    return _choose(_as_pins(spec, exact_constraints), overrides, interpreter, context)


def _as_pins(spec: EnvironmentSpec, constraints: list[str]) -> EnvironmentSpec:
    pins = list(spec.pins.versions)
    for constraint in constraints:
        if version := version_of(constraint):
            pins.append((name_of(constraint), version))
    remaining = tuple(constraint for constraint in spec.constraints if constraint not in constraints)
    return replace(spec, constraints=remaining, pins=replace(spec.pins, versions=tuple(pins)))


def _choose(spec: EnvironmentSpec, overrides: Sequence[str], interpreter: Interpreter, context: Context) -> Resolution:
    wants_cpu = wants_a_cpu_build(spec, context.sources)
    if wants_cpu:
        spec = cpu_builds.without_cpu_labels(spec)
    solver = Solver(spec, interpreter, overrides, context)
    chooser = _Chooser(spec, solver)
    notes: tuple[str, ...] = ()
    if spec.dating.until and not spec.pins.are_binding:
        dated = chooser.of_the_subjects_date(spec.dating.subject) if spec.dating.subject else chooser.of_the_date()
        notes = _notes_on_dates(dated, spec, solver, context)
        pins = chooser.completing(dated)
    else:
        pins = chooser.keeping(dict(spec.pins.versions))
    if spec.cuda:
        pins = chooser.for_cuda(pins)
    _check_not_overridden(spec, pins)
    built = sorted(name for name in solver.builds.names if name in pins)
    resolution = Resolution(interpreter, pins, tuple(built), notes)
    return cpu_builds.with_cpu_builds(resolution, spec, solver, context) if wants_cpu else resolution


@dataclass(frozen=True)
class _Chooser:
    spec: EnvironmentSpec
    solver: Solver

    def of_the_date(self) -> Pins:
        exempt = dict.fromkeys(self.spec.dating.exempt, NO_DATE)
        try:
            return self.solver.solve(Query(self.spec.requirements, dates=exempt))
        except NoSolution:
            if not exempt:
                raise
        # An exempt package may need dependencies that are as new as itself. So it is added later, with no date.
        return self.solver.solve(Query(self._held_to_the_date(), dates=exempt))

    def of_the_subjects_date(self, subject: str) -> Pins:
        """A dependency that had no usable wheel on the day comes from as soon after as has one."""
        day = datetime.fromisoformat(self.spec.dating.until or "")
        later_dates = [(day + timedelta(days=days)).isoformat() for days in _DELAYS] + [NO_DATE]
        dates = dict.fromkeys(self.spec.dating.companions, later_dates[0])
        dates |= dict.fromkeys([subject, *self.spec.dating.exempt], NO_DATE)
        while True:
            try:
                return self.solver.solve(Query(self._held_to_the_date(), dates=dates))
            except NoSolution as refusal:
                blamed = {*refusal.too_new, *refusal.without_wheels, *(self.solver.dateless & refusal.named)}
                movable = [name for name in blamed if dates.get(name) != NO_DATE]
                if not movable:
                    raise
            dates = self._delayed(movable, dates, later_dates)

    def _delayed(self, names: list[str], dates: dict[str, str], later_dates: list[str]) -> dict[str, str]:
        """By the fewest steps that bring a new file. After fewer, uv would only give the same refusal."""
        dates = dict(dates)
        while True:
            brings_a_file = False
            for name in names:
                before = dates.get(name, self.spec.dating.until or "")
                next_step = later_dates.index(dates[name]) + 1 if name in dates else 0
                dates[name] = later_dates[next_step]
                brings_a_file = brings_a_file or self.solver.may_have_files(name, before, dates[name])
            if brings_a_file:
                return dates

    def completing(self, dated: Pins) -> Pins:
        """The dated pins, with what the date does not apply to: the tools, the exempt packages and the lock's pins."""
        spec = self.spec
        lock_outranks_date = bool(spec.dating.by_newest_of) or not spec.dating.subject
        has_more = spec.tools or spec.dating.exempt or (spec.pins.versions and lock_outranks_date)
        if spec.dating.subject and not has_more:
            return dated
        by_date = {name: version for name, version in versions(dated).items() if name not in spec.dating.exempt}
        by_lock = dict(spec.pins.versions)
        return self.keeping(by_date | by_lock if lock_outranks_date else by_lock | by_date)

    def keeping(self, kept: dict[str, str]) -> Pins:
        """Resolve with the `kept` versions: all of them, or as many as the requirements leave room for."""
        spec = self.spec
        # An open requirement means the newest release, which the pins of its dependencies must not hold back.
        # uv favours the requirements that come first.
        open_ones = [wanted for wanted in spec.requirements if name_of(wanted) not in kept and not is_exact(wanted)]
        others = [wanted for wanted in spec.requirements if wanted not in open_ones]
        query = Query([*open_ones, *others, *spec.tools])

        if spec.pins.are_binding or not kept:
            return self.solver.solve(replace(query, constraints=kept))
        if not open_ones:
            with contextlib.suppress(NoSolution):
                return self.solver.solve(replace(query, constraints=kept))
        # uv keeps a preference where it can, but only a constraint lets it pick a +cpu build.
        closest = self._closest_to(kept, query)
        return self.solver.solve(replace(query, constraints=versions(closest)))

    def for_cuda(self, pins: Pins) -> Pins:
        """Swap each +cpu build for the plain one, which is the CUDA build where a project publishes both."""
        plain_builds = [public(pin).replace("==", "===") for pin in pins.values() if pin.endswith("+cpu")]
        if not plain_builds:
            return pins
        requirements = [*self.spec.requirements, *self.spec.tools, *plain_builds]
        query = Query(requirements, constraints=versions(pins), preferences=dict(self.spec.pins.versions))
        try:
            return self.solver.past_the_first_index().solve(query)
        except NoSolution as refusal:
            raise NoSolution(f"--device cuda needs an index with more than CPU builds: {refusal}") from None

    def _closest_to(self, kept: dict[str, str], query: Query) -> Pins:
        """Resolve with as many of the `kept` versions as can be had.

        uv looks for a preferred version on the first index alone, which may lack this platform's wheel of it. So a
        preference that uv blames becomes a constraint, and a constraint that it blames is dropped.
        """
        preferences = dict(kept)
        constraints: dict[str, str] = {}
        while True:
            try:
                return self.solver.solve(replace(query, preferences=preferences, constraints=constraints))
            except NoSolution as refusal:
                asked = preferences | constraints
                blamed = [name for name, version in asked.items() if (name, version) in refusal.named_releases]
                if not blamed:
                    raise
            for name in blamed:
                if name in preferences:
                    constraints[name] = preferences.pop(name)
                else:
                    del constraints[name]

    def _held_to_the_date(self) -> list[str]:
        return [wanted for wanted in self.spec.requirements if name_of(wanted) not in self.spec.dating.exempt]


def _notes_on_dates(dated: Pins, spec: EnvironmentSpec, solver: Solver, context: Context) -> tuple[str, ...]:
    """Name the packages whose version the date could not decide."""
    not_by_date = {spec.dating.subject, *spec.dating.exempt, *spec.exact_names}
    in_folders = context.sources.local_pins()

    def has_no_date(name: str) -> bool:
        if dated[name] in in_folders:
            return True
        return name in solver.dateless and not solver.newest_by(name, spec.dating.until)

    names = [name for name in dated if name not in not_by_date and has_no_date(name)]
    if not names:
        return ()
    return (f"not held to the date, as their index or folder gives none: {', '.join(names)}",)


def _check_not_overridden(spec: EnvironmentSpec, pins: Pins) -> None:
    """An override in uv's settings would have us judge one release in the name of another."""
    for wanted in map(Requirement, spec.requirements):
        if not wanted.marker and not _is_met(wanted, pins.get(name_of(wanted.name))):
            raise ReproofError(f"uv's settings override or exclude {wanted.name}; run again with UV_NO_CONFIG=1")


def _is_met(wanted: Requirement, pin: str | None) -> bool:
    if pin is None:
        return False
    if url_of(pin):
        return not wanted.specifier
    return wanted.specifier.contains(version_in(pin), prereleases=True)
