"""Finds exceptions and their frames, as Python, IPython and rich print them."""

import re
from dataclasses import dataclass, field, replace

from reproof.commands.new.reports.lines import FRAME, HEADING, LINK, Line
from reproof.commands.new.reports.mentions import CLASS_NAME, ERROR_NAME, Mention, frame
from reproof.protocol.failure import Frame

_FUNCTION = r"([\w.<>]{1,200}+)"
# Each alternative captures a path, a line number and a function.
_NOTEBOOK_FRAMES = re.compile(
    rf"(?:File |(?=Cell In|Input In))(.{{1,500}}?)(?::|, line |(?=, in <))(\d{{0,9}})(?:, in {_FUNCTION}.*|$)"
    rf"|\[?(<ipython-input[\w-]{{1,40}}>|(?:[~/.]|\w:|\w++[/\\]).{{0,500}}?\.p(?:y|yx|xi)c?)(?:\]\(\S{{1,200}}?\))?()"
    rf" in {_FUNCTION}(?:[( ].*|$)"
)
_BOXED_FRAME = re.compile(rf"(.{{1,500}}?):(\d{{1,9}}) ?in ?{_FUNCTION}")
_ARROW = re.compile(r"-{0,8}-> {0,4}\d{1,9} (.*)")
_DECORATION = re.compile(
    r"[\^~ ]++$|\d{1,9}(?: |$)|\(\.\.\.\)|\.\.\.<|[│└╭╰]|\[Previous line|\[\.\.\. skip|\d++ frames"
)
_RAISED = re.compile(rf"({CLASS_NAME})(?:\(\w{{1,80}}\))?(?:(:)(?: (.*)|$)|$)", re.ASCII)
_TOLD = re.compile(rf"(?<![\w.])(?<!except )({ERROR_NAME})[:：] ?(\S.*)", re.ASCII)
_ERROR_NAME = re.compile(ERROR_NAME)
_CARRIER = re.compile(r"Caught \w+ in |[Ii]n user code:|-- Process \d+ terminated with|ray::")
_SURVIVED = re.compile(r"Exception ignored|--- Logging error|\b(?:retry|retrying|ignoring|falling back)\b", re.I)
_NOT_A_MESSAGE = re.compile(r"[-=_#`~]{3}|#|</?details|Traceback|File ")
_PATIENCE = 4  # unindented lines that are no part of a traceback, after which it counts as cut short


@dataclass
class _Traceback:
    """A traceback that has been read in part."""

    frames: list[Frame] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)  # the lines below the last frame
    announced: str = ""  # IPython names the class first
    boxed: str = ""  # rich wraps a frame over several lines
    box_closed: bool = False  # the exception comes next
    strays: int = 0
    notebook: bool = False
    indented: bool = False
    marks_kept: bool = False
    retyped: bool = False
    survived: bool = False

    def add(self, new: Frame) -> None:
        self.frames.append(new)
        self.sources, self.strays = [], 0

    def set_source(self, source: str) -> None:
        self.frames[-1] = self.frames[-1]._replace(source=source.strip())


def exceptions_in(lines: list[Line]) -> list[Mention]:
    """The exceptions in the output of one process."""
    found: list[Mention] = []
    current, linked = _Traceback(), False
    for index, line in enumerate(lines):
        if not (text := line.text.strip()):
            continue
        if LINK.search(text):
            current, linked = _Traceback(), bool(found)
        elif HEADING.search(text):
            before = " ".join(each.text for each in lines[max(0, index - 1) : index + 1])
            current = _Traceback(announced=text.split()[0], survived=bool(_SURVIVED.search(before)))
        elif _read_frame(current, line):
            pass
        elif mention := _raised(current, lines, index):
            found.append(_related(mention, found[-1], linked) if found else mention)
            current, linked = _Traceback(), False
        elif current.frames:
            _read_source(current, line)
            current = _Traceback() if current.strays > _PATIENCE else current
    return found


def _read_frame(current: _Traceback, line: Line) -> bool:
    text = line.text.strip()
    if found := FRAME.search(text):
        if not found[0].startswith(" in ", found.end(2) - found.start()):  # faulthandler prints "line 3 in f"
            current.add(frame(found[1], found[2], found[3]))
            current.indented |= line.text[0].isspace()
            current.marks_kept |= "__" in found[0]
        return True
    if text.startswith("╰"):
        current.box_closed = True
        return True
    if text.startswith("│"):
        inner = text.strip("│ ")
        current.boxed = "" if not inner or re.match(r"[❱╭╰]|\d++ ", inner) else (current.boxed + inner)[-800:]
        if found := _BOXED_FRAME.match(current.boxed):
            current.add(frame(found[1], found[2], found[3]))
            current.notebook = True
        return True
    if found := _NOTEBOOK_FRAMES.match(text):
        current.add(frame(*(found.groups()[:3] if found[1] else found.groups()[3:])))
        current.notebook = True
        return True
    return False


def _read_source(current: _Traceback, line: Line) -> None:
    text = line.text.strip()
    current.marks_kept |= "**" in text or "__" in text
    if arrow := _ARROW.match(text):
        current.set_source(current.frames[-1].source or arrow[1])
    elif text.startswith("#"):
        current.retyped = True  # Python never shows a comment as a frame's line
    elif not _DECORATION.match(text) and not text.startswith("```"):
        current.strays += not line.text[0].isspace()
        if not current.notebook:
            current.sources.append(re.sub(r" [\^~ ]{3,}+$", "", text) if line.run_on else text)
            # Of several lines, the first may be another process's.
            alone = len(current.sources) == 1 or current.sources[0].startswith(("raise ", "assert "))
            current.set_source(current.sources[0] if alone else "")


def _raised(current: _Traceback, lines: list[Line], index: int) -> Mention | None:
    line = lines[index]
    text = line.text.strip()
    found = _RAISED.match(text.removesuffix("```")) or _RAISED.match(text.strip("`*"))
    if found and (current.frames or current.announced) and _is_class(found, current):
        is_assert = bool(current.frames) and current.frames[-1].source.startswith("assert ")
        goes_on = bool(found[2]) and not line.run_on and not (current.notebook and is_assert)
        return Mention(
            line=line.number,
            name=found[1],
            message=_message(found[3] or "", lines[index + 1 : index + 4] if goes_on else []),
            frames=tuple(current.frames),
            survived=current.survived,
            run_on=line.run_on,
            rendered=not (current.indented or current.notebook or current.marks_kept),
            retyped=current.retyped,
        )
    if current.frames and not current.sources and not current.notebook:
        return None  # a source line may quote an error
    if ("rror" in text or "Exception" in text) and (told := _TOLD.search(text)):
        is_docstring = index > 0 and lines[index - 1].text.strip() == "Raises:"
        if not (is_docstring or told[1] == "Error" or told[1].endswith("Warning") or _DECORATION.match(text)):
            return _told(told, line, lines[index + 1 : index + 4])
    return None


def _is_class(found: re.Match[str], current: _Traceback) -> bool:
    """Whether a line that reads "Name: text" ends the traceback, and is not source or prose."""
    name, last = found[1], found[1].rpartition(".")[2]
    if _ERROR_NAME.fullmatch(name):
        return not name.endswith("Warning") or not current.strays or not current.indented
    if not current.frames:
        return False
    if current.box_closed and not current.strays and found[2] and name[0].isupper():
        return True
    if name == current.announced or re.match(rf"raise (?:[\w.]+\.)?{last}\b", current.frames[-1].source):
        return True
    if "." in name:
        return last[0].isupper() or (bool(found[2]) and bool(current.sources))
    return current.indented and not current.strays and re.fullmatch(r"(?:[A-Z][a-z]{2,}){2,}", name) is not None


def _told(told: re.Match[str], line: Line, following: list[Line]) -> Mention:
    """An exception with no traceback above it, perhaps in mid-sentence."""
    before, message = told.string[: told.start()], told[2]
    for opening, closing in ("``", '""', "“”", "「」", ("**", "**")):
        if before.rstrip().endswith(opening):
            message = message.partition(closing)[0]
    in_prose = bool(before.strip())
    return Mention(
        line=line.number,
        name=told[1],
        message=_message(message, [] if in_prose else following),
        hearsay=True,
        run_on=in_prose or line.run_on,
        retyped=in_prose,
    )


def _message(first: str, following: list[Line]) -> tuple[str, ...]:
    """The first line, and the next one where the first only introduces it."""
    first, rest = first.strip(), [each.text.strip() for each in following]
    nearest = next((text for text in rest[: 1 if first else 2] if text), "")
    if (not first or first.endswith(":")) and nearest and not _NOT_A_MESSAGE.match(nearest):
        return (first, nearest) if first else (nearest,)
    return (first,) if first else ()


def _related(mention: Mention, previous: Mention, linked: bool) -> Mention:
    if linked:
        return replace(mention, earlier=previous, carrier=previous.carrier)
    if is_carrier(previous) and not is_carrier(mention) and mention.frames:
        return replace(mention, carrier=previous)
    return mention


def is_carrier(mention: Mention) -> bool:
    """Whether its message is another traceback."""
    return bool(mention.message and _CARRIER.search(mention.message[0]))
