"""The versions that a project's own lock holds, and the Python that the project asks for."""

import re
import sys
import tomllib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from reproof.errors import UsageError
from reproof.repro.projects.files import Table, text_of
from reproof.repro.projects.values import Project
from reproof.repro.projects.workspaces import Workspace
from reproof.repro.requirements import minor_of, normalise, public

LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml")
_LINE_OF_A_FILE = re.compile(r"^ +\{ ?(url|file) = .*\},\r?\n", re.MULTILINE)  # they are most of a lock's text
_MINORS = range(6, 30)


@dataclass(frozen=True)
class ProjectLock:
    file: Path
    versions: dict[str, str]
    python: str | None  # the X.Y that they are for, where the lock has others for other Pythons


def read_project_lock(project: Project, python: str | None) -> ProjectLock | None:
    """`python` is the one that will be used, where that is settled."""
    folder = Workspace.of(project).root
    file = next((folder / name for name in LOCKS if (folder / name).is_file()), None)
    if file is None:
        return None
    try:
        data = tomllib.loads(_LINE_OF_A_FILE.sub("", text_of(file)))
        return _lock(file, data.get("package") or data.get("packages", []), python or _nearest_python(project))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"{file}: is not a valid lock ({error}); mend it, or give a list with -r") from None


def python_asked_for(project: Project) -> str | None:
    """The X.Y of .python-version."""
    for folder in dict.fromkeys([project.root, Workspace.of(project).root]):
        if version := re.search(r"^(?:cpython[-@]?)?(3\.\d+)", text_of(folder / ".python-version"), re.MULTILINE):
            return version[1]
    return None


def _lock(file: Path, packages: list[Table], python: str) -> ProjectLock:
    by_name = defaultdict(list)
    for package in packages:
        source = package.get("source", {})
        if "version" in package and (file.name != "uv.lock" or "registry" in source):
            by_name[normalise(package["name"])].append(package)
    versions = {}
    for name, entries in by_name.items():
        fitting = {public(entry["version"]) for entry in entries if len(entries) == 1 or _is_for(entry, python)}
        if len(fitting) == 1:
            versions[name] = fitting.pop()
    depends_on_python = any(len(entries) > 1 for entries in by_name.values())
    return ProjectLock(file, versions, minor_of(python) if depends_on_python else None)


def _is_for(entry: Table, python: str) -> bool:
    from packaging.markers import Marker

    markers = entry.get("resolution-markers") or entry.get("markers") or entry.get("marker")
    if not markers or isinstance(markers, dict):
        return True
    full_version = python if python.count(".") == 2 else f"{python}.99"
    setting = {"python_version": minor_of(python), "python_full_version": full_version}
    choices = [markers] if isinstance(markers, str) else markers
    return any(Marker(marker).evaluate(setting) for marker in choices)


def _nearest_python(project: Project) -> str:
    from packaging.specifiers import SpecifierSet

    allowed = SpecifierSet(project.python)
    minors = [minor for minor in _MINORS if f"3.{minor}.99" in allowed] or [sys.version_info.minor]
    return f"3.{min(minors, key=lambda minor: abs(minor - sys.version_info.minor))}"
