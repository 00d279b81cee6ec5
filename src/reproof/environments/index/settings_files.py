"""Finds and reads uv's and pip's settings, as those tools do."""

import configparser
import os
import sys
import tomllib
from pathlib import Path
from typing import Any

from reproof.errors import UsageError

Table = dict[str, Any]

# Of the current project's settings, these say how to reach packages. The others are rules for that project alone.
_FOR_REPROS = (
    *("index", "index-url", "extra-index-url", "find-links", "no-index", "index-strategy", "torch-backend"),
    *("keyring-provider", "allow-insecure-host", "native-tls", "system-certs", "offline", "concurrent-downloads"),
    *("http-proxy", "https-proxy", "no-proxy", "pip"),
)
_LOCATIONS = ("index", "index-url", "extra-index-url", "find-links")


def is_true(setting: str) -> bool:
    return setting.lower() in ("1", "true", "yes", "on")


def uv_files() -> tuple[Table, ...]:
    """The table of each of uv's files, the strongest first, with no relative path left in it."""
    if named := os.environ.get("UV_CONFIG_FILE"):
        if not Path(named).is_file():
            raise UsageError(f"UV_CONFIG_FILE: there is no file {named}; correct the variable, or unset it")
        tables = [_uv_toml(Path(named).absolute())]
    elif is_true(os.environ.get("UV_NO_CONFIG", "")):
        tables = []
    else:
        system_files = [folder / "uv" / "uv.toml" for folder in _system_folders()]
        system_tables = [_uv_toml(file) for file in system_files if file.is_file()]
        tables = [_project_table(), _uv_toml(_user_folder() / "uv" / "uv.toml"), *system_tables[:1]]
    return tuple(table for table in tables if table)


def pip_settings() -> dict[str, str]:
    """By their names in a file, such as index-url. A variable outranks the files."""
    parser = configparser.RawConfigParser(strict=False)
    for file in _pip_files():
        try:
            parser.read(file, encoding="utf-8-sig")
        except (configparser.Error, UnicodeError):  # its message would quote the line, password and all
            raise UsageError(f"{file}: cannot be read as pip's settings; check it with `pip config list`") from None
    settings = []
    for section in ("global", "install"):
        if parser.has_section(section):
            settings += parser.items(section)
    for name, value in os.environ.items():
        if name.startswith("PIP_") and value:
            settings.append((name.removeprefix("PIP_"), value))
    return {key.lower().replace("_", "-"): value for key, value in settings}


def _project_table() -> Table:
    folders = (Path.cwd(), *Path.cwd().parents)
    declared = {folder: _tool_uv(folder / "pyproject.toml") for folder in folders}
    workspace_roots = [folder for folder in folders if "workspace" in declared[folder]]
    for folder in (*workspace_roots, *folders):  # uv reads no settings of a workspace's member
        table = _uv_toml(folder / "uv.toml") or _placed_in(folder, declared[folder])
        if table:
            return _for_repros(table)
    return {}


def _for_repros(table: Table) -> Table:
    kept = {key: value for key, value in table.items() if key in _FOR_REPROS}
    if isinstance(kept.get("pip"), dict):
        kept["pip"] = _for_repros(kept["pip"])
    return kept


def _tool_uv(pyproject: Path) -> Table:
    try:
        table: Table = tomllib.loads(pyproject.read_text(encoding="utf-8-sig")).get("tool", {}).get("uv", {})
    except (OSError, ValueError):  # uv passes over a damaged pyproject.toml too
        return {}
    return table


def _uv_toml(path: Path) -> Table:
    try:
        return _placed_in(path.parent, tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError:
        return {}
    except ValueError as error:
        raise UsageError(f"{path}: cannot be read as uv's settings ({error}); correct it") from None


def _placed_in(folder: Path, table: Table) -> Table:
    """A path in a file of settings is relative to that file's folder."""
    placed = table | {key: _absolute(folder, table[key]) for key in _LOCATIONS if key in table}
    if isinstance(table.get("pip"), dict):
        placed["pip"] = _placed_in(folder, table["pip"])
    return placed


def _absolute(folder: Path, location: Any) -> Any:
    if isinstance(location, list):
        return [_absolute(folder, item) for item in location]
    if isinstance(location, dict):
        return location | {"url": _absolute(folder, location.get("url", ""))}
    if "://" in str(location):
        return location
    return str(folder / Path(str(location)).expanduser())


def _system_folders() -> list[Path]:
    if sys.platform == "win32":
        return [Path(os.environ.get("PROGRAMDATA", ""))]
    shared = os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg"
    return [*map(Path, shared.split(os.pathsep)), Path("/etc")]


def _user_folder() -> Path:
    if sys.platform == "win32":
        return Path(os.environ.get("APPDATA", ""))
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _pip_files() -> list[Path]:
    """The weakest first."""
    named = os.environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return []
    name = "pip.ini" if sys.platform == "win32" else "pip.conf"
    files = [folder / "pip" / name for folder in (*_system_folders(), Path("/Library/Application Support"))]
    files.append(Path("/etc", name))
    if not named or not Path(named).exists():
        files += [Path.home() / folder / name for folder in (".pip", "pip", "Library/Application Support/pip")]
        files.append(_user_folder() / "pip" / name)
    files.append(Path(sys.prefix, name))
    if named:
        files.append(Path(named))
    return files
