"""Changes the syntax tree of one of the user's files, so that the recorder sees its calls and its exceptions.

    f(x)    becomes    W.leave(W.enter(7, f, x)()) if W[7] else f(x)

`enter` gives a `functools.partial`, so the callee's stack has no frame of ours. Once a site is switched off, it costs
one look-up. Lines and columns keep their numbers.
"""

import ast
from typing import Any, Callable, List, Optional

from reproof.guest.capture.names import spelling_of
from reproof.guest.capture.sites import Role, Site
from reproof.protocol.recording import Span

WATCH_NAME = "__reproof_watch__"
_FETCH = f"{WATCH_NAME} = __import__('sys').modules['reproof.guest.capture.watch'].WATCH"
_DECORATOR = f"{WATCH_NAME}.defined if {WATCH_NAME}[0] else lambda function: function"  # for compilers
# These read their caller's frame, or are frequent and leave nothing behind.
_LEFT_ALONE = {
    *("super", "locals", "globals", "vars", "dir", "eval", "exec", "breakpoint", "print", "len", "range", "isinstance"),
    *("int", "float", "str", "bool", "min", "max", "sum", "abs", "round", "enumerate", "zip", "hasattr", "type"),
}
_NOT_ENTERED = ("annotation", "returns", "pattern", "type_params")
_REPORTING = ("exception", "print_exc", "print_exception", "format_exc", "exit", "_exit", "error", "critical", "fatal")


def marked(module: ast.Module, path: str, add_site: Callable[[Site], int]) -> ast.Module:
    marker = _Marker(path, add_site)
    result: ast.Module = marker.children(module)
    result.body = marker.guarded(result.body, _FETCH)
    return ast.fix_missing_locations(result)


def last_line(node: ast.AST) -> int:
    """Before Python 3.8, nodes do not know where they end."""
    return getattr(node, "end_lineno", None) or max(getattr(part, "lineno", 0) for part in ast.walk(node))


class _Marker:
    """Builds a new tree, since the old one is the branch for sites that are off."""

    def __init__(self, path: str, add_site: Callable[[Site], int]) -> None:
        self._path = path
        self._add_site = add_site

    def visit(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.visit(part) for part in node]
        if not isinstance(node, ast.AST) or isinstance(node, (ast.Lambda, ast.JoinedStr)):
            return node
        return getattr(self, f"_visit_{type(node).__name__}", self.children)(node)

    def children(self, node: Any, **ready: Any) -> Any:
        fields = dict(ready)
        for name, value in ast.iter_fields(node):
            if name not in fields:
                fields[name] = value if name in _NOT_ENTERED else self.visit(value)
        return ast.copy_location(type(node)(**fields), node)

    def guarded(self, body: List[ast.stmt], opening: Optional[str] = None) -> List[ast.stmt]:
        """The body inside a handler that sees each exception and catches none."""
        count = next((index for index, statement in enumerate(body) if not _must_come_first(statement)), len(body))
        if count == len(body):
            return body
        code = f"try: pass\nexcept:\n {WATCH_NAME}[0] and {WATCH_NAME}.passing()\n raise"
        guard = _parsed(code, body[count])
        guard.body = body[count:]
        first = [_parsed(opening, body[count])] if opening else []
        return [*body[:count], *first, guard]

    def _visit_Call(self, node: ast.Call, role: Role = Role.VALUE, block: Optional[Span] = None) -> ast.expr:
        inner: ast.Call = self.children(node)
        if isinstance(node.func, ast.Name) and node.func.id in _LEFT_ALONE:
            return inner
        site = Site(self._span(node), role, block, spelling_of(node.func))
        return self._watched(node, [inner.func, *inner.args], inner.keywords, site)

    def _visit_Expr(self, node: ast.Expr) -> Any:
        if not isinstance(node.value, ast.Call):
            return self.children(node)
        return self.children(node, value=self._visit_Call(node.value, Role.STATEMENT))

    def _visit_Assign(self, node: ast.Assign) -> Any:
        """`model.training = False` is recorded as a call of `setattr`."""
        target = node.targets[0]
        if len(node.targets) > 1 or not isinstance(target, ast.Attribute) or not _is_outside_name(target.value):
            return self.children(node)
        index = self._add_site(Site(self._span(node), Role.STATEMENT))
        choice = _parsed(
            f"{WATCH_NAME}.assigning({index}, {target.attr!r}) if {WATCH_NAME}[{index}] else 0", node
        ).value
        choice.body.args += [self.visit(node.value), target.value]
        choice.orelse = node.value
        return self.children(node, value=choice)

    def _visit_With(self, node: ast.With) -> Any:
        block = Span(self._path, node.body[0].lineno, last_line(node))
        items = []
        for item in node.items:
            context = item.context_expr
            if isinstance(context, ast.Call):
                context = self._visit_Call(context, Role.CONTEXT, block)
            else:
                same = _parsed(f"{WATCH_NAME}.same", context).value
                context = self._watched(context, [same, context], [], Site(self._span(context), Role.CONTEXT, block))
            items.append(ast.withitem(context, item.optional_vars))
        return self.children(node, items=items)

    def _visit_FunctionDef(self, node: Any) -> Any:
        block = Span(self._path, node.body[0].lineno, last_line(node))
        decorators = [
            self._visit_Call(decorator, Role.CONTEXT, block) if isinstance(decorator, ast.Call) else decorator
            for decorator in node.decorator_list
        ]
        decorators.append(_parsed(_DECORATOR, node).value)
        body = self.guarded(self.visit(node.body))
        return self.children(node, decorator_list=decorators, body=body, args=node.args)

    _visit_AsyncFunctionDef = _visit_FunctionDef

    def _visit_ExceptHandler(self, node: ast.ExceptHandler) -> Any:
        note = _parsed(f"{WATCH_NAME}[0] and {WATCH_NAME}.caught({_reports(node)})", node)
        return self.children(node, body=[note, *self.visit(node.body)], type=node.type)

    def _watched(self, plain: ast.expr, arguments: List[ast.expr], keywords: List[ast.keyword], site: Site) -> ast.expr:
        index = self._add_site(site)
        code = f"{WATCH_NAME}.leave({WATCH_NAME}.enter({index})()) if {WATCH_NAME}[{index}] else 0"
        choice: Any = _parsed(code, plain).value
        entering = choice.body.args[0].func
        entering.args += arguments
        entering.keywords = keywords
        choice.orelse = plain
        return choice  # type: ignore[no-any-return]

    def _span(self, node: Any) -> Span:
        return Span(self._path, node.lineno, last_line(node))


def _parsed(code: str, place: ast.AST) -> Any:
    statement = ast.parse(code).body[0]
    for node in ast.walk(statement):
        ast.copy_location(node, place)
    return statement


def _must_come_first(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.ImportFrom):
        return statement.module == "__future__"
    return isinstance(statement, ast.Expr) and type(statement.value).__name__ in ("Str", "Constant")


def _is_outside_name(node: ast.expr) -> bool:
    """What an object does to itself comes back when its methods are called again."""
    if isinstance(node, ast.Name):
        return node.id not in ("self", "cls")
    while isinstance(node, ast.Attribute):
        node = node.value
    return isinstance(node, ast.Name)


def _reports(handler: ast.ExceptHandler) -> bool:
    """Whether the handler tells of the exception, or ends the program."""
    for statement in handler.body:
        for node in ast.walk(statement):
            if isinstance(node, ast.Name) and node.id in (handler.name, "exit", "print_exc", "SystemExit"):
                return True
            if isinstance(node, ast.Attribute) and node.attr in _REPORTING:
                return True
            if isinstance(node, ast.keyword) and node.arg == "exc_info":
                return True
    return False
