"""Shows slow work on standard error. Quick work shows nothing, and does not load rich."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator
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
        self._show = show
        self._lock = threading.Lock()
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
        """Whether to go on. With no terminal to ask on, the answer is yes."""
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
def in_the_background(display: Callable[[threading.Event], None]) -> Iterator[None]:
    """Run `display` in a thread. It must return once its event is set, which happens when the block ends."""
    finished = threading.Event()
    thread = threading.Thread(target=display, args=(finished,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


@contextlib.contextmanager
def showing_progress() -> Iterator[Progress]:
    display = _StepDisplay()
    with in_the_background(display.spin if sys.stderr.isatty() else display.print_lines):
        yield display.steps


class _StepDisplay:
    def __init__(self) -> None:
        self.steps = Steps(self._set_step)
        self._step = ""
        self._started = time.monotonic()

    def _set_step(self, step: str) -> None:
        self._step = step

    def spin(self, finished: threading.Event) -> None:
        if finished.wait(_PATIENCE):
            return
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner
        from rich.text import Text

        spinner = Spinner("dots", style="status.spinner")
        with self.steps.displaying(Live(spinner, console=Console(stderr=True), transient=True, refresh_per_second=12)):
            while not finished.wait(0.1):
                spinner.update(text=Text(f"{self._step} ({time.monotonic() - self._started:.0f} s)"))

    def print_lines(self, finished: threading.Event) -> None:
        printed_step = ""
        printed_at = self._started
        while not finished.wait(_PATIENCE):
            step = self._step
            now = time.monotonic()
            if step and (step != printed_step or now - printed_at > _REMINDER):
                print(f"[{now - self._started:3.0f} s] {step}", file=sys.stderr, flush=True)
                printed_step = step
                printed_at = now
