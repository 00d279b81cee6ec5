"""Gives a spec the date of its pinned release, and the Pythons of that time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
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

_UPLOADING_TAKES = timedelta(hours=1)  # for the rest of a release's files, and its companions'


@dataclass(frozen=True)
class PythonAttempt:
    """One Python to try, with the spec for it and the notes for the result."""

    interpreter: Interpreter
    spec: EnvironmentSpec
    notes: tuple[str, ...] = ()


def attempts(spec: EnvironmentSpec, candidates: list[Interpreter], context: Context) -> Iterator[PythonAttempt]:
    """The best comes first."""
    dating = spec.dating
    if not dating.by_newest_of or dating.subject or dating.until or spec.pins.are_binding:
        as_it_is = replace(spec, dating=replace(dating, by_newest_of=()))
        for interpreter in candidates:
            yield PythonAttempt(interpreter, as_it_is)
        return

    releases = _dated_releases(spec, context)
    if not releases:
        note = f"the index gives no date for {name_of(dating.by_newest_of[0])}, so the dependencies are today's"
        for interpreter in candidates:
            yield PythonAttempt(interpreter, spec, (note,))
        return

    newest = max(releases, key=lambda name: _first_upload(releases[name]))
    yield from _attempts_of_its_time(newest, releases[newest], spec, candidates, context)


def newest_by(name: str, moment: str, spec: EnvironmentSpec, context: Context) -> str | None:
    """The newest release that had come out by then, on whichever index gives dates. None where none gives them."""
    offered = releases_of(name, context.sources, context, build=True, refresh=False, platform=spec.platform)
    dated = [release for release in offered if _first_upload(release)]
    if not dated:
        return None
    limit = datetime.fromisoformat(moment)
    out_by_then = [
        public(release.version) for release in dated if datetime.fromisoformat(_first_upload(release)) <= limit
    ]
    final_ones = list(SpecifierSet().filter(out_by_then))
    return final_ones[-1] if final_ones else "0"


def newest_fitting(requirement: str, spec: EnvironmentSpec, context: Context) -> Release | None:
    name = name_of(requirement)
    may_build = name in spec.allowance.builds
    offered = releases_of(name, context.sources, context, build=may_build, refresh=False, platform=spec.platform)
    if is_exact(requirement):
        requirement = public(requirement)
    else:
        offered = [release for release in offered if not release.yanked]
    by_version = {public(release.version): release for release in offered}
    fitting = list(Requirement(requirement).specifier.filter(by_version))
    return by_version[fitting[-1]] if fitting else None


def _dated_releases(spec: EnvironmentSpec, context: Context) -> dict[str, Release]:
    releases = {}
    for requirement in spec.dating.by_newest_of:
        release = newest_fitting(requirement, spec, context)
        if release and _first_upload(release):
            releases[name_of(requirement)] = release
    return releases


def _attempts_of_its_time(
    subject: str, release: Release, spec: EnvironmentSpec, candidates: list[Interpreter], context: Context
) -> Iterator[PythonAttempt]:
    ranks = {python: rank for rank, python in enumerate(pythons_for(release, candidates[0].minor))}
    dating = spec.dating.exempting(set(spec.exact_names) - {subject})
    has_fallback = any(candidate.path for candidate in candidates)
    missed: list[str] = []
    for interpreter in sorted(candidates, key=lambda candidate: ranks.get(candidate.minor, len(ranks))):
        if interpreter.minor in ranks and has_fallback and not _can_be_had(interpreter, context):
            missed.append(f"Python {interpreter.minor}, of that time, could not be installed")
            continue
        uploaded = datetime.fromisoformat(release.pythons.get(interpreter.minor) or _first_upload(release))
        until = (uploaded + _UPLOADING_TAKES).isoformat()
        dated_spec = replace(spec, dating=replace(dating, until=until, subject=subject))
        note = f"the dependencies are those of {uploaded.date()}, when {subject} {release.version} came out"
        yield PythonAttempt(interpreter, dated_spec, (note, *missed[:1]))


def _can_be_had(interpreter: Interpreter, context: Context) -> bool:
    try:
        interpreters.obtain(interpreter, context)
    except (Untestable, IndexUnreachable):
        return False
    return True


def _first_upload(release: Release) -> str:
    """Empty where the index gives no date."""
    return min(filter(None, release.pythons.values()), default="")
