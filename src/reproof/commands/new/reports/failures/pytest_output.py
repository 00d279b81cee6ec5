"""Finds the failures in pytest's long and short tracebacks.

A short entry is "grid.py:12: in split", and then its line. A long entry is the function's source with ">" before the
line, and ends in "grid.py:12:". The last entry also has the "E" lines, and a long one ends in "grid.py:12: ValueError".
"""

import re
from dataclasses import replace

from reproof.commands.new.reports.failures.lines import CHAIN_LINK, LogLine
from reproof.commands.new.reports.failures.reported import CLASS_NAME, ERROR_NAME, ReportedFailure, frame_of
from reproof.protocol.failure import Frame

_PLACE = re.compile(
    r"(?P<path>.{1,500}?\.p(?:y|yx|xi)):(?P<line>\d{1,9}):"
    r"(?: in (?P<function>[\w.<>]{1,200})| (?P<exception>[\w.]{1,100}))?"
)
_DEFINITION = re.compile(r"(?:async )?def (\w{1,200})\(")
_E_LINE = re.compile(r"E(?: ++(.*)|$)")
_EXCEPTION = re.compile(rf"(?P<name>{ERROR_NAME}(?=:|$)|{CLASS_NAME}(?=: |:$)|(?=assert ))(?:: ?)?(?P<message>.*)")


def pytest_failures_in(lines: list[LogLine]) -> list[ReportedFailure]:
    reader = _PytestReader()
    for line in lines:
        reader.read(line)
    return reader.failures


class _PytestReader:
    def __init__(self) -> None:
        self.failures: list[ReportedFailure] = []
        self._frames: list[Frame] = []
        self._function = ""  # of the long entry that is being read
        self._marked_line = ""  # its line after ">"
        self._is_in_a_message = False
        self._is_chained = False  # the next failure was raised while the last one was handled

    def read(self, line: LogLine) -> None:
        text = line.text.strip()
        e_line = _E_LINE.match(text)
        if e_line is None:
            self._is_in_a_message = False
            self._read_entry(text)
        elif self._is_in_a_message:
            self._continue_the_message(e_line[1] or "")
        else:
            self._read_exception(e_line[1] or "", line.number)

    def _read_exception(self, text: str, line_number: int) -> None:
        exception = _EXCEPTION.match(text)
        if exception is None:
            return
        if self._marked_line:  # its file is named only after the "E" lines
            self._frames.append(frame_of("", None, self._function, self._marked_line))
        failure = ReportedFailure(
            line=line_number,
            name=exception["name"] or "AssertionError",
            message=(exception["message"],) if exception["message"] else (),
            frames=tuple(self._frames),
            cause=self.failures[-1] if self._is_chained else None,
        )
        self.failures.append(failure)
        self._frames = []
        self._is_chained = False
        # What follows a rewritten assert is pytest's own explanation, and no part of the message.
        self._is_in_a_message = not text.startswith(("assert ", "AssertionError: assert "))

    def _continue_the_message(self, text: str) -> None:
        """A second line is kept only where the first is empty, or introduces it."""
        failure = self.failures[-1]
        is_introduced = len(failure.message) == 1 and failure.first_line.endswith(":")
        if text and (is_introduced or not failure.message):
            self.failures[-1] = replace(failure, message=(*failure.message, text))

    def _read_entry(self, text: str) -> None:
        if text.startswith("> "):
            self._marked_line = text[1:].strip()
        elif text.startswith(("___", "===")):  # another test starts
            self._frames = []
            self._end_entry()
        elif text.startswith("_ _ "):
            self._end_entry()
        elif definition := _DEFINITION.match(text):
            self._function = self._function or definition[1]
        elif ".p" in text and (place := _PLACE.fullmatch(text)):
            self._read_place(place)
        elif CHAIN_LINK.match(text):
            self._is_chained = bool(self.failures)
        elif text.strip("^~ ?") and self._frames and not self._frames[-1].source:
            self._frames[-1] = self._frames[-1]._replace(source=text)

    def _read_place(self, place: re.Match[str]) -> None:
        if place["function"]:
            frame = frame_of(place["path"], place["line"], place["function"])
        else:
            frame = frame_of(place["path"], place["line"], self._function, self._marked_line)
        if place["exception"] and self.failures:
            outer_frames = [outer for outer in self.failures[-1].frames if outer.path]
            self.failures[-1] = replace(self.failures[-1], frames=(*outer_frames, frame))
        else:
            self._frames.append(frame)
        self._end_entry()

    def _end_entry(self) -> None:
        self._function = ""
        self._marked_line = ""
