"""Picks the failure that a report is about from all that it shows."""

import re
from typing import NamedTuple

from reproof.commands.new.reports import prose
from reproof.commands.new.reports.failures.crashes import crashes_in
from reproof.commands.new.reports.failures.lines import lines_by_process
from reproof.commands.new.reports.failures.messages import headline
from reproof.commands.new.reports.failures.pytest_output import pytest_failures_in
from reproof.commands.new.reports.failures.reported import ReportedFailure
from reproof.commands.new.reports.failures.tracebacks import exceptions_in
from reproof.repro.redaction.secrets import Secrets

_ECHO_CLASS = re.compile(
    r"(?:ChildFailed|CalledProcess|EngineDead|Cancelled|Retry)Error|Process(?:Raised|Exited)Exception"
    r"|BrokenProcessPool|KeyboardInterrupt|SystemExit|\w*ExceptionGroup"
)
_ECHO_MESSAGE = re.compile(
    r"\b(?:see|check|look up)\b.{0,40}\b(?:above|traceback|root cause)"
    r"|exited unexpectedly|is killed by signal|is detected by the operating system",
    re.IGNORECASE,
)
_MOST_FAILURES = 200
_MOST_NAMED = 3  # other failures that a note names


class _FailureRank(NamedTuple):
    """The lowest wins, and an earlier field outweighs all later ones."""

    is_echo: bool
    is_hearsay: bool
    was_survived: bool
    is_not_in_the_title: bool
    is_vague: bool
    line: int


def ranked_failures(text: str) -> list[ReportedFailure]:
    """The first is the one that the report is about."""
    wished_lines = _lines_under_expected(text)
    failures = [failure for failure in _all_failures(text) if not (failure.is_hearsay and failure.line in wished_lines)]
    # The reporter saw the last exception of a chain. Its causes may have been handled on purpose.
    causes = {id(failure.cause) for failure in failures if failure.cause and not _is_echo(failure)}
    candidates = [failure for failure in failures if id(failure) not in causes]
    first_line = text.lstrip()[:300].partition("\n")[0]
    candidates.sort(key=lambda failure: _rank(failure, first_line))
    return candidates[:_MOST_FAILURES]


def notes_on_the_choice(ranked: list[ReportedFailure], secrets: Secrets) -> list[str]:
    chosen = ranked[0]
    notes = []
    if others := _other_headlines(ranked, secrets):
        listing = "; ".join(others[:_MOST_NAMED])
        if len(others) > _MOST_NAMED:
            listing += "; and more"
        notes.append(f"the signature is for the failure on line {chosen.line}; the report also shows {listing}")
    cause = headline(chosen.cause, secrets) if chosen.cause else None
    if cause and cause != headline(chosen, secrets):
        notes.append(f"the signature is for the last exception of a chain; before it came {cause}")
    if _is_echo(chosen):
        notes.append(f"{chosen.short_name} only says that something else failed, which the report does not show")
    elif chosen.is_hearsay:
        notes.append(f"there is no traceback: the signature comes from line {chosen.line} alone, so check it")
    elif chosen.is_flattened:
        notes.append("the traceback has lost its line breaks: check that match ends where the message does")
    return notes


def _all_failures(text: str) -> list[ReportedFailure]:
    processes = lines_by_process(text)
    failures = []
    for lines in processes:
        failures += exceptions_in(lines)
        failures += pytest_failures_in(lines)
    return failures + crashes_in(text, processes)


def _lines_under_expected(text: str) -> set[int]:
    """An exception that is named under "Expected behavior" is a wish."""
    numbers = set()
    position = 0
    for number, line in enumerate(text[:50_000].split("\n")[:1000], 1):
        if prose.is_under_expected(text, position):
            numbers.add(number)
        position += len(line) + 1
    return numbers


def _rank(failure: ReportedFailure, title: str) -> _FailureRank:
    is_in_the_title = len(failure.short_name) > len("Exception") and failure.short_name in title
    return _FailureRank(
        is_echo=_is_echo(failure),
        is_hearsay=failure.is_hearsay,
        was_survived=failure.was_survived,
        is_not_in_the_title=not is_in_the_title,
        is_vague=_is_vague(failure),
        line=failure.line,
    )


def _is_echo(failure: ReportedFailure) -> bool:
    """Whether it only reports another failure, as a launcher's ChildFailedError does."""
    if failure.is_carrier or _ECHO_CLASS.fullmatch(failure.short_name):
        return True
    return bool(_ECHO_MESSAGE.search(" ".join(failure.message)[:300]))


def _is_vague(failure: ReportedFailure) -> bool:
    """Whether only a sentence or the title mentions it. A line that was pasted whole is more exact."""
    return failure.is_hearsay and (failure.is_flattened or failure.signal is not None or failure.line == 1)


def _other_headlines(ranked: list[ReportedFailure], secrets: Secrets) -> list[str]:
    real_failures = [failure for failure in ranked if not (_is_echo(failure) or failure.is_hearsay)]
    headlines = dict.fromkeys(headline(failure, secrets) for failure in real_failures)
    headlines.pop(headline(ranked[0], secrets), None)
    return list(headlines)
