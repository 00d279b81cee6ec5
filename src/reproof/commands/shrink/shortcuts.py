"""Guesses at a straight line from the imports to the statement that fails.

A value often reaches that statement through loaders, classes and loops, none of which can go alone. But it tends to
keep its name on the way, so each name is tried with the assignments that it has anywhere in the file.
"""

import ast
import builtins
import contextlib
import graphlib
import heapq
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from reproof.commands.shrink.code import Code, names_bound_by

_MOST_STEPS = 2000


class _Source(NamedTuple):
    text: str
    needs: tuple[str, ...]


def shortcuts(code: Code, line: int) -> Iterator[str]:
    """Scripts that end with the expression on this line, the shortest first."""
    simple = (node for node in ast.walk(code.tree) if isinstance(node, ast.Assign | ast.Expr | ast.Return))
    last = next((node.value for node in simple if node.lineno <= line <= (node.end_lineno or 0)), None)
    # A module's tests must stay tests.
    if last is None or any(getattr(node, "name", "").lower().startswith("test") for node in code.tree.body):
        return
    given = {name for statement in code.opening() for node in ast.walk(statement) for name in names_bound_by(node)}
    sources: dict[str, list[_Source]] = {}
    for name, text, node in _bindings(code):
        if name not in (needs := _needs(node)):
            sources.setdefault(name, []).append(_Source(text, needs))
    given |= set(dir(builtins)) - sources.keys()

    goal, order = _Source(code.of(last), _needs(last)), itertools.count(1)
    waiting: list[tuple[int, int, dict[str, _Source]]] = [(0, 0, {"": goal})]
    for _ in range(_MOST_STEPS):
        if not waiting:
            return
        length, _, chosen = heapq.heappop(waiting)
        needed = (name for source in chosen.values() for name in source.needs)
        if missing := next((name for name in needed if name not in chosen and name not in given), None):
            for source in sources.get(missing, ()):
                heapq.heappush(waiting, (length + len(source.text), next(order), chosen | {missing: source}))
            continue
        with contextlib.suppress(graphlib.CycleError):
            names = graphlib.TopologicalSorter({name: source.needs for name, source in chosen.items()}).static_order()
            lines = [code.text[: code.opening_end()], *(chosen[name].text for name in names if name in chosen)]
            yield "\n".join(filter(None, lines)) + "\n"


def _bindings(code: Code) -> Iterator[tuple[str, str, ast.AST]]:
    """Each name, a top-level statement that would set it, and the code that this runs."""
    for node in ast.walk(code.tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node in code.tree.body:
            yield node.name, code.of(node), node
        elif isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name):
            yield target.id, code.of(node), node.value
        elif isinstance(node, ast.arguments):
            for argument, default in zip(reversed(node.args), reversed(node.defaults), strict=False):
                yield argument.arg, f"{argument.arg} = {code.of(default)}", default


def _needs(node: ast.AST) -> tuple[str, ...]:
    read = {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load)}
    return tuple(sorted(read - {name for each in ast.walk(node) for name in names_bound_by(each)}))
