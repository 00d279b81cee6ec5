"""Guesses, from names alone, which statements a failure needs. A right guess saves most of the tries."""

import ast
from collections.abc import Collection

from reproof.commands.shrink.code import is_import, names_bound_by

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def needed_in(block: list[ast.stmt], failing: Collection[int], shared: Collection[str] | None) -> list[ast.stmt]:
    """The statement that fails, and the earlier ones that set what it reads.

    With `shared`, also those that only use such a variable, and so may change it; `shared` names don't count there.
    """
    hit = [each for each in block if any(each.lineno <= line <= (each.end_lineno or 0) for line in failing)]
    roots = [each for each in hit if not isinstance(each, _DEFINITIONS)]
    if not roots:
        return block
    earlier, kept = block[: block.index(roots[-1])], {roots[-1]}
    while True:
        wanted = {name for statement in kept for name in _reads(statement)}
        changed = set() if shared is None else wanted - set(shared)
        more = {each for each in earlier if _sets(each) & wanted or (_runs(each) and _reads(each) & changed)}
        if more <= kept:
            return [statement for statement in block if statement in kept]
        kept |= more


def not_variables(tree: ast.Module) -> set[str]:
    """The names of modules, functions and classes, and builtins."""
    stored = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return _reads(tree) - stored - {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}


def _runs(statement: ast.stmt) -> bool:
    return not isinstance(statement, _DEFINITIONS) and not is_import(statement)


def _sets(statement: ast.stmt) -> set[str]:
    nodes = [statement] if isinstance(statement, _DEFINITIONS) else ast.walk(statement)
    return {name for node in nodes for name in names_bound_by(node)}


def _reads(node: ast.AST) -> set[str]:
    read = {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load)}
    own = (
        {name for each in ast.walk(node) for name in names_bound_by(each)} if isinstance(node, _DEFINITIONS) else set()
    )
    return read - own
