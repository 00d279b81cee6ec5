"""What the source says about the statement at a line: where it starts, what it prints by itself, what led to it."""

import ast
import bisect
import functools
import linecache
from typing import Dict, Iterator, List, Optional, Tuple

from reproof.guest.watching import marks
from reproof.protocol.failure import Frame

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_LONGEST_NAME = 60  # characters of a line, in the name of its output


class SourceLines:
    def __init__(self, path: str) -> None:
        self.path = path
        with open(path, "rb") as file:
            self.module = ast.parse(file.read(), path)
        self._parents: Dict[ast.AST, ast.AST] = {}
        self._statements: Dict[int, ast.stmt] = {}  # by first line. Of two on one line, the inner one is kept
        for node in ast.walk(self.module):
            self._parents.update(dict.fromkeys(ast.iter_child_nodes(node), node))
            if isinstance(node, ast.stmt):
                self._statements[node.lineno] = node
        self._starts = sorted(self._statements)

    def start_of(self, line: int) -> int:
        """Pythons do not agree on which line of a long statement is running."""
        return self._starts[max(0, bisect.bisect(self._starts, line) - 1)]

    def statement_at(self, line: int) -> ast.stmt:
        return self._statements[self.start_of(line)]

    def uses_package(self, line: int) -> bool:
        return self.start_of(line) in marks.package_lines(self.path)

    def frame_at(self, line: int, function: str) -> Frame:
        return Frame(self.path.replace("\\", "/"), line, function, self._code_at(line))

    def name_of_output(self, line: int) -> str:
        """By the line's text, which a header or an export does not move."""
        return "output of " + self._code_at(self.start_of(line))[:_LONGEST_NAME].strip()

    def literals_at(self, line: int) -> Tuple[str, ...]:
        """The constants that a statement such as `print("loss", f"{2.0} and {x}")` prints as they stand."""
        call = getattr(self.statement_at(line), "value", None)
        arguments = call.args if isinstance(call, ast.Call) else []
        return tuple(literal for argument in arguments for literal in _literals_in(argument))

    def deciding_line(self, line: int) -> Optional[int]:
        """The `if` or the `try` by which the package decides whether this statement runs, where that is all it says.

        `print("too large")` runs only with the bug, so it is the condition above it that a pass must run.
        """
        node: ast.AST = self.statement_at(line)
        says_more = self.uses_package(line)
        deciding = None
        while not isinstance(node, (ast.Module, *FUNCTIONS)):
            parent = self._parents[node]
            if isinstance(parent, ast.Try) and (isinstance(node, ast.ExceptHandler) or not says_more):
                deciding = self._first_use(parent.body) or deciding
            elif isinstance(parent, ast.If) and not says_more and parent.lineno in marks.package_lines(self.path):
                deciding = parent.lineno
            is_elif = isinstance(parent, ast.If) and getattr(self._parents[parent], "orelse", None) == [parent]
            if deciding and not is_elif:
                return deciding
            node = parent
        return deciding

    def strings(self) -> Tuple[str, ...]:
        constants = (_constant_of(node) for node in ast.walk(self.module))
        return tuple({constant for constant in constants if isinstance(constant, str)})

    def _code_at(self, line: int) -> str:
        """Without its comment, which `shrink` and `export` may drop."""
        return linecache.getline(self.path, line).partition(" #")[0].strip()

    def _first_use(self, block: List[ast.stmt]) -> Optional[int]:
        return next((statement.lineno for statement in block if self.uses_package(statement.lineno)), None)


@functools.lru_cache(maxsize=None)
def source_lines(path: str) -> SourceLines:
    return SourceLines(path)


def _constant_of(node: ast.AST) -> object:
    """Before Python 3.8, each type of constant has a class of its own."""
    field = {"Constant": "value", "Str": "s", "Num": "n"}.get(type(node).__name__)
    return getattr(node, field) if field else None


def _literals_in(node: ast.AST) -> Iterator[str]:
    if _constant_of(node) is not None:
        yield str(_constant_of(node))
    elif isinstance(node, (ast.List, ast.Tuple)):
        yield "[" + " ".join(literal for part in node.elts for literal in _literals_in(part)) + "]"
    elif isinstance(node, ast.FormattedValue):
        yield from _literals_in(node.value)
    elif isinstance(node, ast.JoinedStr):
        for part in node.values:
            yield from _literals_in(part)
    elif isinstance(node, ast.BinOp):
        for part in (node.left, node.right):
            yield from filter(_has_letters, _literals_in(part))  # a bare number is only an operand
    elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "format":
        yield from _literals_in(node.func.value)  # type: ignore[attr-defined]


def _has_letters(text: str) -> bool:
    return any(character.isalpha() for character in text)
