"""Follows how far the memory of a process tree has risen since its imports."""

import contextlib

import psutil

from reproof.guest.measures import add_to
from reproof.guest.transcript import Transcript


def note_growth(main: int, transcript: Transcript) -> float:
    """In megabytes, at its highest so far. Each Python has said from where on its own memory counts."""
    bases, total = dict(transcript.memory_bases), 0
    if bases.get(main) is not None:
        with contextlib.suppress(psutil.Error):
            for process in (root := psutil.Process(main), *root.children(recursive=True)):
                with contextlib.suppress(psutil.Error):
                    if process.pid not in bases:  # a fork shares its parent's pages
                        total += process.memory_full_info().uss
                    elif (base := bases[process.pid]) is not None:
                        total += max(0, process.memory_info().rss - base)
        transcript.catch_up()
        if transcript.memory_bases == bases:  # or an import began meanwhile
            add_to(transcript.measured, {"growth": total / 2**20})
    return float(transcript.measured.get("growth", 0))
