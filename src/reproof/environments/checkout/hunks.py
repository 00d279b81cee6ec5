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


class NoPlace(LookupError):
    """The text does not have a hunk's old lines."""

    def __init__(self, hunk: Hunk) -> None:
        super().__init__(hunk)
        self.hunk = hunk


def lines_of(text: str) -> list[str]:
    """With their endings. Unlike str.splitlines, it does not split at a form feed."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def between(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    hunks = []
    for kind, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            hunks.append(Hunk(old_start, tuple(old[old_start:old_end]), tuple(new[new_start:new_end]), new_start))
    return hunks


def mix(old: Sequence[str], hunks: Iterable[Hunk]) -> list[str]:
    """Apply the hunks to the old text. Their `start` must already be right; see `place`."""
    lines = list(old)
    for hunk in sorted(hunks, key=lambda hunk: -hunk.start):
        lines[hunk.start : hunk.start + len(hunk.old)] = hunk.new
    return lines


def place(lines: Sequence[str], hunks: Iterable[Hunk]) -> list[Hunk]:
    """A patch's hunks, each moved to the nearest spot that has its old lines. Raises `NoPlace`."""
    bare_lines = [_bare(line) for line in lines]
    placed = []
    earliest = 0  # hunks keep their order, and do not overlap
    shift = 0  # how far the last hunk had to move. The next has probably moved as far
    for hunk in hunks:
        wanted = [_bare(line) for line in hunk.old]
        starts = range(earliest, len(lines) - len(wanted) + 1)
        matches = [start for start in starts if bare_lines[start : start + len(wanted)] == wanted]
        if not matches:
            raise NoPlace(hunk)
        start = _nearest(matches, hunk.start + shift)
        earliest = start + len(wanted)
        shift = start - hunk.start
        placed.append(Hunk(start, hunk.old, _with_endings_of(lines[start:earliest], hunk.new)))
    return placed


def unified(path: str, old: Sequence[str] | None, new: Sequence[str] | None) -> str:
    """As git would show it. None stands for a file that is not there."""
    old_name = "/dev/null" if old is None else f"a/{path}"
    new_name = "/dev/null" if new is None else f"b/{path}"
    lines = difflib.unified_diff(old or [], new or [], old_name, new_name)
    return "".join(line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines)


def _bare(line: str) -> str:
    return line.rstrip().removeprefix("\ufeff")


def _nearest(starts: list[int], expected: int) -> int:
    return min(starts, key=lambda start: abs(start - expected))


def _with_endings_of(file_lines: Sequence[str], new_lines: Sequence[str]) -> tuple[str, ...]:
    """Pasting a patch changes the ends of its lines, so the lines that stay are taken from the file."""
    originals = {line.rstrip(): line for line in file_lines if line.endswith("\n")}
    return tuple(originals.get(line.rstrip(), line) for line in new_lines)
