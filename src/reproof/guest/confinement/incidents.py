"""Writes down what a run was refused. The harness must learn of it even if the script swallows the error."""

import contextlib
import os
from typing import Set

from reproof.protocol import codec
from reproof.protocol.confinement import Attempt, Incident

_MOST = 2000  # of one kind, from one process
_APPEND = os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)
_open = os.open  # as it is now, before the guard wraps it


class IncidentLog:
    def __init__(self, path: str) -> None:
        self._path = path
        self._counts = dict.fromkeys(Attempt, 0)
        self._written: Set[Incident] = set()

    def note(self, attempt: Attempt, subject: str = "") -> None:
        incident = Incident(attempt, subject)
        if incident in self._written or self._counts[attempt] >= _MOST:
            return
        self._written.add(incident)
        self._counts[attempt] += 1
        with contextlib.suppress(OSError):  # the disk is full, which the harness sees for itself
            descriptor = _open(self._path, _APPEND)
            try:
                os.write(descriptor, codec.write(incident).encode() + b"\n")
            finally:
                os.close(descriptor)

    def forget(self) -> None:
        """Lets earlier incidents be written again, for the next fork of a guest."""
        self._counts = dict.fromkeys(Attempt, 0)
        self._written.clear()
