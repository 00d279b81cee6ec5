"""Tells a pytest module from a plain script by reading it."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from reproof.guest.watching.flow import dotted_name
from reproof.guest.watching.syntax import exits, is_main_guard, prints
from reproof.repro.values import Outline

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)


class _Test(NamedTuple):
    definition: Definition  # at the top level: its class, or the function itself
    function: Function
    is_bug: bool


def parse(source: str) -> ast.Module | None:
    """None where it is written for a newer Python than ours, perhaps. Its own Python has the last word."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def outline(source: str, is_script: bool = False) -> Outline:
    """With `is_script`, it is one whatever tests it defines."""
    has_campaign = re.search(r"^def campaign\(\s*\)", source, re.MULTILINE) is not None
    return replace(_read_outline(source, is_script), has_campaign=has_campaign)


def _read_outline(source: str, is_script: bool) -> Outline:
    module = parse(source)
    if module is None:
        return _outline_by_patterns(source, is_script)
    summary = (ast.get_docstring(module) or "").strip().partition("\n")[0]
    tests = list(_tests(module.body, is_marked=False))
    has_a_bug_mark = any(map(_is_bug_mark, ast.walk(module)))
    if is_script or not (has_a_bug_mark or _is_for_pytest(module, tests)):
        return Outline(summary, cannot_fail=_cannot_fail(module))
    controls = tuple(test.function.name for test in tests if not test.is_bug)
    return Outline(summary, is_script=False, controls=controls, bug_tests=tuple(_marked(module.body)))


def _outline_by_patterns(source: str, is_script: bool) -> Outline:
    tests = re.findall(r"^(\s*@.*\bbug\b.*\n(?:\s*@.*\n)*)?\s*(?:async )?def (test\w*)", source, re.MULTILINE)
    controls = tuple(name for bug_mark, name in tests if not bug_mark)
    return Outline(is_script=is_script or len(controls) == len(tests), controls=controls)


def _is_for_pytest(module: ast.Module, tests: list[_Test]) -> bool:
    """Training scripts often define a test() or a test_split() for their own ends."""
    if not tests:
        return False
    if any(dotted_name(node) == "pytest.main" for node in ast.walk(module)):
        return True
    unused = _unused(module)
    if any(test.definition not in unused for test in tests):
        return False
    work = [node for node in module.body if _does_work(node)]
    if not work:
        return True
    return not any(map(is_main_guard, work)) and any(_uses_imports(test.definition, module) for test in tests)


def _does_work(statement: ast.stmt) -> bool:
    """Whether it checks something, or calls anything but what prints or exits."""
    if isinstance(statement, _DEFINITIONS):
        return False
    nodes = (node for node in ast.walk(statement) if isinstance(node, ast.Call | ast.Assert))
    return any(not (prints(node) or exits(node)) for node in nodes)


def _tests(block: list[ast.stmt], is_marked: bool) -> Iterator[_Test]:
    """`is_marked` says that a class around the block is marked as a bug test."""
    for node in block:
        if isinstance(node, ast.Assign) and dotted_name(node.targets[0]) == "pytestmark":
            is_marked = is_marked or any(map(_is_bug_mark, ast.walk(node)))
    for node in block:
        if isinstance(node, ast.ClassDef) and (node.name.startswith("Test") or _is_test_case(node)):
            for method in _tests(node.body, is_marked or _has_bug_mark(node)):
                yield method._replace(definition=node)
        elif isinstance(node, _FUNCTIONS) and node.name.startswith("test") and not _is_fixture(node):
            yield _Test(node, node, is_marked or _has_bug_mark(node))


def _marked(block: list[ast.stmt], is_marked: bool = False) -> Iterator[str]:
    """The functions that are meant as bug tests, whether or not pytest will collect them."""
    for place, node in enumerate(block):
        if isinstance(node, ast.ClassDef):
            yield from _marked(node.body, _has_bug_mark(node))
        elif isinstance(node, _FUNCTIONS) and (_has_bug_mark(node) or (is_marked and node.name.startswith("test"))):
            is_redefined = any(getattr(later, "name", None) == node.name for later in block[place + 1 :])
            yield f"the first {node.name}" if is_redefined else node.name


def _is_test_case(node: ast.AST) -> bool:
    return any(dotted_name(base).endswith("TestCase") for base in getattr(node, "bases", ()))


def _is_fixture(node: Function) -> bool:
    return any("fixture" in dotted_name(mark) for mark in node.decorator_list)


def _has_bug_mark(node: Definition) -> bool:
    return any(_is_bug_mark(part) for mark in node.decorator_list for part in ast.walk(mark))


def _is_bug_mark(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and node.attr == "bug" and dotted_name(node.value).endswith("mark")


def _names_in(nodes: Iterable[ast.AST]) -> set[str]:
    return {inner.id for node in nodes for inner in ast.walk(node) if isinstance(inner, ast.Name)}


def _unused(module: ast.Module) -> list[Definition]:
    """The top-level definitions that no statement leads to."""
    unused = [node for node in module.body if isinstance(node, _DEFINITIONS)]
    names = _names_in(_steps_of(module.body))
    while used := [node for node in unused if node.name in names]:
        unused = [node for node in unused if node not in used]
        names |= _names_in(used)
    return unused


def _steps_of(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements that may call something. A name alone on a line does not."""
    for node in block:
        is_a_bare_name = isinstance(node, ast.Expr) and isinstance(node.value, ast.Name)
        if isinstance(node, ast.If) and is_main_guard(node):
            yield from _steps_of(node.body)
        elif not is_a_bare_name and not isinstance(node, _DEFINITIONS):
            yield node


def _uses_imports(definition: Definition, module: ast.Module) -> bool:
    """Itself, or through another of the script's definitions."""
    if any(isinstance(node, ast.Import | ast.ImportFrom | ast.Assert) for node in ast.walk(definition)):
        return True
    imported = {node.asname or node.name.partition(".")[0] for node in ast.walk(module) if isinstance(node, ast.alias)}
    others = {node.name for node in module.body if isinstance(node, _DEFINITIONS) and node is not definition}
    return "*" in imported or not (imported | others).isdisjoint(_names_in(definition.body))


def _cannot_fail(module: ast.Module) -> str | None:
    match module.body:
        case [ast.Expr(value=ast.Dict())]:
            return "the file is JSON, as a notebook is; give it a name that ends in .ipynb"
    if all(map(_is_inert, module.body)):
        return "the script does nothing: it has no statement that could fail"
    return None


def _is_inert(node: ast.stmt) -> bool:
    if isinstance(node, ast.Expr | ast.Assign):
        return isinstance(node.value, ast.Constant)
    if isinstance(node, ast.Import):
        return all(alias.name == "pytest" for alias in node.names)
    return isinstance(node, ast.Pass) or getattr(node, "module", None) in ("__future__", "pytest")
