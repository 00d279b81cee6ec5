"""Takes off what terminals, editors and Markdown quotes put on a text."""

import re

# An escape character often arrives as a symbol for one.
_ESCAPES = re.compile(r"[\x1b␛\ufffd]\[[0-9;?]{0,40}[A-Za-z]|\x1b\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)")
_INVISIBLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\ufeff\ud800-\udfff]+")
_WIDE_SPACES = re.compile(r"[\xa0\u202f]")
_COMMENT = re.compile(r"\n<!--(?>.*?(?=-->|<!--|\Z))-->", re.DOTALL)  # a template's instructions and examples
_QUOTE = re.compile(r"^ {0,3}>(?!>>(?: |$|[a-zA-Z_])) ?", re.MULTILINE)  # not Python's prompt
_QUOTED = re.compile(rf"(?>(?:{_QUOTE.pattern}.*+\n){{1,1000}})+", re.MULTILINE)
_DEEPEST_QUOTE = 4


def clean(text: str) -> str:
    text = re.sub(r"\r\n?", "\n", text) + "\n"
    text = _WIDE_SPACES.sub(" ", _INVISIBLE.sub("", _ESCAPES.sub("", text)))
    text = _COMMENT.sub(lambda found: "\n" * found[0].count("\n"), "\n" + text)[1:]
    for _ in range(_DEEPEST_QUOTE):
        if re.search(r"\n {0,3}>", "\n" + text):  # far quicker than the search for whole quotes
            text = _QUOTED.sub(_unquote, text)
    return text


def is_example(before: str) -> bool:
    """Whether what follows this text is a template's "(e.g., Ubuntu 16.04)"."""
    return re.search(r"\(e\.g\.[^()\n]*+\Z", before) is not None


def _unquote(found: re.Match[str]) -> str:
    is_pytest_marker = found[0].startswith(">   ") and found[0].count("\n") == 1
    return found[0] if is_pytest_marker else _QUOTE.sub("", found[0])
