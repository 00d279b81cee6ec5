"""Picks the failure that a report is about from all that it shows."""

import itertools
import re

from reproof.commands.new.reports import prose
from reproof.commands.new.reports.crashes import crashes_in
from reproof.commands.new.reports.lines import streams
from reproof.commands.new.reports.mentions import Mention
from reproof.commands.new.reports.messages import headline
from reproof.commands.new.reports.pytest_output import failures_in
from reproof.commands.new.reports.tracebacks import exceptions_in, is_carrier

# Exceptions that only report another failure.
_ECHOES = re.compile(
    r"(?:ChildFailed|CalledProcess|EngineDead|Cancelled|Retry)Error|Process(?:Raised|Exited)Exception"
    r"|BrokenProcessPool|KeyboardInterrupt|SystemExit|\w*ExceptionGroup"
)
_POINTS_ELSEWHERE = re.compile(
    r"\b(?:see|check|look up)\b.{0,40}\b(?:above|traceback|root cause)"
    r"|exited unexpectedly|is killed by signal|is detected by the operating system",
    re.I,
)
_MOST = 200  # failures that are compared with the chosen one


def find_failure(text: str) -> tuple[Mention | None, list[str]]:
    """The failure, and what the user should know about the choice."""
    lines = streams(text)
    seen = [each for stream in lines for each in (*exceptions_in(stream), *failures_in(stream))]
    seen += crashes_in(text, lines)
    starts = [0, *itertools.accumulate(len(line) + 1 for line in text[:50_000].split("\n"))]
    wished = {number for number, start in enumerate(starts[:1000], 1) if prose.is_expected(prose.heading(text, start))}
    seen = [each for each in seen if not (each.hearsay and each.line in wished)]
    # Of a chain, the last is what the reporter saw: the others may have been handled on purpose.
    replaced = {id(each.earlier) for each in seen if each.earlier and not is_echo(each)}
    candidates = [each for each in seen if id(each) not in replaced]
    title = text.lstrip()[:300].partition("\n")[0]

    def rank(each: Mention) -> tuple[bool, bool, bool, bool, int]:
        in_title = len(each.short_name) > len("Exception") and each.short_name in title
        return is_echo(each), each.hearsay, each.survived, not in_title, each.line + len(text) * _is_vague(each)

    ranked = sorted(candidates, key=rank)[:_MOST]
    if not ranked:
        return None, []
    chosen, notes = ranked[0], []
    others = {headline(each): None for each in ranked if not (is_echo(each) or each.hearsay)}
    others.pop(headline(chosen), None)
    if others:
        listing = "; ".join(list(others)[:3]) + "; and more" * (len(others) > 3)
        notes.append(f"the signature is for the failure on line {chosen.line}; the report also shows {listing}")
    if chosen.earlier and headline(chosen.earlier) != headline(chosen):
        notes.append(f"the signature is for the last exception of a chain; before it came {headline(chosen.earlier)}")
    if is_echo(chosen):
        notes.append(f"{chosen.short_name} only says that something else failed, which the report does not show")
    elif chosen.run_on and not chosen.hearsay:
        notes.append("the traceback has lost its line breaks: check that match ends where the message does")
    elif chosen.hearsay:
        notes.append(f"there is no traceback: the signature comes from line {chosen.line} alone, so check it")
    return chosen, notes


def is_echo(mention: Mention) -> bool:
    said = " ".join(mention.message)[:300]
    return bool(_ECHOES.fullmatch(mention.short_name) or is_carrier(mention) or _POINTS_ELSEWHERE.search(said))


def _is_vague(mention: Mention) -> bool:
    """Whether the failure is only mentioned in a sentence. A line that was pasted whole is preferred."""
    return mention.hearsay and (mention.run_on or mention.signal is not None or mention.line == 1)
