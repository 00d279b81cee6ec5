"""What a project declares in pyproject.toml, or else in the files of setuptools."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from reproof.errors import UsageError
from reproof.repro.projects.files import Table, parse_all, read_toml, table_at
from reproof.repro.projects.values import Project, Requirements
from reproof.repro.requirements import normalise

# With one of these tables, a build may make files, or give them other names.
_BUILD_STEPS = (
    *("hatch.build.hooks", "hatch.build.targets.wheel.hooks", "hatch.build.targets.wheel.force-include"),
    *("setuptools_scm", "setuptools.cmdclass", "poetry.build", "maturin", "scikit-build"),
)
_COMPILING_BACKENDS = ("mesonpy", "maturin", "scikit_build")


def read_project(root: Path) -> Project:
    pyproject = read_toml(root / "pyproject.toml")
    try:
        return _read(root, pyproject)
    except (ValueError, TypeError, AttributeError, KeyError) as error:
        raise UsageError(f"{root}: the project's settings cannot be read: {error}") from None


def _read(root: Path, pyproject: Table) -> Project:
    tool = table_at(pyproject, "tool")
    if "project" in pyproject:
        project = _standard_project(root, pyproject["project"])
    elif "poetry" in tool:
        project = Project(root=root)
    elif (root / "setup.py").is_file() or (root / "setup.cfg").is_file():
        from reproof.repro.projects.setuptools_files import read_setuptools_files

        project = read_setuptools_files(root)
    else:
        has_backend = "build-backend" in table_at(pyproject, "build-system") and "flit" in tool
        project = Project(root=root, needs_build=has_backend, hides_dependencies=has_backend)
    if "poetry" in tool:
        from reproof.repro.projects.poetry import with_poetrys_table

        project = with_poetrys_table(project, tool["poetry"])
    backend = table_at(pyproject, "build-system").get("build-backend", "")
    compiles = backend.startswith(_COMPILING_BACKENDS) or "ext-modules" in table_at(tool, "setuptools")
    has_build_steps = compiles or any(table_at(tool, keys) for keys in _BUILD_STEPS)
    return replace(
        project,
        groups={**project.groups, **_groups(pyproject)},
        source_folders=(*project.source_folders, *_source_folders(tool)),
        needs_build=project.needs_build or has_build_steps or _renames_a_folder(tool),
    )


def _standard_project(root: Path, table: Table) -> Project:
    dynamic = set(table.get("dynamic", ()))
    scripts = {"console_scripts": table.get("scripts", {}), "gui_scripts": table.get("gui-scripts", {})}
    extras = table.get("optional-dependencies", {})
    return Project(
        root=root,
        name=normalise(table.get("name", "")),
        version=str(table.get("version", "0")),
        python=table.get("requires-python", ""),
        dependencies=parse_all(table.get("dependencies", ())),
        extras={normalise(name): parse_all(texts) for name, texts in extras.items()},
        entry_points={**table.get("entry-points", {}), **scripts},
        needs_build=bool(dynamic - {"readme", "description", "classifiers"}) or (root / "setup.py").is_file(),
        hides_dependencies=bool(dynamic & {"dependencies", "optional-dependencies"}),
    )


def _groups(pyproject: Table) -> dict[str, Requirements]:
    """The standard dependency groups, and what uv, PDM and Hatch have in their place."""
    lists = {name: env.get("dependencies", []) for name, env in table_at(pyproject, "tool.hatch.envs").items()}
    lists |= table_at(pyproject, "tool.pdm.dev-dependencies")
    groups = {name: list(filter(_is_a_plain_requirement, texts)) for name, texts in lists.items()}
    standard = {normalise(name): entries for name, entries in table_at(pyproject, "dependency-groups").items()}
    groups |= {name: list(_with_included(name, standard, ())) for name in standard}
    if of_uv := table_at(pyproject, "tool.uv").get("dev-dependencies"):
        groups["dev"] = [*groups.get("dev", ()), *of_uv]
    return {normalise(name): parse_all(texts) for name, texts in groups.items()}


def _is_a_plain_requirement(text: str) -> bool:
    """PDM also takes `-e PATH`, and Hatch fills in `{root:uri}`."""
    return not text.startswith("-") and "{" not in text


def _with_included(name: str, groups: Table, including: tuple[str, ...]) -> Iterator[str]:
    if name in including or name not in groups:
        raise ValueError(f"the dependency group {name} is missing, or includes itself")
    for entry in groups[name]:
        if isinstance(entry, str):
            yield entry
        else:
            yield from _with_included(normalise(entry["include-group"]), groups, (*including, name))


def _source_folders(tool: Table) -> list[str]:
    hatch_packages = table_at(tool, "hatch.build.targets.wheel").get("packages", ())
    folders = [
        table_at(tool, "setuptools.package-dir").get(""),
        *table_at(tool, "setuptools.packages.find").get("where", ()),
        *(str(PurePosixPath(package).parent) for package in hatch_packages),
        table_at(tool, "pdm.build").get("package-dir"),
        table_at(tool, "maturin").get("python-source"),
        table_at(tool, "uv.build-backend").get("module-root"),
    ]
    return [folder for folder in folders if folder]


def _renames_a_folder(tool: Table) -> bool:
    return any(package != "" for package in table_at(tool, "setuptools.package-dir"))
