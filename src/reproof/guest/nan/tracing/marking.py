"""Makes each operation in the user's files report its operands and its result.

`a / f(b)` becomes `result(0, begin(), operand(a) / operand(result(1, begin(), f(operand(b)))))`.
"""

import ast
import copy
import enum
from typing import Any, List, Optional

from reproof.guest.watching import syntax
from reproof.guest.watching.marks import CALLS, placed

NAME = "nan"  # under which the marks find `Expressions`
_SYMBOLS = {
    "Add": "+",
    "Sub": "-",
    "USub": "-",
    "Mult": "*",
    "MatMult": "@",
    "Div": "/",
    "FloorDiv": "//",
    "Mod": "%",
    "Pow": "**",
}


class Form(enum.Enum):
    CALL = "call"
    ARITHMETIC = "arithmetic"
    SELECTION = "selection"  # an item or an attribute. It computes nothing
    TEXT = "text"  # an f-string


class Operation:
    def __init__(self, name: str, form: Form) -> None:
        self.name = name
        self.form = form
        self.times = 0


operations: List[Operation] = []


def mark(node: Any) -> None:
    """The nodes stay the objects that they were, since other marks have been planned for them."""
    for child in reversed(list(syntax.children_of(node))):
        inner: Any = child.node
        if isinstance(node, ast.Call) and child.field == "func" and isinstance(inner, ast.Attribute):
            mark(inner)
        elif isinstance(inner, (ast.Assign, ast.AugAssign)):
            getattr(node, child.field)[child.place : child.place + 1] = _marked_assignment(inner)  # type: ignore[operator]
        elif child.field == "format_spec":
            continue
        elif child.place is None:
            setattr(node, child.field, _marked(inner))
        else:
            getattr(node, child.field)[child.place] = _marked(inner)


def _marked(node: Any) -> Any:
    operation = _operation_of(node)
    mark(node)
    if isinstance(node, ast.GeneratorExp):  # it runs inside the call that it is given to
        node.elt = _wrapped("item(0)", node.elt)
    if isinstance(node, (ast.For, ast.comprehension)):
        node.iter = _as_iterated(node.iter)
    if operation is None:
        return node
    _mark_operands(node)
    operations.append(operation)
    return _wrapped(f"result({len(operations) - 1}, {CALLS}.{NAME}.begin(), 0)", node)


def _operation_of(node: Any) -> Optional[Operation]:
    if isinstance(node, ast.Call):
        return Operation(getattr(node.func, "attr", None) or getattr(node.func, "id", "a call"), Form.CALL)
    if isinstance(node, (ast.BinOp, ast.UnaryOp)) and type(node.op).__name__ in _SYMBOLS:
        return Operation(_SYMBOLS[type(node.op).__name__], Form.ARITHMETIC)
    if isinstance(node, (ast.Attribute, ast.Subscript)) and isinstance(node.ctx, ast.Load):
        return Operation(getattr(node, "attr", "[]"), Form.SELECTION)
    return Operation("an f-string", Form.TEXT) if isinstance(node, ast.JoinedStr) else None


def _mark_operands(node: Any) -> None:
    if isinstance(node, ast.Call):
        if isinstance(node.func, ast.Attribute):
            node.func.value = _as_operand(node.func.value)
        node.args = list(map(_as_operand, node.args))
        holders: List[Any] = list(node.keywords)
    elif isinstance(node, ast.BinOp):
        node.left = _as_operand(node.left)
        node.right = _as_operand(node.right)
        holders = []
    elif isinstance(node, ast.UnaryOp):
        node.operand = _as_operand(node.operand)
        holders = []
    elif isinstance(node, ast.JoinedStr):
        holders = [part for part in node.values if isinstance(part, ast.FormattedValue)]
    else:
        holders = [node]
    for holder in holders:
        holder.value = _as_operand(holder.value)


def _as_operand(node: Any) -> Any:
    if isinstance(node, ast.Starred):
        node.value = _as_operand(node.value)
        return node
    return _wrapped("operand(0)", node)


def _as_iterated(node: Any) -> Any:
    return _wrapped("iterated(0)", node)


def _marked_assignment(statement: Any) -> List[ast.stmt]:
    """`w -= step` and `x[i] = value` change a value that no expression gives, so it is read again afterwards."""
    is_update = isinstance(statement, ast.AugAssign)
    target = statement.target if is_update else statement.targets[0]
    changed = _variable_in(target) if is_update or isinstance(target, ast.Subscript) else None
    items = _item_in(target) if is_update else []
    mark(statement)
    if isinstance(target, (ast.Tuple, ast.List)):
        statement.value = _as_iterated(statement.value)
    if changed is None:
        return [statement]
    name = _SYMBOLS.get(type(statement.op).__name__, "") + "=" if is_update else "[]="
    operations.append(Operation(name, Form.ARITHMETIC if is_update else Form.SELECTION))
    statement.value = _wrapped("assigned(0)", statement.value)
    if is_update:
        statement.value.args += copy.deepcopy([changed, *items])
    afterwards = placed(f"{CALLS}.{NAME}.changed({len(operations) - 1})", statement)
    afterwards.value.args += [changed, *items]
    return [statement, afterwards]


def _item_in(target: Any) -> List[Any]:
    """`totals[key]` itself, since an item of a list or a dict is an object of its own. Empty where there is none."""
    has_effects = any(type(part).__name__ in ("Call", "NamedExpr", "Yield", "Await") for part in ast.walk(target))
    if has_effects or not isinstance(target, ast.Subscript):
        return []
    item = copy.deepcopy(target)
    item.ctx = ast.Load()
    return [item]


def _variable_in(target: Any) -> Any:
    """`self.w` for `self.w[i]`. None where reading it again could have an effect."""
    while isinstance(target, ast.Subscript):
        target = target.value
    variable = part = copy.deepcopy(target)
    while isinstance(part, ast.Attribute):
        part = part.value
    if not isinstance(part, ast.Name):
        return None
    variable.ctx = ast.Load()
    return variable


def _wrapped(code: str, node: Any) -> Any:
    """The node takes the place of the call's last argument."""
    call = placed(f"{CALLS}.{NAME}.{code}", node).value
    call.args[-1] = node
    return call
