"""Source text with its syntax tree, and edits to it by position. What is not edited keeps its spelling."""

import ast
import builtins
import io
import itertools
import re
import tokenize
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_SETTING = re.compile(r"os\.(environ|putenv)|sys\.path|warnings\.|matplotlib\.use")
_REST_OF_LINE = re.compile(r"[ \t;]*(#.*)?(\n|\Z)")
_SEMICOLON = re.compile(r"\s*;\s*")


class TextEdit(NamedTuple):
    start: int
    end: int
    text: str = ""


class SourceText:
    """Raises SyntaxError. The text has "\\n" line ends."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = text.split("\n")
        with warnings.catch_warnings(action="ignore"):
            self.tree = ast.parse(text)
            compile(self.tree, "", "exec", dont_inherit=True)  # finds what parsing lets through, such as a stray return
        self._line_starts = [0, *itertools.accumulate(len(line) + 1 for line in self.lines)]

    def edited(self, edits: Iterable[TextEdit]) -> str:
        text = self.text
        for edit in sorted(edits, reverse=True):
            text = text[: edit.start] + edit.text + text[edit.end :]
        return text

    def start(self, node: Any) -> int:
        if decorators := getattr(node, "decorator_list", None):
            return self.text.rindex("@", 0, self.start(decorators[0]))
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: Any) -> int:
        return self._offset(node.end_lineno, node.end_col_offset)

    def of(self, node: ast.AST) -> str:
        return self.text[self.start(node) : self.end(node)]

    def replacing(self, node: ast.AST, text: str) -> TextEdit:
        return TextEdit(self.start(node), self.end(node), text)

    def deleting(self, statement: ast.stmt) -> TextEdit:
        """Its whole lines go, unless it shares them. The last statement of a shared line becomes `pass`."""
        start = self.start(statement)
        end = self.end(statement)
        line_start = self._start_of_line(start)
        rest_of_line = _REST_OF_LINE.match(self.text, end)
        if rest_of_line and not self.text[line_start:start].strip():
            return TextEdit(line_start, rest_of_line.end())
        semicolon = _SEMICOLON.match(self.text, end)
        if semicolon and not rest_of_line:
            return TextEdit(start, semicolon.end())
        return TextEdit(start, end, "pass")

    def indent_of(self, node: ast.AST) -> str:
        start = self.start(node)
        before = self.text[self._start_of_line(start) : start]
        return before.removesuffix(before.lstrip())

    def moved(self, block: list[ast.stmt], place: ast.stmt) -> str:
        """The block's text, indented to stand where `place` does."""
        text = self.text[self.start(block[0]) : self.end(block[-1])]
        return text.replace("\n" + self.indent_of(block[0]), "\n" + self.indent_of(place))

    def opening(self) -> list[ast.stmt]:
        """The imports at the top, with the settings among them that they may depend on."""
        statements = list(itertools.takewhile(self._may_be_in_the_opening, self.tree.body))
        while statements and not is_import(statements[-1]):
            statements.pop()
        return statements

    def opening_end(self) -> int:
        return max(map(self.end, self.opening()), default=0)

    def after_the_opening(self) -> list[ast.stmt]:
        return self.tree.body[len(self.opening()) :]

    def with_first_statements(self, statements: str) -> str:
        """The text with these lines as early as they may be: after the docstring and the `__future__` imports."""
        fixed = list(itertools.takewhile(_must_come_first, self.tree.body))
        if not fixed:
            return statements + self.text.lstrip("\n")
        head, _, rest = self.text[self.end(fixed[-1]) :].partition("\n")
        return f"{self.text[: self.end(fixed[-1])]}{head}\n\n{statements}" + rest.lstrip("\n")

    def unbound_names(self) -> set[str]:
        """Names that are read, and that nothing in the file could have set."""
        bound = names_bound_in(self.tree)
        return set() if "*" in bound else names_read_in(self.tree) - bound - set(dir(builtins))

    def _may_be_in_the_opening(self, statement: ast.stmt) -> bool:
        if isinstance(statement, ast.Expr | ast.Assign):
            return isinstance(statement.value, ast.Constant) or _SETTING.match(self.of(statement)) is not None
        return is_import(statement)

    def _start_of_line(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def _offset(self, line: int, column: int) -> int:
        """The syntax tree counts columns in bytes."""
        return self._line_starts[line - 1] + len(self.lines[line - 1].encode()[:column].decode())


def _must_come_first(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.ImportFrom):
        return statement.module == "__future__"
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def is_import(node: ast.AST) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom)


def name_bound_by(node: ast.AST) -> str | None:
    """The name that this very node sets, as a target, an import, a parameter, a definition or a pattern does."""
    if isinstance(node, ast.Name):
        return node.id if isinstance(node.ctx, ast.Store) else None
    if isinstance(node, ast.alias):
        return (node.asname or node.name).partition(".")[0]
    if isinstance(node, ast.arg):
        return node.arg
    name = getattr(node, "name", None) or getattr(node, "rest", None)
    return name if isinstance(name, str) else None


def names_bound_in(tree: ast.AST) -> set[str]:
    return set(filter(None, map(name_bound_by, ast.walk(tree))))


def names_read_in(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}


def blocks_in(node: ast.AST) -> Iterator[list[ast.stmt]]:
    for clause in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
        for field in ("body", "orelse", "finalbody"):
            if block := getattr(clause, field, None):
                yield block


def statements_in(node: ast.AST) -> list[ast.stmt]:
    """At any depth, without the node itself."""
    return [inner for inner in ast.walk(node) if isinstance(inner, ast.stmt) and inner is not node]


def walk(node: ast.AST) -> Iterator[ast.AST]:
    """In the order of the text, and not into f-strings, whose parts have no reliable positions."""
    yield node
    if not isinstance(node, ast.JoinedStr):
        for child in ast.iter_child_nodes(node):
            yield from walk(child)


def tokens_in(text: str) -> Iterator[tokenize.TokenInfo]:
    return tokenize.generate_tokens(io.StringIO(text).readline)
