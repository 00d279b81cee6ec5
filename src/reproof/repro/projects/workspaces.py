"""[tool.uv]: the packages that a project takes from its own folders or from other places, and its constraints."""

from dataclasses import dataclass, replace
from pathlib import Path

from reproof.repro.projects.files import Table, read_toml, table_at, up_to_the_repository
from reproof.repro.projects.reading import read_project
from reproof.repro.projects.values import Project
from reproof.repro.requirements import name_of, normalise


@dataclass(frozen=True)
class Workspace:
    """A project that is in no workspace is one by itself."""

    root: Path
    table: Table  # its [tool.uv]

    @classmethod
    def of(cls, project: Project) -> "Workspace":
        for folder in up_to_the_repository(project.root):
            workspace = cls(folder, _uv_table(folder))
            if "workspace" in workspace.table and project.root in (folder, *workspace.member_folders()):
                return workspace
        return cls(project.root, _uv_table(project.root))

    def member_folders(self) -> list[Path]:
        patterns = table_at(self.table, "workspace").get("members", ())
        folders = (folder for pattern in patterns if pattern != "." for folder in self.root.glob(pattern))
        return sorted(folder for folder in folders if (folder / "pyproject.toml").is_file())

    def sources_for(self, project: Project) -> Table:
        """By each package's normal name."""
        sources = table_at(self.table, "sources") | table_at(_uv_table(project.root), "sources")
        return {normalise(name): source for name, source in sources.items()}

    def indexes_for(self, project: Project) -> list[Table]:
        return [*self.table.get("index", ()), *_uv_table(project.root).get("index", ())]

    def local_project(self, name: str, asker: Project) -> Project | None:
        """None where that package does not come from a folder."""
        source = self.sources_for(asker).get(name)
        if not isinstance(source, dict):
            return None
        if source.get("workspace"):
            members = map(read_project, [self.root, *self.member_folders()])
            return next((member for member in members if member.name == name), None)
        is_the_askers_own = name in map(normalise, table_at(_uv_table(asker.root), "sources"))
        folder = (asker.root if is_the_askers_own else self.root) / source.get("path", "")
        return read_project(folder.resolve()) if "path" in source and folder.is_dir() else None


def with_local_projects(project: Project) -> list[Project]:
    """The project, and then those that it takes from folders, directly or through each other."""
    workspace = Workspace.of(project)
    project = _with_the_workspaces_groups(project, workspace)
    found = {project.root: project}
    waiting = [project]
    while waiting:
        asker = waiting.pop()
        for name in _names_with_sources(asker, workspace):
            local = workspace.local_project(name, asker)
            if local and local.root not in found:
                found[local.root] = local
                waiting.append(local)
    return list(found.values())


def _with_the_workspaces_groups(project: Project, workspace: Workspace) -> Project:
    """A workspace often declares what its members' tests need once, at its root."""
    lists = [*project.extras.values(), *project.groups.values()]
    has_pytest = any(name_of(requirement) == "pytest" for listed in lists for requirement in listed)
    if has_pytest or workspace.root == project.root:
        return project
    shared = read_project(workspace.root).groups
    groups = {name: (*project.groups.get(name, ()), *listed) for name, listed in shared.items()}
    return replace(project, groups={**project.groups, **groups})


def _names_with_sources(project: Project, workspace: Workspace) -> list[str]:
    lists = [project.dependencies, *project.extras.values(), *project.groups.values()]
    named = {name_of(requirement) for listed in lists for requirement in listed}
    return [name for name in workspace.sources_for(project) if name in named or project.hides_dependencies]


def _uv_table(folder: Path) -> Table:
    return table_at(read_toml(folder / "pyproject.toml"), "tool.uv")
