"""Source text with its syntax tree, and edits to it by position."""

import ast
import builtins
import io
import itertools
import re
import tokenize
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

_SETTING = re.compile(r"os\.(environ|putenv)|sys\.path|warnings\.|matplotlib\.use")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Edit(NamedTuple):
    start: int
    end: int
    text: str = ""


class Code:
    """Raises SyntaxError. The text has "\\n" line ends."""

    def __init__(self, text: str) -> None:
        self.text, self.lines = text, text.split("\n")
        with warnings.catch_warnings(action="ignore"):
            self.tree = ast.parse(text)
            compile(self.tree, "", "exec", dont_inherit=True)
        self._starts = [0, *itertools.accumulate(len(line) + 1 for line in self.lines)]

    def edited(self, edits: Iterable[Edit]) -> str:
        text = self.text
        for start, end, new in sorted(edits, reverse=True):
            text = text[:start] + new + text[end:]
        return text

    def start(self, node: Any) -> int:
        if decorators := getattr(node, "decorator_list", None):
            return self.text.rindex("@", 0, self.start(decorators[0]))
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: Any) -> int:
        return self._offset(node.end_lineno, node.end_col_offset)

    def of(self, node: ast.AST) -> str:
        return self.text[self.start(node) : self.end(node)]

    def replacing(self, node: ast.AST, text: str) -> Edit:
        return Edit(self.start(node), self.end(node), text)

    def deleting(self, statement: ast.stmt) -> Edit:
        """Its whole lines, or where it shares them, a `pass` in its place."""
        start, end = self.start(statement), self.end(statement)
        first, after = self.text.rfind("\n", 0, start) + 1, re.compile(r"[ \t;]*(#.*)?(\n|\Z)").match(self.text, end)
        if after and not self.text[first:start].strip():
            return Edit(first, after.end())
        if separator := re.compile(r"\s*;\s*").match(self.text, end):
            return Edit(start, separator.end()) if not after else Edit(start, end, "pass")
        return Edit(start, end, "pass")

    def indent_of(self, node: ast.AST) -> str:
        before = self.text[self.text.rfind("\n", 0, self.start(node)) + 1 : self.start(node)]
        return before[: len(before) - len(before.lstrip())]

    def moved(self, block: list[ast.stmt], place: ast.stmt) -> str:
        """The block's text, indented to stand where `place` does."""
        text = self.text[self.start(block[0]) : self.end(block[-1])]
        return text.replace("\n" + self.indent_of(block[0]), "\n" + self.indent_of(place))

    def opening(self) -> list[ast.stmt]:
        """The imports at the top, with the settings among them that they may depend on."""

        def belongs(statement: ast.stmt) -> bool:
            simple = isinstance(statement, ast.Expr | ast.Assign)
            constant = simple and isinstance(getattr(statement, "value", None), ast.Constant)
            return is_import(statement) or constant or (simple and _SETTING.match(self.of(statement)) is not None)

        block = list(itertools.takewhile(belongs, self.tree.body))
        return block[: max((place + 1 for place, each in enumerate(block) if is_import(each)), default=0)]

    def opening_end(self) -> int:
        return max(map(self.end, self.opening()), default=0)

    def loaded(self) -> set[str]:
        return {node.id for node in ast.walk(self.tree) if isinstance(node, ast.Name) and type(node.ctx) is ast.Load}

    def unbound(self) -> set[str]:
        """Names that are read, and that nothing in the file could have set."""
        bound = {name for node in ast.walk(self.tree) for name in names_bound_by(node)}
        return set() if "*" in bound else self.loaded() - bound - set(dir(builtins))

    def _offset(self, line: int, column: int) -> int:
        return self._starts[line - 1] + len(self.lines[line - 1].encode()[:column].decode())


def is_import(node: ast.AST) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom)


def names_bound_by(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Name):
        return [node.id] * isinstance(node.ctx, ast.Store)
    if isinstance(node, ast.alias):
        return [(node.asname or node.name).partition(".")[0]]
    name = node.arg if isinstance(node, ast.arg) else getattr(node, "name", None) or getattr(node, "rest", None)
    return [name] if isinstance(name, str) else []


def blocks_in(node: ast.AST) -> Iterator[list[ast.stmt]]:
    for part in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
        yield from filter(None, (getattr(part, field, None) for field in ("body", "orelse", "finalbody")))


def without_comments(text: str, keep_trailing: bool = False) -> str:
    """And without blank lines. Those inside a string stay."""
    lines: list[str | None] = list(text.split("\n"))
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        row, column = token.start
        if token.type in (tokenize.COMMENT, tokenize.NL) and (line := lines[row - 1]) is not None:
            before = line[:column].rstrip()
            lines[row - 1] = (line if keep_trailing else before) if before else None
    return "\n".join(line for line in lines if line is not None).rstrip("\n") + "\n"


def spaced(text: str) -> str:
    """With a blank line after the imports, and around each top-level definition."""
    code = Code(text)

    def kind(statement: ast.stmt) -> object:
        return statement if isinstance(statement, _DEFINITIONS) else is_import(statement)

    places = [code.start(b) for a, b in itertools.pairwise(code.tree.body) if kind(a) != kind(b) and not b.col_offset]
    return code.edited(Edit(place, place, "\n") for place in places)
