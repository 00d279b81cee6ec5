"""Finds deaths by a signal, and faulthandler's dump of where they happened."""

import itertools
import re
from dataclasses import replace

from reproof.commands.new.reports.lines import FRAME, Line
from reproof.commands.new.reports.mentions import Mention, frame
from reproof.protocol.failure import Frame

_NAMES = {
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
_NUMBERS = {11: "SIGSEGV", 6: "SIGABRT", 8: "SIGFPE", 4: "SIGILL"}  # the same on Linux and macOS
_WORDS = "|".join(_NAMES)
# Searched in lower case.
_CLUE = re.compile(rf"{_WORDS}|sig(?:segv|abrt|bus|fpe|ill)\b|exit ?code\W{{1,4}}(?:-|13)\d{{1,2}}\b")
_PRINTED_BEFORE = re.compile(
    r"(?:fatal python error: |fatal exception: |fatalerror: `|signal\W{0,8}\d{0,2}\W{0,3}|\*\*\* |zsh: |\d  +)$"
)
_PRINTED_AFTER = re.compile(r" {0,20}\(core dumped\)|: \d{1,2}\b| ?[(（]核心已转储")
_DENIED = re.compile(r"\b(?:no|not|never|without|instead of)\b[^.,;]{0,12}$|signal\.$")
_MOST = 2000  # mentions that are looked at


def crashes_in(text: str, streams: list[list[Line]]) -> list[Mention]:
    lowered, number, counted = text.lower(), 1, 0
    best: dict[str, Mention] = {}
    for found in itertools.islice(_CLUE.finditer(lowered), _MOST):
        number, counted = number + lowered.count("\n", counted, found.start()), found.start()
        before = lowered[max(0, found.start() - 60) : found.start()].rpartition("\n")[2]
        after = lowered[found.end() : found.end() + 60].partition("\n")[0]
        printed = bool(_PRINTED_BEFORE.search(before) or _PRINTED_AFTER.match(after))
        signal = _signal(found[0])
        if signal is None or (not printed and (found[0] == "aborted" or _DENIED.search(before))):
            continue
        printed = printed or not (before + after).strip(" `")
        if signal not in best or (printed and best[signal].hearsay):
            best[signal] = Mention(number, signal=signal, hearsay=not printed)
    dump = _dump(streams) if best else ()
    return [replace(each, frames=dump) for each in best.values()]


def _signal(words: str) -> str | None:
    if code := re.search(r"code\W+(\d+)", words):
        return _NUMBERS.get(int(code[1]) % 128)
    return _NAMES.get(words) or words.upper()


def _dump(streams: list[list[Line]]) -> tuple[Frame, ...]:
    """The stack of the thread that crashed, or else the first."""
    stacks: list[tuple[bool, list[Frame]]] = []
    for lines in streams:
        for line in lines:
            if "(most recent call first)" in line.text:
                stacks.append(("Current thread" in line.text, []))
            elif stacks and (found := FRAME.search(line.text)) and f"{found[2]} in " in found[0]:
                stacks[-1][1].append(frame(found[1], found[2], found[3]))
    return tuple(reversed(max(stacks, key=lambda stack: stack[0])[1])) if stacks else ()
