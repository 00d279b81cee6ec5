"""A run's log: the start and the end of each process's output, however much there was."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

KEPT = 1 << 20  # bytes from each end of one process's output


class Log:
    def __init__(self, folder: Path, name: str, echo: Callable[[bytes], None] = lambda _: None) -> None:
        """`echo` gets all output as it comes, and an empty piece before each process starts."""
        self._echo = echo
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f"{name[:60]}-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}.log"
        self.last_line, self.last_output, self.is_cut = "", b"", False

    def note(self, text: str) -> None:
        with self.path.open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text + "\n")

    @contextlib.contextmanager
    def capturing(self) -> Iterator[Callable[[bytes], None]]:
        """A sink for one process. The start reaches the file at once, so that a slow run can be watched."""
        head, tail, total = bytearray(), bytearray(), 0

        def sink(chunk: bytes) -> None:
            nonlocal total
            file.write(chunk[: max(0, KEPT - total)])
            head.extend(chunk[: max(0, KEPT - total)])
            total += len(chunk)
            tail.extend(chunk)
            del tail[:-KEPT]
            self._echo(chunk)

        self._echo(b"")
        with self.path.open("ab", buffering=0) as file:
            try:
                yield sink
            finally:
                if total > 2 * KEPT:
                    file.write(f"\n[reproof: {total - 2 * KEPT:,} bytes of output left out]\n".encode())
                if total > KEPT:
                    file.write(tail[-(total - KEPT) :])
        self.is_cut = total > 2 * KEPT
        self.last_output = bytes(head + b"\n" * self.is_cut + tail[-(total - KEPT) :] if total > KEPT else head)
        self.last_line = tail[-500:].decode(errors="replace").strip().rpartition("\n")[2]
