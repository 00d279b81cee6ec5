"""Turns an exception's message into a regex for the same failure on another machine."""

import re
from collections.abc import Iterator

from reproof.commands.new.reports.mentions import Mention
from reproof.guest.kinds.patterns import VARYING, escape

_LONGEST = 160  # characters of the message that are kept, not counting what varies
_MOST_GAPS = 4  # each open-ended part multiplies the work of a search that fails

_STEP = r"[^\s/\\'\"`:,;()<>\[\]]++"
_PATH = (
    rf"(?<![\w./\\])(?:(?:[A-Za-z]:|~|\.\.?)[/\\]++|[/\\]++(?={_STEP}(?: {_STEP}){{0,3}}[/\\]))"
    rf"(?>(?:{_STEP}(?: {_STEP}){{0,3}}[/\\]++)*)(?:{_STEP})?(?>(?::\d++)*)"
)
_COUNTED = r"line|rank|ranks|process|worker|pid|gpu|device|replica|thread|port|node|cuda|xpu|npu|mps|cudaplace"
# What varies, and the regex that takes its place. Text in the group `keep` stays.
_KINDS = [
    (r"\b[a-z]{2,8}://[^\s'\"<>)]++", r"\S+"),
    (r"(?<=['\"])(?:[A-Za-z]:|~|\.\.?)?[/\\](?=[^'\"]{0,400}[/\\.])[^'\"]{1,400}+(?=['\"])", ".+"),
    (_PATH, ".+"),
    (r"(?<![\w./\\-])(?>(?:[\w.-]++[/\\]++)+)[\w-]++\.[A-Za-z]\w{0,10}\b(?>(?::\d++)*)", ".+"),
    (r"(?P<keep>\w\.(?:py|cc|cpp|cu|cuh|c|h|hpp)\"?:)\d++", r"\d+"),
    (r"\b0x[0-9a-fA-F]++", "0x[0-9a-fA-F]+"),
    (r"\b(?=[a-f-]{0,40}\d)[0-9a-f]{8}(?>(?:-?[0-9a-f]{4}){2,})[0-9a-f]*+\b|\b(?:hf_|sk-|ghp_)[\w-]{16,}+", r"\S+"),
    (r"\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[.,\d]*+", r"[\d-]+.[\d:.,]+"),
    (r"\b\d{1,3}(?:\.\d{1,3}){3}(?::\d++)?\b|(?<=localhost:)\d++", r"[\d.:]+"),
    (r"(?<![\w.])\d++(?:\.\d++)? ?(?:[KMGT]i?B|bytes)\b", r"[\d.]+ ?\w+"),
    (rf"(?P<keep>(?i:(?<![a-z])(?:{_COUNTED}))(?:\(s\))?[ :=(#]{{0,2}})\d++", r"\d+"),
    (r"(?<![\w.])\d++\.\d++\.\d[\w+]*+(?>(?:\.\w++)*)", r"\S+"),
    (rf"(?<!\d)(?:{VARYING.pattern})", r"\S+"),
    (r"[‘’“”]", "."),  # a forum may have curled plain quotes
    (r"\s{2,}+|[\t\n]", r"\s+"),
]
_VARIES = re.compile(
    "|".join(f"(?P<k{n}>{kind.replace('<keep>', f'<keep{n}>')})" for n, (kind, _) in enumerate(_KINDS))
)
# What Python adds to a message when it prints it. The exception itself does not have these.
_HINT = (
    r"\.? Did you (?:mean: '|mean '\.|mean to use an? '\w++' object\?|forget to import ')"
    r"|\. (?:Use 'x in list'\.|Use d\[k\] = v\.|Site initialization is disabled,|Although a module with this name was)"
)
# pytest cuts with dots, and the rest is the place in C++ or the paste's end.
_TAIL = re.compile(rf"(?:{_HINT}).*|\s?\(at \S+:\d+\).*|\s?(?:\.\.\.|…)$|\s?`*+\s?$")
_PROSE = re.compile(
    r"(?<=[a-z)'\]][.!?]) |(?<=[!-&(-~]) ?[，。\u4e00-\u9fff](?![^ ]*['\"/\\])"
    r"| (?:(?:when|while|but) )?I[ ']| (?:Any|Thanks?|Please|How|What|Why|Can|Could|Does|Environment|Versions?)\b"
    r"| (?:Package Version|Python [\d:v]|\[?\d{4}-\d\d-\d\d |[EWI]\d{4} |\[?(?:INFO|WARNING|ERROR)\b|##|``)"
)


def pattern_for(mention: Mention) -> str | None:
    """None where the message has nothing that stays the same."""
    parts = list(_parts(_trusted(mention)))
    if not any(re.search(r"\w", literal) for literal, _ in parts):
        return None
    pattern = "".join(escape(literal) + gap for literal, gap in parts).removesuffix(r"\s+")
    if mention.run_on:
        pattern = pattern.replace(": ", r":\s+")  # where a line break is likeliest to have been
    # "expected 3" is not "expected 32".
    pattern = r"\b" * parts[0][0][:1].isdecimal() + pattern + r"\b" * (not parts[-1][1] and pattern[-1].isdecimal())
    return "(?i)" * mention.retyped + pattern


def headline(mention: Mention) -> str:
    """The failure in one line, without the reporter's paths and addresses."""
    said = "".join(
        literal + {"": "", r"\s+": " ", ".": "'"}.get(gap, "...") for literal, gap in _parts(_trusted(mention))
    )
    return mention.signal or f"{mention.short_name}: {said}".strip().removesuffix(":")


def _trusted(mention: Mention) -> str:
    """The message without what a printer, a wrong encoding or nearby prose may have added."""
    message = "\n".join(mention.message)[:2000]
    if mention.short_name == "AssertionError" and message.startswith("assert "):
        return ""  # pytest and loguru write this in place of an empty message
    message = re.sub(
        r"^(?>(?:[\w<>]++\.)+)(?=\w++\(\) (?:got|takes|missing) )", "", message
    )  # Python 3.10 added the class
    if "\ufffd" in message:  # text in another encoding
        message = re.split(r"[^\x00-\x7f]", message, maxsplit=1)[0]
    if mention.run_on and message[:1].isascii():
        message = _PROSE.split(message, maxsplit=1)[0].rstrip(".!?")  # the full stop may be the sentence's
    if message.count("`") % 2 == 0 and message.endswith("`"):
        return message
    return _TAIL.sub("", message).strip()


def _parts(message: str) -> Iterator[tuple[str, str]]:
    """Literal text, each with the regex for what varies after it."""
    room, gaps, position = _LONGEST, 0, 0
    for found in (*_VARIES.finditer(message), None):
        kind = int((found.lastgroup or "")[1:]) if found else None
        kept = found.groupdict().get(f"keep{kind}") or "" if found else ""
        literal = message[position : found.start() if found else None] + kept
        gap = "" if kind is None else _KINDS[kind][1]
        gaps += gap in (".+", r"\S+")
        if len(literal) > room:
            yield literal[:room].rpartition(" ")[0] or literal[:room].rstrip("0123456789"), ""
            return
        if gaps > _MOST_GAPS or not found:
            yield from [(literal, "")] if literal else []
            return
        yield literal, gap
        room, position = max(0, room - len(literal) - 1), found.end()
