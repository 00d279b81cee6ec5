"""The project that the user stands in: the reports that they paste are from its tracker."""

import tomllib
from pathlib import Path

from reproof.commands.new.reports.steps import parse
from reproof.environments.checkout.trees import declared_name
from reproof.errors import UsageError
from reproof.repro.requirements import normalise


def project_here() -> tuple[str | None, str]:
    """Its package's name, and the code that its users take for granted."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / "pyproject.toml").is_file() or (folder / "setup.py").is_file():
            name = declared_name(folder)
            return name and normalise(name), _prelude(folder / "pyproject.toml")
        if (folder / ".git").exists():
            break
    return None, ""


def _prelude(path: Path) -> str:
    text = path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    try:
        prelude = tomllib.loads(text)["tool"]["reproof"]["prelude"] if "prelude" in text else ""
    except (KeyError, TypeError):
        return ""
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: is not valid TOML: {error}") from None
    if not isinstance(prelude, str) or parse(prelude) is None:
        raise UsageError(f'{path}: tool.reproof.prelude: is not Python; write prelude = "from package import *"')
    return prelude
