"""Restores the lines that Python printed: without a logger's prefixes, and with one frame a line."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from reproof.commands.new.reports.failures.reported import ERROR_NAME

TRACEBACK_HEADING = re.compile(r"Traceback \(most recent call last\):?")
CHAIN_LINK = re.compile(
    r"During handling of the above exception, another exception occurred:?"
    r"|The above exception was the direct cause of the following exception:?"
)
# It captures the path, the line and the function. Markdown swallows `<module>`, and the source line then follows "in".
# So a name before ( [ or = is not taken for the function.
FRAME = re.compile(
    r"""File ["“]{1,2}([^"“”\n]{1,500}+)["”]{1,2}, line (\d{1,9}+)"""
    r"(?:,? in\b(?: (<[\w ]{1,30}>|[\w.]{1,200}+(?![(\[]| = |\w)))?)?"
)

_LONGEST_LINE = 4000  # characters that are kept of a line
_CLUE = re.compile(r"""Traceback|File \\?["“&~/]|Error|Exception|\.error|\.py:\d|most recent call|^E  """)
_REACH = 80  # lines around a clue that may belong to its traceback
_TIME = r"\d\d:\d\d:\d\d(?:[.,-]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?"
# torchrun's "[rank3]:", mpirun's "[1,0]<stderr>:" and Ray's "(Trainer pid=9)".
_PROCESS = r"\[(?:rank|default) ?\d{1,6}\]:?|\[\d{1,6},\d{1,6}\]<std\w{3}>:|\([^()]{0,60}pid=\d[^()]{0,60}\)"
_LOG_PREFIX = re.compile(
    rf"""(?:\ {{0,8}}(?:
        (?P<process>
            {_PROCESS.replace(" ", "[ ]")}
          | ^\d{{1,4}}:(?=\ |$)                                             # srun
          | ^[\w.-]{{1,60}}[-_]\d{{1,3}}\ {{1,40}}\|                        # docker compose
        )
      | [EWIF]\d{{4}}\ {_TIME}\ {{1,8}}\d{{1,20}}\ [^\]\ ]{{1,200}}\]       # glog
      | \[?(?:(?:\d{{4}}[-/])?\d\d[-/]\d\d[T\ ])?{_TIME}\]?:?(?:\ -(?=\ ))?
      | \[?(?:ERROR|WARNING|WARN|INFO|DEBUG|CRITICAL)\b\]?:?(?:\ -(?=\ ))?
      | \[?\w{{1,60}}\.py:\d{{1,6}}\]
      | \|(?=\ |$)                                                          # a column, or an exception group
    )\ ?){{1,10}}""",
    re.VERBOSE,
)
_COLOUR_OR_TAG = re.compile(r"(?:\\x1b|\\u001b|\\033|\^\[|#033)?\[\d{1,2}(?:;\d{1,3}){0,6}m|</?(?:pre|code|details|p)>")
_HTML_ENTITY = re.compile(r"&(?:quot|lt|gt|amp|#39|#x27);")
_JSON_ESCAPE_OR_END = re.compile(r"""\\([n"'\\])|(?<!: )["'](?:\s?}|, ["']\w++["']:|$)""")
_LINE_START = re.compile(rf"{TRACEBACK_HEADING.pattern}|{CHAIN_LINK.pattern}|{FRAME.pattern}")
_ERROR_START = re.compile(rf"(?<![\w.'\"(])(?<!raise )(?<!except )(?:{ERROR_NAME}(?:: |:?\s*+`?$)|\w++\.[\w.]++: )")
_DIGITS_TO_ZERO = str.maketrans("123456789", "0" * 9)


class LogLine(NamedTuple):
    number: int  # in the report
    text: str
    is_flattened: bool = False  # it was cut out of a longer line


def lines_by_process(text: str) -> list[list[LogLine]]:
    """The lines near a failure, for each process that wrote them."""
    by_process: dict[str, list[LogLine]] = defaultdict(list)
    learned_prefix = ""  # what stood before the last frame, with its digits as 0. It covers loggers that we don't know
    for number, printed in _printed_lines(text):
        process, line = _split_log_prefix(printed)
        if "File " in line:
            pieces = _split_flattened(line)
            if len(pieces) > 1:
                by_process[process] += (LogLine(number, piece[:_LONGEST_LINE], is_flattened=True) for piece in pieces)
                continue
            if frame := FRAME.search(line):
                learned_prefix = line[: frame.start()].rstrip().translate(_DIGITS_TO_ZERO)
        line = _without_prefix(line, learned_prefix)
        by_process[process].append(LogLine(number, _shortened(line)))
    return list(by_process.values())


def _printed_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each with the number of the report's line that it is in."""
    for number, pasted in _near_clues(text.split("\n")):
        for line in _unescaped(pasted).split("\n"):
            yield number, _COLOUR_OR_TAG.sub("", line).rstrip()


def _near_clues(lines: list[str]) -> Iterator[tuple[int, str]]:
    end = 0
    for index, line in enumerate(lines):
        if _CLUE.search(line):
            start = max(end, index - _REACH)
            end = index + _REACH
            yield from enumerate(lines[start:end], start + 1)


def _unescaped(line: str) -> str:
    """A whole traceback may be on one line, inside JSON or HTML."""
    if "&" in line and any(entity in line for entity in ("&quot;", "&lt;", "&#39;", "&#x27;")):
        line = _HTML_ENTITY.sub(lambda entity: html.unescape(entity[0]), line)
    if "\\n  File " in line:
        line = _JSON_ESCAPE_OR_END.sub(_json_character, line.rstrip())
    return line.replace("<br>", "\n")


def _json_character(escape: re.Match[str]) -> str:
    """The end of the JSON string counts as a line break."""
    return "\n" if escape[1] in ("n", None) else escape[1]


def _split_log_prefix(line: str) -> tuple[str, str]:
    """The label of the process that wrote the line, if it has one, and the line without its prefix."""
    prefix = _LOG_PREFIX.match(line)
    if prefix is None:
        return "", line
    return prefix["process"] or "", line[prefix.end() :]


def _without_prefix(line: str, prefix: str) -> str:
    if prefix and line[: len(prefix)].translate(_DIGITS_TO_ZERO) == prefix:
        return line[len(prefix) :].removeprefix(" ")
    return line


def _shortened(line: str) -> str:
    """Of a very long line, the part with the error is kept."""
    if len(line) <= _LONGEST_LINE:
        return line
    error = line.find("Error: ")
    start = error - 200 if error > _LONGEST_LINE // 2 else 0
    return line[start : start + _LONGEST_LINE]


def _split_flattened(line: str) -> list[str]:
    """The lines of a traceback that were joined into this one."""
    starts = list(_LINE_START.finditer(line))
    if not starts:
        return [line]
    if len(starts) == 1 and not line[starts[0].end() :].strip(" *`"):
        return [line]
    pieces = [line[: starts[0].start()]]
    ends = [start.start() for start in starts[1:]] + [len(line)]
    for start, end in zip(starts, ends, strict=True):
        rest = re.sub(_PROCESS, "", line[start.end() : end][:_LONGEST_LINE])
        pieces += [start[0], *_split_before_the_error(rest)]
    return [piece.strip() for piece in pieces if piece.strip()]


def _split_before_the_error(text: str) -> list[str]:
    error = _ERROR_START.search(text)
    if error is None:
        return [text]
    return [text[: error.start()], text[error.start() :]]
