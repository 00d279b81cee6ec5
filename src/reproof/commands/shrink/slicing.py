"""Guesses, from names alone, which statements a failure needs. A right guess saves most of the tries."""

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterable

from reproof.commands.source_text import DEFINITIONS, is_import, names_bound_in, names_read_in, statements_in

_PRINTING = re.compile(
    r"(\w*[._])?(p?print\w*|log|echo|report|show_error)|traceback\.print_\w+|(warnings\.)?warn|sys\.std(out|err)\.\w+"
    r"|[\w.]*\.(exception|error|warning|warn|info|debug|critical)"
)


def needed_in(
    block: list[ast.stmt], failing_lines: Collection[int], constants: Collection[str] | None
) -> list[ast.stmt]:
    """The statement that fails, and the earlier ones that set what it reads.

    With `constants`, also those that only use such a name and so may change its value, unless it is one of `constants`.
    """
    failing = [statement for statement in _covering(block, failing_lines) if not isinstance(statement, DEFINITIONS)]
    if not failing:
        return block
    earlier = block[: block.index(failing[-1])]
    needed = {failing[-1]}
    while True:
        wanted = {name for statement in needed for name in _reads(statement)}
        more = {statement for statement in earlier if _sets(statement) & wanted}
        if constants is not None:
            changeable = wanted.difference(constants)
            more |= {statement for statement in earlier if _runs(statement) and _reads(statement) & changeable}
        if more <= needed:
            return [statement for statement in block if statement in needed]
        needed |= more


def not_variables(tree: ast.Module) -> set[str]:
    """The names of modules, functions and classes, and builtins."""
    assigned = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    parameters = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    return names_read_in(tree) - assigned - parameters


def fingerprints(statements: Iterable[ast.stmt]) -> Counter[str]:
    """They are equal for equal statements, wherever those stand. One that holds blocks counts by its first line."""
    counts: Counter[str] = Counter()
    for statement in statements:
        counts[type(statement).__name__ + "".join(map(ast.dump, _head_of(statement)))] += 1
    return counts


def behind_the_check(tree: ast.Module, failing_lines: Collection[int]) -> set[ast.stmt]:
    """The statements that may decide what a failed check compares, on the release with the bug or on one without.

    It errs towards too many: a call that does nothing on the bad release may be the very bug.
    """
    statements = statements_in(tree)
    in_the_traceback = _covering(statements, failing_lines)
    imported = {name for statement in filter(is_import, statements) for name in names_bound_in(statement)}
    constants = not_variables(tree)
    needed = {statement for statement in in_the_traceback if not isinstance(statement, DEFINITIONS)}
    while True:
        wanted = {name for statement in needed for name in _head_reads(statement)}
        more: set[ast.stmt] = set()
        for statement in statements:
            inner = statements_in(statement)
            if isinstance(statement, DEFINITIONS):
                if statement.name in wanted and statement not in in_the_traceback:
                    more.update([statement, *inner])
            elif needed.intersection(inner):
                more.add(statement)
                more.update(jump for jump in inner if isinstance(jump, ast.Break | ast.Continue))
            elif _may_affect(statement, wanted, constants, imported):
                more.add(statement)
        if more <= needed:
            return {statement for statement in needed if not _is_main_guard(statement) and not _prints(statement)}
        needed |= more


def _may_affect(statement: ast.stmt, wanted: set[str], constants: set[str], imported: set[str]) -> bool:
    """Whether a statement may change the value of a wanted name."""
    if is_import(statement) or _prints(statement) or isinstance(statement, ast.Assert):
        return False
    if isinstance(statement, ast.Return):
        return True
    sets = {name for node in _head_of(statement) for name in names_bound_in(node)}
    uses = _head_reads(statement) & wanted
    is_called_for_its_effect = bool(uses & imported) and not sets  # as `lib.seed(0)` is
    return bool(sets & wanted or uses - constants) or is_called_for_its_effect


def _covering(statements: Iterable[ast.stmt], lines: Collection[int]) -> list[ast.stmt]:
    def covers(statement: ast.stmt) -> bool:
        return any(statement.lineno <= line <= (statement.end_lineno or 0) for line in lines)

    return list(filter(covers, statements))


def _runs(statement: ast.stmt) -> bool:
    return not isinstance(statement, DEFINITIONS) and not is_import(statement)


def _prints(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.Expr) or not isinstance(statement.value, ast.Call):
        return False
    return _PRINTING.fullmatch(ast.unparse(statement.value.func)) is not None


def _is_main_guard(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and ast.unparse(statement.test).startswith("__name__ ")


def _sets(statement: ast.stmt) -> set[str]:
    return {statement.name} if isinstance(statement, DEFINITIONS) else names_bound_in(statement)


def _reads(statement: ast.stmt) -> set[str]:
    """Of a definition, only the names that it takes from outside."""
    if isinstance(statement, DEFINITIONS):
        return names_read_in(statement) - names_bound_in(statement)
    return names_read_in(statement)


def _head_of(statement: ast.stmt) -> list[ast.AST]:
    """Its nodes outside of its blocks, such as the condition of an `if`."""
    in_blocks = ast.stmt | ast.ExceptHandler | ast.match_case
    return [node for node in ast.iter_child_nodes(statement) if not isinstance(node, in_blocks)]


def _head_reads(statement: ast.stmt) -> set[str]:
    return {name for node in _head_of(statement) for name in names_read_in(node)}
