"""Writes a repro as tests that run in pytest's own process, where that keeps its meaning and spoils no other test."""

import ast
import builtins
import re
import symtable
from dataclasses import dataclass

from reproof.commands.export.as_test.code import INDENT, after_the_imports, checks_named, moved_lines
from reproof.commands.export.as_test.demands import Demand
from reproof.commands.export.as_test.program import Program
from reproof.commands.source_text import (
    DEFINITIONS,
    SourceText,
    is_import,
    name_bound_by,
    names_bound_in,
    names_read_in,
)
from reproof.guest.watching.flow import dotted_name

_OF_A_WHOLE_PROCESS = re.compile(
    r"__file__|__name__|globals|locals|vars|eval|exec|exit|quit|sys\.(?!stdout|stderr|version|platform|maxsize).*"
    r"|os\.(environ|putenv|chdir|fork|_exit|kill).*|(argparse|click|fire|typer|atexit|signal|threading|multiprocessing)"
    r"|.*\.(set_\w+|seterr|use|use_\w+|enable\w*|disable\w*|init_process_group|config\.update|parse_args|spawn)"
)
_MAIN_GUARD = "__name__ == '__main__'"
_IN_A_TEMPORARY_FOLDER = """\
@pytest.fixture(autouse=True)
def in_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
"""


@dataclass(frozen=True)
class _Part:
    """A statement of the script's top level, with the comments and blank lines above it."""

    statement: ast.stmt
    first_line: int
    indent: str


def in_function(program: Program, demand: Demand, name: str) -> str | None:
    """None where it needs a process of its own."""
    if demand.needs_process or program.files or program.variables or program.arguments:
        return None
    if program.is_script:
        text = _script_as_test(SourceText(program.script), demand, name)
    elif demand.on_output:
        return None
    else:
        text = after_the_imports(program.script, f"\n{_IN_A_TEMPORARY_FOLDER}")
        if "pytest" not in names_bound_in(ast.parse(text)):
            text = SourceText(text).with_first_statements("import pytest\n")
    if text and program.path_code:
        return SourceText(text).with_first_statements(f"import os\nimport sys\n\n{program.path_code}\n")
    return text


def _script_as_test(source: SourceText, demand: Demand, name: str) -> str | None:
    parts = _parts_of(source)
    if parts is None or _acts_on_the_process([part.statement for part in parts]):
        return None
    steps = _steps_among(parts, source)
    if not _mean_the_same_in_a_function([part.statement for part in steps], source):
        return None

    def text_of(part: _Part, indent: str) -> str:
        return moved_lines(source, part.first_line, part.statement.end_lineno or 0, part.indent, indent)

    top = "".join(text_of(part, "") for part in parts if part not in steps)
    body = "".join(text_of(part, INDENT) for part in steps).strip("\n")
    fixtures = ["tmp_path", "monkeypatch"]
    checks = demand.on_warnings
    if demand.on_warnings:
        fixtures.append("recwarn")
    elif demand.on_output:
        fixtures.append("capfd")
        checks = ('output = "".join(capfd.readouterr())', *demand.on_output)
    lines = [f"def {name}({', '.join(fixtures)}):", f"{INDENT}monkeypatch.chdir(tmp_path)", body]
    lines += [INDENT + line for line in checks]
    if not steps or names_bound_in(source.tree).intersection(fixtures):
        return None

    used = names_read_in(ast.parse("\n".join(checks)))
    sections = [top.strip("\n"), checks_named(used).strip("\n"), "\n".join(lines)]
    text = "\n\n\n".join(filter(None, sections)) + "\n"
    return SourceText(text).with_first_statements("import re\n") if "re" in used else text


def _parts_of(source: SourceText) -> list[_Part] | None:
    """The statements of a main guard stand in its place. None where two share a line."""
    parts = []
    last_line = 0
    for statement in source.tree.body:
        block = [statement]
        if isinstance(statement, ast.If) and ast.unparse(statement.test) == _MAIN_GUARD and not statement.orelse:
            block = statement.body
            last_line = statement.lineno
        for inner in block:
            if inner.lineno <= last_line:
                return None
            parts.append(_Part(inner, last_line + 1, source.indent_of(inner)))
            last_line = inner.end_lineno or inner.lineno
    return parts


def _acts_on_the_process(statements: list[ast.stmt]) -> bool:
    """Whether it reads or changes what other tests share, or has a name that pytest would collect."""
    nodes = [node for statement in statements for node in ast.walk(statement)]
    imported = {name_bound_by(node) for node in nodes if isinstance(node, ast.alias)}
    for node in nodes:
        if isinstance(node, ast.Global) or name_bound_by(node) == "*":
            return True
        if isinstance(node, ast.alias) and _OF_A_WHOLE_PROCESS.fullmatch(f".{node.name}"):
            return True
        if isinstance(node, ast.ImportFrom) and _OF_A_WHOLE_PROCESS.fullmatch(f"{node.module}.{node.names[0].name}"):
            return True
        if not isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
            continue
        name = dotted_name(node.value if isinstance(node, ast.Subscript) else node)
        is_of_a_module = name.partition(".")[0] in imported
        if is_of_a_module and isinstance(node.ctx, ast.Store):
            return True
        if (is_of_a_module or isinstance(node, ast.Name)) and _OF_A_WHOLE_PROCESS.fullmatch(name):
            return True
    defined = [statement.name for statement in statements if isinstance(statement, DEFINITIONS)]
    return any(name.lower().startswith("test") for name in defined)


def _steps_among(parts: list[_Part], source: SourceText) -> list[_Part]:
    """Imports, definitions and the constants that those use stay at the top, unless they depend on a step."""
    definitions = [part.statement for part in parts if isinstance(part.statement, DEFINITIONS)]
    used_by_definitions = {name for statement in definitions for name in _globals_of(statement)}
    staying = [part for part in parts if _may_stay_at_the_top(part.statement, used_by_definitions, source)]
    while True:
        steps = [part for part in parts if part not in staying]
        of_the_steps = {name for part in steps for name in _names_set_by(part.statement)}
        names = [name for part in staying if not is_import(part.statement) for name in _names_set_by(part.statement)]
        unsettled = of_the_steps | {name for name in names if names.count(name) > 1}
        moving = [part for part in staying if unsettled & _globals_of(part.statement)]
        if not moving:
            return steps
        staying = [part for part in staying if part not in moving]


def _may_stay_at_the_top(statement: ast.stmt, used_by_definitions: set[str], source: SourceText) -> bool:
    if isinstance(statement, ast.Expr):
        return statement is source.tree.body[0] and isinstance(statement.value, ast.Constant)
    if isinstance(statement, ast.Assign):
        names = _names_set_by(statement)
        is_constant = not any(isinstance(node, ast.Name) for node in ast.walk(statement.value))
        is_plain = all(isinstance(target, ast.Name) for target in statement.targets)
        return is_constant and is_plain and all(name.isupper() or name in used_by_definitions for name in names)
    return is_import(statement) or isinstance(statement, DEFINITIONS)


def _names_set_by(statement: ast.stmt) -> set[str]:
    return {statement.name} if isinstance(statement, DEFINITIONS) else names_bound_in(statement)


def _globals_of(statement: ast.stmt) -> set[str]:
    """The names of the script's top level that the statement reads or sets, at any depth."""
    tables = [symtable.symtable(ast.unparse(statement), "", "exec")]
    names = set(tables[0].get_identifiers())
    for table in tables:
        tables += table.get_children()
        is_a_class = table.get_type() == "class"  # it may read a name of the top level, and then set its own
        names |= {symbol.get_name() for symbol in table.get_symbols() if symbol.is_global() or is_a_class}
    return names


def _mean_the_same_in_a_function(steps: list[ast.stmt], source: SourceText) -> bool:
    """A local class or function cannot be pickled, and a local name hides a built-in one from the start."""
    nodes = [node for step in steps for node in ast.walk(step)]
    if any(isinstance(node, ast.ClassDef) for node in nodes):
        return False
    local_functions = {node.name for node in nodes if isinstance(node, DEFINITIONS)}
    called = {node.func for node in ast.walk(source.tree) if isinstance(node, ast.Call)}
    if any(isinstance(node, ast.Name) and node.id in local_functions and node not in called for node in nodes):
        return False
    not_yet_set = {name for step in steps for name in _names_set_by(step)} & set(dir(builtins))
    for step in steps:
        if not_yet_set & names_read_in(step):
            return False
        not_yet_set -= _names_set_by(step)
    return True
