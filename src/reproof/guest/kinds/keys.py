"""Checks the value of a header's key or a flag, and words the mistakes."""

import re
from typing import Any, Iterable, List


class HeaderError(ValueError):
    """A mistake in a header, as "key: what is wrong; the mend"."""


def read_text(value: Any, key: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise HeaderError(f"{key}: must be a string that is not empty; put it in quotes")
    return value


def read_regex(value: Any, key: str) -> str:
    try:
        return re.compile(read_text(value, key)).pattern
    except re.error as error:
        raise HeaderError(f"{key}: not a regex ({error}); put a \\ before a literal ( [ or *") from None


def read_reference(value: Any, key: str) -> str:
    if not re.search(r"^@\S|[=<>]|\.whl$", read_text(value, key)):
        raise HeaderError(f"{key}: {value!r} names no release; write name==1.2.3, or @REV for a commit")
    return str(value).strip()


def read_class(value: Any, key: str) -> str:
    if not all(part.isidentifier() for part in read_text(value, key).split(".")):
        raise HeaderError(f"{key}: {value!r} is not a class name; put the message under match")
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
