"""Guesses, from names alone, which statements a failure needs. A right guess saves most of the tries."""

import ast
from collections import Counter
from collections.abc import Collection, Iterable

from reproof.commands.shrink.code import is_import, names_bound_by
from reproof.guest.watching.statements import is_main_guard, statements_of, tells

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


def parts_of(statements: Iterable[ast.stmt]) -> Counter[str]:
    """Each statement, wherever it stands. One that holds blocks counts by its first line."""
    return Counter("".join([type(each).__name__, *map(ast.dump, _own_nodes(each))]) for each in statements)


def behind_the_check(tree: ast.Module, failing: Collection[int]) -> set[ast.stmt]:
    """The statements that may decide what a failed check compares, on the release with the bug or on one without.

    It errs towards too many: a call that does nothing on the bad release may be the very bug.
    """
    every = list(statements_of(tree))
    on_the_way = [each for each in every if any(each.lineno <= line <= (each.end_lineno or 0) for line in failing)]
    modules = {name for node in ast.walk(tree) if isinstance(node, ast.alias) for name in names_bound_by(node)}
    fixed, kept = not_variables(tree), {each for each in on_the_way if not isinstance(each, _DEFINITIONS)}
    while True:
        wanted = {name for statement in kept for node in _own_nodes(statement) for name in _reads(node)}
        more = set()
        for statement in every:
            inner, nodes = set(statements_of(statement)), _own_nodes(statement)
            if isinstance(statement, _DEFINITIONS):
                more |= {statement, *inner} if statement.name in wanted and statement not in on_the_way else set()
            elif inner & kept:
                more |= {statement, *(each for each in inner if isinstance(each, ast.Break | ast.Continue))}
            elif not (is_import(statement) or tells(statement) or isinstance(statement, ast.Assert)):
                reads = {name for node in nodes for name in _reads(node)} & wanted
                sets = {name for node in nodes for part in ast.walk(node) for name in names_bound_by(part)}
                if (
                    sets & wanted
                    or reads - fixed
                    or (reads & modules and not sets)
                    or isinstance(statement, ast.Return)
                ):
                    more.add(statement)
        if more <= kept:
            return {each for each in kept if not is_main_guard(each) and not tells(each)}
        kept |= more


def _own_nodes(statement: ast.stmt) -> list[ast.AST]:
    blocks = ast.stmt | ast.ExceptHandler | ast.match_case
    return [node for node in ast.iter_child_nodes(statement) if not isinstance(node, blocks)]
