"""Finds two outputs of one piece of code that a report labels with two versions. A trial checks which is which."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from packaging.version import Version

from reproof.commands.new.reports import prose
from reproof.commands.new.reports.code.blocks import CodeBlock
from reproof.commands.new.reports.code.parsing import is_value, parse
from reproof.commands.new.reports.code.steps import CodeStep

_VERSION = re.compile(r"(?P<bound>[<>]=? ?|before |since )?v?(?<![\d.])(?P<version>\d{1,8}(?:\.\d{1,8}){1,3})")
_COMMENT = re.compile(r"#(.{1,300})")
_BEFORE_A_VALUE = re.compile(r"[:：]|(?<![<>=])=(?!=)|[-=]>|\b(?:gives|returns|prints|is)\b")
_AFTER_A_VALUE = re.compile(r" (?:in|on|with|under|for) ")
_CLAUSE_BREAK = re.compile(r"([,;] | but | and |\. )")
_QUOTED = re.compile(r"`([^`]+)`")
_MOST_STEPS = 100  # of a block


class LabelledOutput(NamedTuple):
    label: str  # the words with its version
    text: str
    block_start: int = 0
    step: int | None = None


class TwoOutputs(NamedTuple):
    good: LabelledOutput
    bad: LabelledOutput

    @property
    def good_version(self) -> str | None:
        """None where the label gives a range, as "< 1.7" does."""
        version = _version_in(self.good.label)
        return version["version"] if version and not version["bound"] else None


def has_a_version(label: str) -> bool:
    return _version_in(label) is not None


def as_a_pair(outputs: Sequence[LabelledOutput]) -> TwoOutputs | None:
    """None unless they are of two versions. Unless the labels say otherwise, the older one is right."""
    by_version = {version[0]: output for output in outputs if (version := _version_in(output.label))}
    if len(by_version) != 2:
        return None
    good, bad = sorted(by_version.values(), key=_badness)
    return TwoOutputs(good, bad) if good.text != bad.text else None


def pair_in_comments(block: CodeBlock) -> TwoOutputs | None:
    """As "# 1.6: 8.0" and "# 1.7: 0.0" after a statement."""
    for index, step in enumerate(block.steps[:_MOST_STEPS]):
        outputs = [output for comment in _COMMENT.findall(step.source) for output in _outputs_in(comment)]
        if pair := as_a_pair([output._replace(block_start=block.start, step=index) for output in outputs]):
            return pair
    return None


def pair_in_prose(words: str) -> TwoOutputs | None:
    """As "It gives `8` with 1.6, but `0` with 1.7". In prose, only a value between backticks is one."""
    lines = [line[:300] for line in words.partition("```")[0].split("\n") if "`" in line]
    outputs = [output for line in lines for output in _outputs_in(line) if f"`{output.text}`" in line]
    return as_a_pair(outputs)


def pair_of_sessions(blocks: Sequence[CodeBlock]) -> TwoOutputs | None:
    """The first statement that is shown twice, in one block or in two, with another output each time."""
    by_statement: dict[str, list[LabelledOutput]] = {}
    for block in blocks:
        for statement, output in _outputs_of(block):
            by_statement.setdefault(statement, []).append(output)
    return next(filter(None, map(as_a_pair, by_statement.values())), None)


def pair_of_scripts(outputs: Iterable[tuple[CodeBlock, str]]) -> TwoOutputs | None:
    """For a script that is pasted twice. Each is given with the output below it."""
    by_code: dict[str, list[LabelledOutput]] = {}
    for block, output in outputs:
        label = _first_label(_COMMENT.findall(block.source), block.lead)
        by_code.setdefault(ast.dump(block.module), []).append(LabelledOutput(label, output, block.start))
    return next(filter(None, map(as_a_pair, by_code.values())), None)


def _first_label(lines: Iterable[str], otherwise: str) -> str:
    return next(filter(_version_in, lines), otherwise)


def _outputs_of(block: CodeBlock) -> Iterator[tuple[str, LabelledOutput]]:
    """Each with its statement. Its label is the last comment or printed version before it, or else the block's lead."""
    label = block.lead
    position = 0
    for index, step in enumerate(block.steps[:_MOST_STEPS]):
        end = max(position, block.text.find(step.source.partition("\n")[0], position))
        label = _first_label(reversed(_lines_of_words(block.text[position:end])), label)
        if "version" in step.source:
            label = step.output
        elif step.output and not step.has_raised:
            own_label = _first_label(_COMMENT.findall(step.source), label)
            yield _statement_of(step), LabelledOutput(own_label, step.output, block.start, index)
        position = end + 1


def _lines_of_words(text: str) -> list[str]:
    """The comments and the prose of a block. A number in its code or its outputs is no label."""
    lines = [line.strip() for line in text.split("\n")[1:] if not line.lstrip().startswith((">>>", "..."))]
    lines.insert(0, text.partition("\n")[0] if text.startswith("#") else "")
    return [line for line in lines if line.startswith("#") or line.endswith((":", "："))]


def _statement_of(step: CodeStep) -> str:
    module = parse(step.source)
    return ast.dump(module) if module else step.source


def _outputs_in(words: str) -> Iterator[LabelledOutput]:
    """In each clause that has a version and a value, as "1.7: 0.0" and "0.0 in 1.7" do."""
    for clause in _clauses(words):
        readings = [(clause[: joint.start()], clause[joint.end() :]) for joint in _BEFORE_A_VALUE.finditer(clause)]
        readings += [(clause[joint.start() :], clause[: joint.start()]) for joint in _AFTER_A_VALUE.finditer(clause)]
        for label, words_with_the_value in readings:
            quoted = _QUOTED.search(words_with_the_value)
            value = quoted[1] if quoted else words_with_the_value.strip()
            if _version_in(label) and is_value(value):
                yield LabelledOutput(label, value)
                break


def _clauses(words: str) -> list[str]:
    """A comma inside a value's brackets ends none."""
    clauses = [""]
    for piece in _CLAUSE_BREAK.split(words):
        is_open = sum(map(clauses[-1].count, "([{")) > sum(map(clauses[-1].count, ")]}"))
        if is_open:
            clauses[-1] += piece
        else:
            clauses.append(piece)
    return clauses


def _version_in(label: str) -> re.Match[str] | None:
    """Not Python's, unless the label has no other."""
    return _VERSION.search(re.sub(r"(?i)python\W{0,3}[\d.]+", "", label)) or _VERSION.search(label)


def _badness(output: LabelledOutput) -> tuple[bool, bool, Version, bool]:
    version = _version_in(output.label)
    assert version is not None
    is_below_it = (version["bound"] or "").startswith(("<", "before"))
    label = output.label
    return prose.says_it_fails(label), not prose.says_it_works(label), Version(version["version"]), not is_below_it
