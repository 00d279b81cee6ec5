"""A bisection as it goes, on standard error: one mark for each release."""

import contextlib
import sys
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

from reproof.cli.arguments import shell_line, signature_words
from reproof.cli.progress import Steps, showing_progress
from reproof.cli.text import one_line
from reproof.progress import Progress
from reproof.search.bisection import Bisection, Watcher

if TYPE_CHECKING:
    from rich.text import Text

_MARKS = {
    "running": (">", "bold"),
    "reproduced": ("X", "red"),
    "absent": ("o", "green"),
    "different": ("?", "yellow"),
    "untestable": ("-", "yellow"),
    "not run": (".", "dim"),
}
_WIDTH = 60


def strip(state: Bisection) -> list[tuple[str, str]]:
    """Marks and their styles. Where there are too many releases, a mark shows the most telling of several."""
    if state.blame and not state.versions:  # one mark for each mixture of two environments
        return [*(_MARKS[probe.verdict] for probe in state.blame.mixtures.values()), _MARKS["running"]][-_WIDTH:]
    judged = state.ruled_out | state.probes
    kinds = [
        "running" if v == state.running else judged[v].verdict if v in judged else "not run" for v in state.versions
    ]
    step = -(-len(kinds) // _WIDTH)
    return [_MARKS[min(kinds[at : at + step], key=list(_MARKS).index)] for at in range(0, len(kinds), step)]


@contextlib.contextmanager
def showing_strip() -> Iterator[tuple[Progress, Watcher]]:
    if not sys.stderr.isatty():
        with showing_progress() as progress:
            yield progress, _Lines().show
        return
    screen, over = _Screen(), threading.Event()
    display = threading.Thread(target=screen.draw_until, args=(over,), daemon=True)
    display.start()
    try:
        yield screen.steps, screen.set_state
    finally:
        over.set()
        display.join()


def _short(state: Bisection, version: str) -> str:
    return version[:10] if state.of_commits else one_line(version)


def _learned(state: Bisection) -> str:
    return f"learned: {one_line(shell_line(signature_words(state.learned)))}" if state.learned else ""


class _Lines:
    """For a log: a line before each probe."""

    def __init__(self) -> None:
        self.said = ""

    def show(self, state: Bisection) -> None:
        if _learned(state) != self.said:
            self.said = _learned(state)
            print(self.said, file=sys.stderr)
        marks = "".join(mark for mark, _ in strip(state))
        print(f"[{marks}] {_short(state, state.running or '')}", file=sys.stderr, flush=True)


class _Screen:
    def __init__(self) -> None:
        self.step, self.steps = "", Steps(self.set_step)
        self.state: Bisection | None = None

    def set_step(self, step: str) -> None:
        self.step = one_line(step)

    def set_state(self, state: Bisection) -> None:
        self.state, self.step = state, ""

    def draw_until(self, over: threading.Event) -> None:
        if over.wait(0.4):
            return
        from rich.console import Console
        from rich.live import Live

        live = Live(console=Console(stderr=True), transient=True, get_renderable=self._picture, refresh_per_second=8)
        with self.steps.displaying(live):
            over.wait()

    def _picture(self) -> "Text":
        from rich.text import Text

        if (state := self.state) is None:
            return Text(self.step)
        ends = (state.versions[0], state.versions[-1]) if state.versions else ("mixtures", "")
        first, last, running = (_short(state, version) for version in (*ends, state.running or ""))
        legend = "  ".join(f"{mark} {kind}" for kind, (mark, _) in _MARKS.items())
        status = "\n".join(filter(None, [_learned(state), f"{running}: {self.step}"]))
        return Text.assemble(f"{first} ", *strip(state), f" {last}\n", (legend, "dim"), f"\n{status}")
