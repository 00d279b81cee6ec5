"""The guest's side of the report: a file of JSON lines, written as things happen so that it survives a crash."""

import contextlib
import json
import os
from typing import TYPE_CHECKING, Any, Callable, Dict, Iterator, List, Optional, Tuple

if TYPE_CHECKING:
    from pathlib import Path

PATH_ENTRY = os.path.join(os.path.dirname(os.path.abspath(__file__)), "path")

JOB_VARIABLE = "REPROOF_JOB"  # the job's file, by which a child process joins the run

# A forked child runs on through its parent's code, and must not speak for it.
_FROM_THE_MAIN_PROCESS = {
    "begin",
    "clock",
    "end",
    "exited",
    "skipped",
    "work_skipped",
    "fuzz",
    "finished",
    "collected",
    "untestable",
}
# As they are now: a script may replace them, and the end of the interpreter clears them.
_open, _write, _close, _getpid, _dumps = os.open, os.write, os.close, os.getpid, json.dumps
_APPEND = os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)

listeners: List[Callable[[str, Dict[str, Any]], None]] = []
_destination: Optional[Tuple[str, Optional[int]]] = None  # the file, and the main process


def open_report(path: str, main: bool = True) -> None:
    global _destination
    _destination = (path, _getpid() if main else None)


def is_open() -> bool:
    """Whether this process is the one that the harness started, or a fork of it."""
    return _destination is not None and _destination[1] is not None


def send(event: str, **facts: Any) -> None:
    """`guest.transcript` has a method for each event."""
    if _destination is not None and (
        _destination[1] == _getpid() or _FROM_THE_MAIN_PROCESS.isdisjoint([event, *facts])
    ):
        for listener in listeners:
            listener(event, facts)
        report = _open(_destination[0], _APPEND)
        try:
            _write(report, _dumps(dict(facts, event=event)).encode() + b"\n")  # one write, which no other splits
        finally:
            _close(report)


@contextlib.contextmanager
def simulating(what: str, shape_only: bool = False) -> Iterator[None]:
    """Name a stand-in in the result. With `shape_only` no values are computed, so a pass proves nothing."""
    send("simulating", what=what, shape_only=shape_only)
    try:
        yield
    finally:
        send("simulated", shape_only=shape_only)


def requested_device() -> str:
    """What `--device` asked for: "auto", "cpu" or "cuda"."""
    return os.environ.get("REPROOF_DEVICE", "auto")


def requested_checkout() -> "Optional[Path]":
    """The application's tree that `--checkout` gave, if any. A repro that gets one must run its code."""
    if not os.environ.get("REPROOF_CHECKOUT"):
        return None
    from pathlib import Path

    send("fact", asked_for_checkout=True)
    return Path(os.environ["REPROOF_CHECKOUT"]).absolute()
