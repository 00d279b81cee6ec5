"""Finds a file's PEP 723 header and reads the part that both the harness and plain pytest need."""

import re
import signal
import sys
from typing import Any, Dict, Iterable, List, Mapping, Tuple

from .signature import Signature

EXPECTATIONS = ("reproduced", "absent")
_OPENING = re.compile(r"#\s*///\s*script\s*", re.IGNORECASE)
_CLOSING = re.compile(r"#\s*///\s*")
_WINDOWS_LACKS = ("SIGBUS", "SIGKILL", "SIGPIPE", "SIGSYS", "SIGTRAP")  # a header must open on every host


class HeaderError(ValueError):
    """A mistake in a header, as "key: what is wrong; the mend"."""


def read_table(source: str) -> Dict[str, Any]:
    """The header as TOML data; empty where the file has none."""
    lines = source.split("\n")
    openings = [number for number, line in enumerate(lines) if _OPENING.fullmatch(line)]
    if not openings:
        return {}
    if len(openings) > 1:
        raise HeaderError(f"line {openings[1] + 1}: a second '# /// script' header; merge the two")
    body = [""] * (openings[0] + 1)  # so that TOML's line numbers are the file's
    for line in lines[len(body) :]:
        if _CLOSING.fullmatch(line):
            return _parse_toml("\n".join(body))
        if line.strip() and not line.startswith("#"):
            break
        body.append(line[2:] if line.startswith("# ") else line[1:])
    raise HeaderError(f"line {openings[0] + 1}: the header is never closed; end it with the line '# ///'")


def read_signatures(value: Any) -> Tuple[Signature, ...]:
    tables = value if isinstance(value, list) else [value]
    if not all(isinstance(table, dict) for table in tables):
        raise HeaderError("signature: must be a table; write [[tool.reproof.signature]] with its keys below")
    return tuple(read_signature(table, "signature.") for table in tables)


def read_signature(table: Mapping[str, Any], prefix: str) -> Signature:
    """Check one signature, from a header (prefix "signature.") or from flags (prefix "--")."""
    refuse_unknown(table, Signature._fields, prefix)
    if not table:
        raise HeaderError("signature: is empty; give raises, match, where, signal or hang")
    for key, value in table.items():
        if key in ("signal", "hang") and len(table) > 1:
            raise HeaderError(f"{prefix}{key}: cannot be combined with other keys; make it a signature of its own")
        if key == "hang":
            read_positive(value, prefix + key, "seconds")
        elif not isinstance(value, str) or not value.strip():
            raise HeaderError(f"{prefix}{key}: must be a string that is not empty; put it in quotes")
        elif key == "raises" and not all(part.isidentifier() for part in value.split(".")):
            raise HeaderError(f"{prefix}raises: {value!r} is not a class name; put the message under match")
        elif key in ("match", "where"):
            try:
                re.compile(value)
            except re.error as error:
                raise HeaderError(f"{prefix}{key}: not a regex ({error}); put a \\ before a literal ( [ or *") from None
    if "signal" in table:
        return Signature(signal=_signal_name(table["signal"], prefix))
    return Signature(**table)


def read_expectation(value: Any) -> str:
    if value not in EXPECTATIONS:
        raise HeaderError(f'expect: {value!r} is not known; write "reproduced" or "absent"')
    return str(value)


def read_positive(value: Any, key: str, unit: str) -> float:
    if isinstance(value, bool) or not isinstance(value, (int, float)) or not 0 < value < float("inf"):
        raise HeaderError(f"{key}: {value!r} is not a number above 0; give {unit}, without quotes")
    return float(value)


def refuse_unknown(table: Iterable[str], known: Iterable[str], prefix: str) -> None:
    names = list(known)
    for key in table:
        if key not in names:
            raise HeaderError(f"{prefix}{key}: unknown key; {suggest(key, names)}")


def suggest(word: str, known: List[str]) -> str:
    import difflib

    close = difflib.get_close_matches(word.lower(), [name.lower() for name in known], n=1)
    if close:
        return f"did you mean {next(name for name in known if name.lower() == close[0])}?"
    return "choose from " + ", ".join(known) if known else "there are none"


def _signal_name(typed: str, prefix: str) -> str:
    name = typed.upper() if typed.upper().startswith("SIG") else "SIG" + typed.upper()
    if name in signal.Signals.__members__:
        return signal.Signals[name].name
    if name in _WINDOWS_LACKS:
        return name
    raise HeaderError(f"{prefix}signal: {typed!r} is not a signal; {suggest(name, list(signal.Signals.__members__))}")


def _parse_toml(text: str) -> Dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib  # pytest depends on it there
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        mend = "put a regex in 'single quotes'" if "\\" in str(error) else "check its quotes, commas and brackets"
        found = re.search(r"line (\d+)", str(error))
        key = text.split("\n")[int(found.group(1)) - 1].partition("=")[0].strip() if found else ""
        raise HeaderError(f"{key or 'header'}: not valid TOML: {error}; {mend}") from None
