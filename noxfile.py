"""`nox -l` lists the sessions. A bare `nox` runs the tests and the linters, and downloads no framework."""

import importlib.metadata
import os
import sys
from pathlib import Path

import nox

ROOT = Path(__file__).resolve().parent
sys.path.insert(0, str(ROOT / "src"))

from reproof import add_sessions  # noqa: E402


def python_with(session, extra=None):
    """A Python that has this checkout installed: nox's own, or else one environment that all sessions share."""
    tools = ["distributed", "hypothesis", "mypy", "pytest", "pytest-cov", "pytest-xdist", "ruff", "selenium"]
    needed = {"reproof", *(tools if extra else [])}
    installed = {package.name.lower(): package for package in importlib.metadata.distributions()}
    if needed <= installed.keys() and f'"{ROOT.as_uri()}"' in (installed["reproof"].read_text("direct_url.json") or ""):
        return sys.executable
    folder = ROOT / ".nox" / (extra or "harness")
    python = str(folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
    stamp, project = folder / "installed.toml", (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    if not stamp.exists() or stamp.read_bytes() != project:
        for command in (
            [sys.executable, "-m", "virtualenv", "--quiet", "--clear", str(folder)],
            [python, "-m", "pip", "install", "--quiet", "-e", f".[{extra}]" if extra else "."],
        ):
            session.run_always(*command, external=True, stdout=sys.stderr)  # standard output is for the result
        stamp.write_bytes(project)
    return python


@nox.session(python=False)
def tests(session):
    """The quick tests. `-- --slow` adds the long ones, the index and Wine; `-- --frameworks`, torch and Paddle."""
    session.run(python_with(session, "dev"), "-m", "pytest", "-n", "auto", *session.posargs, external=True)


@nox.session(python=False)
def lint(session):
    """ruff on all code, and mypy on the source."""
    for command in (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"]):
        session.run(python_with(session, "dev"), "-m", *command, external=True)


add_sessions(ROOT, python_with, taken=["tests", "lint"])
