"""Finds the wrong output that a report shows for a block of code, and the right one. Neither is ever made up."""

import math
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace

from reproof.commands.new.reports import prose
from reproof.commands.new.reports.code.blocks import CodeBlock, TextBlock
from reproof.commands.new.reports.code.labelled import (
    LabelledOutput,
    TwoOutputs,
    as_a_pair,
    has_a_version,
    pair_in_comments,
    pair_in_prose,
)
from reproof.commands.new.reports.code.parsing import is_builtin_error, is_value
from reproof.commands.new.reports.code.steps import CodeStep
from reproof.commands.new.reports.code.wrong_step import singled_out_step
from reproof.guest.values.printed import occurrences, tokens_of

_LONGEST_OUTPUT = 3000  # characters
_REACH = 3000  # characters after a block in which prose may give its output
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
_SHOULD_RAISE = re.compile(r"\b(?:should|[Ee]xpect(?:ed)?)(?: it to)? (?:raise |throw )?(?:an? )?`?(\w+Error)\b")
_NOT_AN_OUTPUT = re.compile(
    r"(?i)Traceback \(most|(?:Error|Exception|Warning):|^(?:diff --git|def |class |\$ )"
    r"|\bversions?\b|python\W+\d|-packages"
)
_ACTUAL_HEADING = re.compile(r"(?i)\b(?:actual|observed)\b|实际")
_FIELD_FOR_A_LOG = re.compile(r"(?i)\b(?:errors?|traceback|logs?)\b")
_LONG_DECIMAL = re.compile(r"(?<![\w.])\d++\.\d{9,}+(?![\w.])")
_DIGITS = 9  # of a number, that any machine gives alike
_LABEL_OF_SOMETHING_ELSE = re.compile(r"(?i)\bwould give|environment|system|versions?\W*$|install|proposed|suggest")


@dataclass(frozen=True, kw_only=True)
class ShownOutput:
    wrong: str
    right: str = ""
    step: int | None = None  # the index of the statement that printed it, where the report shows that
    good_version: str | None = None  # under which the right one was printed
    wished_error: str | None = None  # the class that it should raise in the place of any value
    is_called_wrong: bool = False
    is_one_of_several: bool = False  # the report shows others too, and nothing says which is wrong

    @property
    def wishes_for_a_message(self) -> bool:
        """Whether `right` is the message of the wished error, and not only its class."""
        return self.wished_error not in (None, self.right)


def shown_for(block: CodeBlock, following: Sequence[TextBlock], text: str) -> ShownOutput | None:
    """`following` are the blocks, and `text` ends, before the next block of code that is not under "Expected"."""
    text_after = text[block.end : block.end + _REACH]
    pasted = _pasted_outputs(following, text, text_after)
    expected = [output.text for output in pasted if prose.is_expected(output.label)]
    expected += _quoted_values(_QUOTED_AS_EXPECTED, text_after)
    right = expected[0] if expected else ""
    shown = shown_in(pair_in_comments(block)) or _shown_in_the_block(block, right, text) or shown_in(as_a_pair(pasted))
    shown = shown or shown_in(as_a_pair(_labelled_below(following, text)))
    shown = shown or shown_in(pair_in_prose(text_after)) or _shown_below(block, pasted, text_after, right)
    if shown and tokens_of(shown.wrong) != tokens_of(shown.right):
        return _without_noise(_with_the_wished_error(shown, block, text_after))
    return None


def _with_the_wished_error(shown: ShownOutput, block: CodeBlock, text_after: str) -> ShownOutput:
    """For a value where the reporter says that there should be an exception."""
    wish = _SHOULD_RAISE.search(text_after[:500]) or _SHOULD_RAISE.search(block.text)
    if shown.right or wish is None or not is_builtin_error(wish[1]):
        return shown
    return replace(shown, right=wish[1], wished_error=wish[1], is_called_wrong=not shown.is_one_of_several)


def _without_noise(shown: ShownOutput) -> ShownOutput:
    """Another machine gives other last digits. They are left out if the two outputs differ without them."""
    wrong = _LONG_DECIMAL.sub(_rounded, shown.wrong)
    right = _LONG_DECIMAL.sub(_rounded, shown.right)
    are_alike = any(occurrences(wrong, tokens_of(shown.right))) or any(occurrences(right, tokens_of(shown.wrong)))
    return shown if are_alike or not right else replace(shown, wrong=wrong, right=right)


def _rounded(number: re.Match[str]) -> str:
    value = float(number[0])
    whole_digits = math.floor(math.log10(value)) + 1 if 0 < value < math.inf else 0
    decimals = min(max(1, _DIGITS - whole_digits), len(number[0].partition(".")[2]))
    return f"{value:.{decimals}f}"


def first_difference(shown: ShownOutput) -> ShownOutput | None:
    """The first pair of lines that differ. Another machine may lay out the rest of the output in another way."""
    for wrong, right in zip(shown.wrong.split("\n"), shown.right.split("\n"), strict=False):
        wrong_tokens = tokens_of(wrong)
        right_tokens = tokens_of(right)
        if wrong_tokens != right_tokens and len(wrong_tokens) > 2 and right_tokens:
            return ShownOutput(wrong=wrong, right=right)
    return None


def _pasted_outputs(following: Sequence[TextBlock], text: str, text_after: str) -> list[LabelledOutput]:
    pasted = [LabelledOutput(_label_of(block, text), _as_an_output(block)) for block in following]
    for field in _FIELD.finditer(text_after):
        if is_value(field["value"]):
            pasted.append(LabelledOutput(field["label"], field["value"].strip()))
    for field in _INDENTED_FIELD.finditer(text_after):
        pasted.append(LabelledOutput(field["label"], textwrap.dedent(field["value"]).rstrip()))
    return [output for output in pasted if _is_output(output.text) and not _is_of_something_else(output)]


def _labelled_below(following: Sequence[TextBlock], text: str) -> list[LabelledOutput]:
    """Each with the words after it, such as "with 1.2, but"."""
    return [
        LabelledOutput(text[block.end : block.end + 100].strip().partition("\n")[0], _as_an_output(block))
        for block in following
    ]


def _label_of(block: TextBlock, text: str) -> str:
    """Its lead, or its section's heading where only that says whether it is the actual output or the expected one."""
    heading = prose.heading_above(text, block.start)
    lead_says_it = not block.lead or prose.is_expected(block.lead) or prose.is_actual(block.lead)
    heading_says_it = prose.is_expected(heading) or _ACTUAL_HEADING.search(heading)
    return f"{heading} {block.lead}" if heading_says_it and not lead_says_it else block.lead


def _is_of_something_else(output: LabelledOutput) -> bool:
    """People write "None" into a template's field for the error, when there is no error."""
    is_an_empty_field = output.text in ("None", "N/A") and _FIELD_FOR_A_LOG.search(output.label)
    return bool(is_an_empty_field or _LABEL_OF_SOMETHING_ELSE.search(output.label))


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


def shown_in(pair: TwoOutputs | None) -> ShownOutput | None:
    if pair is None or not (_is_output(pair.bad.text) and _is_output(pair.good.text)):
        return None
    if tokens_of(pair.bad.text) == tokens_of(pair.good.text):
        return None
    return ShownOutput(
        wrong=pair.bad.text,
        right=pair.good.text,
        step=pair.bad.step,
        good_version=pair.good_version,
        is_called_wrong=True,
    )


def _shown_below(block: CodeBlock, pasted: list[LabelledOutput], text_after: str, right: str) -> ShownOutput | None:
    actual = [output.text for output in pasted if prose.is_actual(output.label) or prose.says_it_fails(output.label)]
    if pasted and not pasted[0].label:  # it follows the code with no words between them
        actual.append(pasted[0].text)
    actual += _quoted_values(_QUOTED_AS_ACTUAL, text_after)
    if not actual:
        return None
    if right:
        return ShownOutput(wrong=actual[0], right=right, is_called_wrong=True)
    printing_steps = [step for step in block.steps if "print(" in step.source]
    is_of_several_steps = len(printing_steps) > 1 and "\n" in actual[0]
    is_one_of_two_releases = any(has_a_version(output.label) for output in pasted if output.text != actual[0])
    return ShownOutput(wrong=actual[0], is_one_of_several=is_of_several_steps or is_one_of_two_releases)


def _shows_an_output(step: CodeStep) -> bool:
    return _is_output(step.output) and not step.has_raised and "version" not in step.source


def _is_output(text: str) -> bool:
    if len(text) > _LONGEST_OUTPUT or " at 0x" in text or _NOT_AN_OUTPUT.search(text):
        return False
    return bool(tokens_of(text))
