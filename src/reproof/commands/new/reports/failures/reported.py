"""A failure as a report shows it."""

import re
from dataclasses import dataclass

from reproof.protocol.failure import Frame

_MODULES = r"(?>(?:[A-Za-z_]\w{0,60}+\.(?:<locals>\.)?){0,12})"
_ERROR_ENDINGS = "Error|Exception|ExceptionGroup|Warning|Interrupt|SystemExit|StopIteration"
CLASS_NAME = rf"{_MODULES}[A-Za-z_]\w{{0,80}}+"
# A name that can only be an exception's, such as `KeyError` or `cv2.error`.
ERROR_NAME = rf"{_MODULES}(?:(?:_?[A-Z]\w{{0,80}}?)?(?:{_ERROR_ENDINGS})|(?<=\.)[a-z]{{0,8}}error)\b"

_QUOTES_A_TRACEBACK = re.compile(r"Caught \w+ in |[Ii]n user code:|-- Process \d+ terminated with|ray::")
_MISSING_PACKAGE = re.compile(r"No module named '?(\w+)(?![\w.])")
_LONGEST_CHAIN = 20


@dataclass(frozen=True)
class ReportedFailure:
    line: int  # of the report
    name: str = ""  # the class, as it was printed
    message: tuple[str, ...] = ()  # its first lines
    frames: tuple[Frame, ...] = ()  # outermost first
    signal: str | None = None
    cause: "ReportedFailure | None" = None  # the exception that came before this one in a chain
    carrier: "ReportedFailure | None" = None  # the exception whose message quotes this one, from another process
    was_survived: bool = False  # it was logged, and the program went on
    is_hearsay: bool = False  # it is told in prose, with no traceback or dump
    is_flattened: bool = False  # its line breaks are lost, so prose may follow the message
    is_rendered: bool = False  # Markdown may have eaten its * and __
    is_retyped: bool = False  # someone has edited it

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def first_line(self) -> str:
        return self.message[0] if self.message else ""

    @property
    def missing_package(self) -> str | None:
        """The module that it did not find, unless that is a part of a package."""
        missing = _MISSING_PACKAGE.match(self.first_line)
        return missing[1] if missing else None

    @property
    def is_carrier(self) -> bool:
        """Whether its message is another traceback, as when a DataLoader reports its worker's failure."""
        return bool(_QUOTES_A_TRACEBACK.search(self.first_line))

    def family(self) -> list["ReportedFailure"]:
        """This exception, its causes, and its carrier."""
        members = [self]
        cause = self.cause
        while cause and len(members) < _LONGEST_CHAIN:
            members.append(cause)
            cause = cause.cause
        if self.carrier:
            members.append(self.carrier)
        return members

    def is_shown_in(self, text: str) -> bool:
        return bool(self.name) and self.short_name in text and self.first_line[:30] in text


def frame_of(path: str, line: str | None, function: str | None, source: str = "") -> Frame:
    """A frame as a run would give it: with forward slashes, and no class before the function."""
    path = re.sub(r"\\+", "/", path.strip()).replace(".pyc", ".py")
    bare_function = (function or "").rpartition(".")[2]
    return Frame(path, int(line or 0), bare_function, source)
