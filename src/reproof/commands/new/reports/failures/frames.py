"""Reads the frames of one traceback, as Python, IPython and rich print them."""

import re
from dataclasses import dataclass, field

from reproof.commands.new.reports.failures.lines import FRAME, LogLine
from reproof.commands.new.reports.failures.reported import frame_of
from reproof.protocol.failure import Frame

# Carets, numbered lines of context, box drawing, and notices of frames that were left out.
DECORATION = re.compile(r"[\^~ ]++$|\d{1,9}(?: |$)|\(\.\.\.\)|\.\.\.<|[│└╭╰]|\[Previous line|\[\.\.\. skip|\d++ frames")

# Each of these three captures a path, a line number and a function.
_FUNCTION = r"([\w.<>]{1,200}+)"
_IPYTHON_FRAME = re.compile(
    rf"(?:File |(?=Cell In|Input In))(.{{1,500}}?)(?::|, line |(?=, in <))(\d{{0,9}})(?:, in {_FUNCTION}.*|$)"
)
_OLD_IPYTHON_FRAME = re.compile(
    r"\[?(<ipython-input[\w-]{1,40}>|(?:[~/.]|\w:|\w++[/\\]).{0,500}?\.p(?:y|yx|xi)c?)(?:\]\(\S{1,200}?\))?()"
    rf" in {_FUNCTION}(?:[( ].*|$)"
)
_RICH_FRAME = re.compile(rf"(.{{1,500}}?):(\d{{1,9}}) ?in ?{_FUNCTION}")
_RICH_SOURCE = re.compile(r"[❱╭╰]|\d++ ")
_IPYTHON_ARROW = re.compile(r"-{0,8}-> {0,4}\d{1,9} (.*)")
_TRAILING_CARETS = re.compile(r" [\^~ ]{3,}+$")


@dataclass
class OpenTraceback:
    """A traceback whose exception has not been read yet."""

    announced_class: str = ""  # IPython names the class before the frames
    was_survived: bool = False
    frames: list[Frame] = field(default_factory=list)
    source_lines: list[str] = field(default_factory=list)  # below the last frame
    stray_lines: int = 0  # below the last frame, and not indented: prose, perhaps
    shows_context: bool = False  # IPython and rich show the lines around each frame's own
    is_indented: bool = False
    has_markdown_marks: bool = False  # it still has a ** or a __, so Markdown has not rendered it
    is_retyped: bool = False
    is_box_closed: bool = False  # rich prints the exception next
    _boxed_text: str = ""  # rich wraps a frame over several lines

    @property
    def last_source(self) -> str:
        return self.frames[-1].source if self.frames else ""

    @property
    def may_be_rendered(self) -> bool:
        return not (self.is_indented or self.shows_context or self.has_markdown_marks)

    def read_frame(self, line: LogLine) -> bool:
        """Take the line if it is a frame or a part of rich's box, and say whether it was."""
        text = line.text.strip()
        if frame := FRAME.search(text):
            self._read_pythons_frame(frame, line)
        elif text.startswith("╰"):
            self.is_box_closed = True
        elif text.startswith("│"):
            self._read_boxed(text.strip("│ "))
        elif frame := _IPYTHON_FRAME.match(text) or _OLD_IPYTHON_FRAME.match(text):
            self._add(frame)
            self.shows_context = True
        else:
            return False
        return True

    def read_source(self, line: LogLine) -> None:
        """Take a line below the last frame."""
        text = line.text.strip()
        if "**" in text or "__" in text:
            self.has_markdown_marks = True
        if arrow := _IPYTHON_ARROW.match(text):
            self._set_source(self.last_source or arrow[1])
        elif text.startswith("#"):
            self.is_retyped = True  # Python never shows a comment as a frame's line
        elif not DECORATION.match(text) and not text.startswith("```"):
            if not line.text[0].isspace():
                self.stray_lines += 1
            if not self.shows_context:
                self._add_source_line(_TRAILING_CARETS.sub("", text) if line.is_flattened else text)

    def _read_pythons_frame(self, frame: re.Match[str], line: LogLine) -> None:
        after_the_number = frame[0][frame.end(2) - frame.start() :]
        if after_the_number.startswith(" in "):  # faulthandler's frames have no comma there, and belong to a crash
            return
        self._add(frame)
        if line.text[0].isspace():
            self.is_indented = True
        if "__" in frame[0]:
            self.has_markdown_marks = True

    def _read_boxed(self, text: str) -> None:
        if not text or _RICH_SOURCE.match(text):
            self._boxed_text = ""
            return
        self._boxed_text = (self._boxed_text + text)[-800:]
        if frame := _RICH_FRAME.match(self._boxed_text):
            self._add(frame)
            self.shows_context = True

    def _add(self, frame: re.Match[str]) -> None:
        self.frames.append(frame_of(*frame.groups()))
        self.source_lines = []
        self.stray_lines = 0

    def _add_source_line(self, text: str) -> None:
        self.source_lines.append(text)
        first = self.source_lines[0]
        # Where several lines follow a frame, the first may be another process's.
        is_this_frames = len(self.source_lines) == 1 or first.startswith(("raise ", "assert "))
        self._set_source(first if is_this_frames else "")

    def _set_source(self, source: str) -> None:
        self.frames[-1] = self.frames[-1]._replace(source=source.strip())
