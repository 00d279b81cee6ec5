"""From a spec to an interpreter and one exact version of every package."""

import contextlib
import functools
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path

from packaging.requirements import Requirement

from reproof.environments.context import Context
from reproof.environments.index.release import pythons_for
from reproof.environments.install import dating, downloads
from reproof.environments.install.listed import Listed
from reproof.environments.install.uv import BuildFailed, NoSolution, index_options, run_uv, undated_in
from reproof.environments.python import interpreters
from reproof.environments.python.interpreters import Interpreter
from reproof.environments.python.platforms import platform_named
from reproof.errors import ReproofError, Untestable
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.requirements import is_exact, name_of, public, url_of, version_of

Pins = dict[str, str]  # a package's name to "name==version" or "name @ url"
NOT_DATED = "not held to the date, as their index or folder gives none: "
_NO_DATE = "false"  # as uv spells it


@dataclass(frozen=True)
class Resolution:
    interpreter: Interpreter
    pins: Pins
    build: tuple[str, ...]
    notes: tuple[str, ...] = ()


def resolve(spec: EnvironmentSpec, context: Context) -> Resolution:
    """Resolve on the first Python of the spec's range that has wheels for everything, or on one with a CPU build."""
    first = _on_first_python(spec, context)
    for python in _pythons_with_cpu_builds(first, spec, context):
        with contextlib.suppress(Untestable):
            other = _on_first_python(replace(spec, python=f"=={python}.*,{spec.python}".rstrip(",")), context)
            if len(downloads.cuda_builds(other.pins, spec)) < len(downloads.cuda_builds(first.pins, spec)):
                return other
    return first


def _pythons_with_cpu_builds(first: Resolution, spec: EnvironmentSpec, context: Context) -> list[str]:
    heavy = [pin for pin in downloads.cuda_builds(first.pins, spec) if name_of(pin) in downloads.HAVE_CPU_BUILDS]
    if not heavy or spec.cuda or re.search(r"==3\.\d+", spec.python):
        return []
    release = dating.newest_fitting(heavy[0], spec, context)
    return [each for each in pythons_for(release, first.interpreter.minor) if each in release.light] if release else []


def _on_first_python(spec: EnvironmentSpec, context: Context) -> Resolution:
    refusals = []
    candidates = interpreters.candidates(spec.python, context.cache, platform_named(spec.platform).conda_subdir)
    listed = Listed(spec, [each.minor for each in candidates], context)
    for interpreter, dated, notes in dating.attempts(spec, candidates, context):
        try:
            resolution = listed.resolve(
                dated, functools.partial(_constrained, interpreter=interpreter, context=context)
            )
            return replace(resolution, notes=(*notes, *resolution.notes, *listed.notes(resolution.pins)))
        except NoSolution as refusal:
            advice = "".join(f" To compile {name}, add --build {name}." for name in refusal.without_wheels[:1])
            refusals.append(f"cannot be installed on Python {interpreter.minor}: {refusal}{advice}")
    others = f" The other {len(refusals) - 1} Pythons did no better." if len(refusals) > 1 else ""
    raise Untestable(refusals[0] + others)


def _constrained(
    spec: EnvironmentSpec, forced: Sequence[str], interpreter: Interpreter, context: Context
) -> Resolution:
    """Exact constraints give way as a lock's pins do, to another release than the header's that cannot have them."""
    exact = [each for each in spec.constraints if is_exact(each)]
    try:
        undated = (*spec.undated, *map(name_of, exact)) if spec.subject else spec.undated
        return _Resolver(replace(spec, undated=undated), interpreter, context, list(spec.build), forced).resolve()
    except NoSolution:
        if not exact or not spec.pins_give_way:
            raise
    pins = {name_of(each): version for each in exact if (version := version_of(each))}
    looser = replace(spec, constraints=tuple(set(spec.constraints) - set(exact)), pins=(*spec.pins, *pins.items()))
    return _constrained(looser, forced, interpreter, context)


def versions(pins: Pins) -> dict[str, str]:
    """Public versions: as constraints, they leave room for a +cpu or +cu build."""
    return {name: public(pin.partition("==")[2]) for name, pin in pins.items() if not url_of(pin)}


@dataclass(frozen=True)
class _Query:
    requirements: Sequence[str]
    constraints: Mapping[str, str] = field(default_factory=dict)
    preferences: Mapping[str, str] = field(default_factory=dict)
    dates: Mapping[str, str] | None = None  # where the cut-off applies: the packages with a date of their own


@dataclass(frozen=True)
class _Resolver:
    spec: EnvironmentSpec
    interpreter: Interpreter
    context: Context
    build: list[str]  # grows by the pure-Python packages that turn out to have no wheel
    forced: Sequence[str]  # requirements that hold whatever other packages ask for
    dateless: set[str] = field(default_factory=set)  # packages that turn out to be on an index with no dates
    unbuilt: set[str] = field(default_factory=set)  # pure-Python packages whose source led nowhere

    def resolve(self) -> Resolution:
        spec, kept = self.spec, dict(self.spec.pins)
        pins, notes = None, tuple[str, ...]()
        if spec.exclude_newer and (spec.pins_give_way or not kept):
            dated = self._of_the_subjects_date(spec.subject) if spec.subject else self._of_the_date()
            notes = self._notes_on_dates(dated)
            bound = {name: version for name, version in versions(dated).items() if name not in spec.undated}
            kept = kept | bound if spec.subject and not spec.dated_by else bound | kept
            pins = (
                dated
                if spec.subject and not spec.tools and not spec.undated and not (spec.dated_by and spec.pins)
                else None
            )
        pins = pins or self._keeping(kept, gives_way=spec.pins_give_way or not spec.pins)
        pins = self._for_cuda(pins) if spec.cuda else pins
        self._check(pins)
        return Resolution(self.interpreter, pins, tuple(sorted(name for name in self.build if name in pins)), notes)

    def _notes_on_dates(self, dated: Pins) -> tuple[str, ...]:
        spec, local = self.spec, self.context.sources.local_pins()
        pinned = {spec.subject, *spec.undated, *(name_of(each) for each in spec.requirements if is_exact(each))}
        names = [
            name
            for name, pin in dated.items()
            if name not in pinned
            and (pin in local or (name in self.dateless and not self._newest_by(name, spec.exclude_newer)))
        ]
        return (NOT_DATED + ", ".join(names),) * bool(names)

    def _newest_by(self, name: str, moment: str | None) -> str | None:
        return dating.newest_by(name, moment, self.spec, self.context) if moment and moment != _NO_DATE else None

    def _keeping(self, kept: dict[str, str], gives_way: bool) -> Pins:
        """Resolve with the `kept` versions: all of them, or as many as the requirements leave room for."""
        # An open requirement means the newest release, which the pins of its dependencies must not hold back.
        free = [each for each in self.spec.requirements if name_of(each) not in kept and not is_exact(each)]
        query = _Query([*free, *(each for each in self.spec.requirements if each not in free), *self.spec.tools])
        if not kept or not gives_way:
            return self._solve(replace(query, constraints=kept))
        if not free:
            with contextlib.suppress(NoSolution):
                return self._solve(replace(query, constraints=kept))
        # uv keeps a preference where it can, but only a constraint lets it pick a +cpu build.
        return self._solve(replace(query, constraints=versions(self._closest(query, kept))))

    def _closest(self, query: _Query, preferred: dict[str, str]) -> Pins:
        """uv looks for a preferred version on the first index alone, which may lack this platform's wheel of it."""
        held: dict[str, str] = {}
        while True:
            try:
                return self._solve(replace(query, preferences=preferred, constraints=held))
            except NoSolution as refusal:
                named = {name for name, version in (preferred | held).items() if f" {name}=={version} " in str(refusal)}
                if not named:
                    raise
                # Such a version is first insisted on, and then let go.
                held = {n: v for n, v in (preferred | held).items() if (n in named) != (n in held)}
                preferred = {name: version for name, version in preferred.items() if name not in named}

    def _for_cuda(self, pins: Pins) -> Pins:
        """Swap each +cpu build for the plain one, which is the CUDA build where a project publishes both."""
        if not (plain := [public(pin).replace("==", "===") for pin in pins.values() if pin.endswith("+cpu")]):
            return pins
        wanted = [*self.spec.requirements, *self.spec.tools, *plain]
        wider = replace(self, context=replace(self.context, sources=self.context.sources.past_the_first_index()))
        try:
            return wider._solve(_Query(wanted, constraints=versions(pins), preferences=dict(self.spec.pins)))
        except NoSolution as refusal:
            raise NoSolution(f"--device cuda needs an index with more than CPU builds: {refusal}") from None

    def _of_the_date(self) -> Pins:
        exempt = dict.fromkeys(self.spec.undated, _NO_DATE)
        try:
            return self._solve(_Query(self.spec.requirements, dates=exempt))
        except NoSolution:  # an exempt package may need dependencies that are as new as itself
            if not exempt:
                raise
            return self._solve(_Query(self._held_to_the_date(), dates=exempt))

    def _of_the_subjects_date(self, subject: str) -> Pins:
        """A dependency that had no usable wheel on the day comes from as soon after as has one."""
        day = datetime.fromisoformat(self.spec.exclude_newer or "")
        later = [*((day + timedelta(days=days)).isoformat() for days in (3, 120, 600)), _NO_DATE]
        steps = dict.fromkeys(self.spec.companions, 0) | dict.fromkeys([subject, *self.spec.undated], len(later) - 1)
        while True:
            try:
                return self._solve(_Query(self._held_to_the_date(), dates={n: later[i] for n, i in steps.items()}))
            except NoSolution as refusal:
                late = {*refusal.too_new, *refusal.without_wheels, *self.dateless & refusal.named}
                movable = {n for n in late if steps.get(n, -1) < len(later) - 1}
                if not movable:
                    raise
                steps |= {name: steps.get(name, -1) + 1 for name in movable}

    def _held_to_the_date(self) -> list[str]:
        return [each for each in self.spec.requirements if name_of(each) not in self.spec.undated]

    def _solve(self, query: _Query) -> Pins:
        pure, before = list[str](), NoSolution("")
        while True:
            known = set(self.dateless)
            try:
                alone = [each for each in query.requirements if name_of(each) in self.spec.no_deps]
                others = [each for each in query.requirements if each not in alone]
                pins = self._compile(replace(query, requirements=alone), no_deps=True, excluded=[])
                pins |= self._compile(replace(query, requirements=others), no_deps=False, excluded=list(pins))
                if self.dateless == known:
                    return pins
            except NoSolution as refusal:
                self.dateless.update(refusal.undated & refusal.named)
                untried = [name for name in refusal.without_wheels if name not in (*self.build, *self.unbuilt)]
                pure, before = [name for name in untried if self._pure(name, query)], refusal
                if not pure and self.dateless == known:
                    raise
                self.build.extend(pure)
            except BuildFailed:
                # Beside the package at fault, uv names each one whose oldest releases have no wheel, and then goes back
                # to build those. The refusal is the better answer: a later date may bring the missing wheel.
                if not pure or len(before.without_wheels) == 1:
                    raise
                self.unbuilt.update(pure)
                del self.build[-len(pure) :]
                raise before from None

    def _pure(self, name: str, query: _Query) -> bool:
        from reproof.environments.install.source_releases import is_pure

        asked = [f"{name}=={query.constraints[name]}"] if name in query.constraints else []
        asked += [each for each in query.requirements if name_of(each) == name]
        return is_pure(Requirement([*asked, name][0]), self.context.sources)

    def _compile(self, query: _Query, no_deps: bool, excluded: list[str]) -> Pins:
        if not query.requirements:
            return {}
        with tempfile.TemporaryDirectory(prefix="reproof-") as folder:

            def listed(name: str, lines: Sequence[str]) -> Path:
                path = Path(folder, name)
                path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
                return path

            output = listed("pins.txt", [f"{name}=={version}" for name, version in query.preferences.items()])
            arguments: list[str | Path] = ["pip", "compile", listed("wanted.in", query.requirements), "-o", output]
            # uv passes over a file with no date. Such a package is held to the versions that another index had then.
            dates = (
                {name: query.dates.get(name, self.spec.exclude_newer) for name in self.dateless}
                if query.dates is not None
                else {}
            )
            # As URLs, because uv splits these two options at spaces.
            if constraints := [
                *(f"{n}=={version}" for n, version in query.constraints.items()),
                *(f"{n}<={version}" for n, date in dates.items() if (version := self._newest_by(n, date))),
                *self.spec.constraints,
            ]:
                arguments += ["--constraints", listed("constraints.txt", constraints).as_uri()]
            if self.forced:
                arguments += ["--overrides", listed("overrides.txt", self.forced).as_uri()]
            if excluded:
                arguments += ["--excludes", listed("excluded.txt", excluded).as_uri()]
            arguments += ["--no-header", "--no-annotate", "--no-sources", *["--no-deps"] * no_deps]
            arguments += self._python_options() + index_options(self.build, self.context)
            if query.dates is not None:
                arguments += [f"--exclude-newer={self.spec.exclude_newer}"]
                own_dates = {**query.dates, **dict.fromkeys(dates, _NO_DATE)}
                arguments += [f"--exclude-newer-package={name}={date}" for name, date in own_dates.items()]
            self.context.progress(f"resolving for Python {self.interpreter.minor}")
            self.dateless.update(undated_in(run_uv(arguments, self.context), "+"))  # a +cpu build was passed over
            lines = output.read_text(encoding="utf-8").splitlines()
        return {name_of(line): line.removesuffix("\\").strip() for line in lines if line[:1].isalnum()}

    def _python_options(self) -> list[str]:
        target = platform_named(self.spec.platform).uv_target
        if not target and (self.interpreter.path or self.build):  # building needs the interpreter itself
            return ["--python", str(interpreters.obtain(self.interpreter, self.context)[0])]
        stand_in = interpreters.installed(self.context.cache)[0]
        return ["--python", str(stand_in.path), "--python-version", self.interpreter.newest_allowed, *target]

    def _check(self, pins: Pins) -> None:
        """An override in uv's settings would have us judge one release in the name of another."""
        for wanted in map(Requirement, self.spec.requirements):
            pin = pins.get(name_of(wanted.name))
            if wanted.marker or (pin and url_of(pin) and not wanted.specifier):
                continue
            if pin is None or url_of(pin) or not wanted.specifier.contains(pin.partition("==")[2], True):
                raise ReproofError(f"uv's settings override or exclude {wanted.name}; run again with UV_NO_CONFIG=1")
