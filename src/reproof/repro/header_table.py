"""Finds a file's PEP 723 header, and reads it as TOML."""

import re
import tomllib
from typing import Any

from reproof.guest.kinds.keys import HeaderError
from reproof.guest.kinds.signature import KEYS, Signature, read_signature

EXPECTATIONS = ("reproduced", "absent")
_OPENING = re.compile(r"#\s*///\s*script\s*", re.IGNORECASE)
_CLOSING = re.compile(r"#\s*///\s*")


def read_table(source: str) -> dict[str, Any]:
    """The header as TOML data; empty where the file has none."""
    lines = source.split("\n")
    openings = [number for number, line in enumerate(lines) if _OPENING.fullmatch(line)]
    if not openings:
        return {}
    if len(openings) > 1:
        raise HeaderError(f"line {openings[1] + 1}: a second '# /// script' header; merge the two")
    body = [""] * (openings[0] + 1)  # so that TOML's line numbers are the file's
    mistake = None
    for line in lines[len(body) :]:
        if _CLOSING.fullmatch(line):
            try:  # `///` is no TOML, so only a line inside a string can come before the header's last one
                return _parse_toml("\n".join(body))
            except HeaderError as error:
                mistake = mistake or error
        if line.strip() and not line.startswith("#"):
            break
        body.append(line[2:] if line.startswith("# ") else line[1:])
    if mistake:
        raise mistake
    raise HeaderError(f"line {openings[0] + 1}: the header is never closed; end it with the line '# ///'")


def read_signatures(own: dict[str, Any]) -> tuple[Signature, ...]:
    """From the table [tool.reproof]."""
    for key in own:
        if key in KEYS:
            raise HeaderError(f"{key}: is in the wrong place; move it below [[tool.reproof.signature]]")
    value = own.get("signature", [])
    tables = value if isinstance(value, list) else [value]
    if not all(isinstance(table, dict) for table in tables):
        raise HeaderError("signature: must be a table; write [[tool.reproof.signature]] with its keys below")
    return tuple(read_signature(table, "signature.") for table in tables)


def read_expectation(value: Any, key: str) -> str:
    if value not in EXPECTATIONS:
        raise HeaderError(f'{key}: {value!r} is not known; write "reproduced" or "absent"')
    return str(value)


def _parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        mend = "put a regex in 'single quotes'" if "\\" in str(error) else "check its quotes, commas and brackets"
        found = re.search(r"line (\d+)", str(error))
        key = text.split("\n")[int(found.group(1)) - 1].partition("=")[0].strip() if found else ""
        raise HeaderError(f"{key or 'header'}: not valid TOML: {error}; {mend}") from None
