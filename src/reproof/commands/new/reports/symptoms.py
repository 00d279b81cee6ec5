"""The signature for a bug that no traceback shows: a warning, a slowdown, a leak, a hang, or what the prose names."""

import itertools
import re

from reproof.commands.new.reports import prose
from reproof.commands.new.reports.mentions import ERROR_NAME, Mention
from reproof.commands.new.reports.messages import pattern_for
from reproof.guest.kinds.signature import Signature

_REACH = 20_000  # characters of the report that are looked at
_HANG, _GROWTH = 30, 50  # seconds and megabytes
_NAMED = re.compile(rf"(?<![\w.])({ERROR_NAME})(?:`?: +(\S.*))?", re.ASCII)
_WISHED = re.compile(
    r"(?i)\b(?:should|would|could|expect\w*|instead of|rather than|not|no|never|except|raise|import)\b|n't"
)
_SLOW = re.compile(
    r"(?i)\bslow(?:er|down|ly)?\b|(?:performance|speed) (?:regression|drop|degrad)|\blonger than|^\W*perf\b|慢"
)
_SIZE = re.compile(r"(?<![\w.])(\d{1,6}(?:\.\d{1,9})?) ?([MmGg])i?[Bb]\b")
_LEAK = re.compile(r"(?i)\bleak|\b(?:memory|ram|rss)\b.{0,30}\b(?:grow|increas|ris)|内存泄[漏露]")
_HANGS = re.compile(
    r"(?i)\b(?:hang(?:s|ing)?|freezes|deadlocks?|(?:infinite|endless) loop|never (?:returns|finishes|ends))\b|卡[死住]"
)
_FAILS = re.compile(
    r"(?i)\b(?:fail(?:s|ed|ing|ure)?|crash\w*|raises|throws|exception|(?<!rounding )errors?)\b|报错|异常"
)


def is_slowdown(text: str) -> bool:
    return bool(_SLOW.search(title(text)))


def says_it_raises(text: str) -> bool:
    """Whether a run may learn the exception."""
    words = re.sub(r"(?s)```.*?```", "", text[:_REACH])
    clauses = re.split(r"[.,;:\n]| but ", words)
    return any(
        _FAILS.search(each) and not _WISHED.search(each) and not re.search(r"fail\w* to ", each) for each in clauses
    )


def warning_in(text: str) -> Signature | None:
    """One that the reporter speaks of. Logs are full of others."""
    told = [found for found in _named(text) if found[1].endswith("Warning")]
    spoken = re.search(r"(?i)warn|deprecat|警告", title(text)) or re.search(r"(?i)\bno warnings?\b", text[:_REACH])
    if not told or not (spoken or any(not re.search(r":\d+: $", _before(each)) for each in told)):
        return None
    found = next((each for each in told if each[2]), told[0])
    message = (found[2] or "").partition("`")[0] if _before(found).endswith("`") else found[2] or ""
    if not (found[2] or spoken):
        return None
    match = pattern_for(Mention(0, found[1], (message,), run_on=not _before(found).endswith(": ")))
    return Signature(warns=found[1].rpartition(".")[2], match=match)


def exception_in(text: str) -> Signature | None:
    """A class that is named with no message."""
    names = (found[1].rpartition(".")[2] for found in _named(text))
    name = next((each for each in names if not each.endswith("Warning") and each not in ("Error", "Exception")), None)
    return Signature(name) if name else None


def measured(text: str, good: str | None) -> Signature | None:
    """By the title alone. `good` is the requirement that is said to work."""
    if is_slowdown(text) and good:
        return Signature(slower_than=good)
    if _LEAK.search(title(text)):
        sizes = [float(size) * (1024 if unit in "Gg" else 1) for size, unit in _SIZE.findall(text[:_REACH])]
        rise = max(sizes) - min(sizes) * (len(set(sizes)) > 1) if sizes else 2 * _GROWTH
        return Signature(grows=min(max(round(rise / 2), _GROWTH // 2), 4 * _GROWTH))
    return Signature(hang=_HANG) if _HANGS.search(title(text)) else None


def _named(text: str) -> list[re.Match[str]]:
    """Those that the report says it got, and not those that it asks for."""
    text = text[:_REACH]
    found = itertools.islice(_NAMED.finditer(text), 50)
    return [
        each
        for each in found
        if not _WISHED.search(re.split(r"[.,;] | but ", _before(each))[-1])
        and not prose.is_expected(prose.heading(text, each.start()))
        and not _before(each).endswith(("(", "="))
    ]


def _before(found: re.Match[str]) -> str:
    return found.string[max(0, found.start() - 200) : found.start()].rpartition("\n")[2]


def title(text: str) -> str:
    return next(
        (line for line in text.lstrip()[:600].split("\n") if line and not line.startswith(("http", "```"))), ""
    ).lstrip("# ")
