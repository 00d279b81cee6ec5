"""What an install of the project would leave besides its code: its metadata, its entry points and its scripts."""

from pathlib import Path

from reproof.environments.cache.store import Manifest, digest
from reproof.environments.context import Context
from reproof.repro.projects.values import Project

SITE = "site"
SCRIPTS = "bin"
_SCRIPT = """\
#!/usr/bin/env python
import sys
from {module} import {first}
sys.exit({call}())
"""


def metadata_folder(project: Project, context: Context) -> Path:
    """It holds SITE, which goes on the import path, and SCRIPTS."""
    files = _files_for(project)
    entry = context.cache.entry("wheels", digest("metadata", files))

    def write() -> Manifest:
        for name, text in files.items():
            path = entry.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
            path.chmod(0o755 if name.startswith(SCRIPTS) else 0o644)
        return {"name": project.name}

    entry.ensure(write, context.progress)
    with entry.in_use():  # this marks it as used just now
        return entry.path


def _files_for(project: Project) -> dict[str, str]:
    headers = ["Metadata-Version: 2.1", f"Name: {project.name}", f"Version: {project.version}"]
    headers += [f"Requires-Dist: {requirement}" for requirement in project.dependencies]
    headers += [f"Provides-Extra: {extra}" for extra in project.extras]
    entry_points = []
    for group, points in project.entry_points.items():
        entry_points += [f"[{group}]", *(f"{name} = {call}" for name, call in points.items())]
    folder = f"{SITE}/{_file_name(project.name).replace('-', '_')}-{_file_name(project.version)}.dist-info"
    files = {f"{folder}/METADATA": _text(headers), f"{folder}/entry_points.txt": _text(entry_points)}
    for name, target in project.entry_points.get("console_scripts", {}).items():
        module, _, call = target.partition("[")[0].strip().partition(":")
        files[f"{SCRIPTS}/{_file_name(name)}"] = _SCRIPT.format(module=module, first=call.partition(".")[0], call=call)
    return files


def _file_name(text: str) -> str:
    """The project's settings must not choose another folder."""
    return text.replace("/", "_").replace("\\", "_").lstrip(".") or "_"


def _text(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
