"""The project that the user stands in. The reports that they paste are usually from its tracker."""

import re
import tomllib
from pathlib import Path
from typing import NamedTuple

from reproof.commands.new.reports import names
from reproof.commands.new.reports.code.parsing import parse
from reproof.commands.new.reports.reading import read
from reproof.commands.new.reports.report import BugReport
from reproof.environments.checkout.trees import declared_name
from reproof.errors import UsageError
from reproof.repro.requirements import normalise


class _Project(NamedTuple):
    package: str | None = None
    prelude: str = ""  # the code that its users take for granted


def read_for_this_project(text: str, package: str | None) -> BugReport:
    """`package` is the one that the user named, which goes before the project's."""
    project = _project_here()
    if package:
        is_the_projects = project.package in (None, normalise(package))
        return read(text, normalise(package), project.prelude if is_the_projects else "")
    if project.package and not _is_named_in(text, project.package):
        # People also stand in their own application, and paste a report about a library.
        report = read(text)
        blamed = report.own_dependency
        if blamed and blamed.version and not blamed.is_guessed:
            return report
    return read(text, project.package, project.prelude)


def _is_named_in(text: str, package: str) -> bool:
    any_spelling = package.replace("-", "[-_. ]")
    return bool(re.search(rf"(?i)\b(?:{any_spelling}|{names.module_of(package)})\b", text))


def _project_here() -> _Project:
    for folder in (Path.cwd(), *Path.cwd().parents):
        pyproject = folder / "pyproject.toml"
        if pyproject.is_file() or (folder / "setup.py").is_file():
            name = declared_name(folder)
            return _Project(normalise(name) if name else None, _prelude_in(pyproject))
        if (folder / ".git").exists():
            break
    return _Project()


def _prelude_in(pyproject: Path) -> str:
    text = pyproject.read_text("utf-8-sig", "replace") if pyproject.is_file() else ""
    if "prelude" not in text:  # then a mistake elsewhere in the file does not stop the command
        return ""
    try:
        prelude = tomllib.loads(text)["tool"]["reproof"]["prelude"]
    except (KeyError, TypeError):
        return ""
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{pyproject}: is not valid TOML: {error}") from None
    if not isinstance(prelude, str) or parse(prelude) is None:
        raise UsageError(f'{pyproject}: tool.reproof.prelude: is not Python; write prelude = "from package import *"')
    return prelude
