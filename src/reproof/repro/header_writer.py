"""Writes a PEP 723 header. Whatever its strings hold, they stay strings."""

from collections.abc import Mapping
from typing import Any

import tomli_w


def render_header(table: Mapping[str, Any]) -> str:
    """The comment block for TOML data. Keys whose value is None are left out."""
    toml = "".join(map(_escaped, tomli_w.dumps(_as_toml_value(table))))
    lines = ["/// script", *toml.strip("\n").split("\n"), "///"]
    return "".join(f"# {line}".rstrip() + "\n" for line in lines)


def _escaped(character: str) -> str:
    """Some readers end a line, and so the comment, at characters such as U+2028."""
    return character if character.isprintable() or character == "\n" else f"\\U{ord(character):08x}"


def _as_toml_value(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _as_toml_value(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return list(map(_as_toml_value, value))
    if isinstance(value, int | float):
        return value
    return str(value).encode(errors="replace").decode()  # a file's name may hold a lone surrogate
