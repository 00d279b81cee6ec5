"""Gives a user's project the layout for repros, and changes no file that is there."""

import re
from dataclasses import dataclass
from pathlib import Path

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
# Each file, a word by which it is seen to be set up, what it is for, and what it needs.
_FILES = (
    ("conftest.py", "reproof.guest.plugin", "Makes the files in repros/ pytest tests.", _PLUGIN),
    ("noxfile.py", "add_sessions", "`nox -l` lists a session for each file in repros/.", _SESSIONS),
)
# As 0.1.0 wrote them: without Reproof, the project's own tests or sessions stop too.
_UNGUARDED = r"""(?ms)^pytest_plugins\b[^\]]*reproof\.guest\.plugin|\A(?=.*^@(nox\.)?session).*^import reproof$"""
_PYTEST_SETTINGS = ("pyproject.toml", "pytest.ini", "pytest.toml", "setup.cfg", "tox.ini")


@dataclass(frozen=True)
class Advice:
    path: Path
    what: str
    lines: str = ""


@dataclass(frozen=True)
class Layout:
    created: tuple[Path, ...]
    advice: tuple[Advice, ...]


def init(folder: Path | str = ".") -> Layout:
    root = Path(folder).expanduser().absolute()
    if not root.is_dir():
        raise UsageError(f"{folder}: there is no such folder; give your project's root")
    for name in _FOLDERS:
        if (root / name).is_file():
            raise UsageError(f"{root / name}: is a file, where a folder is needed; rename it")
    created, advice = [], []

    def text_of(name: str) -> str:
        return (root / name).read_text("utf-8", "replace") if (root / name).is_file() else ""

    for name in _FOLDERS:
        if not (root / name).is_dir():
            (root / name).mkdir()
            (root / name / ".gitkeep").touch()  # not an __init__.py, which find_packages() would ship
            created.append(root / name)
    for name, word, purpose, lines in _FILES:
        if not (root / name).exists():
            (root / name).write_text(f'"""{purpose}"""\n\n{lines}', encoding="utf-8")
            created.append(root / name)
        elif word not in text_of(name) or re.search(_UNGUARDED, text_of(name)):
            advice.append(_advice_for(root / name, text_of(name), word, lines))
    for name in _PYTEST_SETTINGS:
        if "testpaths" in text_of(name) and REPROS_FOLDER not in text_of(name):
            advice.append(Advice(root / name, f'add "{REPROS_FOLDER}" to testpaths'))
    if _discovers_packages(root, "".join(map(text_of, ("pyproject.toml", "setup.cfg", "setup.py")))):
        lines = f'[tool.setuptools.packages.find]\nexclude = ["{REPROS_FOLDER}*", "fixtures*", "tests*", "docs*"]\n'
        advice.append(Advice(root / "pyproject.toml", "add these lines, or setuptools refuses the new folders", lines))
    return Layout(tuple(created), tuple(advice))


def _advice_for(path: Path, text: str, word: str, lines: str) -> Advice:
    """The lines go at the end, and take the place of nothing that the file defines."""
    others = re.sub(r"""(?m)^pytest_plugins *= *\[\s*["']reproof\.guest\.plugin["'],?\s*\]""", "", text)
    for name in ("pytest_plugins", "collect_ignore_glob"):
        if found := re.search(rf"""(?m)^{name}\b[^=\n]*= *(["']?)""", others):
            lines = lines.replace(f"{name} = [", f"{name} = [{'' if found[1] else '*'}{name}, ")
    if "pytest_terminal_summary" in text:
        lines = re.sub(
            r"(?s)def pytest_terminal_summary.*\((\".*\")\)",
            r"def pytest_report_collectionfinish():\n        return \1",
            lines,
        )
    if word in text:
        old = f'take "{word}" out of pytest_plugins' if "pytest_plugins, " in lines else "take out what loads Reproof"
        return Advice(path, f"{old}, as it fails for anyone without Reproof, and add these lines at the end", lines)
    how = f'add "{word}" to pytest_plugins, by' if "pytest_plugins, " in lines else "add"
    return Advice(path, f"{how} these lines at the end", lines)


def _discovers_packages(root: Path, settings: str) -> bool:
    """Left to itself, setuptools takes every top-level folder for a package, and stops when there are several."""
    builds = "[project]" in settings and ("build-backend" not in settings or "setuptools" in settings)
    return builds and not (root / "src").is_dir() and not re.search(r"\bpackages\b|py.modules", settings)
