"""Ranks the programs that a report's blocks make, so that the one which shows the bug comes first."""

import ast
import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from reproof.commands.new.reports import names, prose
from reproof.commands.new.reports.code import bindings
from reproof.commands.new.reports.code.assembling import programs_for
from reproof.commands.new.reports.code.blocks import BrokenBlock, CodeBlock, TextBlock
from reproof.commands.new.reports.code.labelled import TwoOutputs, pair_of_scripts, pair_of_sessions
from reproof.commands.new.reports.code.outputs import ShownOutput, shown_for, shown_in
from reproof.commands.new.reports.code.parsing import LARGEST_CODE
from reproof.commands.new.reports.code.program import Program
from reproof.commands.new.reports.code.refusals import with_the_refusal_as_right
from reproof.commands.new.reports.code.wrong_step import operations_in_the_title
from reproof.commands.new.reports.failures.reported import ReportedFailure

_MOST_BLOCKS = 30
_TURN = re.compile(r"(?i)\b(?:but|however)\b|但")
_INTRODUCES_AN_OUTPUT = re.compile(r"(?i)\b(?:output|results?)(?: is)?\W*$")
# "It works with numpy 1.2" after a block is about a change, and not about the block as it stands.
_CONDITION = re.compile(r"(?i)\b(?:if|when|with|without|using|after|before|on|in|workaround|fix\w*)\b|\d\.\d")


class _BlockRank(NamedTuple):
    """The lowest wins, and an earlier field outweighs all later ones."""

    is_only_set_up: bool
    is_control: bool
    lacks_the_failing_line: bool
    shows_no_symptom: bool
    fails_outside_the_title: bool
    is_not_called_wrong: bool
    has_unknown_names: bool
    has_no_imports: bool
    position: int


class _RankedBlock(NamedTuple):
    rank: _BlockRank
    programs: list[Program]


def find_programs(
    text: str, blocks: Sequence[TextBlock], failure: ReportedFailure | None, own_module: str | None
) -> tuple[list[Program], list[str]]:
    """At least one program, the best first, and notes. The code may take the names of `own_module` for granted."""
    code_blocks = _code_blocks(blocks, own_module)
    broken = [block for block in blocks if isinstance(block, BrokenBlock)]
    if not code_blocks:
        return _without_code(broken)
    ranked = _BlockRanker(text, blocks, code_blocks, failure, own_module).ranked()
    programs = list(dict.fromkeys(program for block in ranked for program in block.programs))
    return programs or [Program()], _notes_on_other_blocks(len(code_blocks) + len(broken) - 1, ranked[1:])


def _without_code(broken: list[BrokenBlock]) -> tuple[list[Program], list[str]]:
    if not broken:
        return [Program()], ["found no code: the repro is untestable until you write it"]
    source = broken[0].source
    was_cut = len(source) > LARGEST_CODE - 100  # white space at the cut is gone too
    fault = f"is over {LARGEST_CODE // 1000} KB" if was_cut else "is not valid Python"
    return [Program(source=source)], [f"the report's code {fault}, so it is commented out: the repro is untestable"]


def _notes_on_other_blocks(count: int, others: list[_RankedBlock]) -> list[str]:
    if not count:
        return []
    note = f"the report has other blocks of code: {count}"
    if controls := sum(block.rank.is_control for block in others):
        note += f", of which {controls} said to work"
    return [note]


def _code_blocks(blocks: Sequence[TextBlock], own_module: str | None) -> list[CodeBlock]:
    parsing = [block for block in blocks if isinstance(block, CodeBlock)]
    code_blocks = []
    for index, block in enumerate(parsing):
        if _is_code(block, parsing[:index], own_module):
            code_blocks.append(block)
        if len(code_blocks) == _MOST_BLOCKS:
            break
    return code_blocks


def _is_code(block: CodeBlock, earlier: Sequence[CodeBlock], own_module: str | None) -> bool:
    """A printed `tensor([1.])` parses too."""
    if block.is_session or bindings.imported_modules(block.module):
        return True
    known = {name for other in earlier[-_MOST_BLOCKS:] for name in bindings.defined_names(other.module)}
    has_only_expressions = all(isinstance(statement, ast.Expr) for statement in block.module.body)
    if has_only_expressions and _is_a_printed_value(block, bool(earlier), known):
        return False
    missing = bindings.undefined_names(block.module) - known
    if block.is_labelled or not missing:
        return True
    if any(names.usual_import(name, own_module) for name in missing):
        return True
    return bool(own_module) and (block.is_fenced or not has_only_expressions)


def _is_a_printed_value(block: CodeBlock, follows_code: bool, known: set[str]) -> bool:
    is_placed_as_an_output = follows_code and (not block.lead or prose.is_actual(block.lead[-25:]))
    if is_placed_as_an_output and _INTRODUCES_AN_OUTPUT.search(block.lead):
        return True
    used = bindings.used_names(block.module) - {"np", "torch"}  # reprs have these, as in np.float64(2.5)
    return (is_placed_as_an_output or prose.is_expected(block.lead)) and not used & known


@dataclass
class _BlockRanker:
    text: str
    blocks: Sequence[TextBlock]
    code_blocks: Sequence[CodeBlock]
    failure: ReportedFailure | None
    own_module: str | None

    def ranked(self) -> list[_RankedBlock]:
        ranked = filter(None, map(self._rank, range(len(self.code_blocks))))
        return sorted(ranked, key=lambda block: block.rank)

    @functools.cached_property
    def _pair(self) -> TwoOutputs | None:
        """One statement's outputs under two versions."""
        if self.failure:
            return None
        pair = pair_of_sessions(self.code_blocks) or pair_of_scripts(self._outputs_of_scripts())
        return pair if shown_in(pair) else None

    def _outputs_of_scripts(self) -> Iterator[tuple[CodeBlock, str]]:
        for index, block in enumerate(self.code_blocks):
            shown = None if block.is_session else self._shown_up_to(self._end_of_section(index), block)
            if shown:
                yield block, shown.wrong

    def _shown_up_to(self, end: int, block: CodeBlock) -> ShownOutput | None:
        following = [other for other in self.blocks if block.start < other.start < end]
        return shown_for(block, following, self.text[:end])

    def _rank(self, index: int) -> _RankedBlock | None:
        """None where the block makes no program."""
        block = self.code_blocks[index]
        end = self._end_of_section(index)
        shows_the_failure = self.failure is not None and self.failure.is_shown_in(self.text[block.start : end])
        shown = self._shown_output(block, end, shows_the_failure)
        lead = self._nearest_lead(index)
        is_control = self._is_control(block, lead)
        programs = list(programs_for(block, self.code_blocks[:index], self.failure, shown))
        if not programs:
            return None
        rank = _BlockRank(
            is_only_set_up=_is_only_set_up(block),
            is_control=is_control,
            lacks_the_failing_line=self._lacks_the_failing_line(block),
            shows_no_symptom=not (shows_the_failure or shown),
            fails_outside_the_title=not self._fails_in_what_the_title_names(block),
            is_not_called_wrong=not _is_called_wrong(lead, shown),
            has_unknown_names=self._has_unknown_names(programs[0]),
            has_no_imports=not programs[0].imports,
            position=-index if shows_the_failure and block.is_session else index,  # later sessions narrow it down
        )
        return _RankedBlock(rank, [replace(program, is_control=is_control) for program in programs])

    def _end_of_section(self, index: int) -> int:
        """What follows a block is about it, up to the next block of code that is not under "Expected"."""
        later = (block.start for block in self.code_blocks[index + 1 :] if not prose.is_expected(block.lead))
        return next(later, len(self.text))

    def _shown_output(self, block: CodeBlock, end: int, shows_the_failure: bool) -> ShownOutput | None:
        """An exception goes before an output, unless a remark in the same session calls that output wrong."""
        if self._pair and self._pair.bad.block_start == block.start:
            return shown_in(self._pair)
        shown = self._shown_up_to(end, block)
        if shown and shown.is_one_of_several and self._is_all_wrong(block):
            shown = replace(shown, is_one_of_several=False)
        if shown is None or self.failure is None:
            return shown
        is_remarked_on = shown.is_called_wrong and shown.step is not None
        if is_remarked_on and shows_the_failure:
            return with_the_refusal_as_right(shown, block, self.failure)
        return None

    def _is_all_wrong(self, block: CodeBlock) -> bool:
        """Whether the report shows what works in another block, and what fails in this one."""
        has_a_control = any(prose.says_it_works(other.lead) for other in self.code_blocks if other.is_session)
        return has_a_control and block.is_session and prose.says_it_fails(block.lead)

    def _nearest_lead(self, index: int) -> str:
        """One sentence may introduce several blocks in a row."""
        leads = (block.lead for block in reversed(self.code_blocks[: index + 1]))
        return next(filter(None, leads), "")

    def _is_control(self, block: CodeBlock, lead: str) -> bool:
        if self._pair and block.start in (self._pair.good.block_start, self._pair.bad.block_start):
            return block.start != self._pair.bad.block_start
        if prose.says_it_fails(lead):
            return False
        is_a_wish = prose.is_expected(lead) and len(self.code_blocks) > 1  # the only code is what fails today
        if prose.says_it_works(lead) or is_a_wish:
            return True
        sentence = prose.sentence_after(self.text, block.end)
        return prose.says_it_works(sentence) and not _CONDITION.search(sentence)

    def _lacks_the_failing_line(self, block: CodeBlock) -> bool:
        if self.failure is None:
            return False
        traceback_lines = {frame.source for member in self.failure.family() for frame in member.frames if frame.source}
        return traceback_lines.isdisjoint(line.strip() for line in block.source.split("\n"))

    def _fails_in_what_the_title_names(self, block: CodeBlock) -> bool:
        """Another session may show the same exception where it is rightly raised, for contrast."""
        if self.failure is None:
            return False
        failing = [step for step in block.steps if step.has_raised and self.failure.is_shown_in(step.output)]
        return bool(failing and operations_in_the_title(failing[0], self.text))

    def _has_unknown_names(self, program: Program) -> bool:
        if self.own_module:  # any name may be that package's
            return False
        return not all(names.usual_import(name, None) for name in program.undefined)


def _is_only_set_up(block: CodeBlock) -> bool:
    """Whether it only imports and defines things, or shows a version."""
    return not bindings.takes_action(block.module) or "version" in block.steps[-1].source


def _is_called_wrong(lead: str, shown: ShownOutput | None) -> bool:
    if shown and shown.is_called_wrong:
        return True
    return prose.says_it_fails(lead) or bool(_TURN.search(lead))
