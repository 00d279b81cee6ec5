"""The ways in which one spot of a script could be simpler. Each gives sets of edits, the boldest first."""

import ast
import itertools
from collections.abc import Iterator
from typing import Any

from reproof.commands.shrink.code import Code, Edit, blocks_in, names_bound_by

Attempts = Iterator[list[Edit]]
_ATOMS = (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.Constant, ast.List, ast.Dict)


def simpler(code: Code, node: ast.AST) -> Attempts:
    for way in (_unwrapped, _without_a_clause, _inlined, _without_its_name, _by_a_part, _without_an_item):
        yield from way(code, node)


def _unwrapped(code: Code, node: ast.AST) -> Attempts:
    if isinstance(node, ast.If | ast.For | ast.While | ast.With | ast.Try):
        for block in blocks_in(node):
            yield [code.replacing(node, code.moved(block, node))]


def _without_a_clause(code: Code, node: Any) -> Attempts:
    if isinstance(node, ast.If | ast.For | ast.While | ast.Try):
        ends = sorted(code.end(block[-1]) for block in blocks_in(node))
        yield from ([Edit(start, end)] for start, end in itertools.pairwise(ends))
    for decorator in getattr(node, "decorator_list", ()):
        start = code.text.rindex("@", 0, code.start(decorator))
        yield [Edit(start, code.text.index("\n", code.end(decorator)) + 1 + len(code.indent_of(node)))]


def _inlined(code: Code, node: ast.AST) -> Attempts:
    """A function that is called once with nothing, or a name that stands for a constant or another name."""
    if isinstance(node, ast.FunctionDef):
        calls = [
            each for each in ast.walk(code.tree) if isinstance(each, ast.Expr) and code.of(each) == f"{node.name}()"
        ]
        if len(calls) == 1 and code.start(calls[0]) > code.end(node):
            yield [code.deleting(node), code.replacing(calls[0], code.moved(node.body, calls[0]))]
    elif isinstance(node, ast.Assign) and isinstance(name := node.targets[0], ast.Name) and len(node.targets) == 1:
        bindings = sum(names_bound_by(each).count(name.id) for each in ast.walk(code.tree))
        uses = [
            each for each in walk(code.tree) if isinstance(each, ast.Name) and each.id == name.id and each is not name
        ]
        if bindings == 1 and (type(node.value) is ast.Name or (type(node.value) is ast.Constant and len(uses) == 1)):
            yield [code.deleting(node), *(code.replacing(use, code.of(node.value)) for use in uses)]


def _without_its_name(code: Code, node: ast.AST) -> Attempts:
    if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Return) and node.value:
        yield [code.replacing(node, code.of(node.value))]


def _by_a_part(code: Code, node: ast.AST) -> Attempts:
    """`f(x)`, `x.f()`, `x + y` and `x[i]` as `x`."""
    parts: list[ast.expr] = []
    if isinstance(node, ast.Call):
        parts = [*([node.func.value] if isinstance(node.func, ast.Attribute) else []), *node.args]
    elif isinstance(node, ast.BinOp | ast.BoolOp | ast.IfExp | ast.UnaryOp | ast.Subscript):
        parts = [each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)]
    for part in parts:
        if isinstance(part, _ATOMS):
            yield [code.replacing(node, code.of(part))]


def _without_an_item(code: Code, node: Any) -> Attempts:
    """Halves, then single items. A shape keeps its rank."""
    if isinstance(node, ast.Dict) and None not in node.keys:
        spans = [(code.start(key), code.end(value)) for key, value in zip(node.keys, node.values, strict=True)]
    else:
        fields = {ast.Call: ("args", "keywords"), ast.Import: ("names",), ast.ImportFrom: ("names",)}
        items = [each for field in fields.get(type(node), ("elts",)) for each in getattr(node, field, ())]
        is_shape = not isinstance(node, ast.List) and all(map(is_integer, items))
        spans = [] if is_shape else sorted((code.start(each), code.end(each)) for each in items)
    count = len(spans)
    halves = [(count // 2, count), (0, count // 2)] if count > 3 else []
    for first, stop in [*halves, *((place, place + 1) for place in reversed(range(count)) if count <= 16)]:
        if stop < count:
            yield [Edit(spans[first][0], spans[stop][0])]
        else:
            yield [Edit(spans[first - 1][1] if first else spans[0][0], spans[-1][1])]


def is_integer(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and type(node.value) is int


def walk(node: ast.AST) -> Iterator[ast.AST]:
    """In the order of the text, and not into f-strings, whose parts have no reliable positions."""
    yield node
    if not isinstance(node, ast.JoinedStr):
        for child in ast.iter_child_nodes(node):
            yield from walk(child)
