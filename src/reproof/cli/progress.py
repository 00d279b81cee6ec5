"""Shows slow work on standard error. Quick work shows nothing, and pays for nothing."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator

from reproof.cli.text import one_line
from reproof.progress import Progress

_PATIENCE = 0.7  # seconds before a step is worth showing
_REMINDER = 30  # seconds between lines about one step, where the output is not a terminal


@contextlib.contextmanager
def showing_progress() -> Iterator[Progress]:
    steps: list[str] = []
    over = threading.Event()
    display = threading.Thread(target=_spin if sys.stderr.isatty() else _list, args=(steps, over), daemon=True)
    display.start()
    try:
        yield lambda step: steps.append(one_line(step))
    finally:
        over.set()
        display.join()


def _spin(steps: list[str], over: threading.Event) -> None:
    started = time.monotonic()
    if over.wait(_PATIENCE):
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("") as status:
        while not over.wait(0.1):
            status.update(Text(f"{''.join(steps[-1:])} ({time.monotonic() - started:.0f} s)"))


def _list(steps: list[str], over: threading.Event) -> None:
    started = said = time.monotonic()
    shown = 0
    while not over.wait(_PATIENCE):
        now, known = time.monotonic(), len(steps)
        if known > shown or (steps and now - said > _REMINDER):
            print(f"[{now - started:3.0f} s] {steps[known - 1]}", file=sys.stderr, flush=True)
            shown, said = known, now
