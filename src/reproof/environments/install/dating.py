"""Gives a spec the date of its pinned release, and the Pythons of that time."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from reproof.environments.context import Context
from reproof.environments.index.release import Release, pythons_for
from reproof.environments.index.releases import releases_of
from reproof.environments.python import interpreters
from reproof.environments.python.interpreters import Interpreter
from reproof.errors import IndexUnreachable, Untestable
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.requirements import is_exact, name_of, public

Attempt = tuple[Interpreter, EnvironmentSpec, tuple[str, ...]]


def attempts(spec: EnvironmentSpec, candidates: list[Interpreter], context: Context) -> Iterator[Attempt]:
    """Each Python to try, best first, with the spec for it and the notes for the result."""
    is_locked = spec.pins and not spec.pins_give_way
    if not spec.dated_by or spec.subject or spec.exclude_newer or is_locked:
        yield from ((each, replace(spec, dated_by=()), ()) for each in candidates)
        return
    found = [(name_of(each), release) for each in spec.dated_by if (release := newest_fitting(each, spec, context))]
    if not (dated := [(name, release) for name, release in found if _uploaded(release)]):
        note = f"the index gives no date for {name_of(spec.dated_by[0])}, so the dependencies are today's"
        yield from ((each, spec, (note,)) for each in candidates)
        return
    name, release = max(dated, key=lambda each: _uploaded(each[1]))
    order = pythons_for(release, candidates[0].minor)
    exact = {name_of(each) for each in spec.requirements if is_exact(each)} - {name}
    candidates = sorted(candidates, key=lambda each: order.index(each.minor) if each.minor in order else len(order))
    missed: list[str] = []
    for interpreter in candidates:
        try:
            if interpreter.minor in order and any(each.path for each in candidates):
                interpreters.obtain(interpreter, context)
        except (Untestable, IndexUnreachable):
            missed.append(f"Python {interpreter.minor}, of that time, could not be installed")
            continue
        moment = datetime.fromisoformat(release.pythons.get(interpreter.minor) or _uploaded(release))
        until, undated = (moment + timedelta(hours=1)).isoformat(), tuple(sorted({*spec.undated, *exact}))
        note = f"the dependencies are those of {moment.date()}, when {name} {release.version} came out"
        yield interpreter, replace(spec, exclude_newer=until, subject=name, undated=undated), (note, *missed[:1])


def newest_by(name: str, moment: str, spec: EnvironmentSpec, context: Context) -> str | None:
    """The newest release that had come out by then, on whichever index gives dates. None where none does."""
    offered = releases_of(name, context.sources, context, True, False, spec.platform)
    if not (dated := {public(each.version): uploaded for each in offered if (uploaded := _uploaded(each))}):
        return None
    limit = datetime.fromisoformat(moment)
    out = [version for version, uploaded in dated.items() if datetime.fromisoformat(uploaded) <= limit]
    return ["0", *map(str, SpecifierSet().filter(out))][-1]


def newest_fitting(requirement: str, spec: EnvironmentSpec, context: Context) -> Release | None:
    wanted = Requirement(requirement.partition("+")[0] if is_exact(requirement) else requirement)
    name = name_of(requirement)
    offered = releases_of(name, context.sources, context, name in spec.build, False, spec.platform)
    usable = {public(each.version): each for each in offered if is_exact(requirement) or not each.yanked}
    return next((usable[version] for version in reversed(list(wanted.specifier.filter(usable)))), None)


def _uploaded(release: Release) -> str:
    return min(filter(None, release.pythons.values()), default="")
