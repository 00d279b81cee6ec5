"""Finds a project's folders, and reads its files of settings."""

import configparser
import re
import stat
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from reproof.errors import UsageError
from reproof.repro import requirements

Table = dict[str, Any]

_OF_AN_APPLICATION = ("pyproject.toml", "requirements.txt", "uv.lock", "pytest.ini", "tox.ini", "setup.cfg")
_PACKAGE_TABLE = re.compile(r"^\s*\[(project|build-system|tool\.poetry|metadata)[].]", re.MULTILINE)
_TEST_FOLDER = re.compile(r"(\w+[_-])?(unit)?tests?|tests?[_-]\w+", re.IGNORECASE)
_TEST_FILE = re.compile(r"(test_.*|.*_test|tests?)\.py")


def root_above(file: Path) -> Path | None:
    """The nearest package that holds the file, or else the nearest application, or else the repository."""
    folders = list(up_to_the_repository(file.parent))
    packages = [folder for folder in folders if _is_a_package(folder)]
    applications = [folder for folder in folders if any((folder / name).is_file() for name in _OF_AN_APPLICATION)]
    beside_the_tests = [folder for folder in applications if not is_named_for_tests(folder)]
    repositories = [folder for folder in folders if (folder / ".git").exists()]
    return next(iter([*packages, *beside_the_tests, *repositories, *applications]), None)


def up_to_the_repository(start: Path) -> Iterator[Path]:
    """It stops below the home folder and one such as /tmp, where a stray setup.py belongs to some other project."""
    folder = start
    yield folder
    while not (folder / ".git").exists() and folder.parent != folder:
        is_for_anything = folder.parent == Path.home() or _is_shared(folder.parent)
        if is_for_anything and not is_named_for_tests(folder):
            return
        folder = folder.parent
        yield folder


def is_named_for_tests(folder: Path) -> bool:
    return _TEST_FOLDER.fullmatch(folder.name) is not None


def is_test_file(file: Path) -> bool:
    return _TEST_FILE.fullmatch(file.name) is not None


def text_of(file: Path) -> str:
    """Empty where there is no such file."""
    return file.read_text("utf-8-sig", "replace") if file.is_file() else ""


def read_toml(file: Path) -> Table:
    try:
        return tomllib.loads(text_of(file))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{file}: is not valid TOML: {error}") from None


def read_ini(file: Path) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    parser.optionxform = str  # type: ignore[method-assign,assignment]
    try:
        parser.read_string(text_of(file), str(file))
    except configparser.Error as error:
        raise UsageError(f"{file}: cannot be read: {' '.join(str(error).split())}") from None
    return {name: {key: value or "" for key, value in parser[name].items()} for name in parser.sections()}


def table_at(table: Table, dotted_keys: str) -> Table:
    """Empty where there is none."""
    for key in dotted_keys.split("."):
        inner = table.get(key)
        table = inner if isinstance(inner, dict) else {}
    return table


def lines_of(text: str) -> list[str]:
    """Without comments and empty lines."""
    lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines())
    return [line for line in lines if line]


def parse_all(texts: Iterable[str]) -> tuple[str, ...]:
    """Raises ValueError."""
    return tuple(map(requirements.parse, texts))


def _is_shared(folder: Path) -> bool:
    return folder.is_dir() and bool(folder.stat().st_mode & stat.S_ISVTX)


def _is_a_package(folder: Path) -> bool:
    if any(_PACKAGE_TABLE.search(text_of(folder / name)) for name in ("pyproject.toml", "setup.cfg")):
        return True
    # Inside a package, a setup.py is a module like any other.
    return (folder / "setup.py").is_file() and not (folder / "__init__.py").exists()
