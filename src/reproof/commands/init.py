"""Gives a user's project the layout for repros, and changes no file that is there."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from reproof.errors import UsageError
from reproof.repro.values import REPROS_FOLDER

_FOLDERS = (REPROS_FOLDER, "fixtures")
# Both files work without Reproof, on any Python that the project supports.
_PLUGIN = """\
from importlib.util import find_spec

import pytest

if find_spec("reproof") and hasattr(pytest, "version_tuple"):
    pytest_plugins = ["reproof.guest.plugin"]
else:
    collect_ignore_glob = ["repros/*"]

    def pytest_terminal_summary(terminalreporter):
        terminalreporter.write_line("repros/ was left out: it needs Reproof (Python 3.11+) and pytest 7+ installed")
"""
_SESSIONS = """\
from importlib.util import find_spec
from pathlib import Path

if find_spec("reproof"):  # without it, the other sessions still work
    import reproof

    reproof.add_sessions(Path(__file__).parent)
"""


class _SetupFile(NamedTuple):
    name: str
    marker: str  # a file that has this word is set up already
    purpose: str
    lines: str


_FILES = (
    _SetupFile("conftest.py", "reproof.guest.plugin", "Makes the files in repros/ pytest tests.", _PLUGIN),
    _SetupFile("noxfile.py", "add_sessions", "`nox -l` lists a session for each file in repros/.", _SESSIONS),
)
_PYTEST_SETTINGS = ("pyproject.toml", "pytest.ini", "pytest.toml", "setup.cfg", "tox.ini")
_SKILL = Path(__file__).with_name("SKILL.md")
_AGENTS_FOLDERS = (".agents", ".claude")  # coding agents look for skills in these


@dataclass(frozen=True)
class Advice:
    path: Path
    what: str
    lines: str = ""


@dataclass(frozen=True)
class Layout:
    created: tuple[Path, ...]
    advice: tuple[Advice, ...]
    has_skill: bool = False


def init(folder: Path | str = ".", *, skill: bool = False) -> Layout:
    """With `skill`, also write the SKILL.md that tells a coding agent how to use Reproof."""
    root = Path(folder).expanduser().absolute()
    if not root.is_dir():
        raise UsageError(f"{folder}: there is no such folder; give your project's root")
    for name in _FOLDERS:
        if (root / name).is_file():
            raise UsageError(f"{root / name}: is a file, where a folder is needed; rename it")
    created = _create_what_is_missing(root)
    if skill:
        created += _create_the_skill(root)
    has_skill = any(path.exists() for path in _places_of_the_skill(root))
    advice = [_advice_for(root, file) for file in _FILES if file.marker not in _text_of(root / file.name)]
    return Layout(tuple(created), (*advice, *_advice_on_settings(root)), has_skill)


def _create_what_is_missing(root: Path) -> list[Path]:
    created = []
    for name in _FOLDERS:
        folder = root / name
        if not folder.is_dir():
            folder.mkdir()
            (folder / ".gitkeep").touch()  # with an __init__.py, find_packages() would ship the folder
            created.append(folder)
    for file in _FILES:
        path = root / file.name
        if not path.exists():
            path.write_text(f'"""{file.purpose}"""\n\n{file.lines}', encoding="utf-8")
            created.append(path)
    return created


def _places_of_the_skill(root: Path) -> list[Path]:
    """In each agent's folder that the project has, or else in the common one."""
    folders = [name for name in _AGENTS_FOLDERS if (root / name).is_dir()] or _AGENTS_FOLDERS[:1]
    return [root / name / "skills/reproof" / _SKILL.name for name in folders]


def _create_the_skill(root: Path) -> list[Path]:
    created = []
    for path in _places_of_the_skill(root):
        if not os.path.lexists(path):  # one agent's folder is often a link to the other's
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_SKILL.read_bytes())
            created.append(path)
    return created


def _advice_for(root: Path, file: _SetupFile) -> Advice:
    """The lines go at the end of the user's file, so they must not replace anything that it defines."""
    path = root / file.name
    text = _text_of(path)
    lines = file.lines
    for variable in ("pytest_plugins", "collect_ignore_glob"):
        if assignment := re.search(rf"""(?m)^{variable}\b[^=\n]*= *(?P<quote>["']?)""", text):
            old_items = variable if assignment["quote"] else f"*{variable}"
            lines = lines.replace(f"{variable} = [", f"{variable} = [{old_items}, ")
    if "pytest_terminal_summary" in text:  # another hook can print the same line
        summary_hook = r"(?s)def pytest_terminal_summary.*\((\".*\")\)"
        lines = re.sub(summary_hook, r"def pytest_report_collectionfinish():\n        return \1", lines)
    if "pytest_plugins, " in lines:
        return Advice(path, f'add "{file.marker}" to pytest_plugins, by these lines at the end', lines)
    return Advice(path, "add these lines at the end", lines)


def _advice_on_settings(root: Path) -> list[Advice]:
    advice = []
    for name in _PYTEST_SETTINGS:
        text = _text_of(root / name)
        if "testpaths" in text and REPROS_FOLDER not in text:
            advice.append(Advice(root / name, f'add "{REPROS_FOLDER}" to testpaths'))
    if _discovers_packages(root):
        lines = f'[tool.setuptools.packages.find]\nexclude = ["{REPROS_FOLDER}*", "fixtures*", "tests*", "docs*"]\n'
        advice.append(Advice(root / "pyproject.toml", "add these lines, or setuptools refuses the new folders", lines))
    return advice


def _discovers_packages(root: Path) -> bool:
    """Left to itself, setuptools takes every top-level folder for a package, and stops when there are several."""
    settings = "".join(_text_of(root / name) for name in ("pyproject.toml", "setup.cfg", "setup.py"))
    uses_setuptools = "[project]" in settings and ("build-backend" not in settings or "setuptools" in settings)
    names_its_packages = (root / "src").is_dir() or re.search(r"\bpackages\b|py.modules", settings)
    return uses_setuptools and not names_its_packages


def _text_of(path: Path) -> str:
    return path.read_text("utf-8", "replace") if path.is_file() else ""
