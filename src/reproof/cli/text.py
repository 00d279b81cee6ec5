"""Plain lines for a terminal or an issue. Text from a repro stays text."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from reproof.protocol.failure import Frame

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# pytest explains an assertion with the repr of each object in it, and these say nothing to a reader.
_ADDRESSES = re.compile(r" \+ +(?:where|and) .* at 0x")
MESSAGE_LINES = 4
_LINE_LENGTH = 300
_COLOURS = {"reproduced": "1;31", "absent": "1;32", "different": "1;33", "untestable": "1;33"}


def printable(text: str) -> str:
    """With control characters spelled out, so that they cannot move the cursor or recolour the screen."""
    return _CONTROL.sub(lambda character: character[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def excerpt(message: str) -> str:
    lines = [line for line in message.split("\n") if line.strip() and not _ADDRESSES.match(line)]
    shown = [f"{line[:_LINE_LENGTH]}..." if len(line) > _LINE_LENGTH else line for line in lines[:MESSAGE_LINES]]
    if len(lines) > MESSAGE_LINES:
        shown.append("...")
    return "\n".join(shown)


def coloured(word: str, verdict: str) -> str:
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
        return f"\x1b[{_COLOURS[verdict]}m{word}\x1b[0m"
    return word


def rows(pairs: Iterable[tuple[str, str]], indent: str = "  ") -> list[str]:
    """Labels in one column, and their text, which may have several lines, in the next. Empty ones are left out."""
    lines = []
    for label, text in pairs:
        if not text:
            continue
        first, *others = printable(text).split("\n")
        lines.append(f"{indent}{label:10} {first}".rstrip())
        lines += [f"{indent}{'':10} {line}".rstrip() for line in others]
    return lines


def short_path(path: Path) -> str:
    """From the current folder, or from home: shorter, and without the user's name."""
    if path.is_relative_to(Path.cwd()) and Path.cwd() != Path(path.anchor):
        return str(path.relative_to(Path.cwd()))
    return str("~" / path.relative_to(Path.home())) if path.is_relative_to(Path.home()) else str(path)


def frame_line(frame: Frame) -> str:
    installed = re.split(r"/(?:site|dist)-packages/|/lib/python3\.\d+/(?!(?:site|dist)-packages/)", frame.path)
    path = installed[-1] if len(installed) > 1 else short_path(Path(frame.path))
    place = f"{path}:{frame.line} in {frame.function}"
    return f"{place}: {frame.source[:200]}" if frame.source else place


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def size(count: int) -> str:
    return f"{count / 2**30:.1f} GB" if count >= 2**30 else f"{count / 2**20:.0f} MB"
