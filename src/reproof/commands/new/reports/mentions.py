"""A failure as a report shows it."""

import re
from dataclasses import dataclass

from reproof.protocol.failure import Frame

LONGEST_LINE = 4000  # characters that are kept of a line in a traceback

_MODULES = r"(?>(?:[A-Za-z_]\w{0,60}+\.(?:<locals>\.)?){0,12})"
_ENDINGS = "Error|Exception|ExceptionGroup|Warning|Interrupt|SystemExit|StopIteration"
CLASS_NAME = rf"{_MODULES}[A-Za-z_]\w{{0,80}}+"
# A name that can only be an exception's.
ERROR_NAME = rf"{_MODULES}(?:(?:_?[A-Z]\w{{0,80}}?)?(?:{_ENDINGS})|(?<=\.)[a-z]{{0,8}}error)\b"


@dataclass(frozen=True)
class Mention:
    line: int  # of the report
    name: str = ""  # the class, as it was printed
    message: tuple[str, ...] = ()  # its first lines
    frames: tuple[Frame, ...] = ()  # outermost first
    signal: str | None = None
    earlier: "Mention | None" = None  # the exception that this one was raised from
    carrier: "Mention | None" = None  # the exception whose message quotes this one, from another process
    survived: bool = False  # it was logged, and the program went on
    hearsay: bool = False  # told in prose, with no traceback or dump
    run_on: bool = False  # its line breaks are lost, so prose may follow the message
    rendered: bool = False  # Markdown may have eaten its * and __
    retyped: bool = False  # someone has edited it

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    def family(self) -> list["Mention"]:
        """This one, and the nearest of those that Python printed with it."""
        members = [self]
        while (earlier := members[-1].earlier) and len(members) < 20:
            members.append(earlier)
        return [*members, self.carrier] if self.carrier else members


def frame(path: str, line: str | None, function: str | None, source: str = "") -> Frame:
    """In the guest's spelling: forward slashes, and no class before the function."""
    return Frame(
        re.sub(r"\\+", "/", path.strip()).replace(".pyc", ".py"),
        int(line or 0),
        (function or "").rpartition(".")[2],
        source,
    )
