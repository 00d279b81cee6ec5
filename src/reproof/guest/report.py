"""The guest's side of the report, and the few calls by which a repro itself speaks to the harness."""

import contextlib
import os
from typing import TYPE_CHECKING, Callable, Iterator, List, Optional

from reproof.protocol import codec
from reproof.protocol.events import OF_THE_MAIN_PROCESS, CheckoutAsked, SimulationBegan, SimulationEnded

if TYPE_CHECKING:
    from pathlib import Path

PATH_ENTRY = os.path.join(os.path.dirname(os.path.abspath(__file__)), "path")
JOB_VARIABLE = "REPROOF_JOB"  # the job's file, by which a child process joins the run

# As they are now: a script may replace them, and the end of the interpreter clears them.
_open, _write, _close, _getpid = os.open, os.write, os.close, os.getpid
_APPEND = os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)

listeners: List[Callable[[object], None]] = []  # each gets the events that this process sends
_path: Optional[str] = None
_main_process: Optional[int] = None


def open_report(path: str, main: bool = True) -> None:
    global _path, _main_process
    _path = path
    _main_process = _getpid() if main else None


def is_open() -> bool:
    """Whether this process is the one that the harness started, or a fork of it."""
    return _main_process is not None


def send(event: object) -> None:
    """`event` is one of `protocol.events`."""
    if _path is None or (isinstance(event, OF_THE_MAIN_PROCESS) and _main_process != _getpid()):
        return
    for listener in listeners:
        listener(event)
    line = codec.write(event) + "\n"
    report = _open(_path, _APPEND)
    try:
        _write(report, line.encode())  # one write, which no other process splits
    finally:
        _close(report)


@contextlib.contextmanager
def simulating(what: str, shape_only: bool = False) -> Iterator[None]:
    """Name a stand-in in the result. With `shape_only` no values are computed, so a pass proves nothing."""
    send(SimulationBegan(str(what), bool(shape_only)))
    try:
        yield
    finally:
        send(SimulationEnded(bool(shape_only)))


def requested_device() -> str:
    """What `--device` asked for: "auto", "cpu" or "cuda"."""
    return os.environ.get("REPROOF_DEVICE", "auto")


def requested_checkout() -> "Optional[Path]":
    """The application's tree that `--checkout` gave, if any. A repro that gets one must run its code."""
    if not os.environ.get("REPROOF_CHECKOUT"):
        return None
    from pathlib import Path

    send(CheckoutAsked())
    return Path(os.environ["REPROOF_CHECKOUT"]).absolute()
