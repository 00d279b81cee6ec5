"""Shows slow work on standard error. Quick work shows nothing, and pays for nothing."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from reproof.cli.text import one_line, printable
from reproof.progress import Progress

if TYPE_CHECKING:
    from rich.live import Live

_PATIENCE = 0.7  # seconds before a step is worth showing
_REMINDER = 30  # seconds between lines about one step, where the output is not a terminal


class Steps:
    """Progress that can also leave a notice on the screen, and ask whether to go on."""

    def __init__(self, show: Progress) -> None:
        self._show, self._lock = show, threading.Lock()
        self._live: Live | None = None

    def __call__(self, step: str) -> None:
        self._show(one_line(step))

    @contextlib.contextmanager
    def displaying(self, live: "Live") -> Iterator[None]:
        """Run a live display, which makes way for a notice."""
        with self._lock:
            self._live = live
            live.start(refresh=True)
        try:
            yield
        finally:
            self._live = None
            live.stop()

    def announce(self, notice: str, ask: bool) -> bool:
        with self._lock:
            if self._live:
                self._live.stop()
            print(f"reproof: {printable(notice)}", file=sys.stderr, flush=True)
            agreed = True
            if ask and sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
                print("Download it? (--max-download GB answers in advance) [y/N] ", end="", file=sys.stderr, flush=True)
                agreed = sys.stdin.readline().strip().lower() in ("y", "yes")
            if self._live:
                self._live.start()
            return agreed


@contextlib.contextmanager
def showing_progress() -> Iterator[Progress]:
    steps: list[str] = []
    over, progress = threading.Event(), Steps(steps.append)
    show = (lambda: _spin(steps, over, progress)) if sys.stderr.isatty() else (lambda: _list(steps, over))
    display = threading.Thread(target=show, daemon=True)
    display.start()
    try:
        yield progress
    finally:
        over.set()
        display.join()


def _spin(steps: list[str], over: threading.Event, progress: Steps) -> None:
    started = time.monotonic()
    if over.wait(_PATIENCE):
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots", style="status.spinner")
    with progress.displaying(Live(spinner, console=Console(stderr=True), transient=True, refresh_per_second=12)):
        while not over.wait(0.1):
            spinner.update(text=Text(f"{''.join(steps[-1:])} ({time.monotonic() - started:.0f} s)"))


def _list(steps: list[str], over: threading.Event) -> None:
    started = said = time.monotonic()
    shown = 0
    while not over.wait(_PATIENCE):
        now, known = time.monotonic(), len(steps)
        is_new = known > shown and (not shown or steps[known - 1] != steps[shown - 1])
        if is_new or (steps and now - said > _REMINDER):
            print(f"[{now - started:3.0f} s] {steps[known - 1]}", file=sys.stderr, flush=True)
            shown, said = known, now
