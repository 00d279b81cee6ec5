"""Takes secrets out of Python source. The code then reads them from environment variables, and runs as before."""

import ast
import json
import re
import tokenize
from typing import NamedTuple

from reproof.commands.source_text import SourceText, TextEdit, tokens_in, walk
from reproof.repro.redaction.secrets import Piece, Secrets

_MARKED_AS_PUBLIC = re.compile(r"#\s*not secret\s*$")


class CleanSource(NamedTuple):
    text: str  # it needs `import os` if there are `variables`
    variables: list[str]  # that it reads. `Secrets.values` has what they stand for


def without_secrets(text: str, secrets: Secrets) -> CleanSource:
    secrets.collect_from(text)
    source = SourceText(_with_clean_comments(text, secrets))
    fixed = _literals_that_must_stay_literal(source.tree)
    edits: list[TextEdit] = []
    variables: list[str] = []
    for node in walk(source.tree):
        if not isinstance(node, ast.Constant | ast.JoinedStr):
            continue
        if _MARKED_AS_PUBLIC.search(source.lines[(node.end_lineno or node.lineno) - 1]):
            continue
        if node in fixed:
            edits.append(source.replacing(node, secrets.hide(source.of(node))))
        elif expression := _as_expression(node, secrets):
            edits.append(source.replacing(node, expression.text))
            variables += expression.variables
    return CleanSource(source.edited(edits), list(dict.fromkeys(variables)))


def expression_for(pieces: list[Piece]) -> str:
    """Code that joins the text and the variables."""
    return " + ".join(map(_term, pieces))


def _term(piece: Piece) -> str:
    return f"os.environ[{json.dumps(piece.text)}]" if piece.is_name else repr(piece.text)


def _with_clean_comments(text: str, secrets: Secrets) -> str:
    lines = text.split("\n")
    for token in tokens_in(text):
        if token.type == tokenize.COMMENT:
            number, column = token.start
            lines[number - 1] = lines[number - 1][:column] + secrets.hide(token.string)
    return "\n".join(lines)


def _literals_that_must_stay_literal(tree: ast.Module) -> set[ast.AST]:
    """Docstrings, and the patterns of `match`."""
    values = (node.value for node in ast.walk(tree) if isinstance(node, ast.Expr | ast.MatchValue))
    return {value for value in values if isinstance(value, ast.Constant)}


def _as_expression(literal: ast.Constant | ast.JoinedStr, secrets: Secrets) -> CleanSource | None:
    """None if the literal holds no secret."""
    if isinstance(literal, ast.JoinedStr):
        return _f_string_as_expression(literal, secrets)
    value = literal.value
    if isinstance(value, str):
        pieces = secrets.split(value)
        template = "({})" if len(pieces) > 1 else "{}"
    elif isinstance(value, bytes):
        pieces = secrets.split(value.decode("latin-1"))
        template = '({}).encode("latin-1")'
    elif type(value) is int and value > 999:
        pieces = secrets.split(str(value))
        template = "int({})"
    else:
        return None
    variables = [piece.text for piece in pieces if piece.is_name]
    return CleanSource(template.format(expression_for(pieces)), variables) if variables else None


def _f_string_as_expression(literal: ast.JoinedStr, secrets: Secrets) -> CleanSource | None:
    terms = []
    variables = []
    for part in literal.values:
        if isinstance(part, ast.Constant):
            pieces = secrets.split(str(part.value))
            terms.append(expression_for(pieces))
            variables += [piece.text for piece in pieces if piece.is_name]
        elif isinstance(part, ast.FormattedValue):
            field = _field_as_expression(part, secrets)
            terms.append(field.text)
            variables += field.variables
    return CleanSource(f"({' + '.join(terms)})", variables) if variables else None


def _field_as_expression(field: ast.FormattedValue, secrets: Secrets) -> CleanSource:
    """`{value!r:>8}` as a call of `format`, since an old Python takes no quotes inside an f-string."""
    value = without_secrets(f"_ = {ast.unparse(field.value)}", secrets)
    argument = value.text.removeprefix("_ = ")
    if conversion := {ord("r"): "repr", ord("s"): "str", ord("a"): "ascii"}.get(field.conversion):
        argument = f"{conversion}({argument})"
    specification = f", {ast.unparse(field.format_spec)}" if field.format_spec else ""
    return CleanSource(f"format({argument}{specification})", value.variables)
