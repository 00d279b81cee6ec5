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

from reproof.commands.source_text import SourceText, names_bound_in, names_read_in

_MOST_STEPS = 2000
_GOAL = ""  # in the place of a name, for the expression that fails


class _Definition(NamedTuple):
    """A top-level statement that would set a name."""

    text: str
    needs: tuple[str, ...]


def shortcuts(source: SourceText, line: int) -> Iterator[str]:
    """Scripts that end with the expression on this line, the shortest first."""
    failing = _expression_on(source, line)
    if failing is None or _has_tests(source):  # a module's tests must stay tests
        return
    definitions = _definitions_in(source)
    available = {name for statement in source.opening() for name in names_bound_in(statement)}
    available |= set(dir(builtins)) - definitions.keys()
    opening = source.text[: source.opening_end()]
    goal = _Definition(source.of(failing), _needs_of(failing))
    for chosen in _complete_choices(goal, definitions, available):
        graph = {name: definition.needs for name, definition in chosen.items()}
        with contextlib.suppress(graphlib.CycleError):
            lines = [chosen[name].text for name in graphlib.TopologicalSorter(graph).static_order() if name in chosen]
            yield "\n".join([opening, *lines]).lstrip("\n") + "\n"


def _complete_choices(
    goal: _Definition, definitions: dict[str, list[_Definition]], available: set[str]
) -> Iterator[dict[str, _Definition]]:
    """Ways to define every name that the goal needs, in order of their length."""
    tie_breaker = itertools.count(1)
    waiting = [(0, 0, {_GOAL: goal})]
    for _ in range(_MOST_STEPS):
        if not waiting:
            return
        length, _, chosen = heapq.heappop(waiting)
        needs = [name for definition in chosen.values() for name in definition.needs]
        missing = [name for name in needs if name not in chosen and name not in available]
        if not missing:
            yield chosen
            continue
        for definition in definitions.get(missing[0], ()):
            extended = chosen | {missing[0]: definition}
            heapq.heappush(waiting, (length + len(definition.text), next(tie_breaker), extended))


def _expression_on(source: SourceText, line: int) -> ast.expr | None:
    for node in ast.walk(source.tree):
        if isinstance(node, ast.Assign | ast.Expr | ast.Return) and node.lineno <= line <= (node.end_lineno or 0):
            return node.value
    return None


def _has_tests(source: SourceText) -> bool:
    return any(getattr(node, "name", "").lower().startswith("test") for node in source.tree.body)


def _definitions_in(source: SourceText) -> dict[str, list[_Definition]]:
    definitions: dict[str, list[_Definition]] = {}

    def add(name: str, text: str, value: ast.AST) -> None:
        needs = _needs_of(value)
        if name not in needs:
            definitions.setdefault(name, []).append(_Definition(text, needs))

    for node in ast.walk(source.tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node in source.tree.body:
            add(node.name, source.of(node), node)
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            add(node.targets[0].id, source.of(node), node.value)
        elif isinstance(node, ast.arguments):
            for parameter, default in zip(reversed(node.args), reversed(node.defaults), strict=False):
                add(parameter.arg, f"{parameter.arg} = {source.of(default)}", default)
    return definitions


def _needs_of(node: ast.AST) -> tuple[str, ...]:
    return tuple(sorted(names_read_in(node) - names_bound_in(node)))
