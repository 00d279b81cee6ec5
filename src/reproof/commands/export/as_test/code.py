"""Pieces of a test's text: the checks that are copied into it, literals, and code at another depth."""

import ast
import functools
import math
import re
from collections.abc import Iterable
from pathlib import Path

from reproof.commands.source_text import SourceText, is_import, name_bound_by, names_read_in, walk
from reproof.guest import copied_checks
from reproof.guest.values.seeding import GENERATORS
from reproof.repro.files import imports_in

INDENT = "    "
_LONGEST_LINE = 100  # of a literal, before it is spread over several


def checks_named(names: Iterable[str]) -> str:
    """These functions of `copied_checks`, with all that they use."""
    statements = _copied_statements()
    needed = {name for name in names if isinstance(statements.get(name), ast.FunctionDef)}
    while more := {used for name in needed for used in names_read_in(statements[name]) & statements.keys()} - needed:
        needed |= more
    chosen = [statement for name, statement in statements.items() if name in needed]
    imports = "".join(f"{ast.unparse(statement)}\n" for statement in chosen if is_import(statement))
    definitions = [f"{ast.unparse(statement)}\n" for statement in chosen if not is_import(statement)]
    return "\n\n".join(filter(None, [imports, *definitions]))


@functools.cache
def _copied_statements() -> dict[str, ast.stmt]:
    """By the name that each binds. They lose their annotations, which would need `typing`."""
    tree = ast.parse(Path(copied_checks.__file__).read_text("utf-8"))
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
    statements: dict[str, ast.stmt] = {}
    for statement in tree.body:
        if isinstance(statement, ast.AnnAssign) and statement.value:
            assignment = ast.Assign([statement.target], statement.value, lineno=statement.lineno)
            statements[ast.unparse(statement.target)] = assignment
        elif isinstance(statement, ast.Import | ast.ImportFrom):
            statements[str(name_bound_by(statement.names[0]))] = statement
        elif isinstance(statement, ast.FunctionDef):
            statements[statement.name] = statement
    return statements


def after_the_imports(script: str, code: str) -> str:
    source = SourceText(script)
    if not code:
        return script
    if not source.opening():
        return source.with_first_statements(f"{code}\n\n")
    end = script.index("\n", source.opening_end()) + 1
    return f"{script[:end]}\n{code}\n\n" + script[end:].lstrip("\n")


def seeded(script: str) -> str:
    """Reproof seeds the generators when it watches values, so a test must do that too."""
    if "seed(" in script:
        return script
    imported = {name.partition(".")[0] for name in imports_in(script)}
    modules = [module for module in GENERATORS if module.partition(".")[0] in imported]
    imports = [f"import {module}\n" for module in modules if not re.search(rf"(?m)^import {module}$", script)]
    calls = [f"{module}.{GENERATORS[module]}(0)\n" for module in modules]
    return after_the_imports(script, "".join([*imports, *calls]))


def literal(value: object, indent: str = "") -> str:
    """For what JSON can hold, and `...`."""
    if value is ...:
        return "..."
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    inner = indent + INDENT
    if isinstance(value, dict):
        items = [f"{literal(key)}: {literal(part, inner)}" for key, part in value.items()]
        return _in_brackets("{", items, "}", indent)
    if isinstance(value, list):
        return _in_brackets("[", [literal(part, inner) for part in value], "]", indent)
    return repr(value)


def _in_brackets(opening: str, items: list[str], closing: str, indent: str) -> str:
    one_line = opening + ", ".join(items) + closing
    if len(indent + one_line) <= _LONGEST_LINE and "\n" not in one_line:
        return one_line
    lines = [f"{indent}{INDENT}{item},\n" for item in items]
    return f"{opening}\n{''.join(lines)}{indent}{closing}"


def moved_lines(source: SourceText, first: int, last: int, old_indent: str, new_indent: str) -> str:
    """Those lines, counted from 1, at another depth. A line inside a string stays as it is."""
    inside_strings: set[int] = set()
    for node in walk(source.tree):
        if isinstance(node, ast.Constant | ast.JoinedStr) and not _is_several_strings(source, node):
            inside_strings.update(range(node.lineno + 1, (node.end_lineno or node.lineno) + 1))
    lines = []
    for number in range(first, last + 1):
        line = source.lines[number - 1]
        if number not in inside_strings and line.strip():
            line = new_indent + line.removeprefix(old_indent)
        lines.append(f"{line}\n")
    return "".join(lines)


def _is_several_strings(source: SourceText, node: ast.expr) -> bool:
    """Whether its line breaks lie between the quotes of strings that Python joins."""
    text = source.of(node)
    return not any(sign in text for sign in ('"""', "'''", "\\\n"))


def indented(code: str) -> str:
    source = SourceText(code.rstrip("\n"))
    return moved_lines(source, 1, len(source.lines), "", INDENT)
