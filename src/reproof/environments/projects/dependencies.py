"""Puts into a spec the requirements that reading the project's working tree could not give."""

from dataclasses import replace
from pathlib import Path

from reproof.environments.context import Context
from reproof.environments.projects.builds import built
from reproof.errors import Untestable
from reproof.protocol.obstacles import Obstacle
from reproof.repro import requirements
from reproof.repro.environment import EnvironmentSpec, LockPins
from reproof.repro.projects.experiments import with_plugins_as_tools
from reproof.repro.projects.locks import read_project_lock
from reproof.repro.projects.needs import Needs, needs_of
from reproof.repro.projects.reading import read_project
from reproof.repro.projects.values import Project, ProjectTest
from reproof.repro.projects.workspaces import with_local_projects
from reproof.repro.requirements import name_of


def with_hidden_dependencies(spec: EnvironmentSpec, context: Context) -> EnvironmentSpec:
    if spec.hidden is None:
        return spec
    test = spec.hidden.test
    try:
        needs = needs_of(_told_by_builds(test.root, test, spec, context), test)
    except Untestable:
        if not spec.listing.names:
            raise
        return replace(spec, hidden=None)  # the list of -r will have to do
    _refuse_stand_ins(needs.elsewhere, test)
    return _declaring(needs.requirements, spec, test)


def as_declared_in(root: Path, spec: EnvironmentSpec, test: ProjectTest, context: Context) -> EnvironmentSpec:
    """For another state of the project. Its own dependencies and lock count, and today's test brings its needs."""
    today = needs_of(_told_by_builds(test.root, test, spec, context), test)
    projects = _told_by_builds(root, test, spec, context)
    then = needs_of(projects, None)
    _refuse_stand_ins((*then.elsewhere, *today.elsewhere), test)
    spec = _declaring(_combined(then, today), spec, test)
    return replace(spec, pins=_pins_in(projects[0], spec, test))


def _refuse_stand_ins(from_elsewhere: tuple[str, ...], test: ProjectTest) -> None:
    """The index's package of that name may be anyone's."""
    for name in from_elsewhere:
        if name not in test.chosen:
            reason = f"the project takes {name} from outside the index; give it with --with"
            raise Untestable(reason, Obstacle.CANNOT_INSTALL)


def _told_by_builds(root: Path, test: ProjectTest, spec: EnvironmentSpec, context: Context) -> list[Project]:
    projects = with_local_projects(read_project(root))
    return [built(one, test, spec.python, context).project if one.hides_dependencies else one for one in projects]


def _combined(then: Needs, today: Needs) -> tuple[str, ...]:
    """Today's limit on a package must not rule out the release that the other state asks for."""
    return requirements.replace(today.requirements, then.runtime)


def _declaring(declared: tuple[str, ...], spec: EnvironmentSpec, test: ProjectTest) -> EnvironmentSpec:
    """A search or a flag may have replaced a requirement. That stays, with the extras that the project asks for."""
    chosen = tuple(_with_extras_of(declared, wanted) for wanted in _chosen_by_flags(spec, test))
    return with_plugins_as_tools(replace(spec, requirements=requirements.replace(declared, chosen), hidden=None))


def _chosen_by_flags(spec: EnvironmentSpec, test: ProjectTest) -> list[str]:
    readable = needs_of(with_local_projects(read_project(test.root)), test).requirements
    return [wanted for wanted in spec.requirements if wanted not in readable or name_of(wanted) in test.chosen]


def _with_extras_of(declared: tuple[str, ...], wanted: str) -> str:
    name = name_of(wanted)
    return wanted if "[" in wanted else requirements.retarget(declared, name, wanted.removeprefix(name))


def _pins_in(project: Project, spec: EnvironmentSpec, test: ProjectTest) -> LockPins:
    """A commit that changes only the lock may be the cause, or the fix."""
    todays_lock = read_project_lock(read_project(test.root), None)
    leaves_locks_out = spec.dating.until or (todays_lock and not spec.pins.versions)
    lock = None if leaves_locks_out else read_project_lock(project, _only_python(spec))
    if lock is None:
        return spec.pins
    versions = dict(spec.pins.versions) | lock.versions
    kept = {name: version for name, version in versions.items() if name not in test.chosen}
    return LockPins(tuple(sorted(kept.items())), give_way=True)


def _only_python(spec: EnvironmentSpec) -> str | None:
    is_one = spec.python.startswith("==") and "," not in spec.python
    return spec.python.removeprefix("==").removesuffix(".*") if is_one else None
