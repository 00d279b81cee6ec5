"""What a job needs for a project's own test: where the code and the settings are, today's or a commit's."""

from dataclasses import dataclass, replace
from pathlib import Path

from reproof.environments.context import Context
from reproof.environments.projects.metadata import SCRIPTS, SITE, metadata_folder
from reproof.protocol.job import Job
from reproof.protocol.suite import ProjectCode, Suite
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment
from reproof.repro.projects.reading import read_project
from reproof.repro.projects.states import top_of
from reproof.repro.projects.values import Project, ProjectTest
from reproof.repro.projects.workspaces import with_local_projects
from reproof.repro.requirements import minor_of, python_range


@dataclass(frozen=True)
class _Install:
    """Of one project."""

    project: Project
    metadata: Path | None = None
    generated: Path | None = None
    note: str | None = None


def with_suite(job: Job, environment: Environment, experiment: Experiment, test: ProjectTest, context: Context) -> Job:
    here = experiment.folder.resolve()
    folder = here if here.is_relative_to(test.root) or test.root.is_relative_to(here) else test.root
    root = test.root
    file = test.file
    settings = test.settings.file
    ignored: frozenset[str] = frozenset()
    if environment.checkout and environment.work_tree == test.root:  # the project's code has moved
        from reproof.environments.projects.todays_files import counterpart, ignored_modules, settings_in

        root = environment.checkout
        file = counterpart(file, root, test)
        settings = settings_in(root, test)
        ignored = ignored_modules(test)
        folder = _in_the_copy(counterpart(folder, root, test), root)

    projects = with_local_projects(read_project(root))
    trees = [project.root for project in projects]
    if settings:
        trees.append(settings.parent)
    suite = Suite(test.selector, str(folder), str(settings) if settings else None, test.settings.options, _texts(trees))
    suite = suite._replace(ignored_modules=tuple(sorted(ignored)))
    if experiment.overrides.interpreter:
        suite = suite._replace(code=ProjectCode(last=_texts(projects[0].import_path)))
    elif environment.python:
        installs = [_install(project, test, environment, context) for project in projects]
        notes = tuple(install.note for install in installs if install.note)
        suite = suite._replace(code=_code_of(installs, environment), notes=notes)
    else:  # only the facts behind a stored verdict are wanted
        suite = suite._replace(build=_identity_of(projects, test, context))
    target = job.target._replace(path=str(file), root=str(root), suite=suite)
    return job._replace(target=target, code=job.code._replace(application=str(root)))


def _in_the_copy(folder: Path, root: Path) -> Path:
    """The working directory may be missing from the commit, or lie above the repository."""
    return folder if folder.is_dir() and folder.is_relative_to(top_of(root)) else root


def _install(project: Project, test: ProjectTest, environment: Environment, context: Context) -> _Install:
    install = _Install(project)
    if environment.is_prebuilt and project.root == environment.checkout:
        return install
    if project.needs_build:
        from reproof.environments.projects.builds import built  # most projects say all in their pyproject.toml

        build = built(project, test, python_range(minor_of(environment.python)), context)
        install = _Install(build.project, generated=build.generated, note=build.note)
    if not install.project.name:
        return install
    return replace(install, metadata=metadata_folder(install.project, context))


def _code_of(installs: list[_Install], environment: Environment) -> ProjectCode:
    first: list[Path] = []
    last: list[Path] = []
    for install in installs:
        is_also_a_dependency = install.project.name in environment.packages
        folders = first if is_also_a_dependency else last
        folders += install.project.import_path
        if install.metadata:
            folders.append(install.metadata / SITE)
    return ProjectCode(
        first=_texts(first),
        last=_texts(last),
        generated=tuple(str(install.generated) for install in installs if install.generated),
        scripts=tuple(str(install.metadata / SCRIPTS) for install in installs if install.metadata),
    )


def _identity_of(projects: list[Project], test: ProjectTest, context: Context) -> str:
    from reproof.environments.projects.builds import build_identity

    return " ".join(build_identity(project, test, context) for project in projects)


def _texts(paths: list[Path] | tuple[Path, ...]) -> tuple[str, ...]:
    return tuple(map(str, paths))
