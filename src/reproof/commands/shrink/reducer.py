"""The passes over a script, repeated until none of them finds anything."""

import ast
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from reproof.commands.shrink.code import Code, Edit, blocks_in, is_import, names_bound_by
from reproof.commands.shrink.shortcuts import shortcuts
from reproof.commands.shrink.simplifying import is_integer, simpler, walk
from reproof.commands.shrink.slicing import needed_in, not_variables
from reproof.search.delta_debugging import minimise

_SMALL = 9  # up to this, every integer is tried: valid sizes are often far from contiguous
_SHORTCUTS = 6  # tried in each round


class Reducer:
    """`code` is always the smallest text for which `holds` was true.

    `failing` gives the lines in the traceback of the last such text, outermost first, where they are known. With
    `self_checking`, the script's own check is what fails. A check that is edited fails for reasons of its own, so each
    is left whole or deleted.
    """

    def __init__(
        self,
        text: str,
        holds: Callable[[str], bool],
        self_checking: bool = False,
        failing: Callable[[], Sequence[int]] = tuple,
    ) -> None:
        self.failing = failing
        self.code, self.holds, self.self_checking = Code(text), holds, self_checking
        self._refused: set[str] = set()

    def reduce_body(self, sizes_first: Callable[[], bool] = bool) -> None:
        """All but the opening imports. `sizes_first` says whether a try is slow."""
        self._take_a_shortcut()
        self._delete_statements(guesses_only=True)
        if sizes_first():
            self._lower_integers(above=_SMALL)
        before = None
        while before != self.code.text:
            before = self.code.text
            self._delete_statements()
            self._take_a_shortcut()
            if before == self.code.text:  # the finer passes are for what is left
                self._simplify()
            if before == self.code.text:
                self._lower_integers(above=1)

    def reduce_opening(self) -> None:
        """An import whose name is used is never tried, and one whose name is not may still be needed."""
        code, used = self.code, self.code.loaded()

        def is_used(alias: ast.alias) -> bool:
            return names_bound_by(alias)[0] in used

        def cut(statement: Any) -> Edit | None:
            wanted = list(filter(is_used, statement.names)) if is_import(statement) else []
            if not wanted:
                return code.deleting(statement)
            span = code.start(statement.names[0]), code.end(statement.names[-1])
            return Edit(*span, ", ".join(map(code.of, wanted))) if wanted != statement.names else None

        cuts = [edit for statement in code.opening() if (edit := cut(statement))]
        self._keep_fewest(cuts, lambda kept: code.edited(edit for edit in cuts if edit not in kept))
        if self.code.text != code.text:
            self.reduce_opening()  # an import may have served only a setting

    def attempt(self, text: str) -> bool:
        if text == self.code.text or text in self._refused:
            return text == self.code.text
        try:
            candidate = Code(text)
        except (SyntaxError, ValueError):
            return False
        if candidate.unbound() - self.code.unbound() or not self.holds(text):
            self._refused.add(text)
            return False
        self.code = candidate
        return True

    def _keep_fewest(self, items: list[Any], render: Callable[[list[Any]], str]) -> None:
        if items and not self.attempt(render([])):
            minimise(items, lambda kept: self.attempt(render(kept)))

    def _take_a_shortcut(self) -> None:
        if self.failing() and not self.self_checking:
            texts = itertools.islice(shortcuts(self.code, self.failing()[-1]), _SHORTCUTS)
            any(len(text) < len(self.code.text) and self.attempt(text) for text in texts)

    def _delete_statements(self, guesses_only: bool = False) -> None:
        """Level by level, so that a block goes before its lines are looked at."""
        for depth in itertools.count():
            code, blocks = self.code, [self.code.tree.body[len(self.code.opening()) :]]
            for _ in range(depth):
                blocks = [inner for block in blocks for statement in block for inner in blocks_in(statement)]
            if not blocks:
                return

            def render(kept: list[ast.stmt], code: Code = code, blocks: Any = blocks, nested: int = depth) -> str:
                stay, edits = set(kept), []
                for block in blocks:
                    edits += [code.deleting(statement) for statement in block if statement not in stay]
                    if nested and stay.isdisjoint(block):
                        edits[-len(block)] = code.replacing(block[0], "pass")
                return code.edited(edits)

            if not guesses_only:
                self._keep_fewest([statement for block in blocks for statement in block], render)
                continue
            for shared in (None, not_variables(code.tree)):
                if self.attempt(
                    render([each for block in blocks for each in needed_in(block, self.failing(), shared)])
                ):
                    break

    def _simplify(self) -> None:
        place = 0
        while place < len(nodes := self._open_nodes()):
            code = self.code
            texts = (code.edited(edits) for edits in simpler(code, nodes[place]) if self._spares_checks(code, edits))
            place += not any(len(text) < len(code.text) and self.attempt(text) for text in texts)

    def _lower_integers(self, above: int) -> None:
        """Equal ones together first, since sizes must often agree. The largest go first, as they cost the most."""

        def literals() -> list[Any]:
            return list(filter(is_integer, self._open_nodes()))

        values = [node.value for node in literals()]
        for value in sorted({each for each in values if each > above}, reverse=True):
            places = [place for place, each in enumerate(values) if each == value]
            for group in [places, *([[place] for place in places] if len(places) > 1 else [])]:
                code, nodes = self.code, literals()

                def holds(number: int, code: Code = code, chosen: Any = [nodes[place] for place in group]) -> bool:  # noqa: B006
                    return self.attempt(code.edited(code.replacing(node, str(number)) for node in chosen))

                _lower(nodes[group[0]].value, holds)

    def _open_nodes(self) -> list[ast.AST]:
        closed = {inner for check in self._checks(self.code) for inner in ast.walk(check)}
        body = self.code.tree.body[len(self.code.opening()) :]
        return [node for statement in body for node in walk(statement) if node not in closed]

    def _spares_checks(self, code: Code, edits: list[Edit]) -> bool:
        spans = [(code.start(check), code.end(check)) for check in self._checks(code)]
        return not any(start <= edit.start < end for edit in edits for start, end in spans)

    def _checks(self, code: Code) -> Iterator[ast.stmt]:
        def gives_up(statement: ast.stmt) -> bool:
            return re.match(r"raise\b|assert (False|0)\b|(sys\.)?exit\(", code.of(statement)) is not None

        for node in ast.walk(code.tree) if self.self_checking else ():
            if isinstance(node, ast.stmt) and (
                gives_up(node)
                or re.match(r"[\w.]*assert", code.of(node))
                or (isinstance(node, ast.If | ast.Try) and any(map(gives_up, itertools.chain(*blocks_in(node)))))
            ):
                yield node


def _lower(value: int, holds: Callable[[int], bool]) -> None:
    """Upwards from 1, so that the cheap tries come first; then by halves, below the first that holds."""
    low = 0
    for high in [*range(1, _SMALL + 1), *(2**power for power in range(4, value.bit_length()))]:
        if high >= value or holds(high):
            break
        low = high
    else:
        high = value
    high = min(high, value)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle, high)
