"""Finds the wrong output that a report shows for a block of code, and the right one. Neither is ever made up."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import Version

from reproof.commands.new.reports import prose
from reproof.commands.new.reports.blocks import Block
from reproof.commands.new.reports.steps import Step, is_value
from reproof.guest.values.printed import tokens_of

_LONGEST = 3000  # characters of an output
_VERSION = re.compile(r"(?<![\d.])\d+\.\d+(?:\.\d+)?")
_FIELD = re.compile(
    r"(?m)^(?P<label>(?:#{1,6} |\*\*)?[^\n`:：]{3,40}+)[:：*\n]++ ?`?(?P<value>[^\s`][^\n`]{0,200}+)`?$"
)
_INDENTED = re.compile(r"(?m)^(?P<label>\S[^\n`]{2,60}+)\n\n(?P<value>(?: {4}.{1,200}+\n){1,40})")
_GOT = re.compile(
    r"(?<!should )\b(?:returns|prints|gives|outputs|yields|produces|get|got|(?:result|output) is):? `([^`\n]+)`"
)
_WANTED = re.compile(r"\b(?:should (?:be|return|give|print)|expect(?:ed)?|instead of|rather than):? `([^`\n]+)`")
_NOISE = re.compile(
    r"(?i)Traceback \(most|(?:Error|Exception|Warning):|^(?:diff --git|def |class |\$ )"
    r"|\bversions?\b|python\W+\d|-packages"
)
_ASIDE = re.compile(r"(?i)\bwould give|environment|system|versions?\W*$|install|proposed|suggest")


@dataclass(frozen=True)
class Shown:
    wrong: str
    right: str = ""
    step: int | None = None  # the index of the statement that printed it, where the report shows that
    good: str | None = None  # the version under which the right one was printed
    marked: bool = False  # the report calls it wrong
    others: tuple[int, ...] = ()  # earlier statements whose output may be the wrong one


def shown_for(block: Block, others: Sequence[Block], text: str) -> Shown | None:
    """`others` are the blocks that are no code, or are under "Expected", up to the next block of code."""
    pasted = [(each.lead, each.steps[-1].shown if each.is_session else each.text) for each in others]
    after = text[block.end : block.end + 3000]
    pasted += [(each["label"], each["value"].strip()) for each in _FIELD.finditer(after) if is_value(each["value"])]
    pasted += [(each["label"], textwrap.dedent(each["value"]).rstrip()) for each in _INDENTED.finditer(after)]
    pasted = [(label, output) for label, output in pasted if _is_output(output) and not _ASIDE.search(label)]
    expected = [output for label, output in pasted if prose.is_expected(label)] + _inline(_WANTED, after)
    right = expected[0] if expected else ""

    own = [(at, step) for at, step in enumerate(block.steps) if _shows(step)]
    if own:
        at, step = next((each for each in own if each[1].marked), own[-1])
        is_open = block.is_session and not (step.marked or right) and all(map(_is_plain, block.steps[:at]))
        earlier = tuple(each for each, _ in own[:-1]) if is_open else ()
        return _checked(Shown(step.shown, step.right or right, at, marked=step.marked, others=earlier))
    dated = {found[0]: (label, output) for label, output in pasted if (found := _VERSION.search(label))}
    if len(dated) == 2:
        good, bad = sorted(
            dated, key=lambda key: (prose.fails(dated[key][0]) - prose.works(dated[key][0]), Version(key))
        )
        return _checked(Shown(dated[bad][1], dated[good][1], good=good, marked=True))
    actual = [output for label, output in pasted if prose.is_actual(label) or prose.fails(label)]
    actual += [output for label, output in pasted[:1] if not label] + _inline(_GOT, after)
    return _checked(Shown(actual[0], right, marked=bool(right))) if actual else None


def first_difference(shown: Shown) -> Shown | None:
    """The first pair of lines that differ, for output that another machine lays out in another way."""
    pairs = zip(shown.wrong.split("\n"), shown.right.split("\n"), strict=False)
    found = (Shown(wrong, right) for wrong, right in pairs if tokens_of(wrong) != tokens_of(right))
    return next((each for each in found if len(tokens_of(each.wrong)) > 2 and tokens_of(each.right)), None)


def _shows(step: Step) -> bool:
    return _is_output(step.shown) and not step.raised and "version" not in step.source


def _is_plain(step: Step) -> bool:
    """Whether a run prints for it just what the report shows."""
    return step.raised or (_shows(step) if step.shown else "print" not in step.source)


def _is_output(output: str) -> bool:
    return (
        0 < len(output) <= _LONGEST and not _NOISE.search(output) and " at 0x" not in output and bool(tokens_of(output))
    )


def _inline(pattern: re.Pattern[str], after: str) -> list[str]:
    return [
        value for value in pattern.findall(re.sub(r"(?s)```.*?```", "", after)) if is_value(value) and _is_output(value)
    ]


def _checked(shown: Shown) -> Shown | None:
    return shown if tokens_of(shown.wrong) != tokens_of(shown.right) else None
