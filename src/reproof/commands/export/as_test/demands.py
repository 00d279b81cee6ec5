"""What a test asserts for each kind of bug, and what its output must show when it fails with that bug."""

import re
import signal
from dataclasses import dataclass, field

from reproof.commands.export.draft import pattern_for
from reproof.errors import Untestable, UsageError
from reproof.execution.result import RunResult
from reproof.guest import copied_checks
from reproof.guest.kinds.signature import Signature, hang_limit
from reproof.protocol.failure import Raised
from reproof.protocol.obstacles import Obstacle
from reproof.repro.redaction.secrets import Secrets

KINDS = ("raises", "signal", "hang", "warns", "prints", "differs-from", "nan")  # those that a test can assert
_LEAST_START_UP = 10  # seconds that a slow machine gets on top of a hang's limit


@dataclass(frozen=True, kw_only=True)
class Demand:
    """With no lines, the test only asks that the script runs to its end."""

    evidence: tuple[str, ...]  # regexes, each of which a run with the bug prints
    counter_evidence: tuple[str, ...] = ()  # regexes for what it does not print
    on_output: tuple[str, ...] = ()  # lines that check the text `output`
    on_warnings: tuple[str, ...] = ()  # in their place, where the test has pytest's `recwarn`
    needs_process: bool = False
    variables: dict[str, str] = field(default_factory=dict)
    timeout: int | None = None  # seconds


def refuse_what_has_no_right_value(signatures: tuple[Signature, ...]) -> None:
    for signature in signatures:
        if signature.kind.name not in KINDS:
            raise UsageError(
                f"export --test: `{signature.kind.name}` depends on the machine, so a plain test cannot assert it;"
                " keep the repro, which pytest runs through Reproof's plugin"
            )
        if signature.prints and not signature.instead:
            raise UsageError("export --test: a test needs the right text as well as the wrong one; add --instead TEXT")


def demands_for(original: RunResult, secrets: Secrets) -> list[Demand]:
    """The plainest comes first. A bug of values has its assertion in the script, and does not come here."""
    judgement = original.judgement
    signature = judgement.signature
    failure = judgement.failure
    assert signature is not None
    assert failure is not None
    if signature.prints:
        return [_right_text(signature.prints, str(signature.instead), secrets)]
    if failure.hung:
        return [_an_end(original)]
    if failure.signal:
        return [_no_crash(failure.signal, original.platform)]
    assert judgement.raised is not None
    if signature.warns:
        return [_no_warning(judgement.raised, secrets)]
    return _no_exception(judgement.raised, original, secrets)


def _no_exception(raised: Raised, original: RunResult, secrets: Secrets) -> list[Demand]:
    if raised.name == "SystemExit":
        return [Demand(evidence=("ended with exit code",), counter_evidence=("Traceback",), needs_process=True)]
    if raised.name == "Violation":  # of a fuzz finding, whose message starts with the property
        return [Demand(evidence=(f"AssertionError: {re.escape(raised.message.partition(':')[0])}: ",))]
    pattern = pattern_for(raised, secrets)
    name = re.escape(raised.name)
    if pattern != raised.name:
        printed = f"assert not re.search({pattern!r}, output), 'the error was caught, and printed'"
        swallowed = Demand(evidence=("the error was caught, and printed",), on_output=(printed,), needs_process=True)
        return [Demand(evidence=(name, pattern)), swallowed]
    lines = [frame.source for frame in raised.frames if frame.path == original.repro.path.as_posix()]
    return [Demand(evidence=(name, *map(re.escape, lines[-1:])))]


def _no_crash(signal_name: str, platform: str) -> Demand:
    number = getattr(signal, signal_name, None)
    evidence = "ended with exit code"
    if number and platform != "windows":
        evidence = rf"{signal_name}|code -{int(number)}\b|Fatal Python error"
    return Demand(evidence=(evidence,), needs_process=True)


def _an_end(original: RunResult) -> Demand:
    limit = hang_limit(original.signatures) or 0
    start_up = max(0.0, original.seconds / len(original.repeats) - limit)
    timeout = round(limit + max(_LEAST_START_UP, 3 * start_up))
    return Demand(evidence=("TimeoutExpired",), needs_process=True, timeout=timeout)


def _no_warning(raised: Raised, secrets: Secrets) -> Demand:
    pattern = pattern_for(raised, secrets)
    wanted = re.escape(raised.name) if pattern == raised.name else f"{re.escape(raised.name)}: .*{pattern}"
    assertion = f"assert not re.search({wanted!r}, output), 'the warning was issued'"
    collecting = 'output = "\\n".join(f"{warning.category.__name__}: {warning.message}" for warning in recwarn)'
    return Demand(
        evidence=("AssertionError: the warning was issued",),
        on_output=(assertion,),
        on_warnings=(collecting, assertion),
        variables={"PYTHONWARNINGS": "always"},
    )


def _right_text(wrong: str, right: str, secrets: Secrets) -> Demand:
    if secrets.hide(wrong) != wrong or secrets.hide(right) != right:
        raise Untestable("the signature's text holds a secret, which the test would too", Obstacle.NOT_STANDALONE)
    has_the_right_one = f"assert _shows(output, {right!r}), 'the right text is missing'"
    if copied_checks._shows(right, wrong):
        return Demand(evidence=("AssertionError: the right text is missing",), on_output=(has_the_right_one,))
    lacks_the_wrong_one = f"assert not _shows(output, {wrong!r}), 'the wrong text was printed'"
    evidence = "AssertionError: the wrong text was printed"
    return Demand(evidence=(evidence,), on_output=(lacks_the_wrong_one, has_the_right_one))
