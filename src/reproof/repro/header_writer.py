"""Writes a PEP 723 header. Whatever its strings hold, they stay strings."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

_WIDTH = 118  # with the "# ", a line of 120


def render_header(table: Mapping[str, Any]) -> str:
    """The comment block for TOML data. Keys whose value is None are left out."""
    lines = "\n".join(_lines(table, "")).strip("\n").split("\n")
    return "".join(f"# {line}".rstrip() + "\n" for line in ["/// script", *lines, "///"])


def _lines(table: Mapping[str, Any], path: str, heading: str = "") -> Iterator[str]:
    nested = {key: value for key, value in table.items() if isinstance(value, Mapping) or _holds_tables(value)}
    plain = {key: value for key, value in table.items() if key not in nested and value is not None}
    if heading and (plain or not nested or heading.startswith("[[")):
        yield from ("", heading)
    for key, value in plain.items():
        line = f"{_key(key)} = {_value(value)}"
        if len(line) > _WIDTH and isinstance(value, list | tuple):
            yield from (f"{_key(key)} = [", *(f"    {_value(each)}," for each in value), "]")
        else:
            yield line
    for key, value in nested.items():
        inner = f"{path}.{_key(key)}" if path else _key(key)
        if isinstance(value, Mapping):
            yield from _lines(value, inner, f"[{inner}]")
        else:
            yield from (line for each in value for line in _lines(each, inner, f"[[{inner}]]"))


def _holds_tables(value: Any) -> bool:
    return isinstance(value, list | tuple) and bool(value) and all(isinstance(each, Mapping) for each in value)


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)


def _value(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, bool | int | float):
        return json.dumps(value)
    text = str(value).encode(errors="replace").decode()
    if "\\" in text and "'" not in text and text.isprintable():
        return f"'{text}'"  # a regex reads better without doubled backslashes
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in json.dumps(text, ensure_ascii=False))
