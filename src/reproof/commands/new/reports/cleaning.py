"""Takes off what terminals, editors and Markdown quotes put on a text."""

import re

# An escape character often arrives as a symbol for one.
_ESCAPES = re.compile(r"[\x1b␛\ufffd]\[[0-9;?]{0,40}[A-Za-z]|\x1b\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)")
_INVISIBLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\ufeff\ud800-\udfff]+")
_HARD_SPACES = re.compile(r"[\xa0\u202f]")
_HTML_COMMENT = re.compile(r"\n<!--(?>.*?(?=-->|<!--|\Z))-->", re.DOTALL)
_QUOTE_MARK = re.compile(r"^ {0,3}>(?!>>(?: |$|[a-zA-Z_])) ?", re.MULTILINE)  # but not Python's prompt
_QUOTED_LINES = re.compile(rf"(?>(?:{_QUOTE_MARK.pattern}.*+\n){{1,1000}})+", re.MULTILINE)
_DEEPEST_QUOTE = 4


def clean(text: str) -> str:
    """Each line keeps its number, so that a note can point at it."""
    text = re.sub(r"\r\n?", "\n", text) + "\n"
    text = _ESCAPES.sub("", text)
    text = _INVISIBLE.sub("", text)
    text = _HARD_SPACES.sub(" ", text)
    text = _without_html_comments(text)
    for _ in range(_DEEPEST_QUOTE):
        if re.search(r"\n {0,3}>", "\n" + text):  # this is far quicker than the search for whole quotes
            text = _QUOTED_LINES.sub(_unquoted, text)
    return text


def _without_html_comments(text: str) -> str:
    """An issue template keeps its instructions and examples in them."""
    return _HTML_COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), "\n" + text)[1:]


def _unquoted(quote: re.Match[str]) -> str:
    lines = quote[0]
    is_pytests_marker = lines.startswith(">   ") and lines.count("\n") == 1
    return lines if is_pytests_marker else _QUOTE_MARK.sub("", lines)
