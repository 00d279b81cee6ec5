"""Finds the exceptions in the output of one process: at the end of a traceback, or alone."""

import re
from dataclasses import replace

from reproof.commands.new.reports import prose
from reproof.commands.new.reports.failures.frames import DECORATION, OpenTraceback
from reproof.commands.new.reports.failures.lines import CHAIN_LINK, TRACEBACK_HEADING, LogLine
from reproof.commands.new.reports.failures.reported import CLASS_NAME, ERROR_NAME, ReportedFailure

_LAST_LINE = re.compile(rf"(?P<name>{CLASS_NAME})(?:\(\w{{1,80}}\))?(?:(?P<colon>:)(?: (?P<message>.*)|$)|$)", re.ASCII)
_LONE_ERROR = re.compile(rf"(?<![\w.])(?<!except )(?P<name>{ERROR_NAME})[:：] ?(?P<message>\S.*)", re.ASCII)
_ERROR_NAME = re.compile(ERROR_NAME)
_CAMEL_CASE = re.compile(r"(?:[A-Z][a-z]{2,}){2,}")
_SURVIVED = re.compile(r"(?i)Exception ignored|--- Logging error|\b(?:retry|retrying|ignoring|falling back)\b")
_NOT_A_MESSAGE = re.compile(r"[-=_#`~]{3}|#|</?details|Traceback|File ")
_MOST_STRAY_LINES = 4  # after more, a traceback counts as cut short


def exceptions_in(lines: list[LogLine]) -> list[ReportedFailure]:
    reader = _TracebackReader(lines)
    for index, line in enumerate(lines):
        if line.text.strip():
            reader.read(index)
    return reader.exceptions


class _TracebackReader:
    def __init__(self, lines: list[LogLine]) -> None:
        self.exceptions: list[ReportedFailure] = []
        self._lines = lines
        self._traceback = OpenTraceback()
        self._is_chained = False  # the next exception was raised while the last one was handled

    def read(self, index: int) -> None:
        line = self._lines[index]
        if CHAIN_LINK.search(line.text):
            self._traceback = OpenTraceback()
            self._is_chained = bool(self.exceptions)
        elif TRACEBACK_HEADING.search(line.text):
            was_survived = bool(_SURVIVED.search(f"{self._line_above(index)} {line.text}"))
            self._traceback = OpenTraceback(announced_class=line.text.split()[0], was_survived=was_survived)
        elif self._traceback.read_frame(line):
            return
        elif exception := self._ending_exception(index) or self._lone_exception(index):
            self._add(exception)
        elif self._traceback.frames:
            self._traceback.read_source(line)
            if self._traceback.stray_lines > _MOST_STRAY_LINES:
                self._traceback = OpenTraceback()

    def _add(self, exception: ReportedFailure) -> None:
        previous = self.exceptions[-1] if self.exceptions else None
        if previous and self._is_chained:
            exception = replace(exception, cause=previous, carrier=previous.carrier)
        elif previous and previous.is_carrier and exception.frames and not exception.is_carrier:
            exception = replace(exception, carrier=previous)
        self.exceptions.append(exception)
        self._traceback = OpenTraceback()
        self._is_chained = False

    def _ending_exception(self, index: int) -> ReportedFailure | None:
        """The exception of the open traceback, if this line has it."""
        line = self._lines[index]
        traceback = self._traceback
        if not (traceback.frames or traceback.announced_class):
            return None
        text = line.text.strip()
        last_line = _LAST_LINE.match(text.removesuffix("```")) or _LAST_LINE.match(text.strip("`*"))
        if last_line is None or not _names_a_class(last_line, traceback):
            return None
        # IPython prints "AssertionError:" for an assert with no message, and what follows is not its message.
        may_have_no_message = traceback.shows_context and traceback.last_source.startswith("assert ")
        may_go_on = last_line["colon"] and not line.is_flattened and not may_have_no_message
        return ReportedFailure(
            line=line.number,
            name=last_line["name"],
            message=_message(last_line["message"] or "", self._lines_below(index) if may_go_on else []),
            frames=tuple(traceback.frames),
            was_survived=traceback.was_survived,
            is_flattened=line.is_flattened,
            is_rendered=traceback.may_be_rendered,
            is_retyped=traceback.is_retyped,
        )

    def _lone_exception(self, index: int) -> ReportedFailure | None:
        """An exception with no traceback above it, perhaps in mid-sentence."""
        line = self._lines[index]
        error = self._lone_error_in(line.text.strip())
        if error is None or self._line_above(index).strip() == "Raises:":  # a docstring lists exceptions so
            return None
        words_before = error.string[: error.start()].strip()
        message = prose.inside_its_quotes(error["message"], words_before)
        is_in_prose = bool(words_before)
        return ReportedFailure(
            line=line.number,
            name=error["name"],
            message=_message(message, [] if is_in_prose else self._lines_below(index)),
            is_hearsay=True,
            is_flattened=is_in_prose or line.is_flattened,
            is_retyped=is_in_prose,
        )

    def _lone_error_in(self, text: str) -> re.Match[str] | None:
        traceback = self._traceback
        if traceback.frames and not traceback.source_lines and not traceback.shows_context:
            return None  # this is the last frame's source, which may quote an error
        if "rror" not in text and "Exception" not in text:  # this is far quicker than the regex
            return None
        error = _LONE_ERROR.search(text)
        if error is None or DECORATION.match(text):
            return None
        if error["name"] == "Error" or error["name"].endswith("Warning"):
            return None
        return error

    def _line_above(self, index: int) -> str:
        return self._lines[index - 1].text if index else ""

    def _lines_below(self, index: int) -> list[str]:
        return [line.text.strip() for line in self._lines[index + 1 : index + 3]]


def _names_a_class(last_line: re.Match[str], traceback: OpenTraceback) -> bool:
    """Whether a line that reads "Name: text" ends the traceback. "Note: it worked last week" does not."""
    name = last_line["name"]
    short_name = name.rpartition(".")[2]
    follows_directly = not traceback.stray_lines
    if _ERROR_NAME.fullmatch(name):
        # A warning that follows other output was only printed, and did not end the traceback.
        return not name.endswith("Warning") or follows_directly or not traceback.is_indented
    if not traceback.frames:
        return False
    if traceback.is_box_closed and follows_directly and last_line["colon"] and name[0].isupper():
        return True
    if name == traceback.announced_class or re.match(rf"raise (?:[\w.]+\.)?{short_name}\b", traceback.last_source):
        return True
    if "." in name:
        return short_name[0].isupper() or bool(last_line["colon"] and traceback.source_lines)
    return traceback.is_indented and follows_directly and bool(_CAMEL_CASE.fullmatch(name))


def _message(first_line: str, lines_below: list[str]) -> tuple[str, ...]:
    """The first line, and the next one where the first is empty or only introduces it."""
    first_line = first_line.strip()
    if not first_line:
        next_line = next(filter(None, lines_below), "")
        return (next_line,) if _may_be_a_message(next_line) else ()
    if first_line.endswith(":") and lines_below and _may_be_a_message(lines_below[0]):
        return first_line, lines_below[0]
    return (first_line,)


def _may_be_a_message(line: str) -> bool:
    return bool(line) and not _NOT_A_MESSAGE.match(line)
