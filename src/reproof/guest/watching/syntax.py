"""The few facts about control flow that a site's place depends on."""

import ast
import re
from typing import Any, Collection, Iterator, NamedTuple, Optional, Set

from reproof.guest.watching.flow import FUNCTIONS, dotted_name
from reproof.protocol.sites import Foresight

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_NEVER_RUN = ("annotation", "returns", "pattern", "type_params")  # or not as ordinary code
_EXITS = re.compile(r"(sys\.|os\._)?exit|quit|SystemExit")
_FAILS = re.compile(r"os\.abort|(pytest|self)\.fail")
_PRINTS = re.compile(
    r"([\w.]*\.)?(p?print\w*|warn|warning|info|debug|error|exception|critical)|sys\.std(out|err)\.write"
)
_EXPECTS_AN_ERROR = re.compile(r"(?i).*raises\w*|attempt|interrupted")  # the last two are the fuzz kit's
# What another release raises where the script does not fit it, or the machine where an input is missing.
_SIGNS_OF_A_MISFIT = {
    *("BaseException", "Exception", "AttributeError", "TypeError", "NameError", "NotImplementedError"),
    *("ImportError", "ModuleNotFoundError", "OSError"),
}


class ChildNode(NamedTuple):
    node: ast.AST
    field: str
    place: Optional[int]  # where the field is a list
    is_conditional: bool  # it may not run, or may run later, although its parent runs


def children_of(node: ast.AST) -> Iterator[ChildNode]:
    for field, value in ast.iter_fields(node):
        if field in _NEVER_RUN:
            continue
        if isinstance(value, ast.AST):
            yield ChildNode(value, field, None, _is_conditional(node, field, 0))
        elif isinstance(value, list):
            for place, part in enumerate(value):
                if isinstance(part, ast.AST):
                    yield ChildNode(part, field, place, _is_conditional(node, field, place))


def _is_conditional(node: ast.AST, field: str, place: int) -> bool:
    if isinstance(node, ast.BoolOp):
        return place > 0
    if isinstance(node, ast.Compare):
        return field == "comparators" and place > 0
    return isinstance(node, _COMPREHENSIONS) or field in ("body", "orelse", "finalbody", "handlers", "cases", "msg")


def takes_apart(node: ast.AST, field: str) -> bool:
    """Whether the node runs code of the value in that field, although it shows no call."""
    if isinstance(node, ast.Assign):
        return field == "value" and any(isinstance(target, (ast.Tuple, ast.List)) for target in node.targets)
    return isinstance(node, (ast.FormattedValue, ast.Starred, ast.YieldFrom)) or field in ("iter", "test")


def runs_straight_through(module: ast.AST) -> bool:
    """Whether all of it has run if nothing was raised."""
    return not any(
        child.is_conditional for node in ast.walk(module) if node is not module for child in children_of(node)
    )


def is_main_guard(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and dotted_name(getattr(node.test, "left", None)) == "__name__"


def prints(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and _PRINTS.fullmatch(dotted_name(node)) is not None


def exits(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and _EXITS.fullmatch(dotted_name(node)) is not None


def gives_up(statement: ast.stmt, failing_functions: Collection[str] = ()) -> bool:
    """Whether it always fails."""
    if isinstance(statement, ast.Assert):
        return _literal(statement.test, default=True) in (False, 0)
    call: Any = statement.exc if isinstance(statement, ast.Raise) else getattr(statement, "value", None)
    if exits(call):
        return any(isinstance(code, ast.JoinedStr) or _literal(code, default=0) for code in call.args)
    if isinstance(statement, ast.Expr) and isinstance(call, ast.Call):
        return dotted_name(call) in failing_functions or _FAILS.fullmatch(dotted_name(call)) is not None
    return isinstance(statement, ast.Raise)


def failing_functions_in(module: ast.Module) -> Set[str]:
    """Those that never return, such as `fail(message)`."""
    functions = (node for node in module.body if isinstance(node, FUNCTIONS) and gives_up(node.body[-1]))
    return {node.name for node in functions if not any(isinstance(part, ast.Return) for part in ast.walk(node))}


def foresight_in(node: ast.AST, field: str) -> Optional[Foresight]:
    """What this node makes of an exception from that field. None where it lets it pass."""
    if isinstance(node, ast.Call) and field == "args" and _EXPECTS_AN_ERROR.fullmatch(dotted_name(node)):
        return Foresight.EXPECTED
    if field != "body":
        return None
    if any(_EXPECTS_AN_ERROR.fullmatch(dotted_name(item.context_expr)) for item in getattr(node, "items", ())):
        return Foresight.EXPECTED
    handlers = getattr(node, "handlers", None)
    if not handlers:
        return None
    attempt: Any = node
    if gives_up((attempt.orelse or attempt.body)[-1]):
        return Foresight.EXPECTED
    classes = [part for handler in handlers for part in getattr(handler.type, "elts", [handler.type])]
    is_foreseen = all(part and dotted_name(part) not in _SIGNS_OF_A_MISFIT for part in classes)
    return Foresight.ALLOWED if is_foreseen else Foresight.UNFORESEEN


def _literal(node: ast.expr, default: object) -> object:
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        return default
