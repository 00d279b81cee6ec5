"""Turns an exception's message into a regex for the same failure on another machine."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from reproof.commands.new.reports.failures.reported import ReportedFailure
from reproof.guest.kinds.patterns import VARYING, escape
from reproof.repro.redaction.secrets import Secrets

_LONGEST = 160  # characters of the message that are kept, not counting what varies
_MOST_OPEN_WILDCARDS = 4  # each one multiplies the work of a search that fails

_ANY_TEXT = ".+"
_ANY_WORD = r"\S+"
_ANY_NUMBER = r"\d+"
_ANY_SPACE = r"\s+"
_ANY_QUOTE = "."
_IN_A_HEADLINE = {"": "", _ANY_SPACE: " ", _ANY_QUOTE: "'"}  # any other wildcard is written as "..."

_ONE_WORD = re.compile(r"\w+", re.ASCII)

_SECRET = "\0"  # stands for a secret. A cleaned report has no such character
_SEGMENT = r"[^\s/\\'\"`:,;()<>\[\]]++"
_URL = r"\b[a-z]{2,8}://[^\s'\"<>)]++"
_QUOTED_PATH = r"(?<=['\"])(?:[A-Za-z]:|~|\.\.?)?[/\\](?=[^'\"]{0,400}[/\\.])[^'\"]{1,400}+(?=['\"])"
_ROOTED_PATH = (
    rf"(?<![\w./\\])(?:(?:[A-Za-z]:|~|\.\.?)[/\\]++|[/\\]++(?={_SEGMENT}(?: {_SEGMENT}){{0,3}}[/\\]))"
    rf"(?>(?:{_SEGMENT}(?: {_SEGMENT}){{0,3}}[/\\]++)*)(?:{_SEGMENT})?(?>(?::\d++)*)"
)
_RELATIVE_PATH = r"(?<![\w./\\-])(?>(?:[\w.-]++[/\\]++)+)[\w-]++\.[A-Za-z]\w{0,10}\b(?>(?::\d++)*)"
_LINE_OF_A_FILE = r"(?P<keep>\w\.(?:py|cc|cpp|cu|cuh|c|h|hpp)\"?:)\d++"
_HASH_OR_TOKEN = r"\b(?=[a-f-]{0,40}\d)[0-9a-f]{8}(?>(?:-?[0-9a-f]{4}){2,})[0-9a-f]*+\b|\b(?:hf_|sk-|ghp_)[\w-]{16,}+"
_TIMESTAMP = r"\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[.,\d]*+"
_HOST_OR_PORT = r"\b\d{1,3}(?:\.\d{1,3}){3}(?::\d++)?\b|(?<=localhost:)\d++"
_MEMORY_SIZE = r"(?<![\w.])\d++(?:\.\d++)? ?(?:[KMGT]i?B|bytes)\b"
_NUMBERED = r"line|rank|ranks|process|worker|pid|gpu|device|replica|thread|port|node|cuda|xpu|npu|mps|cudaplace"
_NUMBERED_THING = rf"(?P<keep>(?i:(?<![a-z])(?:{_NUMBERED}))(?:\(s\))?[ :=(#]{{0,2}})\d++"
_VERSION = r"(?<![\w.])\d++\.\d++\.\d[\w+]*+(?>(?:\.\w++)*)"
# What varies between machines, and the wildcard that takes its place. Text in the group `keep` stays.
_WILDCARDS = {
    _SECRET: _ANY_TEXT,
    _URL: _ANY_WORD,
    _QUOTED_PATH: _ANY_TEXT,
    _ROOTED_PATH: _ANY_TEXT,
    _RELATIVE_PATH: _ANY_TEXT,
    _LINE_OF_A_FILE: _ANY_NUMBER,
    r"\b0x[0-9a-fA-F]++": "0x[0-9a-fA-F]+",
    _HASH_OR_TOKEN: _ANY_WORD,
    _TIMESTAMP: r"[\d-]+.[\d:.,]+",
    _HOST_OR_PORT: r"[\d.:]+",
    _MEMORY_SIZE: r"[\d.]+ ?\w+",
    _NUMBERED_THING: _ANY_NUMBER,
    _VERSION: _ANY_WORD,
    rf"(?<!\d)(?:{VARYING.pattern})": _ANY_WORD,
    r"[‘’“”]": _ANY_QUOTE,  # a forum may have curled plain quotes
    r"\s{2,}+|[\t\n]": _ANY_SPACE,
}
# One regex finds them all. The name of the group that matched says which it was, as "v3" and "keep_v3" do.
_GROUPS = {f"v{number}": varying for number, varying in enumerate(_WILDCARDS)}
_VARIES = re.compile(
    "|".join(f"(?P<{group}>{varying.replace('<keep>', f'<keep_{group}>')})" for group, varying in _GROUPS.items())
)

# Python adds these to a message when it prints it. The exception itself does not have them.
_HINT = (
    r"\.? Did you (?:mean: '|mean '\.|mean to use an? '\w++' object\?|forget to import ')"
    r"|\. (?:Use 'x in list'\.|Use d\[k\] = v\.|Site initialization is disabled,|Although a module with this name was)"
)
# A hint, the place in C++, the dots with which pytest cuts a message, or the backticks that end the paste.
_ADDED_TAIL = re.compile(rf"(?:{_HINT}).*|\s?\(at \S+:\d+\).*|\s?(?:\.\.\.|…)$|\s?`*+\s?$")
# Since 3.10, Python writes "Net.forward() takes" for "forward() takes".
_CLASS_OF_A_METHOD = re.compile(r"^(?>(?:[\w<>]++\.)+)(?=\w++\(\) (?:got|takes|missing) )")
_PROSE_START = re.compile(
    r"(?<=[a-z)'\]][.!?]) |(?<=[!-&(-~]) ?[，。\u4e00-\u9fff](?![^ ]*['\"/\\])"
    r"| (?:(?:when|while|but) )?I[ ']| (?:Any|Thanks?|Please|How|What|Why|Can|Could|Does|Environment|Versions?)\b"
    r"| (?:Package Version|Python [\d:v]|\[?\d{4}-\d\d-\d\d |[EWI]\d{4} |\[?(?:INFO|WARNING|ERROR)\b|##|``)"
)


class _MessagePart(NamedTuple):
    literal: str
    wildcard: str = ""  # the regex for what varies after the literal text


def pattern_for(failure: ReportedFailure, secrets: Secrets) -> str | None:
    """None where the message has nothing that stays the same."""
    parts = list(_parts_of(_without_secrets(_own_message(failure), secrets)))
    if not any(re.search(r"\w", part.literal) for part in parts):
        return None
    pattern = "".join(escape(part.literal) + part.wildcard for part in parts).removesuffix(_ANY_SPACE)
    if failure.is_flattened:
        pattern = pattern.replace(": ", r":\s+")  # a line break is likeliest to have been after a colon
    # A longer message may have one word by chance. A number as a key may be printed as np.int64(7), though.
    is_a_number_as_a_key = pattern.isdecimal() and failure.short_name == "KeyError"
    if _ONE_WORD.fullmatch(pattern) and not is_a_number_as_a_key:
        pattern = rf"^\W*{pattern}\b"
    # "expected 3" must not match "expected 32".
    elif parts[0].literal[:1].isdecimal():
        pattern = r"\b" + pattern
    if not parts[-1].wildcard and pattern[-1].isdecimal():
        pattern += r"\b"
    return f"(?i){pattern}" if failure.is_retyped else pattern


def headline(failure: ReportedFailure, secrets: Secrets) -> str:
    """The failure in one line."""
    if failure.signal:
        return failure.signal
    return f"{failure.short_name}: {stable_message(failure, secrets)}".strip().removesuffix(":")


def stable_message(failure: ReportedFailure, secrets: Secrets) -> str:
    """Its message with "..." for the reporter's paths, addresses and secrets."""
    parts = _parts_of(_without_secrets(_own_message(failure), secrets))
    return "".join(part.literal + _IN_A_HEADLINE.get(part.wildcard, "...") for part in parts)


def _without_secrets(message: str, secrets: Secrets) -> str:
    """They go first, since a secret that has lost its numbers to wildcards may no longer be recognised."""
    for spot in reversed(secrets.spots_in(message)):
        message = message[: spot.start] + _SECRET + message[spot.end :]
    return message


def _own_message(failure: ReportedFailure) -> str:
    """The message without what a printer, a wrong encoding or nearby prose may have added."""
    message = "\n".join(failure.message)[:2000]
    if failure.short_name == "AssertionError" and message.startswith("assert "):
        return ""  # pytest and loguru write this in place of an empty message
    message = _CLASS_OF_A_METHOD.sub("", message)
    if "\ufffd" in message:  # the reporter's terminal had another encoding, so only ASCII can be trusted
        message = re.split(r"[^\x00-\x7f]", message, maxsplit=1)[0]
    if failure.is_flattened and message[:1].isascii():
        message = _PROSE_START.split(message, maxsplit=1)[0].rstrip(".!?")  # the full stop may be the sentence's
    ends_with_its_own_backtick = message.endswith("`") and message.count("`") % 2 == 0
    if ends_with_its_own_backtick:
        return message
    return _ADDED_TAIL.sub("", message).strip()


def _parts_of(message: str) -> Iterator[_MessagePart]:
    """The parts of the message's start, as far as it is short enough and quick to search for."""
    room = _LONGEST
    open_wildcards = 0
    for part in _split_at_what_varies(message):
        if len(part.literal) > room:
            yield _MessagePart(_cut_between_words(part.literal[:room]))
            return
        if part.wildcard in (_ANY_TEXT, _ANY_WORD):
            open_wildcards += 1
        if open_wildcards > _MOST_OPEN_WILDCARDS:
            if part.literal:
                yield _MessagePart(part.literal)
            return
        yield part
        room = max(0, room - len(part.literal) - 1)


def _split_at_what_varies(message: str) -> Iterator[_MessagePart]:
    position = 0
    for varying in _VARIES.finditer(message):
        group = str(varying.lastgroup)
        kept = varying.groupdict().get(f"keep_{group}") or ""
        yield _MessagePart(message[position : varying.start()] + kept, _WILDCARDS[_GROUPS[group]])
        position = varying.end()
    if message[position:]:
        yield _MessagePart(message[position:])


def _cut_between_words(text: str) -> str:
    """Text without spaces loses only its last digits, which may be half of a number."""
    return text.rpartition(" ")[0] or text.rstrip("0123456789")
