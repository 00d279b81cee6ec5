"""A project's test as a `Repro`. The project's own files say what a header would."""

import re
import shlex
from pathlib import Path

from reproof.repro.projects.files import is_named_for_tests, is_test_file, root_above
from reproof.repro.projects.locks import python_asked_for
from reproof.repro.projects.needs import needs_of
from reproof.repro.projects.pytest_settings import settings_for
from reproof.repro.projects.reading import read_project
from reproof.repro.projects.values import ProjectTest
from reproof.repro.projects.workspaces import with_local_projects
from reproof.repro.requirements import python_range
from reproof.repro.values import DEFAULT_ENV, Outline, Repro, Setup


def is_a_file_of_tests(repro: Repro) -> bool:
    """For a file with no header and no mark. One that also works as a script counts where it lies among tests."""
    root = root_above(repro.path)
    if root is None:
        return False
    if not repro.outline.is_script:
        return True
    folders = [folder for folder in repro.path.parents if root in folder.parents]
    has_tests = re.search(r"^\s*(async )?def test|^class \w*Test", repro.source, re.MULTILINE) is not None
    return has_tests and is_test_file(repro.path) and any(map(is_named_for_tests, folders))


def load_test(file: Path, selector: str, source: str) -> Repro:
    here = Path.cwd().resolve()
    root = root_above(file) or (here if file.is_relative_to(here) else file.parent)
    projects = with_local_projects(read_project(root))
    test = ProjectTest(
        file=file,
        selector=selector,
        root=root,
        settings=settings_for(file),
        own_names=tuple(project.name for project in projects if project.name),
        hides_dependencies=any(project.hides_dependencies for project in projects),
    )
    needs = needs_of(projects, test)
    python = python_asked_for(projects[0])
    setup = Setup(
        requires_python=python_range(python) if python else projects[0].python,
        dependencies=needs.requirements,
        constraints=needs.constraints,
        from_elsewhere=needs.elsewhere,
        origins=needs.origins,
    )
    notes = needs.notes
    if test.settings.set_aside:
        notes += (f"set aside from the project's addopts: {shlex.join(test.settings.set_aside)}",)
    outline = Outline(summary=test.node_id(file.relative_to(root).as_posix()), is_script=False)
    return Repro(path=file, outline=outline, setups={DEFAULT_ENV: setup}, source=source, notes=notes, test=test)
