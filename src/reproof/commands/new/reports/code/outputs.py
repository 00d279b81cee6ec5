"""Finds the wrong output that a report shows for a block of code, and the right one. Neither is ever made up."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from packaging.version import Version

from reproof.commands.new.reports import prose
from reproof.commands.new.reports.code.blocks import CodeBlock, TextBlock
from reproof.commands.new.reports.code.parsing import is_value
from reproof.commands.new.reports.code.steps import CodeStep
from reproof.commands.new.reports.code.wrong_step import singled_out_step
from reproof.guest.values.printed import tokens_of

_LONGEST_OUTPUT = 3000  # characters
_REACH = 3000  # characters after a block in which prose may give its output
_VERSION = re.compile(r"(?<![\d.])\d+\.\d+(?:\.\d+)?")
_FIELD = re.compile(
    r"(?m)^(?P<label>(?:#{1,6} |\*\*)?[^\n`:：]{3,40}+)[:：*\n]++ ?`?(?P<value>[^\s`][^\n`]{0,200}+)`?$"
)
_INDENTED_FIELD = re.compile(r"(?m)^(?P<label>\S[^\n`]{2,60}+)\n\n(?P<value>(?: {4}.{1,200}+\n){1,40})")
_QUOTED_AS_ACTUAL = re.compile(
    r"(?<!should )\b(?:returns|prints|gives|outputs|yields|produces|get|got|(?:result|output) is):? `([^`\n]+)`"
)
_QUOTED_AS_EXPECTED = re.compile(
    r"\b(?:should (?:be|return|give|print)|expect(?:ed)?|instead of|rather than):? `([^`\n]+)`"
)
_NOT_AN_OUTPUT = re.compile(
    r"(?i)Traceback \(most|(?:Error|Exception|Warning):|^(?:diff --git|def |class |\$ )"
    r"|\bversions?\b|python\W+\d|-packages"
)
_LABEL_OF_SOMETHING_ELSE = re.compile(r"(?i)\bwould give|environment|system|versions?\W*$|install|proposed|suggest")


@dataclass(frozen=True, kw_only=True)
class ShownOutput:
    wrong: str
    right: str = ""
    step: int | None = None  # the index of the statement that printed it, where the report shows that
    good_version: str | None = None  # under which the right one was printed
    is_called_wrong: bool = False
    is_one_of_several: bool = False  # the report shows others too, and nothing says which is wrong


class _PastedOutput(NamedTuple):
    label: str
    text: str


def shown_for(block: CodeBlock, following: Sequence[TextBlock], text: str) -> ShownOutput | None:
    """`following` are the blocks, and `text` ends, before the next block of code that is not under "Expected"."""
    text_after = text[block.end : block.end + _REACH]
    pasted = _pasted_outputs(following, text_after)
    expected = [output.text for output in pasted if prose.is_expected(output.label)]
    expected += _quoted_values(_QUOTED_AS_EXPECTED, text_after)
    right = expected[0] if expected else ""
    shown = _shown_in_the_block(block, right, text) or _shown_by_version(pasted)
    shown = shown or _shown_below(block, pasted, text_after, right)
    if shown and tokens_of(shown.wrong) != tokens_of(shown.right):
        return shown
    return None


def first_difference(shown: ShownOutput) -> ShownOutput | None:
    """The first pair of lines that differ. Another machine may lay out the rest of the output in another way."""
    for wrong, right in zip(shown.wrong.split("\n"), shown.right.split("\n"), strict=False):
        wrong_tokens = tokens_of(wrong)
        right_tokens = tokens_of(right)
        if wrong_tokens != right_tokens and len(wrong_tokens) > 2 and right_tokens:
            return ShownOutput(wrong=wrong, right=right)
    return None


def _pasted_outputs(following: Sequence[TextBlock], text_after: str) -> list[_PastedOutput]:
    pasted = [_PastedOutput(block.lead, _as_an_output(block)) for block in following]
    for field in _FIELD.finditer(text_after):
        if is_value(field["value"]):
            pasted.append(_PastedOutput(field["label"], field["value"].strip()))
    for field in _INDENTED_FIELD.finditer(text_after):
        pasted.append(_PastedOutput(field["label"], textwrap.dedent(field["value"]).rstrip()))
    return [
        output for output in pasted if _is_output(output.text) and not _LABEL_OF_SOMETHING_ELSE.search(output.label)
    ]


def _as_an_output(block: TextBlock) -> str:
    if isinstance(block, CodeBlock) and block.is_session:
        return block.steps[-1].output
    return block.text


def _quoted_values(pattern: re.Pattern[str], text: str) -> list[str]:
    sentences = re.sub(r"(?s)```.*?```", "", text)
    return [value for value in pattern.findall(sentences) if is_value(value) and _is_output(value)]


def _shown_in_the_block(block: CodeBlock, right: str, text: str) -> ShownOutput | None:
    showing = [index for index, step in enumerate(block.steps) if _shows_an_output(step)]
    if not showing:
        return None
    wrong_step = singled_out_step(block, showing, text, has_an_expected_output=bool(right))
    if wrong_step is None:
        return ShownOutput(wrong=block.steps[showing[-1]].output, step=showing[-1], is_one_of_several=True)
    step = block.steps[wrong_step]
    return ShownOutput(
        wrong=step.output, right=step.right or right, step=wrong_step, is_called_wrong=step.is_called_wrong
    )


def _shown_by_version(pasted: list[_PastedOutput]) -> ShownOutput | None:
    """For two outputs under two versions. Unless their labels say otherwise, the older one is right."""
    by_version = {}
    for output in pasted:
        if version := _VERSION.search(output.label):
            by_version[version[0]] = output
    if len(by_version) != 2:
        return None

    def badness(version: str) -> tuple[bool, bool, Version]:
        label = by_version[version].label
        return prose.says_it_fails(label), not prose.says_it_works(label), Version(version)

    good, bad = sorted(by_version, key=badness)
    return ShownOutput(wrong=by_version[bad].text, right=by_version[good].text, good_version=good, is_called_wrong=True)


def _shown_below(block: CodeBlock, pasted: list[_PastedOutput], text_after: str, right: str) -> ShownOutput | None:
    actual = [output.text for output in pasted if prose.is_actual(output.label) or prose.says_it_fails(output.label)]
    if pasted and not pasted[0].label:  # it follows the code with no words between them
        actual.append(pasted[0].text)
    actual += _quoted_values(_QUOTED_AS_ACTUAL, text_after)
    if not actual:
        return None
    if right:
        return ShownOutput(wrong=actual[0], right=right, is_called_wrong=True)
    printing_steps = [step for step in block.steps if "print(" in step.source]
    return ShownOutput(wrong=actual[0], is_one_of_several=len(printing_steps) > 1 and "\n" in actual[0])


def _shows_an_output(step: CodeStep) -> bool:
    return _is_output(step.output) and not step.has_raised and "version" not in step.source


def _is_output(text: str) -> bool:
    if len(text) > _LONGEST_OUTPUT or " at 0x" in text or _NOT_AN_OUTPUT.search(text):
        return False
    return bool(tokens_of(text))
