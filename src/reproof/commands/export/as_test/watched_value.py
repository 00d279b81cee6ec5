"""Finds the value that is wrong in a script's own text, and adds a last statement that looks at it."""

import ast
from dataclasses import dataclass
from typing import Self

from reproof.commands.source_text import SourceText, TextEdit, names_bound_in, statements_in
from reproof.errors import Untestable
from reproof.execution.result import RunResult
from reproof.protocol.obstacles import Obstacle
from reproof.repro.values import Repro

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_PRINTED = "printed_values"

Scope = ast.Module | ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class WatchedValue:
    name: str  # for a message
    source: SourceText
    scope: Scope  # at whose end it is looked at
    expression: str
    edits: tuple[TextEdit, ...] = ()  # that collect it

    @classmethod
    def of(cls, original: RunResult, script: str) -> Self:
        """`script` is the repro's text without its header."""
        source = SourceText(script)
        lines = [frame.line for frame in original.judgement.frames if frame.path == original.repro.path.as_posix()]
        statement = statement_at(lines[-1], original.repro, source) if lines else None
        if statement is None:
            raise _no_place()
        scope = scope_of(statement, source)
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call) and statement.value.args:
            scope = source.tree if original.repro.outline.is_script else scope
            parts = ", ".join(_parts_of(argument) for argument in statement.value.args)
            collecting = source.replacing(statement, f"{_PRINTED}.append(_plain([{parts}]))")
            return cls("what it prints", source, scope, _PRINTED, (_starting_the_list(scope, source), collecting))
        names = sorted(names_bound_in(_targets_of(statement)))
        signature = original.judgement.signature
        if signature and signature.value in names:
            names = [signature.value]
        if not names:
            raise _no_place()
        expression = names[0] if len(names) == 1 else f"[{', '.join(names)}]"
        return cls(", ".join(names), source, scope, expression)

    def script_ending_in(self, template: str) -> str:
        """`template` is a statement with `{}` for the value."""
        source = self.source
        block = self.scope.body
        if isinstance(block[-1], ast.If) and ast.unparse(block[-1].test) == "__name__ == '__main__'":
            block = block[-1].body
        last = block[-1]
        indent = source.indent_of(last)
        line = indent + template.replace("{}", self.expression) + "\n"
        position = source.text.index("\n", source.end(last)) + 1
        if isinstance(last, ast.Return):
            position = source.start(last) - len(indent)
        text = source.edited([*self.edits, TextEdit(position, position, line)])
        try:
            return SourceText(text).text
        except SyntaxError:  # such as a function on one line
            raise _no_place() from None


def statement_at(line: int, repro: Repro, source: SourceText) -> ast.stmt | None:
    """The innermost one at that line of the repro's file, as it is in the `source` without a header."""
    in_the_file = statements_in(ast.parse(repro.source))  # the two differ only in comments
    covering = [node for node in in_the_file if node.lineno <= line <= (node.end_lineno or 0)]
    return statements_in(source.tree)[in_the_file.index(covering[-1])] if covering else None


def scope_of(statement: ast.stmt, source: SourceText) -> Scope:
    functions = [node for node in ast.walk(source.tree) if isinstance(node, _FUNCTIONS)]
    around = [function for function in functions if statement in statements_in(function)]
    return around[-1] if around else source.tree


def _targets_of(statement: ast.stmt) -> ast.Tuple:
    if isinstance(statement, ast.Assign):
        return ast.Tuple(statement.targets)
    if isinstance(statement, ast.AugAssign | ast.AnnAssign | ast.For):
        return ast.Tuple([statement.target])
    return ast.Tuple([])


def _parts_of(argument: ast.expr) -> str:
    """The values in an f-string are compared as values, and not by their digits."""
    if isinstance(argument, ast.JoinedStr):
        values = [ast.unparse(part.value) for part in argument.values if isinstance(part, ast.FormattedValue)]
        if values:
            return ", ".join(values)
    return ast.unparse(argument)


def _starting_the_list(scope: Scope, source: SourceText) -> TextEdit:
    first = source.after_the_opening()[0] if scope is source.tree else scope.body[0]
    if scope is source.tree and source.tree.body.index(first) == 0 and ast.get_docstring(source.tree):
        first = source.tree.body[1]
    start = source.start(first)
    return TextEdit(start, start, f"{_PRINTED} = []\n{source.indent_of(first)}")


def _no_place() -> Untestable:
    return Untestable(
        "a plain test can assert only a variable, or the arguments of a print; keep the wrong value in a variable",
        Obstacle.INCONCLUSIVE,
    )
