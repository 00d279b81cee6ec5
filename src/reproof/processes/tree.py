"""One command and all that it starts."""

import contextlib
import marshal
import os
import signal
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from reproof.errors import ReproofError
from reproof.processes import keepers


class KernelRefused(ReproofError):
    """This host does not let the user set up that view of the files."""


class ProcessTree:
    """Starts a command with no standard input, and feeds its output to `sink`. Leaving the block ends the tree."""

    largest = 0  # the most resident bytes that any tree has been seen to hold

    def __init__(
        self,
        command: str | Sequence[str | Path],
        folder: Path,
        variables: Mapping[str, str],
        sink: Callable[[bytes], None],
        files: dict[str, Any] | None = None,
        attached: bool = False,
    ) -> None:
        """`files` is a plan for `guest.files.kernel`. Raises `KernelRefused` where that cannot be carried out.

        A `command` that is one string is for the system's shell.
        An `attached` command reads our standard input, writes to our standard error, and gets our Ctrl-C.
        """
        self._undo = contextlib.ExitStack()
        terminal = (os.dup(0), os.dup(2)) if attached else ()
        self._orders, self._answers, self._output = keepers.take(terminal)
        words = command if isinstance(command, str) else [str(word) for word in command]
        self._orders.write(marshal.dumps((words, str(folder), dict(variables), files, terminal)))
        self._orders.flush()
        first = self._answers.readline().decode().strip()
        if not first[:1].isdigit():
            with self._orders, self._answers, self._output:
                details = self._output.read().decode(errors="replace").strip().splitlines()[-1:]
            kind = KernelRefused if first.startswith("refused") else ReproofError
            raise kind(f"cannot start {words if isinstance(words, str) else words[0]}: {first or ''.join(details)}")
        self.pid, self._keeper = map(int, first.split())
        self._returncode: int | None = None
        self._sink_error: OSError | None = None
        self._waiter = threading.Thread(target=self._await_answer, daemon=True)
        self._pump = threading.Thread(target=self._copy_output, args=(sink,), daemon=True)
        self._waiter.start()
        self._pump.start()
        if attached and threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGINT, lambda number, _: self._pass_on(number))
            self._undo.callback(signal.signal, signal.SIGINT, before)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()
        self._orders.close()
        self._waiter.join()
        self._answers.close()
        self._pump.join(timeout=5)  # off Linux, a daemon that escaped may hold the pipe open
        if self._sink_error:
            raise self._sink_error

    def wait(self, seconds: float | None = None) -> bool:
        """Wait for the whole tree to end, and tell whether it has."""
        while seconds is None and self._waiter.is_alive():
            self._waiter.join(0.25)  # on Windows, Ctrl-C does not end a wait
        self._waiter.join(seconds)
        return not self._waiter.is_alive()

    @property
    def returncode(self) -> int:
        if self._returncode is None:
            raise ReproofError("the process that watches over the command was killed; run again")
        return self._returncode

    def holds_more_than(self, limit: int) -> bool:
        """Whether the tree's resident memory is above `limit` bytes."""
        import psutil

        def total(measure: Callable[[psutil.Process], int]) -> int:
            sizes = 0
            for process in tree:
                with contextlib.suppress(psutil.Error):
                    sizes += measure(process)
            return sizes

        try:
            tree = psutil.Process(self._keeper).children(recursive=True)
        except psutil.Error:
            return False
        ProcessTree.largest = max(ProcessTree.largest, resident := total(lambda process: process.memory_info().rss))
        if resident <= limit or sys.platform != "linux":  # on macOS, a closer look needs privileges
            return resident > limit
        # Forked workers share pages. Counting those once is slow, so it is done only to confirm.
        return total(lambda process: process.memory_full_info().pss) > limit

    def _pass_on(self, number: int) -> None:
        if self._returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def _await_answer(self) -> None:
        answer = self._answers.readline()
        self._returncode = int(answer) if answer else None

    def _copy_output(self, sink: Callable[[bytes], None]) -> None:
        with self._output:
            while chunk := self._output.read(1 << 16):
                try:
                    sink(chunk)
                except OSError as error:  # keep draining, or a full disk would look like a hang
                    self._sink_error = error
