"""An import that fails in a traceback is a whole repro."""

import ast
from collections.abc import Sequence

from reproof.commands.new.reports.code.bindings import imported_modules
from reproof.commands.new.reports.code.parsing import parse
from reproof.commands.new.reports.code.program import Program
from reproof.commands.new.reports.failures.homes import Home, PlacedFrame
from reproof.commands.new.reports.failures.reported import ReportedFailure


def failing_import(failure: ReportedFailure, stack: Sequence[PlacedFrame]) -> Program | None:
    """The reporter's own last line, if that is an import. Without one, the outermost library that fails as it loads."""
    own = [placed for placed in stack if placed.home is Home.REPORTER]
    of_libraries = [placed for placed in stack if placed.home in (Home.INSTALLED, Home.SOURCE_TREE)]
    # An import inside a function is not made by importing that function's module.
    loading = [placed for placed in of_libraries if not placed.frame.function.isidentifier()]
    for placed in own[-1:] + loading:
        statement = _import_in(placed.frame.source)
        is_relative = isinstance(statement, ast.ImportFrom) and statement.level > 0
        if statement is None or (is_relative and placed.home is Home.REPORTER):
            continue
        source = ast.unparse(statement) if placed.home is Home.REPORTER else f"import {_module_of(placed)}"
        module = parse(source)
        # "No module named 'yaml'" would show with any release, only because yaml is left out.
        if module and failure.missing_package not in imported_modules(module):
            return Program(source=source, parses=True, imports=imported_modules(module))
        return None
    return None


def _import_in(line: str) -> ast.Import | ast.ImportFrom | None:
    """Of `from a import (`, a traceback may show only the first line."""
    if line.startswith("from ") and line.endswith(("(", "\\", ",")):
        line = f"{line.partition(' import')[0]} import *"
    module = parse(line)
    statement = module.body[0] if module and module.body else None
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return statement
    return None


def _module_of(placed: PlacedFrame) -> str:
    """`a.b` for .../site-packages/a/b/__init__.py. That library is to blame, and not what it imports."""
    folder = placed.module.replace(".", "/")
    path = f"/{placed.frame.path}".removesuffix(".py").removesuffix("/__init__") + "/"
    below = path.rpartition(f"/{folder}/")[2]
    return f"{folder}/{below}".strip("/").replace("/", ".")
