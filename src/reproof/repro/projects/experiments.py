"""What a project's test adds to an experiment: the project's lock, its pytest plugins, and its own code."""

from dataclasses import replace

from reproof.repro.environment import EnvironmentSpec, LockPins
from reproof.repro.experiment import Experiment
from reproof.repro.projects.build_files import digest_of_build_files
from reproof.repro.projects.locks import python_asked_for, read_project_lock
from reproof.repro.projects.reading import read_project
from reproof.repro.projects.values import HiddenDependencies, MayBuild, ProjectTest
from reproof.repro.projects.workspaces import with_local_projects
from reproof.repro.requirements import name_of, python_range


def for_the_project(experiment: Experiment, test: ProjectTest) -> Experiment:
    for name in map(name_of, experiment.added):
        test.refuse_releases_of(name)
    chosen = {*map(name_of, experiment.added), *experiment.spec.listing.names}
    test = replace(test, may_build=_may_build(experiment, test), chosen=tuple(sorted(chosen)))
    spec = with_plugins_as_tools(experiment.spec)
    if test.hides_dependencies:
        digest = digest_of_build_files(with_local_projects(read_project(test.root)))
        spec = replace(spec, hidden=HiddenDependencies(replace(test, selector=""), digest))
    if not experiment.overrides.interpreter and not experiment.deps:
        spec = _with_lock(spec, experiment, test)
    return replace(experiment, spec=spec, own_code=replace(experiment.own_code, test=test))


def with_plugins_as_tools(spec: EnvironmentSpec) -> EnvironmentSpec:
    """pytest is never held to a date, so its plugins cannot be either."""
    plugins = {name for name in map(name_of, spec.requirements) if name == "pytest" or name.startswith("pytest-")}
    return replace(spec, undated=tuple(sorted(plugins)))


def _may_build(experiment: Experiment, test: ProjectTest) -> MayBuild:
    if experiment.isolated:
        return MayBuild.NOTHING
    asked = set(experiment.spec.allowance.builds)
    may_compile = bool(asked) if not test.own_names else not asked.isdisjoint(test.own_names)
    return MayBuild.COMPILED if may_compile else MayBuild.PURE


def _with_lock(spec: EnvironmentSpec, experiment: Experiment, test: ProjectTest) -> EnvironmentSpec:
    """Its versions give way to --with, to -r, and to a requirement that has changed since it was written."""
    project = read_project(test.root)
    python = experiment.overrides.python or python_asked_for(project)
    lock = read_project_lock(project, python)
    if lock is None:
        return spec
    if lock.python and not python and not spec.listing.names:
        spec = replace(spec, python=python_range(lock.python))
    versions = tuple(sorted((name, version) for name, version in lock.versions.items() if name not in test.chosen))
    return replace(spec, pins=LockPins(versions, give_way=True))
