"""One command and all that it starts."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from reproof.errors import ReproofError
from reproof.processes import keepers
from reproof.processes.orders import Abilities, CommandEnded, CommandNotStarted, CommandStarted, ProbeOrder, StartOrder
from reproof.protocol import codec
from reproof.protocol.confinement import Confinement

if TYPE_CHECKING:
    import psutil


class KernelRefused(ReproofError):
    """This host does not let the user set up that view of the files."""


def probe_the_kernel(is_for_isolation: bool) -> Abilities:
    with contextlib.closing(keepers.take()) as keeper:
        answer = _ask(keeper, ProbeOrder(is_for_isolation))
        if not isinstance(answer, Abilities):
            raise ReproofError(f"cannot find out how to confine a run: {_last_words(keeper)}")
    return answer


class ProcessTree:
    """Starts a command with no standard input, and feeds its output to `sink`. Leaving the block ends the tree."""

    largest = 0  # the most resident bytes that any tree has been seen to hold

    def __init__(
        self,
        command: str | Sequence[str | Path],
        folder: Path,
        variables: Mapping[str, str],
        sink: Callable[[bytes], None],
        confinement: Confinement | None = None,
        streams: Sequence[int] = (),
    ) -> None:
        """Raises `KernelRefused` where the confinement cannot be set up.

        A `command` that is one string is for the system's shell.
        With `streams`, three descriptors of ours are the command's standard streams, and it gets our Ctrl-C.
        """
        terminal = tuple(map(os.dup, streams))
        words = command if isinstance(command, str) else [str(word) for word in command]
        self._keeper = keepers.take(terminal)
        self.pid, self._keeper_pid = self._start(StartOrder(words, str(folder), dict(variables), confinement, terminal))
        self._returncode: int | None = None
        self._sink_error: OSError | None = None
        self._waiter = threading.Thread(target=self._await_the_end, daemon=True)
        self._pump = threading.Thread(target=self._copy_output, args=(sink,), daemon=True)
        self._waiter.start()
        self._pump.start()
        self._undo = contextlib.ExitStack()
        if streams and threading.current_thread() is threading.main_thread():
            previous_handler = signal.signal(signal.SIGINT, lambda number, _: self._pass_on(number))
            self._undo.callback(signal.signal, signal.SIGINT, previous_handler)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()
        self._keeper.orders.close()
        self._waiter.join()
        self._keeper.answers.close()
        self._pump.join(timeout=5)  # off Linux, a daemon that escaped may hold the pipe open
        if self._sink_error:
            raise self._sink_error

    def wait(self, seconds: float | None = None) -> bool:
        """Waits for the whole tree to end, and tells whether it has."""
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

        try:
            processes = psutil.Process(self._keeper_pid).children(recursive=True)
        except psutil.Error:
            return False
        resident = _total(processes, lambda process: process.memory_info().rss)
        ProcessTree.largest = max(ProcessTree.largest, resident)
        if resident <= limit or sys.platform != "linux":  # on macOS, a closer look needs privileges
            return resident > limit
        # Forked workers share pages. Counting those once is slow, so it is done only to confirm.
        return _total(processes, lambda process: process.memory_full_info().pss) > limit

    def _start(self, order: StartOrder) -> CommandStarted:
        answer = _ask(self._keeper, order)
        if isinstance(answer, CommandStarted):
            return answer
        with contextlib.closing(self._keeper):
            if not isinstance(answer, CommandNotStarted):
                answer = CommandNotStarted(_last_words(self._keeper))
        program = order.command if isinstance(order.command, str) else order.command[0]
        kind = KernelRefused if answer.is_the_kernels_refusal else ReproofError
        raise kind(f"cannot start {program}: {answer.reason}")

    def _pass_on(self, number: int) -> None:
        """To the command's whole group, as a terminal would."""
        if self._returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, number)

    def _await_the_end(self) -> None:
        line = self._keeper.answers.readline()
        if line:
            self._returncode = codec.read(line.decode(), CommandEnded).returncode

    def _copy_output(self, sink: Callable[[bytes], None]) -> None:
        with self._keeper.output as output:
            while chunk := output.read(1 << 16):
                try:
                    sink(chunk)
                except OSError as error:  # keep draining, or a full disk would look like a hang
                    self._sink_error = error


def _ask(keeper: keepers.KeeperPipes, order: object) -> object:
    """None where the keeper has died."""
    keeper.orders.write(codec.write(order).encode() + b"\n")
    keeper.orders.flush()
    line = keeper.answers.readline()
    return codec.read(line.decode(), object) if line else None


def _last_words(keeper: keepers.KeeperPipes) -> str:
    return keeper.output.read().decode(errors="replace").strip().rpartition("\n")[2]


def _total(processes: "list[psutil.Process]", measure: "Callable[[psutil.Process], int]") -> int:
    import psutil

    total = 0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            total += measure(process)
    return total
