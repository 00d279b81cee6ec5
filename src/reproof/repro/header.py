"""Turns a file's text into a `Repro`, and a mistake in its header into one line."""

import contextlib
import datetime
import functools
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from reproof.errors import UsageError
from reproof.guest.kinds.keys import HeaderError, read_positive, refuse_unknown, suggest
from reproof.repro import header_table as header
from reproof.repro import requirements
from reproof.repro.header_sources import read_sources
from reproof.repro.outline import outline
from reproof.repro.values import DEFAULT_ENV, DEPS, PLATFORMS, Application, Repro, Setup

_STANDARD_KEYS = ("requires-python", "dependencies")


def parse_repro(path: Path, source: str) -> Repro:
    try:
        return _repro(path, source, header.read_table(source))
    except HeaderError as error:
        raise UsageError(f"{path}: {error}") from None


def _repro(path: Path, source: str, top: dict[str, Any]) -> Repro:
    tools = _table(top.get("tool", {}), "tool")
    table = _table(tools.get("reproof", {}), "tool.reproof")
    _refuse_misplaced_keys(top, tools, table)
    signatures = header.read_signatures(table)
    refuse_unknown(table, (*_REPRO_KEYS, *_SETUP_KEYS), "")
    for_uv, ignored = _uv_setup(_table(tools.get("uv", {}), "tool.uv"))
    notes = [f"the header's [tool.uv] has keys that Reproof does not apply: {', '.join(ignored)}"] if ignored else []
    values = {key.replace("-", "_"): read(table[key], key) for key, read in _VALUE_KEYS.items() if key in table}
    return Repro(
        path=path,
        source=source,
        outline=outline(source),
        signatures=signatures,
        setups=_setups(_setup(for_uv, top | table, ""), _table(table.get("envs", {}), "envs")),
        notes=tuple(notes),
        **values,
    )


def _refuse_misplaced_keys(top: dict[str, Any], tools: dict[str, Any], table: dict[str, Any]) -> None:
    for key in top:
        if key in (*_REPRO_KEYS, *_SETUP_KEYS) and key not in _STANDARD_KEYS:
            raise HeaderError(f"{key}: is in the wrong place; move it below [tool.reproof]")
    refuse_unknown(top, (*_STANDARD_KEYS, "tool"), "")
    for name in tools:
        if name != "reproof" and re.fullmatch(r"re-?p[ro]+f*", name, re.IGNORECASE):
            raise HeaderError(f"tool.{name}: unknown tool; did you mean tool.reproof?")
    for key in _STANDARD_KEYS:
        if key in table:
            raise HeaderError(f"{key}: is in the wrong place; move it above [tool.reproof]")


def _setups(default: Setup, envs: dict[str, Any]) -> dict[str, Setup]:
    setups = {DEFAULT_ENV: default}
    for name, table in envs.items():
        if name == DEFAULT_ENV:
            raise HeaderError(f"envs.{name}: is the name of the header's own environment; choose another")
        refuse_unknown(_table(table, f"envs.{name}"), _SETUP_KEYS, f"envs.{name}.")
        setups[name] = _setup(default, table, f"envs.{name}.")
    return setups


def _uv_setup(table: dict[str, Any]) -> tuple[Setup, list[str]]:
    """What uv's own table asks for, and the keys that are not honoured."""
    ignored = dict(table)
    constraints = _requirements(ignored.pop("constraint-dependencies", []), "constraint-dependencies")
    setup = Setup(constraints=constraints)
    with contextlib.suppress(KeyError, HeaderError):  # uv also takes a duration
        setup = replace(setup, exclude_newer=_date(table["exclude-newer"], "exclude-newer"))
        del ignored["exclude-newer"]
    with contextlib.suppress(KeyError, TypeError, AttributeError):  # as `export` writes no-deps
        if not any(entry.get("requires-dist") for entry in table["dependency-metadata"]):
            names = [entry["name"] for entry in ignored.pop("dependency-metadata")]
            setup = replace(setup, no_deps=_names(names, "name"))
    origins, elsewhere = read_sources(_table(table.get("sources", {}), "tool.uv.sources"), table.get("index"))
    return replace(setup, origins=origins, from_elsewhere=elsewhere), sorted(ignored)


def _setup(inherited: Setup, table: dict[str, Any], prefix: str) -> Setup:
    values = {key: read(table[key], prefix + key) for key, read in _SETUP_KEYS.items() if key in table}
    return replace(inherited, **{key.replace("-", "_"): value for key, value in values.items()})


def _table(value: Any, key: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise HeaderError(f"{key}: must be a table; write it as a [section] or in {{ braces }}")
    return value


def _text(value: Any, key: str) -> str:
    if not isinstance(value, str):
        raise HeaderError(f"{key}: must be a string; put it in quotes")
    return value


def _texts(value: Any, key: str) -> tuple[str, ...]:
    if not isinstance(value, list):
        raise HeaderError(f'{key}: must be a list; write {key.rpartition(".")[2]} = ["..."]')
    return tuple(_text(item, key) for item in value)


def _flag(value: Any, key: str) -> bool:
    if not isinstance(value, bool):
        raise HeaderError(f"{key}: must be true or false, without quotes")
    return value


def _count(value: Any, key: str) -> int:
    if type(value) is not int or value < 1:
        raise HeaderError(f"{key}: {value!r} is not a whole number above 0; write for example {key} = 10")
    return value


def _python(value: Any, key: str) -> str:
    text = _text(value, key).strip()
    if re.fullmatch(r"==\s*\d+\.\d+", text):  # means 3.11.0 alone by the book, but nobody means that
        return f"=={text[2:].strip()}.*"
    if re.fullmatch(r"==\d+\.\d+\.\*|>=\d+\.\d+", text, re.ASCII):  # the usual forms need no slow import
        return text
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        return str(SpecifierSet(text))
    except InvalidSpecifier:
        version = re.search(r"\d+\.\d+", text)
        raise HeaderError(f'{key}: {text!r} is not a range; write "=={version[0] if version else 3.11}.*"') from None


def _requirements(value: Any, key: str) -> tuple[str, ...]:
    texts = _texts(value, key)
    try:
        return tuple(map(requirements.parse, texts))
    except ValueError as error:
        raise HeaderError(f"{key}: {error}") from None


def _one_or_more_requirements(value: Any, key: str) -> tuple[str, ...]:
    return _requirements([value] if isinstance(value, str) else value, key)


def _name(value: Any, key: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]*", _text(value, key)):
        raise HeaderError(f"{key}: {value!r} is not a package's name; versions go under dependencies")
    return requirements.normalise(value)


def _names(value: Any, key: str) -> tuple[str, ...]:
    return tuple(_name(item, key) for item in _texts(value, key))


def _variables(value: Any, key: str) -> tuple[tuple[str, str], ...]:
    for name, setting in _table(value, key).items():
        if not re.fullmatch(r"\w+", name) or type(setting) not in (str, int) or "\0" in str(setting):
            raise HeaderError(f'{key}.{name}: is not an environment variable; write NAME = "text"')
        if name == "PYTHONHASHSEED" and not (str(setting).isdecimal() and int(setting) < 2**32):
            raise HeaderError(f"{key}.{name}: must be a number below 2**32; to vary it, use repeat")
    return tuple((name, str(setting)) for name, setting in value.items())


def _date(value: Any, key: str) -> str:
    """A moment in UTC. A bare date includes the whole of that day."""
    text = str(value)
    try:
        moment = datetime.datetime.fromisoformat(text if len(text) > len("2021-12-08") else text + "T23:59:59")
    except ValueError:
        raise HeaderError(f"{key}: {text!r} is not a date; write it as 2021-12-08") from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=datetime.UTC)).isoformat()


def _platform(value: Any, key: str) -> str:
    if (name := _text(value, key).lower()) not in PLATFORMS:
        raise HeaderError(f"{key}: {value!r} is not a platform; {suggest(name, list(PLATFORMS))}")
    return name


def _deps(value: Any, key: str) -> str:
    if (name := _text(value, key)) not in DEPS:
        raise HeaderError(f'{key}: {value!r} is not known; write "dated" or "latest"')
    return name


def _application(value: Any, key: str) -> Application:
    refuse_unknown(_table(value, key), ("name", "files", "dependencies", "no-deps"), f"{key}.")
    files = _texts(value.get("files", []), f"{key}.files")
    if not files or "name" not in value:
        raise HeaderError(f"{key}: needs a name and files; give the project's name, and the files that the repro uses")
    wanted = _requirements(value.get("dependencies", []), f"{key}.dependencies")
    return Application(
        _text(value["name"], f"{key}.name"), files, wanted, _names(value.get("no-deps", []), f"{key}.no-deps")
    )


def _digests(value: Any, key: str) -> tuple[tuple[str, str], ...]:
    table = _table(value, key)
    for name in table:
        if Path(name).anchor or ".." in Path(name).parts or not name.endswith(".py"):
            raise HeaderError(f"{key}: {name} is not a module of the project; give its path from the project's folder")
    return tuple((name, _text(digest, f"{key}.{name}")) for name, digest in table.items())


# Each key's reader checks its value. A key is also the name of a field: of `Repro` here, and of `Setup` below.
_VALUE_KEYS: dict[str, Callable[[Any, str], Any]] = {
    "issue": _text,
    "expect": header.read_expectation,
    "timeout": functools.partial(read_positive, unit="seconds"),
    "memory": functools.partial(read_positive, unit="gigabytes"),
    "repeat": _count,
    "draft": _flag,
    "isolated": _flag,
    "reported-on": _platform,
    "seen-in": _digests,
}
_REPRO_KEYS = (*_VALUE_KEYS, "signature", "envs")
_SETUP_KEYS: dict[str, Callable[[Any, str], Any]] = {
    "requires-python": _python,
    "dependencies": _requirements,
    "package": _name,
    "no-deps": _names,
    "build": _names,
    "companions": _names,
    "preload": _texts,
    "variables": _variables,
    "exclude-newer": _date,
    "platform": _platform,
    "checkout": _application,
    "args": _texts,
    "deps": _deps,
    "before": _text,
    "before-with": _one_or_more_requirements,
}
