"""The changes between two texts, and texts with only some of them made."""

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Hunk:
    start: int  # in the old text, from 0
    old: tuple[str, ...]
    new: tuple[str, ...]
    new_start: int = 0


def lines_of(text: str) -> list[str]:
    """With their endings. Unlike str.splitlines, it does not split at a form feed."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def between(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    changes = difflib.SequenceMatcher(None, old, new).get_opcodes()
    return [Hunk(a, tuple(old[a:b]), tuple(new[c:d]), c) for kind, a, b, c, d in changes if kind != "equal"]


def mix(old: Sequence[str], hunks: Iterable[Hunk]) -> list[str]:
    """Apply the hunks to the old text. Their `start` must already be right; see `place`."""
    lines = list(old)
    for hunk in sorted(hunks, key=lambda hunk: -hunk.start):
        lines[hunk.start : hunk.start + len(hunk.old)] = hunk.new
    return lines


def place(lines: Sequence[str], hunks: Iterable[Hunk]) -> list[Hunk]:
    """A patch's hunks, each moved to the nearest spot that has its old lines. Raises LookupError(hunk) if none has."""
    bare = [line.rstrip().removeprefix("\ufeff") for line in lines]
    placed, floor, drift = [], 0, 0
    for hunk in hunks:
        wanted = [line.rstrip().removeprefix("\ufeff") for line in hunk.old]
        spots = [at for at in range(floor, len(bare) - len(wanted) + 1) if bare[at : at + len(wanted)] == wanted]
        if not spots:
            raise LookupError(hunk)
        start = min((abs(at - hunk.start - drift), at) for at in spots)[1]
        # Pasting changes the ends of lines, so the lines that stay are taken from the file.
        own = {line.rstrip(): line for line in lines[start : start + len(wanted)] if line.endswith("\n")}
        placed.append(Hunk(start, hunk.old, tuple(own.get(line.rstrip(), line) for line in hunk.new)))
        floor, drift = start + len(wanted), start - hunk.start
    return placed


def unified(path: str, old: Sequence[str] | None, new: Sequence[str] | None) -> str:
    """As git would show it. None stands for a file that is not there."""
    names = ("/dev/null" if old is None else f"a/{path}", "/dev/null" if new is None else f"b/{path}")
    lines = difflib.unified_diff(old or [], new or [], *names)
    return "".join(line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines)
