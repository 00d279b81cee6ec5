"""What to install for a project's test: the project's dependencies, and those that it declares for its tests."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from reproof.errors import UsageError
from reproof.repro.header_sources import read_sources
from reproof.repro.origins import Origin
from reproof.repro.projects.files import lines_of, parse_all, read_ini, text_of
from reproof.repro.projects.values import Project, ProjectTest, Requirements
from reproof.repro.projects.workspaces import Workspace
from reproof.repro.requirements import name_of, normalise

_FOR_TESTS = re.compile(r"(.*-)?(unit)?test(s|ing)?")
_FOR_DEVELOPMENT = re.compile(r"dev|develop|development")
_OWN_LISTS = ("requirements.txt", "requirements/base.txt", "requirements/requirements.txt", "requirements/common.txt")
_OTHER_LISTS = ("*requirements*.txt", "requirements/*.txt", "test*/requirements*.txt")
# Lists for development have these for linting, docs and releases. They would make each probe's environment far larger.
_OTHER_TOOLS = re.compile(
    r"ruff|black|isort|flake8.*|pylint|mypy|pyright|types-.*|.*-stubs|pre-commit|sphinx.*|furo|mkdocs.*"
    r"|tox.*|nox|twine|bump2?version|bump-my-version|jupyter|jupyterlab|notebook"
)
_IMPORT = re.compile(r"""^\s*(?:from|import) +(\w+)|importorskip\(\s*["'](\w+)""", re.MULTILINE)
_EXTRAS = re.compile(r"[\w.-]+\[(.*?)\]")


@dataclass(frozen=True)
class Needs:
    runtime: Requirements
    for_tests: Requirements
    constraints: Requirements
    origins: tuple[Origin, ...]
    elsewhere: tuple[str, ...]  # needed, but from a repository or a path
    notes: tuple[str, ...]

    @property
    def requirements(self) -> Requirements:
        return tuple(dict.fromkeys([*self.runtime, *self.for_tests]))


@dataclass
class _Lists:
    """Reads requirements files, and keeps what they say besides their requirements."""

    constraints: list[str] = field(default_factory=list)
    origins: list[Origin] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def read(self, file: Path) -> Requirements:
        from reproof.repro.lists import read_list  # its parsers are slow to import

        listed = read_list(file, flag="the project's requirements")
        self.constraints += listed.constraints
        self.origins += listed.origins
        if listed.left_out:
            self.notes += [f"{file.name}: {note}" for note in listed.notes]
        return listed.requirements


def needs_of(projects: Sequence[Project], test: ProjectTest | None) -> Needs:
    """`projects` are the test's own, and then the local ones. Without a test, only what the code needs."""
    project = projects[0]
    lists = _Lists()
    own_list = _own_list(project)
    runtime = _unfolded(lists.read(own_list) if own_list else project.dependencies, projects)
    for_tests: Requirements = ()
    if test:
        sources = _sources_of(test)
        for_tests = _unfolded([*_for_tests(projects, lists, sources), *_parsed(test.settings.plugins, test)], projects)
        for_tests += _imported_extras(projects, sources, {*map(name_of, runtime + for_tests)})

    workspace = Workspace.of(project)
    places = {name: source for one in reversed(projects) for name, source in workspace.sources_for(one).items()}
    origins, elsewhere = read_sources(places, [index for one in projects for index in workspace.indexes_for(one)])
    needed = set(map(name_of, runtime + for_tests))
    notes = list(lists.notes)
    if "override-dependencies" in workspace.table:
        notes.append("the project's override-dependencies are not applied; choose those versions with --with")
    return Needs(
        runtime=runtime,
        for_tests=for_tests,
        constraints=(*workspace.table.get("constraint-dependencies", ()), *lists.constraints),
        origins=(*origins, *lists.origins),
        elsewhere=tuple(name for name in (*elsewhere, *project.elsewhere) if name in needed),
        notes=tuple(dict.fromkeys(notes)),
    )


def _parsed(texts: Iterable[str], test: ProjectTest) -> Requirements:
    try:
        return parse_all(texts)
    except ValueError as error:
        raise UsageError(f"{test.settings.file}: required_plugins: {error}") from None


def _own_list(project: Project) -> Path | None:
    """The requirements file of a project that declares no dependencies in any other way."""
    if project.dependencies or project.hides_dependencies:
        return None
    return next((project.root / name for name in _OWN_LISTS if (project.root / name).is_file()), None)


def _for_tests(projects: Sequence[Project], lists: _Lists, sources: str) -> Requirements:
    """What is named for tests. Where that lacks pytest, what is named for development too, and then whatever has it."""
    chosen = _named_for(_FOR_TESTS, projects, lists)
    if _has_pytest(chosen, projects):
        return chosen
    more = _named_for(_FOR_DEVELOPMENT, projects, lists)
    if not _has_pytest(more, projects):
        declared = [*projects[0].groups.values(), *projects[0].extras.values()]
        others = [listed for listed in declared if _has_pytest(listed, projects)]
        more += min(others, key=len) if others else _of_tox(projects[0])
    return chosen + tuple(wanted for wanted in more if not _is_for_other_work(name_of(wanted), sources))


def _named_for(purpose: re.Pattern[str], projects: Sequence[Project], lists: _Lists) -> Requirements:
    """The groups and extras of that name, and unless they have pytest, the requirements files."""
    project = projects[0]
    declared = [*project.groups.items(), *project.extras.items()]
    chosen = [wanted for name, listed in declared if purpose.fullmatch(name) for wanted in listed]
    if not _has_pytest(chosen, projects):
        for file in sorted({file for pattern in _OTHER_LISTS for file in project.root.glob(pattern)}):
            if purpose.fullmatch(_purpose_of(file, project.root)):
                chosen += lists.read(file)
    return tuple(chosen)


def _is_for_other_work(name: str, sources: str) -> bool:
    return _OTHER_TOOLS.fullmatch(name) is not None and name.replace("-", "_") not in sources.lower()


def _sources_of(test: ProjectTest) -> str:
    """The test's file, and each conftest.py above it."""
    folders = [folder for folder in test.file.parents if folder.is_relative_to(test.root)]
    return "\n".join([text_of(test.file), *(text_of(folder / "conftest.py") for folder in folders)])


def _purpose_of(file: Path, root: Path) -> str:
    """ "dev" for requirements-dev.txt, and "tests" for tests/requirements.txt."""
    words = re.split(r"[-_./]", file.relative_to(root).with_suffix("").as_posix().lower())
    return "-".join(word for word in words if word != "requirements")


def _has_pytest(requirements: Iterable[str], projects: Sequence[Project]) -> bool:
    return any(name_of(requirement).startswith("pytest") for requirement in _unfolded(requirements, projects))


def _of_tox(project: Project) -> Requirements:
    """Its default environment's `deps` and `extras`, without the lines for some environments alone."""
    section = read_ini(project.root / "tox.ini").get("testenv", {})
    lines = [line for line in lines_of(section.get("deps", "")) if re.fullmatch(r"\w[^:{]*", line)]
    extras = map(normalise, re.findall(r"[\w-]+", section.get("extras", "")))
    try:
        return (*parse_all(lines), *(requirement for name in extras for requirement in project.extras.get(name, ())))
    except ValueError as error:
        raise UsageError(f"{project.root / 'tox.ini'}: deps: {error}") from None


def _imported_extras(projects: Sequence[Project], sources: str, installed: set[str]) -> Requirements:
    """What the test or a conftest.py imports, and only some other extra or group declares."""
    imported = {normalise(plain or optional) for plain, optional in _IMPORT.findall(sources)}
    first_of_each: dict[str, Requirements] = {}
    for listed in (*projects[0].groups.values(), *projects[0].extras.values()):
        for name in imported.intersection(map(name_of, listed)) - installed - {projects[0].name}:
            first_of_each.setdefault(name, tuple(wanted for wanted in listed if name_of(wanted) == name))
    return _unfolded([wanted for name in sorted(first_of_each) for wanted in first_of_each[name]], projects)


def _unfolded(requirements: Iterable[str], projects: Sequence[Project]) -> Requirements:
    """A local project is never taken from the index. Its own requirements stand in its place."""
    local = {project.name: project for project in projects if project.name}
    seen = {(projects[0].name, "")}

    def unfold(wanted: Iterable[str]) -> Iterator[str]:
        for requirement in wanted:
            name = name_of(requirement)
            if name not in local:
                yield requirement
                continue
            for extra in ("", *_extras_in(requirement)):
                if (name, extra) not in seen:
                    seen.add((name, extra))
                    yield from unfold(local[name].extras.get(extra, ()) if extra else local[name].dependencies)

    return tuple(dict.fromkeys(unfold(requirements)))


def _extras_in(requirement: str) -> list[str]:
    brackets = _EXTRAS.match(requirement)
    return [normalise(extra.strip()) for extra in brackets[1].split(",")] if brackets else []
