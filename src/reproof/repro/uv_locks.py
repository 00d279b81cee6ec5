"""Has `uv export` say what a uv.lock installs. The lock's pyproject.toml is neither needed nor read."""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w
from uv import find_uv_bin

from reproof.repro.origins import Origin, sha256_among

Table = dict[str, Any]
_PROJECT_SOURCES = ("editable", "virtual")
_FOLDER_SOURCES = (*_PROJECT_SOURCES, "directory")
_EXPORT = ("export", "--frozen", "--all-packages", "--no-emit-local", "--no-hashes", "--no-header", "--no-annotate")
_SEALED = ("--offline", "--no-config", "--no-cache", "--no-python-downloads", "--color=never")


@dataclass(frozen=True)
class ExtraOrGroup:
    """One of a project's extras or dependency groups."""

    kind: str  # "extra" or "group"
    name: str

    def __str__(self) -> str:
        return f"the {self.kind} {self.name}"


@dataclass(frozen=True)
class UvLock:
    data: Table
    folder: Path  # the lock's own

    def lines(self, selection: ExtraOrGroup | None = None) -> list[str]:
        """What `uv sync` installs, with that too. Raises ValueError."""
        options = [f"--{selection.kind}={selection.name}"] if selection else []
        with tempfile.TemporaryDirectory(prefix="reproof-") as scratch:
            self._write_project(Path(scratch))
            # With no variables, uv has none to put into the lock's addresses.
            variables = {name: os.environ[name] for name in ("SYSTEMROOT", "TEMP", "TMPDIR") if name in os.environ}
            command = [find_uv_bin(), *_EXPORT, *options, *_SEALED]
            export = subprocess.run(command, cwd=scratch, env=variables, capture_output=True, encoding="utf-8")
        if export.returncode != 0:
            raise ValueError(f"uv cannot read it as a uv.lock ({' '.join(export.stderr.split())[:300]})")
        return [*export.stdout.splitlines(), *self._local_lines()]

    def selections(self) -> list[ExtraOrGroup]:
        selections = []
        for project in self._projects():
            selections += [ExtraOrGroup("extra", name) for name in project.get("optional-dependencies", {})]
            selections += [ExtraOrGroup("group", name) for name in project.get("dev-dependencies", {})]
        return list(dict.fromkeys(selections))

    def count_of(self, name: str) -> int:
        """How many releases or builds of that package the lock has."""
        return sum(package["name"] == name for package in self.data["package"])

    def without_files(self) -> list[str]:
        """The packages from an index for which nothing shows which files they were."""
        from_indexes = [package for package in self.data["package"] if "registry" in package["source"]]
        return [package["name"] for package in from_indexes if not _files_of(package)]

    def origins(self) -> list[Origin]:
        origins = []
        for package in self.data["package"]:
            registry = package["source"].get("registry")
            files = _files_of(package)
            if registry and files:
                pin = f"{package['name']}=={package['version']}"
                hashes = sha256_among(file.get("hash", "") for file in files)
                origins.append(Origin(pin, (self._location(registry),), hashes))
        return origins

    def _location(self, registry: str) -> str:
        """A folder of wheels is recorded by its path from the lock."""
        if "://" in registry:
            return registry
        return os.path.normpath(self.folder.absolute() / registry)

    def _projects(self) -> list[Table]:
        """The root project, and the other members of its workspace."""
        members = self.data.get("manifest", {}).get("members", [])
        return [package for package in self.data["package"] if package["name"] in members or _is_root(package)]

    def _local_lines(self) -> list[str]:
        """The packages on the reporter's own disk, which `uv export` would give without their names."""
        lines = []
        for package in self.data["package"]:
            source = package["source"]
            if "path" in source:
                lines.append(f"{package['name']} @ {source['path']}")
            elif any(kind in source for kind in _FOLDER_SOURCES):
                lines.append(f"{package['name']} @ file:.")
        return lines

    def _write_project(self, scratch: Path) -> None:
        """uv wants a pyproject.toml for each project, to check the names of its extras and groups."""
        root: Table = {}
        member_folders = []
        for number, project in enumerate(self._projects()):
            if _is_root(project):
                root = _pyproject(project)
                continue
            member_folders.append(f"member{number}")
            (scratch / member_folders[-1]).mkdir()
            _write(scratch / member_folders[-1] / "pyproject.toml", _pyproject(project))
        _write(scratch / "pyproject.toml", root | {"tool": {"uv": {"workspace": {"members": member_folders}}}})
        _write(scratch / "uv.lock", self._with_roots())

    def _with_roots(self) -> Table:
        """A lock that has lost its project, as an excerpt has, installs all its packages."""
        manifest = self.data.get("manifest", {})
        if self._projects() or manifest.keys() & {"requirements", "dependency-groups"}:
            return self.data
        everything = [{"name": package["name"]} for package in self.data["package"]]
        return self.data | {"manifest": manifest | {"requirements": everything}}


def _files_of(package: Table) -> list[Table]:
    files = list(package.get("wheels", []))
    if "sdist" in package:
        files.append(package["sdist"])
    return files


def _is_root(package: Table) -> bool:
    return any(package["source"].get(kind) == "." for kind in _PROJECT_SOURCES)


def _pyproject(project: Table) -> Table:
    extras: Table = {name: [] for name in project.get("optional-dependencies", {})}
    groups: Table = {name: [] for name in project.get("dev-dependencies", {})}
    table = {"name": project["name"], "version": project.get("version", "0"), "optional-dependencies": extras}
    return {"project": table, "dependency-groups": groups}


def _write(path: Path, table: Table) -> None:
    path.write_text(tomli_w.dumps(table), encoding="utf-8")
