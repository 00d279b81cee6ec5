"""A run's log: the start and the end of each process's output, however much there was."""

import contextlib
import copy
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

KEPT = 1 << 20  # bytes from each end of one process's output

Sink = Callable[[bytes], None]


def _ignore(chunk: bytes) -> None:
    pass


class _Ends:
    """Writes the start of an output at once, so that a slow run can be watched, and its end once it is over."""

    def __init__(self, file: BinaryIO, echo: Sink) -> None:
        self._file = file
        self._echo = echo
        self._start = bytearray()
        self._end = bytearray()
        self._skipped = 0  # bytes between the two

    def add(self, chunk: bytes) -> None:
        room = KEPT - len(self._start)
        self._file.write(chunk[:room])
        self._start += chunk[:room]
        self._end += chunk[room:]
        self._skipped += max(0, len(self._end) - KEPT)
        del self._end[:-KEPT]
        self._echo(chunk)

    def finish(self) -> bytes:
        """Gives all that was kept."""
        if self._skipped:
            self._file.write(f"\n[reproof: {self._skipped:,} bytes of output left out]\n".encode())
        self._file.write(self._end)
        gap = b"\n" if self._skipped else b""
        return bytes(self._start + gap + self._end)


class Log:
    def __init__(self, folder: Path, name: str, echo: Sink = _ignore) -> None:
        """`echo` gets all output as it comes, and an empty piece before each process starts."""
        self._echo = echo
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f"{name[:60]}-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}.log"
        self._of_this_thread = threading.local()  # repeats may run side by side

    @property
    def last_output(self) -> bytes:
        """Of the last process that this thread ran."""
        return getattr(self._of_this_thread, "output", b"")

    @property
    def last_line(self) -> str:
        return self.last_output[-500:].decode(errors="replace").strip().rpartition("\n")[2]

    def unechoed(self) -> "Log":
        """The same file, for a further run whose output the user need not see again."""
        log = copy.copy(self)
        log._echo = _ignore
        return log

    def note(self, text: str) -> None:
        with self.path.open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text + "\n")

    @contextlib.contextmanager
    def capturing(self) -> Iterator[Sink]:
        """A sink for one process."""
        self._echo(b"")
        with self.path.open("ab", buffering=0) as file:
            ends = _Ends(file, self._echo)
            try:
                yield ends.add
            finally:
                self._of_this_thread.output = ends.finish()

    def add(self, chunks: Iterable[bytes]) -> None:
        """More output of the last process, which did not come through its pipe."""
        with self.path.open("ab", buffering=0) as file:
            ends = _Ends(file, self._echo)
            for chunk in chunks:
                ends.add(chunk)
            ends.finish()
