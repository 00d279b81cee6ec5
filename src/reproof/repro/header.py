"""Turns a file's text into a `Repro`, and a mistake in its header into one line."""

import contextlib
import datetime
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from reproof.errors import UsageError
from reproof.guest.kinds.keys import HeaderError, read_positive, refuse_unknown, suggest
from reproof.repro import header_table as header
from reproof.repro import requirements
from reproof.repro.outline import outline
from reproof.repro.values import DEFAULT_ENV, DEPS, PLATFORMS, Application, Repro, Setup

_STANDARD_KEYS = ("requires-python", "dependencies")
_REPRO_KEYS = (
    "issue",
    "signature",
    "expect",
    "timeout",
    "memory",
    "repeat",
    "envs",
    "draft",
    "isolated",
    "reported-on",
)


def parse_repro(path: Path, source: str) -> Repro:
    try:
        return _repro(path, source, header.read_table(source))
    except HeaderError as error:
        raise UsageError(f"{path}: {error}") from None


def _repro(path: Path, source: str, top: dict[str, Any]) -> Repro:
    for key in top:
        if key in (*_REPRO_KEYS, *_SETUP_KEYS) and key not in _STANDARD_KEYS:
            raise HeaderError(f"{key}: is in the wrong place; move it below [tool.reproof]")
    refuse_unknown(top, (*_STANDARD_KEYS, "tool"), "")
    tools = _table(top.get("tool", {}), "tool")
    for name in tools.keys() - {"reproof"}:
        if re.fullmatch(r"re-?p[ro]+f*", name, re.IGNORECASE):
            raise HeaderError(f"tool.{name}: unknown tool; did you mean tool.reproof?")
    own = _table(tools.get("reproof", {}), "tool.reproof")
    for key in own.keys() & set(_STANDARD_KEYS):
        raise HeaderError(f"{key}: is in the wrong place; move it above [tool.reproof]")
    signatures = header.read_signatures(own)
    refuse_unknown(own, (*_REPRO_KEYS, *_SETUP_KEYS), "")

    for_uv, ignored = _uv_setup(_table(tools.get("uv", {}), "tool.uv"))
    default = _setup(for_uv, top | own, "")
    setups = {DEFAULT_ENV: default}
    for name, table in _table(own.get("envs", {}), "envs").items():
        if name == DEFAULT_ENV:
            raise HeaderError(f"envs.{name}: is the name of the header's own environment; choose another")
        refuse_unknown(_table(table, f"envs.{name}"), _SETUP_KEYS, f"envs.{name}.")
        setups[name] = _setup(default, table, f"envs.{name}.")

    return Repro(
        path=path,
        outline=outline(source),
        issue=_text(own["issue"], "issue") if "issue" in own else None,
        signatures=signatures,
        expect=header.read_expectation(own.get("expect", "reproduced")),
        timeout=read_positive(own["timeout"], "timeout", "seconds") if "timeout" in own else None,
        memory=read_positive(own["memory"], "memory", "gigabytes") if "memory" in own else None,
        repeat=_count(own["repeat"], "repeat") if "repeat" in own else None,
        draft=_flag(own.get("draft", False), "draft"),
        isolated=_flag(own.get("isolated", False), "isolated"),
        reported_on=_platform(own["reported-on"], "reported-on") if "reported-on" in own else None,
        setups=setups,
        source=source,
        notes=(f"the header's [tool.uv] has keys that Reproof does not apply: {', '.join(ignored)}",) * bool(ignored),
    )


def _uv_setup(table: dict[str, Any]) -> tuple[Setup, list[str]]:
    """What uv's own table asks for, and the keys that are not honoured."""
    setup, left = Setup(), dict(table)
    if "constraint-dependencies" in table:
        setup = replace(
            setup, constraints=_requirements(left.pop("constraint-dependencies"), "constraint-dependencies")
        )
    with contextlib.suppress(KeyError, HeaderError):  # uv also takes a duration
        setup = replace(setup, exclude_newer=_date(table["exclude-newer"], "exclude-newer"))
        del left["exclude-newer"]
    with contextlib.suppress(KeyError, TypeError, AttributeError):  # as `export` writes no-deps
        if not any(each.get("requires-dist") for each in table["dependency-metadata"]):
            setup = replace(setup, no_deps=_names([each["name"] for each in left.pop("dependency-metadata")], "name"))
    sources = _table(table.get("sources", {}), "tool.uv.sources")
    elsewhere = [requirements.normalise(name) for name, source in sources.items() if "'index':" not in str(source)]
    return replace(setup, from_elsewhere=tuple(elsewhere)), sorted(left)


def _setup(inherited: Setup, table: dict[str, Any], prefix: str) -> Setup:
    given = {key: read(table[key], prefix + key) for key, read in _SETUP_KEYS.items() if key in table}
    return replace(inherited, **{key.replace("-", "_"): value for key, value in given.items()})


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
}
