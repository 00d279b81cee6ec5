"""Comments and blank lines: they go before shrinking, and a few blank lines come back at the end."""

import ast
import itertools
import tokenize

from reproof.commands.source_text import DEFINITIONS, SourceText, TextEdit, is_import, tokens_in


def without_comments(text: str, keep_trailing: bool = False) -> str:
    """Blank lines go too, unless they are inside a string. `keep_trailing` keeps the comments that follow code."""
    lines = dict(enumerate(text.split("\n"), start=1))
    for token in tokens_in(text):
        number, column = token.start
        if token.type not in (tokenize.COMMENT, tokenize.NL) or number not in lines:
            continue
        code = lines[number][:column].rstrip()
        if not code:
            del lines[number]
        elif not keep_trailing:
            lines[number] = code
    return "\n".join(lines.values()).rstrip("\n") + "\n"


def spaced(text: str) -> str:
    """With a blank line after the imports, and around each top-level definition."""
    source = SourceText(text)
    edits = []
    for previous, statement in itertools.pairwise(source.tree.body):
        if statement.col_offset == 0 and _needs_a_gap(previous, statement):
            edits.append(TextEdit(source.start(statement), source.start(statement), "\n"))
    return source.edited(edits)


def _needs_a_gap(previous: ast.stmt, statement: ast.stmt) -> bool:
    if isinstance(previous, DEFINITIONS) or isinstance(statement, DEFINITIONS):
        return True
    return is_import(previous) != is_import(statement)
