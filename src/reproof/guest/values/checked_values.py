"""The values that a script's failed check compared. Two failures with other values may well be two bugs."""

import ast
import hashlib
import re
from typing import Any, Iterator, List


def digest_of(error: BaseException, path: str, module: ast.Module) -> str:
    """A mark of them. They are computed a second time, in the frame that failed."""
    trace, own = error.__traceback__, None
    while trace is not None:
        own, trace = trace if trace.tb_frame.f_code.co_filename == path else own, trace.tb_next
    if own is None:
        return ""
    names = {**own.tb_frame.f_globals, **own.tb_frame.f_locals}
    shown = [_show(operand, names) for check in _checks_at(module, own.tb_lineno) for operand in _operands(check)]
    return hashlib.sha256(re.sub(r"0x[0-9a-f]+", "", repr(shown)).encode(errors="replace")).hexdigest()


def _checks_at(module: ast.Module, line: int) -> List[Any]:
    """The assertion on that line, or the condition that led to it."""

    def covers(node: ast.AST) -> bool:
        lines = [each.lineno for each in ast.walk(node) if hasattr(each, "lineno")]
        return bool(min(lines) <= line <= max(lines))

    around = [node for node in ast.walk(module) if isinstance(node, (ast.If, ast.Assert, ast.Expr)) and covers(node)]
    checks = [node.value if isinstance(node, ast.Expr) else node.test for node in around[-2:]]
    return [check for check in checks if "__name__" not in ast.dump(check)]


def _operands(node: ast.expr) -> Iterator[ast.expr]:
    parts: List[ast.expr] = []
    if isinstance(node, ast.Call):
        parts = [*node.args, *([node.func.value] if isinstance(node.func, ast.Attribute) else [])]
    elif isinstance(node, (ast.BoolOp, ast.UnaryOp, ast.Compare)):
        parts = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
    for part in parts:
        yield from [part] if isinstance(node, ast.Compare) else _operands(part)
    if not parts or isinstance(node, ast.Call):
        yield node


def _show(operand: ast.expr, names: Any) -> str:
    try:
        value = eval(compile(ast.Expression(operand), "", "eval"), names)
        return repr(value.tolist() if hasattr(value, "tolist") else value)
    except BaseException as error:
        return type(error).__name__
