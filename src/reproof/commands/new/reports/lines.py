"""Restores the lines that Python printed: without a logger's prefixes, and one frame a line."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from reproof.commands.new.reports.mentions import ERROR_NAME, LONGEST_LINE

HEADING = re.compile(r"Traceback \(most recent call last\):?")
LINK = re.compile(
    r"During handling of the above exception, another exception occurred:?"
    r"|The above exception was the direct cause of the following exception:?"
)
# A name before ( . [ or = starts the source line: Markdown has swallowed the <module> before it.
FRAME = re.compile(
    r"""File ["“]{1,2}([^"“”\n]{1,500}+)["”]{1,2}, line (\d{1,9}+)"""
    r"(?:,? in\b(?: (<[\w ]{1,30}>|[\w.]{1,200}+(?![(\[]| = |\w)))?)?"
)

_CLUE = re.compile(r"""Traceback|File \\?["“&~/]|Error|Exception|\.error|\.py:\d|most recent call|^E  """)
_REACH = 80  # lines around a clue that may belong to its traceback
_TIME = r"\d\d:\d\d:\d\d(?:[.,-]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?"
_PROCESS = r"\[(?:rank|default) ?\d{1,6}\]:?|\[\d{1,6},\d{1,6}\]<std\w{3}>:|\([^()]{0,60}pid=\d[^()]{0,60}\)"
_PREFIX = re.compile(
    rf"""(?:\ {{0,8}}(?:
        (?P<process>{_PROCESS.replace(" ", "[ ]")}|^\d{{1,4}}:(?=\ |$)|^[\w.-]{{1,60}}[-_]\d{{1,3}}\ {{1,40}}\|)
      | [EWIF]\d{{4}}\ {_TIME}\ {{1,8}}\d{{1,20}}\ [^\]\ ]{{1,200}}\]
      | \[?(?:(?:\d{{4}}[-/])?\d\d[-/]\d\d[T\ ])?{_TIME}\]?:?(?:\ -(?=\ ))?
      | \[?(?:ERROR|WARNING|WARN|INFO|DEBUG|CRITICAL)\b\]?:?(?:\ -(?=\ ))?
      | \[?\w{{1,60}}\.py:\d{{1,6}}\]
      | \|(?=\ |$)
    )\ ?){{1,10}}""",
    re.VERBOSE,
)
_MARKUP = re.compile(r"(?:\\x1b|\\u001b|\\033|\^\[|#033)?\[\d{1,2}(?:;\d{1,3}){0,6}m|</?(?:pre|code|details|p)>")
_BREAKS = re.compile(rf"{HEADING.pattern}|{LINK.pattern}|{FRAME.pattern}")
_GLUED_ERROR = re.compile(rf"(?<![\w.'\"(])(?<!raise )(?<!except )(?:{ERROR_NAME}(?:: |:?\s*+`?$)|\w++\.[\w.]++: )")
_DIGITS = str.maketrans("123456789", "0" * 9)


class Line(NamedTuple):
    number: int
    text: str
    run_on: bool = False  # it was cut out of a longer line


def streams(text: str) -> list[list[Line]]:
    """The lines near a failure, for each process that wrote them."""
    by_process: dict[str, list[Line]] = defaultdict(list)
    learned = ""  # a prefix that no pattern here knows, but that the last frame had
    for number, raw in _near_clues(text.split("\n")):
        for escaped in _unescaped(raw):
            process, line = "", _MARKUP.sub("", escaped).rstrip()
            if prefix := _PREFIX.match(line):
                process, line = prefix["process"] or "", line[prefix.end() :]
            pieces = _pieces(line) if "File " in line else []
            if len(pieces) > 1:
                by_process[process] += (Line(number, piece[:LONGEST_LINE], True) for piece in pieces)
                continue
            if pieces and (found := FRAME.search(line)):
                learned = line[: found.start()].rstrip().translate(_DIGITS)
            if learned and line[: len(learned)].translate(_DIGITS) == learned:
                line = line[len(learned) :].removeprefix(" ")
            if len(line) > LONGEST_LINE and (place := line.find("Error: ")) > LONGEST_LINE // 2:
                line = line[place - 200 :]
            by_process[process].append(Line(number, line[:LONGEST_LINE]))
    return list(by_process.values())


def _near_clues(lines: list[str]) -> Iterator[tuple[int, str]]:
    done = 0
    for clue in (index for index, found in enumerate(map(_CLUE.search, lines)) if found):
        start, done = max(done, clue - _REACH), clue + _REACH
        yield from enumerate(lines[start:done], start + 1)


def _unescaped(line: str) -> list[str]:
    """A traceback inside JSON or HTML."""
    if "&" in line and ("&quot;" in line or "&lt;" in line or "&#39;" in line or "&#x27;" in line):
        line = re.sub(r"&(?:quot|lt|gt|amp|#39|#x27);", lambda found: html.unescape(found[0]), line)
    if "\\n  File " in line:
        line = re.sub(r"""\\([n"'\\])|(?<!: )["'](?:\s?}|, ["']\w++["']:|$)""", _decoded, line.rstrip())
    return line.replace("<br>", "\n").split("\n")


def _decoded(found: re.Match[str]) -> str:
    return "\n" if found[1] in ("n", None) else found[1]


def _pieces(line: str) -> list[str]:
    """The lines that were joined into this one."""
    breaks = list(_BREAKS.finditer(line))
    if not breaks or (len(breaks) == 1 and not line[breaks[0].end() :].strip(" *`")):
        return [line]
    pieces = [line[: breaks[0].start()]]
    for found, following in zip(breaks, [*(each.start() for each in breaks[1:]), len(line)], strict=True):
        rest = re.sub(_PROCESS, "", line[found.end() : following][:LONGEST_LINE])
        error = _GLUED_ERROR.search(rest)
        pieces += [found[0], rest[: error.start()], rest[error.start() :]] if error else [found[0], rest]
    return [piece.strip() for piece in pieces if piece.strip()]
