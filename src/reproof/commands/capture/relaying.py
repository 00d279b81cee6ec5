"""Runs the user's command to its own end. It may answer a signal by saving a checkpoint, so it is never cut short."""

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import IO

_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def run_to_its_end(command: Sequence[str], variables: Mapping[str, str], output: IO[str] | None) -> int:
    """Passes our signals on. If there was one, `KeyboardInterrupt` is raised once the command has ended."""
    # Without a terminal, a signal may be for us or for our group. In a group of its own, the command gets either once.
    has_own_group = os.name == "posix" and not _has_a_terminal()
    process = subprocess.Popen(command, env=variables, stdout=output, process_group=0 if has_own_group else None)
    received = []

    def pass_on(number: int, _frame: object) -> None:
        received.append(number)
        if has_own_group:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, number)
        elif number != signal.SIGINT:  # the terminal has sent Ctrl-C to the command too
            process.send_signal(number)

    with _handling_signals(pass_on):
        status = process.wait()
    if received:
        raise KeyboardInterrupt
    return status


def _has_a_terminal() -> bool:
    try:
        os.close(os.open(os.ctermid(), os.O_RDONLY))
    except OSError:
        return False
    return True


@contextlib.contextmanager
def _handling_signals(handler: Callable[[int, object], None]) -> Iterator[None]:
    """A signal that is ignored, as under nohup, stays so."""
    earlier = {}
    if threading.current_thread() is threading.main_thread():
        for number in _ENDING_SIGNALS:
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                earlier[number] = signal.signal(number, handler)
    try:
        yield
    finally:
        for number, earlier_handler in earlier.items():
            signal.signal(number, earlier_handler)
