"""A bisection as it goes, on standard error: one mark for each release."""

import contextlib
import math
import sys
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from reproof.cli.arguments import shell_line, signature_words
from reproof.cli.progress import Steps, in_the_background, showing_progress
from reproof.cli.text import one_line
from reproof.guest.kinds.signature import Signature
from reproof.progress import Progress
from reproof.repro.redaction.secrets import Secrets
from reproof.repro.redaction.signatures import hide_in_signature
from reproof.search.bisection import Bisection, Watcher

if TYPE_CHECKING:
    from rich.text import Text


class _Mark(NamedTuple):
    symbol: str
    style: str


# Where one mark must stand for several releases, the earliest of their states in this table is shown.
_MARKS = {
    "running": _Mark(">", "bold"),
    "reproduced": _Mark("X", "red"),
    "absent": _Mark("o", "green"),
    "different": _Mark("?", "yellow"),
    "untestable": _Mark("-", "yellow"),
    "not run": _Mark(".", "dim"),
}
_WIDTH = 60


@contextlib.contextmanager
def showing_strip() -> Iterator[tuple[Progress, Watcher]]:
    if sys.stderr.isatty():
        screen = _StripOnScreen()
        with in_the_background(screen.draw):
            yield screen.steps, screen.show
    else:
        with showing_progress() as progress:
            yield progress, _StripInLog().show


def _marks(bisection: Bisection) -> list[_Mark]:
    if bisection.blame and not bisection.versions:  # it is still mixing two environments
        mixtures = [_MARKS[probe.verdict] for probe in bisection.blame.mixtures.values()]
        return [*mixtures, _MARKS["running"]][-_WIDTH:]
    states = [_state_of(point, bisection) for point in bisection.versions]
    points_per_mark = math.ceil(len(states) / _WIDTH)
    groups = [states[start : start + points_per_mark] for start in range(0, len(states), points_per_mark)]
    return [_MARKS[min(group, key=list(_MARKS).index)] for group in groups]


def _state_of(point: str, bisection: Bisection) -> str:
    if point == bisection.running:
        return "running"
    probe = bisection.probes.get(point) or bisection.ruled_out.get(point)
    return probe.verdict if probe else "not run"


def _short_name(point: str, bisection: Bisection) -> str:
    return point[:10] if bisection.unit == "commit" else one_line(point)


def _learned_line(bisection: Bisection) -> str:
    """It may end up in the log of a CI job."""
    if bisection.learned is None:
        return ""
    signature = hide_in_signature(bisection.learned, Secrets(bisection.overrides, bisection.repro))
    return f"learned: {one_line(shell_line(signature_words(signature)))}"


class _StripInLog:
    """Prints a line before each probe."""

    def __init__(self) -> None:
        self._learned: Signature | None = None

    def show(self, bisection: Bisection) -> None:
        if bisection.learned and bisection.learned != self._learned:
            self._learned = bisection.learned
            print(_learned_line(bisection), file=sys.stderr)
        symbols = "".join(mark.symbol for mark in _marks(bisection))
        print(f"[{symbols}] {_short_name(bisection.running or '', bisection)}", file=sys.stderr, flush=True)


class _StripOnScreen:
    def __init__(self) -> None:
        self.steps = Steps(self._set_step)
        self._step = ""
        self._learned = ""
        self._bisection: Bisection | None = None

    def _set_step(self, step: str) -> None:
        self._step = step

    def show(self, bisection: Bisection) -> None:
        self._bisection = bisection
        self._learned = _learned_line(bisection)
        self._step = ""

    def draw(self, finished: threading.Event) -> None:
        if finished.wait(0.4):
            return
        from rich.console import Console
        from rich.live import Live

        live = Live(console=Console(stderr=True), transient=True, get_renderable=self._picture, refresh_per_second=8)
        with self.steps.displaying(live):
            finished.wait()

    def _picture(self) -> "Text":
        from rich.text import Text

        bisection = self._bisection
        if bisection is None:
            return Text(self._step)
        first, last = "mixtures", ""
        if bisection.versions:
            first = _short_name(bisection.versions[0], bisection)
            last = _short_name(bisection.versions[-1], bisection)
        legend = "  ".join(f"{mark.symbol} {state}" for state, mark in _MARKS.items())
        running = f"{_short_name(bisection.running or '', bisection)}: {self._step}"
        status = "\n".join(filter(None, [self._learned, running]))
        return Text.assemble(f"{first} ", *_marks(bisection), f" {last}\n", (legend, "dim"), f"\n{status}")
