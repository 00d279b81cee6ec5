"""Finds deaths by a signal, and faulthandler's dump of where they happened."""

import itertools
import re
from dataclasses import dataclass, field, replace

from reproof.commands.new.reports.excerpts import line_after, line_before
from reproof.commands.new.reports.failures.lines import FRAME, LogLine
from reproof.commands.new.reports.failures.reported import ReportedFailure, frame_of
from reproof.protocol.failure import Frame

_SIGNAL_BY_WORDS = {
    "segmentation fault": "SIGSEGV",
    "segfault": "SIGSEGV",
    "段错误": "SIGSEGV",
    "access violation": "SIGSEGV",
    "0xc0000005": "SIGSEGV",
    "aborted": "SIGABRT",
    "abort trap": "SIGABRT",
    "bus error": "SIGBUS",
    "floating point exception": "SIGFPE",
    "floating-point exception": "SIGFPE",
    "illegal instruction": "SIGILL",
    "illegal hardware instruction": "SIGILL",
}
_SIGNAL_BY_NUMBER = {11: "SIGSEGV", 6: "SIGABRT", 8: "SIGFPE", 4: "SIGILL"}  # Linux and macOS agree on these
_WORDS = "|".join(_SIGNAL_BY_WORDS)
# These patterns are searched in lower case.
_CLUE = re.compile(rf"{_WORDS}|sig(?:segv|abrt|bus|fpe|ill)\b|exit ?code\W{{1,4}}(?:-|13)\d{{1,2}}\b")
_PRINTED_BEFORE = re.compile(
    r"(?:fatal python error: |fatal exception: |fatalerror: `|signal\W{0,8}\d{0,2}\W{0,3}|\*\*\* |zsh: |\d  +)$"
)
_PRINTED_AFTER = re.compile(r" {0,20}\(core dumped\)|: \d{1,2}\b| ?[(（]核心已转储")
_DENIED = re.compile(r"\b(?:no|not|never|without|instead of)\b[^.,;]{0,12}$|signal\.$")
_MOST_CLUES = 2000


@dataclass
class _DumpedThread:
    has_crashed: bool
    frames: list[Frame] = field(default_factory=list)  # innermost first


def crashes_in(text: str, processes: list[list[LogLine]]) -> list[ReportedFailure]:
    """One for each signal: the first that a program printed, or else the first that the prose names."""
    lowered = text.lower()
    by_signal: dict[str, ReportedFailure] = {}
    line = 1
    counted_up_to = 0
    for clue in itertools.islice(_CLUE.finditer(lowered), _MOST_CLUES):
        line += lowered.count("\n", counted_up_to, clue.start())
        counted_up_to = clue.start()
        crash = _crash_at(clue, line)
        if crash is None or crash.signal is None:
            continue
        earlier = by_signal.get(crash.signal)
        if earlier is None or (earlier.is_hearsay and not crash.is_hearsay):
            by_signal[crash.signal] = crash
    if not by_signal:
        return []
    frames = _dumped_frames(processes)
    return [replace(crash, frames=frames) for crash in by_signal.values()]


def _crash_at(clue: re.Match[str], line: int) -> ReportedFailure | None:
    """None for prose such as "I aborted the run" or "there is no segfault"."""
    before = line_before(clue.string, clue.start(), 60)
    after = line_after(clue.string, clue.end(), 60)
    signal = _signal_named(clue[0])
    if _PRINTED_BEFORE.search(before) or _PRINTED_AFTER.match(after):
        return ReportedFailure(line, signal=signal)
    if clue[0] == "aborted" or _DENIED.search(before):
        return None
    is_in_a_sentence = bool((before + after).strip(" `"))
    return ReportedFailure(line, signal=signal, is_hearsay=is_in_a_sentence)


def _signal_named(words: str) -> str | None:
    if exit_code := re.search(r"code\W+(\d+)", words):
        return _SIGNAL_BY_NUMBER.get(int(exit_code[1]) % 128)
    return _SIGNAL_BY_WORDS.get(words, words.upper())


def _dumped_frames(processes: list[list[LogLine]]) -> tuple[Frame, ...]:
    """The stack of the thread that crashed, or else of the first thread."""
    threads: list[_DumpedThread] = []
    for line in itertools.chain.from_iterable(processes):
        if "(most recent call first)" in line.text:
            threads.append(_DumpedThread(has_crashed="Current thread" in line.text))
            continue
        frame = FRAME.search(line.text)
        if threads and frame and f"{frame[2]} in " in frame[0]:  # a traceback has a comma before "in"
            threads[-1].frames.append(frame_of(*frame.groups()))
    if not threads:
        return ()
    crashed = next((thread for thread in threads if thread.has_crashed), threads[0])
    return tuple(reversed(crashed.frames))
