"""A run has no standard input. A repro that reads it fails later and in many ways, so the read is reported."""

import io
import sys
from typing import Any

from reproof.guest import report
from reproof.protocol import events


class _EmptyInput(io.FileIO):
    def read(self, size: Any = -1) -> bytes:
        return self.readall()

    def readall(self) -> bytes:
        report.send(events.StdinRead())
        return b""

    def readinto(self, buffer: Any) -> int:
        return len(self.readall())


def watch() -> None:
    if sys.stdin is not None:
        raw = _EmptyInput(sys.stdin.fileno(), closefd=False)
        raw.name = "<stdin>"
        sys.stdin = io.TextIOWrapper(io.BufferedReader(raw), sys.stdin.encoding, sys.stdin.errors)
