"""Writes a PEP 723 header. Whatever its strings hold, they stay strings."""

from collections.abc import Mapping
from typing import Any

import tomli_w


def render_header(table: Mapping[str, Any]) -> str:
    """The comment block for TOML data. Keys whose value is None are left out."""
    text = "".join(c if c.isprintable() or c == "\n" else f"\\U{ord(c):08x}" for c in tomli_w.dumps(_plain(table)))
    return "".join(f"# {line}".rstrip() + "\n" for line in ["/// script", *text.strip("\n").split("\n"), "///"])


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items() if each is not None}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value if isinstance(value, int | float) else str(value).encode(errors="replace").decode()
