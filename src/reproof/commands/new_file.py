"""Where a new repro goes, and how it is written without replacing anything."""

import re
from pathlib import Path

from reproof.errors import UsageError
from reproof.repro.values import REPROS_FOLDER

_REPRO_NAME = re.compile(r"[^\W_][\w-]{0,79}")


def path_for(name: str) -> Path:
    stem = name.removesuffix(".py")
    if not _REPRO_NAME.fullmatch(stem) or stem == "conftest":
        raise UsageError(f"{name!r} cannot be a repro's name; use letters, digits, _ and -, as in resize_crash")
    path = _repros_folder() / f"{stem}.py"
    if path.exists():
        raise _name_is_taken(path)
    return path


def _repros_folder() -> Path:
    """The nearest one at or above the current folder, or else a new one here."""
    for parent in (Path.cwd(), *Path.cwd().parents):
        if (parent / REPROS_FOLDER).is_dir():
            return parent / REPROS_FOLDER
    folder = Path.cwd() / REPROS_FOLDER
    if folder.exists():
        raise UsageError(f"{folder}: is a file, where the folder for repros belongs; rename it")
    return folder


def create(path: Path, source: str) -> None:
    path.parent.mkdir(exist_ok=True)
    try:
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(source)
    except FileExistsError:
        raise _name_is_taken(path) from None


def _name_is_taken(path: Path) -> UsageError:
    return UsageError(f"{path}: already exists; choose another name, or delete it first")
