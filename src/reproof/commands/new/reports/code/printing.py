"""Makes a statement print its value, as a prompt would.

A value can be framed: printed between brackets, so that a signature does not find `1` in `x - 1` or in another line.
"""

import ast
import re

from reproof.commands.new.reports.code.parsing import parse

AS_A_PROMPT = "repr({})"
AS_PRINT = "{}"
# What is printed of an exception that is caught.
ITS_CLASS = "type(error).__name__"
ITS_MESSAGE = "error"

_PRINTS_BY_ITSELF = re.compile(r"print|write|show|info|summary|display|dump|help")


def framed_text(output: str) -> str:
    """What a framed statement prints for this output."""
    return f"[ {output.strip()} ]"


def printing(source: str, template: str) -> str | None:
    """The source with its last expression printed, as the template says. None where it ends in no expression."""
    expression = _last_expression(source)
    if expression is None:
        return None
    if _prints_by_itself(expression):
        return source
    return _replaced(source, expression, f"print({_value(source, expression, template)})")


def printing_framed(source: str, template: str) -> str | None:
    """The same between brackets. None also where the statement prints in a way that cannot be framed."""
    expression = _last_expression(source)
    if expression is None:
        return None
    if _prints_by_itself(expression):
        arguments = _arguments_of_a_plain_print(source, expression)
    else:
        arguments = _value(source, expression, template)
    if arguments is None:
        return None
    return _replaced(source, expression, f'print("[", {arguments}, "]")')


def printing_its_error(source: str, class_name: str) -> str | None:
    """The source with its last statement's value printed, or the message of that exception if it raises one.

    None where it ends in neither an expression nor an assignment.
    """
    module = parse(source)
    statement = module.body[-1] if module and module.body else None
    if not isinstance(statement, ast.Expr | ast.Assign) or statement.col_offset:
        return None
    return _replaced(source, statement, _caught(_as_typed(source, statement), class_name, ITS_MESSAGE))


def printing_framed_unless_it_raises(source: str, template: str, class_name: str, of_the_error: str) -> str | None:
    """As `printing_framed`, for a statement that should raise. `of_the_error` is then printed as its value."""
    expression = _last_expression(source)
    if expression is None or expression.col_offset:
        return None
    if _prints_by_itself(expression):
        value = _arguments_of_a_plain_print(source, expression)
    else:
        value = _value(source, expression, template)
    if value is None:
        return None
    return _replaced(source, expression, _caught(value, class_name, of_the_error))


def _caught(value: str, class_name: str, of_the_error: str) -> str:
    """Lines that print the value, framed, or else what stands for the error."""
    trying = f"try:\n    outcome = {value}\nexcept {class_name} as error:\n    outcome = {of_the_error}\n"
    return trying + 'print("[", outcome, "]")'


def _last_expression(source: str) -> ast.Expr | None:
    module = parse(source)
    if module is None or not module.body or source.endswith(";"):  # a semicolon silences IPython
        return None
    statement = module.body[-1]
    return statement if isinstance(statement, ast.Expr) else None


def _prints_by_itself(expression: ast.Expr) -> bool:
    if not isinstance(expression.value, ast.Call):
        return False
    function = ast.unparse(expression.value.func).rpartition(".")[2]
    return bool(_PRINTS_BY_ITSELF.search(function))


def _value(source: str, expression: ast.Expr, template: str) -> str:
    typed = _as_typed(source, expression)
    return template.format(f"({typed})" if isinstance(expression.value, ast.Tuple) else typed)


def _arguments_of_a_plain_print(source: str, expression: ast.Expr) -> str | None:
    call = expression.value
    typed = _as_typed(source, expression)
    if not isinstance(call, ast.Call) or not typed.startswith("print("):
        return None
    if call.keywords or not call.args or "#" in typed:
        return None
    return typed[len("print(") : -1].rstrip(", \n")


def _as_typed(source: str, expression: ast.stmt) -> str:
    return ast.get_source_segment(source, expression) or ""


def _replaced(source: str, expression: ast.stmt, replacement: str) -> str:
    *lines_above, first_line = source.split("\n")[: expression.lineno]
    start_of_its_line = first_line.encode()[: expression.col_offset].decode()  # ast counts columns in bytes
    before = "\n".join([*lines_above, start_of_its_line])
    after = source[len(before) + len(_as_typed(source, expression)) :]
    return before + replacement + after
