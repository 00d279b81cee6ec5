"""The guest's side of the report: a file of JSON lines, written as things happen so that it survives a crash."""

import contextlib
import json
import os
from typing import TYPE_CHECKING, Any, Callable, Iterator, List, Optional, Tuple

if TYPE_CHECKING:
    from pathlib import Path

PATH_ENTRY = os.path.join(os.path.dirname(os.path.abspath(__file__)), "path")

_FROM_ANY_PROCESS = ("simulating", "simulated", "checkout")

listeners: List[Callable[[str], None]] = []
_destination: Optional[Tuple[str, int]] = None


def open_report(path: str) -> None:
    global _destination
    _destination = (path, os.getpid())


def is_open() -> bool:
    return _destination is not None


def send(event: str, **facts: Any) -> None:
    # A forked child runs on through the same code, and must not speak for its parent.
    if _destination is not None and (_destination[1] == os.getpid() or event in _FROM_ANY_PROCESS):
        for listener in listeners:
            listener(event)
        with open(_destination[0], "a", encoding="ascii") as report:
            report.write(json.dumps(dict(facts, event=event)) + "\n")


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

    send("checkout")
    return Path(os.environ["REPROOF_CHECKOUT"]).absolute()
