"""Tells Python from the prose, the output and the shell commands that are pasted with it."""

import ast
import builtins
import re
import textwrap
import warnings
from typing import NamedTuple

from reproof.commands.new.reports.failures.reported import ERROR_NAME

LARGEST_CODE = 200_000  # characters
SHOWS_AN_EXCEPTION = re.compile(rf"(?m)Traceback \(most recent|^\s{{0,12}}{ERROR_NAME}(?::|$)")

_FAILURE_OUTPUT = re.compile(
    r"""^.{0,100}Traceback \(most recent|^[ \t]{0,12}File ["“]|^-{20}|^E {3}|^[\w.]{0,100}(?:Error|Exception): """,
    re.MULTILINE,
)
_MAGIC_OR_COMMAND = re.compile(r"^(?:[!%]{1,2}[a-z]|\$ |pip3? install |python3?$)", re.MULTILINE)
_TRAILING_COMMENTS = re.compile(r"(?>(?:\n(?:#.*)?)+)\Z")  # Markdown's headings parse as comments
_WORDS = re.compile(r"[^\W\d]+(?:,? [^\W\d]+)*")
_BRACKETED = re.compile(r"(?:\w*[(\[{<]).*[)\]}>]")
_MOST_CUTS = 8
_MOST_UNFENCED_LINES = 2000


class _Parsed(NamedTuple):
    module: ast.Module | None
    error_line: int = 0


class CodeAndOutput(NamedTuple):
    code: str
    output: str = ""  # what was pasted below the code


def parse(source: str) -> ast.Module | None:
    """None where it is not valid Python."""
    return _parse(source).module


def _parse(source: str) -> _Parsed:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
            compile(source, "report", "exec", dont_inherit=True)  # only this refuses a bare `return`. Nothing is run
    except SyntaxError as error:
        return _Parsed(None, error.lineno or 0)
    except (ValueError, RecursionError, MemoryError):
        return _Parsed(None)
    return _Parsed(module)


def is_value(text: str) -> bool:
    """Whether it reads as a printed value, and not as words."""
    if _WORDS.fullmatch(text):
        return text in ("True", "False", "None", "nan", "inf", "NaN", "NaT")
    if _BRACKETED.fullmatch(text):
        return True
    return 0 < len(text) < 300 and parse(text) is not None


def is_builtin_error(name: str) -> bool:
    return name.endswith("Error") and hasattr(builtins, name)


def with_commands_commented_out(source: str) -> str:
    """For IPython's magics and the shell's commands."""
    return _MAGIC_OR_COMMAND.sub(r"# \g<0>", source)


def fenced_script(content: str) -> CodeAndOutput:
    """The code of a fence. If no reading of it parses, it is given whole."""
    source = _above_the_failure(content)
    if len(source) > LARGEST_CODE or parse(source):
        return CodeAndOutput(source)
    first_line, _, other_lines = source.partition("\n")
    realigned = f"{first_line.strip()}\n{textwrap.dedent(other_lines)}"  # issue forms strip the first line's indent
    if parse(realigned):
        return CodeAndOutput(realigned)
    code = leading_code(source)
    if "print(" in code.rpartition("\n")[2]:
        return CodeAndOutput(code, source[len(code) :].strip("\n"))
    return CodeAndOutput(source)


def unfenced_script(content: str) -> str:
    return leading_code(_above_the_failure(content))


def _above_the_failure(content: str) -> str:
    if output := _FAILURE_OUTPUT.search(content):
        above = textwrap.dedent(content[: output.start()])
        is_inside_a_string = parse(content) and not parse(above)
        if not is_inside_a_string:
            content = above
    return with_commands_commented_out(content).strip("\n").rstrip()


def leading_code(source: str) -> str:
    """The code up to where prose or output begins. It is empty if pasting has damaged the code itself."""
    lines = source.split("\n")
    for _ in range(_MOST_CUTS):
        module, error_line = _parse("\n".join(lines))
        if module:
            return _before_prose(lines, module)
        if _is_inside_the_code(error_line, lines):
            break
        lines = lines[: error_line - 1]
    return ""


def _is_inside_the_code(error_line: int, lines: list[str]) -> bool:
    if error_line < 2:
        return True
    is_indented = lines[min(error_line, len(lines)) - 1][:1].isspace()
    return is_indented or lines[error_line - 2].endswith(":")


def _before_prose(lines: list[str], module: ast.Module) -> str:
    prose = next(filter(_is_prose, module.body), None)
    if prose:
        lines = lines[: prose.lineno - 1]
    return _TRAILING_COMMENTS.sub("", "\n".join(lines[:_MOST_UNFENCED_LINES]))


def _is_prose(statement: ast.stmt) -> bool:
    """`Output` parses as an expression, and `Python: 3.9` as an annotation."""
    if isinstance(statement, ast.Expr):
        operations = ast.Call | ast.Subscript | ast.Attribute | ast.BinOp
        return not any(isinstance(node, operations) for node in ast.walk(statement))
    if isinstance(statement, ast.AnnAssign):
        return statement.value is None or bool(SHOWS_AN_EXCEPTION.match(ast.unparse(statement)))
    return False
