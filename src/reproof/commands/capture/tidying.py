"""Makes a script read as if it had been written by hand. The result is replayed again."""

import ast
import io
import itertools
import re
import tokenize
from collections import Counter

_WIDEST = 100  # characters of a line into which a value is moved


def tidied(text: str) -> str:
    module = ast.parse(text)
    uses = Counter(node.id for node in ast.walk(module) if isinstance(node, ast.Name))
    _inline(module.body, uses, is_last=True)
    _number_in_order(module)
    _join_imports(module.body)
    return laid_out(text, module)


def _join_imports(body: list[ast.stmt]) -> None:
    for first, second in reversed(list(itertools.pairwise(body))):
        if isinstance(first, ast.ImportFrom) and isinstance(second, ast.ImportFrom) and first.module == second.module:
            first.names += second.names
            body.remove(second)


def _number_in_order(module: ast.Module) -> None:
    """Where `x2` is made before `x`, they swap names. A copied definition may have the same names, so then all stay."""
    if any(isinstance(statement, ast.FunctionDef | ast.ClassDef) for statement in module.body):
        return
    uses = [node for node in ast.walk(module) if isinstance(node, ast.Name)]
    stored = sorted((node for node in uses if isinstance(node.ctx, ast.Store)), key=lambda node: node.lineno)
    names = list(dict.fromkeys(node.id for node in stored))
    renamed: dict[str, str] = {}
    for stem in {name.rstrip("0123456789") for name in names}:
        alike = [name for name in names if name.rstrip("0123456789") == stem]
        renamed.update(zip(alike, sorted(alike, key=lambda name: (len(name), name)), strict=True))
    for node in uses:
        node.id = renamed.get(node.id, node.id)


def laid_out(text: str, module: ast.Module | None = None) -> str:
    """With the blank lines of `text` between its imports, and those that PEP 8 wants around definitions."""
    after_a_gap = {number + 1 for number, line in enumerate(text.splitlines(), start=1) if not line}
    pieces = []
    was_a_definition = False
    for statement in (module or ast.parse(text)).body:
        is_a_definition = isinstance(statement, ast.FunctionDef | ast.ClassDef)
        if is_a_definition or was_a_definition:
            pieces.append("\n\n")
        elif statement.lineno in after_a_gap:
            pieces.append("\n")
        pieces.append(ast.unparse(statement) + "\n")
        was_a_definition = is_a_definition
    return _with_double_quotes("".join(pieces).lstrip("\n"))


def _inline(body: list[ast.stmt], uses: Counter[str], is_last: bool) -> None:
    """A value that is used once, by the next statement, moves into it. What the failing call gets keeps its name."""
    for index in range(len(body) - 1, 0, -1):
        user = body[index]
        if isinstance(user, ast.With):
            _inline(user.body, uses, is_last and user is body[-1])
        if not isinstance(user, ast.Assign | ast.Expr) or (is_last and user is body[-1]):
            continue
        if _move(body[index - 1], user, uses):
            user.lineno = body[index - 1].lineno
            del body[index - 1]


def _move(definition: ast.stmt, user: ast.stmt, uses: Counter[str]) -> bool:
    if not isinstance(definition, ast.Assign) or not isinstance(definition.targets[0], ast.Name):
        return False
    name = definition.targets[0].id
    reads = [node for node in ast.walk(user) if isinstance(node, ast.Name) and node.id == name]
    if uses[name] != 2 or len(reads) != 1 or len(ast.unparse(definition) + ast.unparse(user)) - 2 * len(name) > _WIDEST:
        return False
    _Replacer(reads[0], definition.value).visit(user)
    return True


class _Replacer(ast.NodeTransformer):
    def __init__(self, old: ast.Name, new: ast.expr) -> None:
        self._old = old
        self._new = new

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._new if node is self._old else node


def _with_double_quotes(text: str) -> str:
    lines = text.splitlines(keepends=True)
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type == tokenize.STRING and re.fullmatch(r"[fb]?'[^'\"\n]*'", token.string):
            row, start = token.start
            line = lines[row - 1]
            lines[row - 1] = line[:start] + token.string.replace("'", '"') + line[token.end[1] :]
    return "".join(lines)
