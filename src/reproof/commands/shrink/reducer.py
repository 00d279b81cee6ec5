"""The passes over a script, repeated until none of them finds anything."""

import ast
import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeVar

from reproof.commands.shrink.shortcuts import shortcuts
from reproof.commands.shrink.simplifying import integer_of, simpler
from reproof.commands.shrink.slicing import needed_in, not_variables
from reproof.commands.source_text import SourceText, TextEdit, blocks_in, name_bound_by, names_read_in, walk
from reproof.search.delta_debugging import minimise

_SMALL = 9  # up to this, every integer is tried: valid sizes are often far from contiguous
_SHORTCUTS = 6  # tried in each round
Item = TypeVar("Item")
Block = list[ast.stmt]


class Reducer:
    """`source` is always the smallest text for which `holds` was true.

    `failing_lines` gives the lines in the traceback of the last such text, outermost first, where they are known. With
    `self_checking`, the script's own check is what fails. A check that is edited fails for reasons of its own, so each
    check is left whole or deleted.
    """

    def __init__(
        self,
        text: str,
        holds: Callable[[str], bool],
        self_checking: bool = False,
        failing_lines: Callable[[], Sequence[int]] = tuple,
    ) -> None:
        self.source = SourceText(text)
        self._holds = holds
        self._self_checking = self_checking
        self._failing_lines = failing_lines
        self._refused: set[str] = set()

    def reduce_body(self, tries_are_slow: Callable[[], bool] = lambda: False) -> None:
        """Reduce all but the opening imports."""
        self._take_a_shortcut()
        self._delete_by_guessing()
        if tries_are_slow():
            self._lower_integers(above=_SMALL)
        before = None
        while before != self.source.text:
            before = self.source.text
            self._delete_statements()
            self._take_a_shortcut()
            if before == self.source.text:  # the finer passes wait until the coarse ones find nothing
                self._simplify()
            if before == self.source.text:
                self._lower_integers(above=1)

    def reduce_opening(self) -> None:
        """An import whose name is used is never tried, and one whose name is not may still be needed."""
        before = None
        while before != self.source.text:  # an import may have served only a setting that has just gone
            source = self.source
            before = source.text
            cuts = list(filter(None, (_cut_of_unused(source, statement) for statement in source.opening())))
            self._keep_fewest(cuts, partial(_with_cuts_except, source, cuts))

    def _attempt(self, text: str) -> bool:
        """Whether the text holds, in which case it becomes the source."""
        if text == self.source.text:
            return True
        if text in self._refused:
            return False
        try:
            candidate = SourceText(text)
        except (SyntaxError, ValueError):
            return False
        has_lost_a_name = candidate.unbound_names() - self.source.unbound_names()
        if has_lost_a_name or not self._holds(text):
            self._refused.add(text)
            return False
        self.source = candidate
        return True

    def _take_first_shorter(self, texts: Iterable[str]) -> bool:
        return any(len(text) < len(self.source.text) and self._attempt(text) for text in texts)

    def _keep_fewest(self, items: list[Item], text_keeping: Callable[[list[Item]], str]) -> None:
        if items and not self._attempt(text_keeping([])):
            minimise(items, lambda kept: self._attempt(text_keeping(kept)))

    def _take_a_shortcut(self) -> None:
        lines = self._failing_lines()
        if lines and not self._self_checking:
            self._take_first_shorter(itertools.islice(shortcuts(self.source, lines[-1]), _SHORTCUTS))

    def _delete_statements(self) -> None:
        """Level by level, so that a block goes before its lines are looked at."""
        depth = 0
        while blocks := self._blocks_at(depth):
            statements = [statement for block in blocks for statement in block]
            self._keep_fewest(statements, partial(_text_keeping, self.source, blocks, depth > 0))
            depth += 1

    def _delete_by_guessing(self) -> None:
        """Two tries for each level: a bold guess at what the failure needs, and then a careful one."""
        depth = 0
        while blocks := self._blocks_at(depth):
            source = self.source
            for constants in (None, not_variables(source.tree)):
                lines = self._failing_lines()
                needed = [statement for block in blocks for statement in needed_in(block, lines, constants)]
                if self._attempt(_text_keeping(source, blocks, depth > 0, needed)):
                    break
            depth += 1

    def _blocks_at(self, depth: int) -> list[Block]:
        blocks = [self.source.after_the_opening()]
        for _ in range(depth):
            blocks = [inner for block in blocks for statement in block for inner in blocks_in(statement)]
        return blocks

    def _simplify(self) -> None:
        """After a success it stays at the same place, where another node now is."""
        place = 0
        nodes = self._editable_nodes()
        while place < len(nodes):
            source = self.source
            allowed = filter(self._leaves_the_checks_alone, simpler(source, nodes[place]))
            if self._take_first_shorter(map(source.edited, allowed)):
                nodes = self._editable_nodes()
            else:
                place += 1

    def _lower_integers(self, above: int) -> None:
        """Equal ones together first, since sizes must often agree. The largest go first, as they cost the most."""
        values = list(self._integers().values())
        for value in sorted({value for value in values if value > above}, reverse=True):
            places = [place for place, other in enumerate(values) if other == value]
            self._lower_together(places)
            if len(places) > 1:
                for place in places:
                    self._lower_together([place])

    def _lower_together(self, places: list[int]) -> None:
        """`places` count among the integers."""
        source = self.source
        integers = self._integers()
        nodes = [list(integers)[place] for place in places]

        def holds_with(number: int) -> bool:
            return self._attempt(source.edited(source.replacing(node, str(number)) for node in nodes))

        _search_for_lowest(integers[nodes[0]], holds_with)

    def _integers(self) -> dict[ast.AST, int]:
        values = {node: integer_of(node) for node in self._editable_nodes()}
        return {node: value for node, value in values.items() if value is not None}

    def _editable_nodes(self) -> list[ast.AST]:
        in_checks = {node for check in self._checks() for node in ast.walk(check)}
        nodes = [node for statement in self.source.after_the_opening() for node in walk(statement)]
        return [node for node in nodes if node not in in_checks]

    def _leaves_the_checks_alone(self, edits: list[TextEdit]) -> bool:
        spans = [range(self.source.start(check), self.source.end(check)) for check in self._checks()]
        return not any(edit.start in span for edit in edits for span in spans)

    def _checks(self) -> list[ast.AST]:
        if not self._self_checking:
            return []
        return [node for node in ast.walk(self.source.tree) if _is_a_check(self.source, node)]


def _cut_of_unused(source: SourceText, statement: ast.stmt) -> TextEdit | None:
    """The edit that leaves only the imported names that are used. None if all are."""
    if not isinstance(statement, ast.Import | ast.ImportFrom):
        return source.deleting(statement)
    read = names_read_in(source.tree)
    used = [alias for alias in statement.names if name_bound_by(alias) in read]
    if not used:
        return source.deleting(statement)
    if used == statement.names:
        return None
    return TextEdit(source.start(statement.names[0]), source.end(statement.names[-1]), ", ".join(map(source.of, used)))


def _with_cuts_except(source: SourceText, cuts: list[TextEdit], spared: list[TextEdit]) -> str:
    return source.edited(cut for cut in cuts if cut not in spared)


def _text_keeping(source: SourceText, blocks: list[Block], are_nested: bool, statements: list[ast.stmt]) -> str:
    kept = set(statements)
    edits = []
    for block in blocks:
        unwanted = [statement for statement in block if statement not in kept]
        if are_nested and unwanted == block:
            edits.append(source.replacing(unwanted.pop(0), "pass"))
        edits += map(source.deleting, unwanted)
    return source.edited(edits)


def _is_a_check(source: SourceText, node: ast.AST) -> bool:
    def gives_up(statement: ast.stmt) -> bool:
        return re.match(r"raise\b|assert (False|0)\b|(sys\.)?exit\(", source.of(statement)) is not None

    if not isinstance(node, ast.stmt):
        return False
    if isinstance(node, ast.If | ast.Try):
        return any(gives_up(statement) for block in blocks_in(node) for statement in block)
    return gives_up(node) or re.match(r"[\w.]*assert", source.of(node)) is not None


def _search_for_lowest(value: int, holds: Callable[[int], bool]) -> None:
    """Upwards from 1, so that the cheap tries come first; then by halves, below the first that holds."""
    too_low = 0
    enough = value
    for number in [*range(1, _SMALL + 1), *(2**power for power in range(4, value.bit_length()))]:
        if number >= value:
            break
        if holds(number):
            enough = number
            break
        too_low = number
    while enough - too_low > 1:
        middle = (too_low + enough) // 2
        if holds(middle):
            enough = middle
        else:
            too_low = middle
