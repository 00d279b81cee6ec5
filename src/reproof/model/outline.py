"""Tells a pytest module from a plain script by reading it."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace

from reproof.model.repro import Outline

Function = ast.FunctionDef | ast.AsyncFunctionDef


def outline(source: str) -> Outline:
    return replace(_kind(source), has_campaign=re.search(r"^def campaign\(\s*\)", source, re.MULTILINE) is not None)


def _kind(source: str) -> Outline:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        # Perhaps written for a newer Python than ours; its own Python has the last word.
        tests = re.findall(r"^(\s*@.*\bbug\b.*\n(?:\s*@.*\n)*)?\s*(?:async )?def (test\w*)", source, re.MULTILINE)
        controls = tuple(name for mark, name in tests if not mark)
        return Outline(is_script=len(controls) == len(tests), controls=controls)

    summary = (ast.get_docstring(module) or "").strip().partition("\n")[0]
    found = list(_tests(module.body, marked=False))
    marks_bugs = any(_is_bug_mark(node) for node in ast.walk(module))
    # Training scripts often define a test() and call it themselves.
    used = {node.id for node in ast.walk(module) if isinstance(node, ast.Name)}
    if marks_bugs or (found and not any(owner in used for owner, _, _ in found)):
        return Outline(summary, is_script=False, controls=tuple(name for _, name, bug in found if not bug))
    return Outline(summary, is_idle=_is_idle(module), is_blank=all(map(_is_inert, module.body)))


def _tests(block: list[ast.stmt], marked: bool, owner: str = "") -> Iterator[tuple[str, str, bool]]:
    """Each test's top-level name, its own name, and whether it is marked as a bug test."""
    for node in block:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "pytestmark":
            marked = marked or any(map(_is_bug_mark, ast.walk(node)))
    for node in block:
        if not isinstance(node, Function | ast.ClassDef):
            continue
        bug = marked or any(_is_bug_mark(part) for mark in node.decorator_list for part in ast.walk(mark))
        if isinstance(node, ast.ClassDef):
            if node.name.startswith("Test") or any(ast.unparse(base).endswith("TestCase") for base in node.bases):
                yield from _tests(node.body, bug, owner or node.name)
        elif node.name.startswith("test") and not any("fixture" in ast.unparse(mark) for mark in node.decorator_list):
            yield owner or node.name, node.name, bug


def _is_bug_mark(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and node.attr == "bug" and ast.unparse(node.value).endswith("mark")


def _is_idle(module: ast.Module) -> bool:
    """Nothing but comments and constants, or functions that nothing calls. Imports alone can be a test."""
    imports = [node for node in module.body if isinstance(node, ast.Import | ast.ImportFrom)]
    functions = [node for node in module.body if isinstance(node, Function) and not node.decorator_list]
    if not all(node in imports or node in functions or _is_inert(node) for node in module.body):
        return False
    return bool(functions) or all(ast.unparse(node).split()[1] in ("__future__", "pytest") for node in imports)


def _is_inert(node: ast.stmt) -> bool:
    if isinstance(node, ast.Expr | ast.Assign):
        return isinstance(node.value, ast.Constant)
    return isinstance(node, ast.Pass)
