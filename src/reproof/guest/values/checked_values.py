"""The values that a script's failed check compared. Two failures with other values may well be two bugs."""

import ast
import hashlib
import re
import traceback
from typing import Any, Dict, Iterator, List

from reproof.guest.values.shelf import DigestShelf
from reproof.guest.values.walking.walker import Reach, Walker


def digest_of(error: BaseException, path: str, module: ast.Module) -> str:
    """The values are computed a second time, in the script's innermost frame that failed."""
    stack = traceback.walk_tb(error.__traceback__)
    script_frames = [(frame, line) for frame, line in stack if frame.f_code.co_filename == path]
    if not script_frames:
        return ""
    frame, line = script_frames[-1]
    names = {**frame.f_globals, **frame.f_locals}
    snapshots = [_snapshot_of(operand, names) for check in _checks_at(module, line) for operand in _operands(check)]
    without_addresses = re.sub(r"0x[0-9a-f]+", "", repr(snapshots))
    return hashlib.sha256(without_addresses.encode(errors="replace")).hexdigest()


def _checks_at(module: ast.Module, line: int) -> List[ast.expr]:
    """The assertion on that line, or the condition that led to it."""
    statements = (node for node in ast.walk(module) if isinstance(node, (ast.If, ast.Assert, ast.Expr)))
    around = [statement for statement in statements if _covers(statement, line)]
    checks = [statement.value if isinstance(statement, ast.Expr) else statement.test for statement in around[-2:]]
    return [check for check in checks if "__name__" not in ast.dump(check)]


def _covers(statement: ast.stmt, line: int) -> bool:
    lines = [node.lineno for node in ast.walk(statement) if hasattr(node, "lineno")]
    return bool(min(lines) <= line <= max(lines))


def _operands(node: ast.expr) -> Iterator[ast.expr]:
    if isinstance(node, ast.Compare):
        yield node.left
        yield from node.comparators
    elif isinstance(node, ast.BoolOp):
        for part in node.values:
            yield from _operands(part)
    elif isinstance(node, ast.UnaryOp):
        yield from _operands(node.operand)
    elif isinstance(node, ast.Call):
        for argument in node.args:
            yield from _operands(argument)
        if isinstance(node.func, ast.Attribute):  # as in `(a == b).all()`
            yield from _operands(node.func.value)
        yield node
    else:
        yield node


def _snapshot_of(operand: ast.expr, names: Dict[str, Any]) -> Any:
    try:
        value = eval(compile(ast.Expression(operand), "", "eval"), names)
    except BaseException as error:
        return type(error).__name__
    return Walker(DigestShelf(), Reach(gradients=False)).snapshot(value)
