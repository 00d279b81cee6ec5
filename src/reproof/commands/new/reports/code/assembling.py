"""Makes whole programs of one block: with the earlier blocks that it needs, and with its outputs printed."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from reproof.commands.new.reports.code import bindings
from reproof.commands.new.reports.code.blocks import CodeBlock
from reproof.commands.new.reports.code.outputs import ShownOutput, first_difference
from reproof.commands.new.reports.code.parsing import LARGEST_CODE, parse
from reproof.commands.new.reports.code.printing import (
    AS_A_PROMPT,
    AS_PRINT,
    ITS_CLASS,
    ITS_MESSAGE,
    framed_text,
    printing,
    printing_framed,
    printing_framed_unless_it_raises,
)
from reproof.commands.new.reports.code.program import Program
from reproof.commands.new.reports.code.steps import CodeStep, source_of_steps, without_raising_steps
from reproof.commands.new.reports.failures.reported import ReportedFailure
from reproof.guest.values.printed import tokens_of

_MOST_JOINED = 7  # earlier blocks that may all be put before a block
_DISTINCTIVE = 5  # tokens of a text that is unlikely to be printed by chance
_EXPECTS_AN_EXCEPTION = re.compile(
    r"with (?:pytest\.raises|(?:self\.)?assert_?[rR]aises\w*)\((\w+).*\):$", re.MULTILINE
)


class _Body(NamedTuple):
    source: str
    shown: ShownOutput | None = None


def programs_for(
    block: CodeBlock, earlier: Sequence[CodeBlock], failure: ReportedFailure | None, shown: ShownOutput | None
) -> Iterator[Program]:
    """First the block after those that define its names, and then after all that came before it."""
    beginnings = [_definitions_for(block, earlier)]
    if len(earlier) <= _MOST_JOINED:
        beginnings.append([_runnable_source(other) for other in earlier])
    ending = _BlockEnding(block, failure, shown)
    bodies = list(ending.printing_bodies(shown)) if shown else [ending.plain_body()]
    for beginning in beginnings:
        for body in bodies:
            source = "\n\n".join([*beginning, body.source])
            if len(source) > LARGEST_CODE:
                continue
            if module := parse(source):
                yield Program(
                    source=source,
                    parses=True,
                    imports=bindings.imported_modules(module),
                    undefined=tuple(sorted(bindings.undefined_names(module))),
                    shown=body.shown,
                    only_defines=bindings.only_defines(module),
                    block_start=block.start,
                )


def _definitions_for(block: CodeBlock, earlier: Sequence[CodeBlock]) -> list[str]:
    """The sources that define the block's names. Of a block whose imports are enough, only those are taken."""
    sources: list[str] = []
    wanted = bindings.undefined_names(block.module)
    for other in reversed(earlier):
        if not wanted:
            break
        defined = bindings.defined_names(other.module)
        supplied = wanted & defined
        if not supplied and "*" not in defined:
            continue
        imports = bindings.only_the_imports(other.module)
        if supplied <= bindings.defined_names(imports):
            sources.insert(0, ast.unparse(imports))
            wanted -= supplied
        else:
            sources.insert(0, _runnable_source(other))
            wanted = (wanted - defined) | bindings.undefined_names(other.module)
    return sources


def _runnable_source(block: CodeBlock) -> str:
    return source_of_steps(without_raising_steps(block.steps))


class _BlockEnding:
    """A block up to the statement that goes wrong, without the statements that raised something else."""

    def __init__(self, block: CodeBlock, failure: ReportedFailure | None, shown: ShownOutput | None) -> None:
        self._block = block
        self._failure = failure
        self._last_index = _index_of_the_wrong_step(block, failure, shown)
        self._last = block.steps[self._last_index]
        self._before = without_raising_steps(block.steps[: self._last_index])
        self._template = AS_PRINT
        if block.is_session:
            self._before = [_printing_its_output(step) for step in self._before]
            self._template = AS_A_PROMPT
        # A notebook draws a cell's last value, and a lazy object does its work only then.
        self._drawing_method = _drawing_method_in(failure)
        if self._drawing_method:
            self._template = f"({{}}).{self._drawing_method}()"

    def plain_body(self) -> _Body:
        is_displayed = self._drawing_method or (self._block.is_session and self._last.output)
        source = self._ending_in(printing(self._last.source, self._template) if is_displayed else None)
        return _Body(_EXPECTS_AN_EXCEPTION.sub(self._unless_it_expects_the_bug, source))

    def printing_bodies(self, shown: ShownOutput) -> Iterator[_Body]:
        """The ways to look for the wrong output, the most exact first."""
        if shown.is_one_of_several:  # all are printed as the report has them, for the user to choose from
            yield self.plain_body()._replace(shown=shown)
            return
        has_printed_before = shown.step is None and "print(" in source_of_steps(self._before)
        is_of_the_last_step = shown.step is not None or (not has_printed_before and "\n" not in shown.wrong)
        framed = self._framed(shown) if is_of_the_last_step else None
        if framed:
            right = framed_text(shown.right) if shown.right and not shown.wishes_for_a_message else shown.right
            yield _Body(self._ending_in(framed), replace(shown, wrong=framed_text(shown.wrong), right=right))
        plain = self._ending_in(None if has_printed_before else printing(self._last.source, self._template))
        if not framed or len(tokens_of(shown.wrong)) >= _DISTINCTIVE:
            yield _Body(plain, shown)
        if "\n" in shown.wrong and (difference := first_difference(shown)):
            yield _Body(plain, difference)

    def _framed(self, shown: ShownOutput) -> str | None:
        if shown.wished_error:
            of_the_error = ITS_MESSAGE if shown.wishes_for_a_message else ITS_CLASS
            return printing_framed_unless_it_raises(self._last.source, self._template, shown.wished_error, of_the_error)
        return printing_framed(self._last.source, self._template)

    def _ending_in(self, last_source: str | None) -> str:
        """With None, the last statement stays as it was typed."""
        return source_of_steps([*self._before, CodeStep(last_source or self._last.source)])

    def _unless_it_expects_the_bug(self, with_line: re.Match[str]) -> str:
        """A test that expects the bug's exception would pass while the bug is there."""
        if self._failure and with_line[1] == self._failure.short_name:
            return f"if True:  # {with_line[0]}"
        return with_line[0]


def _index_of_the_wrong_step(block: CodeBlock, failure: ReportedFailure | None, shown: ShownOutput | None) -> int:
    if shown and shown.step is not None:
        return shown.step
    for index, step in enumerate(block.steps):
        if failure and step.has_raised and failure.is_shown_in(step.output):
            return index
    return len(block.steps) - 1


def _printing_its_output(step: CodeStep) -> CodeStep:
    if not step.output:
        return step
    return replace(step, source=printing(step.source, AS_A_PROMPT) or step.source)


def _drawing_method_in(failure: ReportedFailure | None) -> str | None:
    """Such as `_repr_html_`."""
    if failure is None:
        return None
    return next((frame.function for frame in failure.frames if re.fullmatch(r"_repr_\w+_", frame.function)), None)
