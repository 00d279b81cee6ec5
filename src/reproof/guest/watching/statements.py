"""What a repro's statements do, as far as reading them tells. The harness and the guest must agree on it."""

import ast
import re
from typing import Any, Iterator, Optional

SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
_TELLING = re.compile(
    r"(\w*[._])?(p?print\w*|log|echo|report|show_error)|traceback\.print_\w+|(warnings\.)?warn|sys\.std(out|err)\.\w+"
    r"|[\w.]*\.(exception|error|warning|warn|info|debug|critical|write)"
)
_LEAVING = re.compile(r"(sys\.|os\._)?exit|quit|os\.abort|SystemExit|(pytest|self)\.fail")
_HARMLESS = re.compile(
    r"str|repr|type|len|int|bool|format|isinstance|traceback\.\w+|sys\.exc_info|(logging\.)?getLogger|time\.\w+"
    r"|.*\.(format|join|[lr]?strip|split|splitlines|upper|lower|replace|startswith|append|add)|\w*(Error|Exception)"
)


def statements_of(node: ast.AST) -> Iterator[ast.stmt]:
    """In the order of the text. A statement's place in it is the same on every Python."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        if not isinstance(child, ast.expr):
            yield from statements_of(child)


def called_name(node: Any) -> str:
    """The dotted name of what a call calls, or of a name itself. Parts that are no names are left empty."""
    if isinstance(node, ast.Call):
        return called_name(node.func)
    if isinstance(node, ast.Attribute):
        return f"{called_name(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def tells(node: ast.AST) -> bool:
    """Whether it is a statement that prints or logs."""
    is_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    return is_call and _TELLING.fullmatch(called_name(getattr(node, "value", None))) is not None


def gives_up(node: ast.AST) -> bool:
    """Whether it is a statement that always fails or exits."""
    if isinstance(node, ast.Assert):
        return not getattr(node.test, "value", getattr(node.test, "n", True))
    value = node.value if isinstance(node, ast.Expr) else None
    leaves = isinstance(value, ast.Call) and _LEAVING.fullmatch(called_name(value)) is not None
    return isinstance(node, ast.Raise) or (leaves and not any(map(does_work, getattr(value, "args", ()))))


def does_work(node: ast.AST) -> bool:
    """Whether running it checks something, or calls anything but what prints, formats or exits."""
    if isinstance(node, SCOPES):
        return False
    if isinstance(node, ast.Assert) and not gives_up(node):
        return True
    if tells(node):
        return any(map(does_work, ast.iter_child_nodes(getattr(node, "value", node))))
    if isinstance(node, ast.Call) and not any(each.fullmatch(called_name(node)) for each in (_LEAVING, _HARMLESS)):
        return True
    return any(map(does_work, ast.iter_child_nodes(node)))


def is_tried(node: ast.AST) -> bool:
    """Whether it is an expression such as `a @ b` or `len(data)` on its own, which is there to see if it fails."""
    value = node.value if isinstance(node, ast.Expr) and not tells(node) and not gives_up(node) else None
    return isinstance(getattr(value, "func", None), ast.Name) or isinstance(value, (ast.BinOp, ast.Subscript))


def is_main_guard(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and called_name(getattr(node.test, "left", None)) == "__name__"


def entry_function(module: ast.Module) -> Optional[ast.FunctionDef]:
    """The function whose call is the script's last statement."""
    last: Any = module.body[-1] if module.body else module
    last = last.body[-1] if is_main_guard(last) else last
    if not isinstance(last, (ast.Expr, ast.Raise)):
        return None
    called = {called_name(node) for node in ast.walk(last) if isinstance(node, ast.Call)}
    return next((node for node in module.body if isinstance(node, ast.FunctionDef) and node.name in called), None)
