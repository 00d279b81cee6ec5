"""Follows how far the memory of a process tree has risen since its imports. Linux only."""

import contextlib
import re
from pathlib import Path

from reproof.execution.transcript import Transcript
from reproof.protocol.measures import Measures


def note_growth(main: int, transcript: Transcript) -> float:
    """In megabytes, at its highest so far. Each Python has said from where on its own memory counts."""
    bases, total = dict(transcript.memory_bases), 0
    if bases.get(main) is not None:
        for pid in _tree_of(main):
            base = bases.get(pid)
            if pid not in bases:  # a fork shares its parent's pages
                total += _bytes_in(f"/proc/{pid}/smaps_rollup", r"Private_\w+")
            elif base is not None:
                total += max(0, _bytes_in(f"/proc/{pid}/status", "VmRSS") - base)
        transcript.catch_up()
        if transcript.memory_bases == bases:  # or an import began meanwhile
            transcript.measured = transcript.measured.plus(Measures(growth=total / 2**20))
    return transcript.measured.growth or 0


def _tree_of(main: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for name in (folder.name for folder in Path("/proc").glob("[0-9]*")):
        for parent in _read(f"/proc/{name}/stat").rpartition(")")[2].split()[1:2]:
            children.setdefault(int(parent), []).append(int(name))
    tree = [main]
    for pid in tree:
        tree += children.pop(pid, [])
    return tree


def _bytes_in(path: str, fields: str) -> int:
    return 1024 * sum(map(int, re.findall(rf"(?m)^{fields}:\s*(\d+) kB", _read(path))))


def _read(path: str) -> str:
    with contextlib.suppress(OSError):
        return Path(path).read_text("latin-1")
    return ""  # the process has ended
