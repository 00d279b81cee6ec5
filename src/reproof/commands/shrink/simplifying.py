"""The ways in which one spot of a script could be simpler. Each gives sets of edits, the boldest first."""

import ast
import itertools
from collections.abc import Iterator

from reproof.commands.source_text import SourceText, TextEdit, blocks_in, name_bound_by, walk

Attempts = Iterator[list[TextEdit]]
_NEED_NO_BRACKETS = (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.Constant, ast.List, ast.Dict)
_MOST_SINGLE_ITEMS = 16  # a longer list is only halved


def simpler(source: SourceText, node: ast.AST) -> Attempts:
    yield from _unwrapped(source, node)
    yield from _without_a_clause(source, node)
    yield from _without_a_decorator(source, node)
    if isinstance(node, ast.FunctionDef):
        yield from _function_inlined(source, node)
    if isinstance(node, ast.Assign):
        yield from _variable_inlined(source, node)
    yield from _as_its_value(source, node)
    yield from _as_one_of_its_parts(source, node)
    yield from _without_some_items(source, node)


def integer_of(node: ast.AST) -> int | None:
    """The value of an integer literal."""
    return node.value if isinstance(node, ast.Constant) and type(node.value) is int else None


def _unwrapped(source: SourceText, node: ast.AST) -> Attempts:
    if isinstance(node, ast.If | ast.For | ast.While | ast.With | ast.Try):
        for block in blocks_in(node):
            yield [source.replacing(node, source.moved(block, node))]


def _without_a_clause(source: SourceText, node: ast.AST) -> Attempts:
    if isinstance(node, ast.If | ast.For | ast.While | ast.Try):
        ends = sorted(source.end(block[-1]) for block in blocks_in(node))
        for start, end in itertools.pairwise(ends):
            yield [TextEdit(start, end)]


def _without_a_decorator(source: SourceText, node: ast.AST) -> Attempts:
    for decorator in getattr(node, "decorator_list", ()):
        start = source.text.rindex("@", 0, source.start(decorator))
        next_line = source.text.index("\n", source.end(decorator)) + 1
        yield [TextEdit(start, next_line + len(source.indent_of(node)))]


def _function_inlined(source: SourceText, function: ast.FunctionDef) -> Attempts:
    """If it is called once, with no arguments."""
    statements = [node for node in ast.walk(source.tree) if isinstance(node, ast.Expr)]
    calls = [statement for statement in statements if source.of(statement) == f"{function.name}()"]
    if len(calls) == 1 and source.start(calls[0]) > source.end(function):
        yield [source.deleting(function), source.replacing(calls[0], source.moved(function.body, calls[0]))]


def _variable_inlined(source: SourceText, assignment: ast.Assign) -> Attempts:
    """If it is set once, to another name, or to a constant that is used once."""
    target, *other_targets = assignment.targets
    if other_targets or not isinstance(target, ast.Name):
        return
    bindings = [node for node in ast.walk(source.tree) if name_bound_by(node) == target.id]
    names = [node for node in walk(source.tree) if isinstance(node, ast.Name) and node.id == target.id]
    uses = [name for name in names if name is not target]
    value = assignment.value
    is_simple = isinstance(value, ast.Name) or (isinstance(value, ast.Constant) and len(uses) == 1)
    if len(bindings) == 1 and is_simple:
        yield [source.deleting(assignment), *(source.replacing(use, source.of(value)) for use in uses)]


def _as_its_value(source: SourceText, node: ast.AST) -> Attempts:
    if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Return) and node.value:
        yield [source.replacing(node, source.of(node.value))]


def _as_one_of_its_parts(source: SourceText, node: ast.AST) -> Attempts:
    """`f(x)`, `x.f()`, `x + y` and `x[i]` as `x`."""
    parts: list[ast.AST] = []
    if isinstance(node, ast.Call):
        if isinstance(node.func, ast.Attribute):
            parts.append(node.func.value)
        parts += node.args
    elif isinstance(node, ast.BinOp | ast.BoolOp | ast.IfExp | ast.UnaryOp | ast.Subscript):
        parts += ast.iter_child_nodes(node)
    for part in parts:
        if isinstance(part, _NEED_NO_BRACKETS):
            yield [source.replacing(node, source.of(part))]


def _without_some_items(source: SourceText, node: ast.AST) -> Attempts:
    """Halves, then single items."""
    spans = _spans_of_items(source, node)
    count = len(spans)
    cuts = []
    if count > 3:
        cuts += [range(count // 2, count), range(count // 2)]
    if count <= _MOST_SINGLE_ITEMS:
        cuts += [range(place, place + 1) for place in reversed(range(count))]
    for cut in cuts:
        if cut.stop < count:  # the comma after the items goes with them
            yield [TextEdit(spans[cut.start].start, spans[cut.stop].start)]
        elif cut.start > 0:  # the comma before them does
            yield [TextEdit(spans[cut.start - 1].stop, spans[-1].stop)]
        else:
            yield [TextEdit(spans[0].start, spans[-1].stop)]


def _spans_of_items(source: SourceText, node: ast.AST) -> list[range]:
    """A shape, such as `(1, 3, 8)` or `zeros(3, 8)`, has none: it keeps its rank."""
    if isinstance(node, ast.Dict) and None not in node.keys:
        return [range(source.start(key), source.end(value)) for key, value in zip(node.keys, node.values, strict=True)]
    items: list[ast.AST] = []
    if isinstance(node, ast.Call):
        items += [*node.args, *node.keywords]
    elif isinstance(node, ast.Import | ast.ImportFrom):
        items += node.names
    elif isinstance(node, ast.List | ast.Tuple | ast.Set):
        items += node.elts
    if not isinstance(node, ast.List) and None not in map(integer_of, items):
        return []
    return [range(source.start(item), source.end(item)) for item in sorted(items, key=source.start)]
