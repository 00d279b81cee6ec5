"""Finds the stretches of a report that may be Python or its output: in fences, in sessions, indented or bare."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from reproof.commands.new.reports.code.parsing import unfenced_script
from reproof.commands.new.reports.code.steps import PROMPT

PROMPT_OR_IMPORT = re.compile(
    r"^[ \t]{0,8}(?:>>> ?\w|In ?\[\d{1,5}\]:|import [A-Za-z_]|from [\w.]{1,200} import )", re.MULTILINE
)

_OPENING_FENCE = re.compile(
    r"^[ \t]{0,12}(?:[-*] |\d\. )?(?P<marks>`{3,20}+|~{3,20}+)[ \t]{0,4}(?P<label>[^`\n]{0,200}+)$", re.MULTILINE
)
_ASSIGNMENT_OR_CALL = r"(?:^|(?<=\n\n) {4})[\w.]{1,60}+(?:(?:, \w{1,30}+)? = |\()"
_UNFENCED_START = re.compile(rf"{PROMPT_OR_IMPORT.pattern}|{_ASSIGNMENT_OR_CALL}", re.MULTILINE)
_FRAME_OR_BLOCK_HEAD = re.compile(r", line \d|\.py:\d|^\s*(?:def|class|try|if)\b.*:$")
# Code after `python -c`, or with both of its fences on one line.
_ONE_LINER = re.compile(r"""(```|["'])(?:(?<=`)|(?<=-c .))(?P<code>(?:import|from) [^\n]{1,1000}?)\1""")
_CALL_IN_A_SENTENCE = re.compile(
    r"`([\w.]{1,60}+\([^`\n]{1,300}+)`(?= (?:raises|throws|fails|crashes|returns|gives|prints))"
)
_MOST_FENCES = 200
_MOST_INLINE = 5
_MOST_BETWEEN_FENCES = 20
_LONGEST_UNFENCED = 20_000  # characters


class TextStretch(NamedTuple):
    start: int
    end: int
    content: str
    is_fenced: bool = True
    language: str = ""  # what its fence says


def stretches_in(text: str) -> Iterator[TextStretch]:
    for one_liner in itertools.islice(_ONE_LINER.finditer(text), _MOST_INLINE):
        yield TextStretch(one_liner.start(), one_liner.end(), one_liner["code"])
    position = 0
    for _ in range(_MOST_FENCES):
        opening = _OPENING_FENCE.search(text, position)
        if opening is None:
            yield from _unfenced(text, position, len(text))
            return
        yield from _unfenced(text, position, opening.start())
        fenced = _fenced(text, opening)
        yield fenced
        position = fenced.end


def calls_in_sentences(text: str) -> Iterator[TextStretch]:
    """As in "`cut(30, 7)` raises an error"."""
    for call in itertools.islice(_CALL_IN_A_SENTENCE.finditer(text[:20_000]), _MOST_INLINE):
        yield TextStretch(call.start(), call.end(), call[1])


def _fenced(text: str, opening: re.Match[str]) -> TextStretch:
    """A fence that is never closed runs to the end."""
    closing = re.compile(rf"{opening['marks']}[ \t]{{0,80}}$", re.MULTILINE).search(text, opening.end())
    content_end, end = closing.span() if closing else (len(text), len(text))
    content = text[opening.end() + 1 : content_end]
    label = opening["label"].strip()
    if PROMPT_OR_IMPORT.match(label):  # the code starts on the fence's line
        return TextStretch(opening.start(), end, f"{label}\n{content}")
    language = re.split(r"[\s{]", label.lower())[0]
    return TextStretch(opening.start(), end, content, language=language)


def _unfenced(text: str, position: int, end: int) -> Iterator[TextStretch]:
    for _ in range(_MOST_BETWEEN_FENCES):
        first_words = _UNFENCED_START.search(text, position, end)
        if first_words is None:
            return
        start = first_words.start()
        position = first_words.end()
        line_above = text[max(0, start - 300) : start].rstrip().rpartition("\n")[2]
        if _FRAME_OR_BLOCK_HEAD.search(line_above):  # it is a line of a traceback, or the middle of some code
            continue
        content, length = _unfenced_content(text[start : min(end, start + _LONGEST_UNFENCED)])
        position = max(position, start + length)
        yield TextStretch(start, position, content, is_fenced=False)


def _unfenced_content(text: str) -> tuple[str, int]:
    """The text as far as it may belong to the code at its start, and how much of that surely does."""
    indent = text[: len(text) - len(text.lstrip())]
    if indent:
        text = re.split(rf"\n(?!{indent}|\s*\n)", text, maxsplit=1)[0]
    if PROMPT.match(text):
        session = re.split(r"\n\n#{2,6} ", text, maxsplit=1)[0]
        return session, len(session)
    if indent:
        return text, len(text)
    return text, len(unfenced_script(text))
