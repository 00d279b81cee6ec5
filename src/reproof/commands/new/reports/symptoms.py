"""The signature for a bug that no traceback shows: a wrong output, a warning, a slowdown, a leak or a hang."""

import itertools
import re
from collections.abc import Iterator

from reproof.commands.new.reports import prose
from reproof.commands.new.reports.code.outputs import ShownOutput
from reproof.commands.new.reports.code.program import Program
from reproof.commands.new.reports.excerpts import line_before
from reproof.commands.new.reports.failures.messages import pattern_for
from reproof.commands.new.reports.failures.reported import ERROR_NAME, ReportedFailure
from reproof.commands.new.reports.nan_words import is_about_a_nan
from reproof.guest.kinds.signature import Signature
from reproof.repro.redaction.secrets import Secrets
from reproof.repro.redaction.signatures import hide_in_signature

FAILED_ASSERT = Signature(raises="AssertionError")

_REACH = 20_000  # characters of the report that are looked at
_MOST_NAMED_CLASSES = 50
_HANG_SECONDS = 30
# Megabytes of a leak.
_USUAL_GROWTH = 50
_LEAST_GROWTH = 25
_MOST_GROWTH = 200

_NAMED_CLASS = re.compile(rf"(?<![\w.])(?P<name>{ERROR_NAME})(?:`?: +(?P<message>\S.*))?", re.ASCII)
_WISH_OR_DENIAL = re.compile(
    r"(?i)\b(?:should|would|could|expect\w*|instead of|rather than|not|no|never|except|raise|import)\b|n't"
)
_SLOW = re.compile(
    r"(?i)\bslow(?:er|down|ly)?\b|(?:performance|speed) (?:regression|drop|degrad)|\blonger than|^\W*perf\b|慢"
)
_MEMORY_SIZE = re.compile(r"(?<![\w.])(\d{1,6}(?:\.\d{1,9})?) ?([MmGg])i?[Bb]\b")
_LEAKS = re.compile(r"(?i)\bleak|\b(?:memory|ram|rss)\b.{0,30}\b(?:grow|increas|ris)|内存泄[漏露]")
_HANGS = re.compile(
    r"(?i)\b(?:hang(?:s|ing)?|freezes|deadlocks?|(?:infinite|endless) loop|never (?:returns|finishes|ends))\b|卡[死住]"
)
_RAISES = re.compile(
    r"(?i)\b(?:fail(?:s|ed|ing|ure)?|crash\w*|raises|throws|exception|(?<!rounding )errors?)\b|报错|异常"
)
_MISLEADING = r"(?:misleading|confusing|un(?:helpful|clear|informative)|cryptic|obscure)"
_BLAMES_THE_MESSAGE = re.compile(
    rf"(?i){_MISLEADING}.{{0,40}}(?:error|exception|message)|(?:error|message).{{0,60}} is {_MISLEADING}"
    r"|(?:better|clearer|improve\w*|wrong|incorrect)(?: the)? (?:error|exception) message|报错信息.{0,8}(?:不|误导)"
)
_WORDS_THAT_A_MESSAGE_LACKS = re.compile(
    r"""(?i)(?:should|ought to) (?:\w+ )?(?:say|read|mention|name|state)[^`"“\n.]{0,40}+[`"“]([^`"”\n]{3,200})[`"”]"""
)
_ASKS_HOW = re.compile(r"(?i)^\W*(?:how (?:to|do|can|should)|question|feature request)\b|如何|请问")
_FAILS_TO = re.compile(r"fail\w* to ")  # "fails to simplify" is about a wrong value
_ASSERTS = re.compile(r"(?m)^[ \t]*(?:\w+\.)*assert")


def signature_without_traceback(
    text: str, program: Program, good: str | None, secrets: Secrets
) -> tuple[Signature | None, list[str]]:
    """The signature, and notes on it. `good` is the requirement that is said to work."""
    if signature := _spoken_warning(text, secrets) or _measured_symptom(text, good):
        return signature, ["the signature comes from the report's words, so check it"]
    if is_slowdown(text):
        return None, ["the report names no release that is fast: add slower-than"]
    if is_about_a_nan(text, program):
        return Signature(nan=True), []
    shown = program.shown
    if shown and shown.wishes_for_a_message:
        return signature_of_output(shown, secrets), [
            "instead is the error that a like call gets in the report: check it"
        ]
    if shown and shown.is_called_wrong:
        return signature_of_output(shown, secrets), []
    if exception := _named_exception(text):
        return exception, []
    if shown and shown.right and not shown.is_one_of_several:
        return signature_of_output(shown, secrets), []
    if shown and _only_asks(text):
        return None, ["the report asks a question, and does not call its output wrong: if it is, add it as prints"]
    if shown and not shown.is_one_of_several:
        return signature_of_output(shown, secrets), [
            "the report does not say that this output is wrong, so check the signature"
        ]
    if _ASSERTS.search(program.source):
        return FAILED_ASSERT, []
    if good and program.parses and not says_it_raises(text):
        return Signature(differs_from=good), [f"the report names no wrong output, so any difference from {good} counts"]
    if shown:
        return None, ["the report does not say which of its outputs is wrong: add that one as prints"]
    return None, []


def signature_of_output(shown: ShownOutput, secrets: Secrets) -> Signature:
    return hide_in_signature(Signature(prints=shown.wrong, instead=shown.right or None), secrets)


def is_slowdown(text: str) -> bool:
    return bool(_SLOW.search(prose.title(text)))


def blames_the_message(text: str) -> bool:
    return bool(_BLAMES_THE_MESSAGE.search(prose.title(text)))


def wished_words(text: str) -> str:
    """What an error's message should say, where the report quotes that."""
    wish = _WORDS_THAT_A_MESSAGE_LACKS.search(text[:_REACH])
    return wish[1] if wish else ""


def says_it_raises(text: str) -> bool:
    """Whether the prose says that the code fails. Only then may a run learn the exception."""
    words = re.sub(r"(?s)```.*?```", "", text[:_REACH])
    for clause in re.split(r"[.,;:\n]| but ", words):
        if _RAISES.search(clause) and not _WISH_OR_DENIAL.search(clause) and not _FAILS_TO.search(clause):
            return True
    return False


def _only_asks(text: str) -> bool:
    """People who ask for help show code and its output too. Any release prints that, and it is no bug."""
    title = prose.title(text)
    return bool(_ASKS_HOW.search(title)) and not prose.says_it_fails(title)


def _spoken_warning(text: str, secrets: Secrets) -> Signature | None:
    """A warning that the reporter speaks of. Logs are full of others."""
    warnings = [named for named in _named_classes(text) if named["name"].endswith("Warning")]
    if not warnings:
        return None
    with_a_message = [warning for warning in warnings if warning["message"]]
    if not _is_about_a_warning(text) and (not with_a_message or all(map(_is_logged, warnings))):
        return None
    warning = (with_a_message or warnings)[0]
    words_before = _words_before(warning)
    message = prose.inside_its_quotes(warning["message"] or "", words_before)
    reported = ReportedFailure(0, warning["name"], (message,), is_flattened=not words_before.endswith(": "))
    return Signature(warns=reported.short_name, match=pattern_for(reported, secrets))


def _is_about_a_warning(text: str) -> bool:
    if re.search(r"(?i)warn|deprecat|警告", prose.title(text)):
        return True
    return bool(re.search(r"(?i)\bno warnings?\b", text[:_REACH]))  # as the expected behaviour


def _is_logged(warning: re.Match[str]) -> bool:
    """Python prints "file.py:3: " before a warning."""
    return bool(re.search(r":\d+: $", _words_before(warning)))


def _named_exception(text: str) -> Signature | None:
    """A class that is named with no message."""
    for named in _named_classes(text):
        name = named["name"].rpartition(".")[2]
        if not name.endswith("Warning") and name not in ("Error", "Exception"):
            return Signature(raises=name)
    return None


def _measured_symptom(text: str, good: str | None) -> Signature | None:
    """A slowdown, a leak or a hang. Only the title counts, since these words are common in passing."""
    title = prose.title(text)
    if good and is_slowdown(text):
        return Signature(slower_than=good)
    if _LEAKS.search(title):
        return Signature(grows=_growth_to_look_for(text))
    if _HANGS.search(title):
        return Signature(hang=_HANG_SECONDS)
    return None


def _growth_to_look_for(text: str) -> int:
    """Half of the rise that the report states, in megabytes."""
    stated = _MEMORY_SIZE.findall(text[:_REACH])
    sizes = {float(number) * (1024 if unit in "Gg" else 1) for number, unit in stated}
    if not sizes:
        return _USUAL_GROWTH
    rise = max(sizes) - min(sizes) if len(sizes) > 1 else max(sizes)
    return min(max(round(rise / 2), _LEAST_GROWTH), _MOST_GROWTH)


def _named_classes(text: str) -> Iterator[re.Match[str]]:
    """The exceptions and warnings that the reporter got, and not those that they ask for or that code names."""
    text = text[:_REACH]
    for named in itertools.islice(_NAMED_CLASS.finditer(text), _MOST_NAMED_CLASSES):
        words_before = _words_before(named)
        clause = re.split(r"[.,;] | but ", words_before)[-1]
        is_an_argument = words_before.endswith(("(", "="))
        is_a_wish = _WISH_OR_DENIAL.search(clause) or prose.is_under_expected(text, named.start())
        if not is_an_argument and not is_a_wish:
            yield named


def _words_before(named: re.Match[str]) -> str:
    return line_before(named.string, named.start(), 200)
