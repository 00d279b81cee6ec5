"""Tells a pytest module from a plain script by reading it."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace

from reproof.guest.watching.flow import dotted_name
from reproof.guest.watching.syntax import exits, is_main_guard, prints
from reproof.repro.values import Outline

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)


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
        tests = re.findall(r"^(\s*@.*\bbug\b.*\n(?:\s*@.*\n)*)?\s*(?:async )?def (test\w*)", source, re.MULTILINE)
        controls = tuple(name for mark, name in tests if not mark)
        return Outline(is_script=is_script or len(controls) == len(tests), controls=controls)

    summary = (ast.get_docstring(module) or "").strip().partition("\n")[0]
    found, unused = list(_tests(module.body, marked=False)), _unused(module)
    owners = [owner for owner, _, _ in found]
    if not is_script and (any(map(_is_bug_mark, ast.walk(module))) or _is_for_pytest(module, owners, unused)):
        controls = tuple(test.name for _, test, bug in found if not bug)
        return Outline(summary, is_script=False, controls=controls, bug_tests=tuple(_marked(module.body)))
    return Outline(summary, cannot_fail=_cannot_fail(module))


def _is_for_pytest(module: ast.Module, tests: list[Definition], unused: list[Definition]) -> bool:
    """Training scripts often define a test() or a test_split() for their own ends."""
    if tests and any(dotted_name(node) == "pytest.main" for node in ast.walk(module)):
        return True
    if not tests or not all(test in unused for test in tests):
        return False
    work = [node for node in module.body if _does_work(node)]
    if not work:
        return True
    return not any(map(is_main_guard, work)) and any(_uses_imports(test, module) for test in tests)


def _does_work(statement: ast.stmt) -> bool:
    """Whether it checks something, or calls anything but what prints or exits."""
    if isinstance(statement, _DEFINITIONS):
        return False
    nodes = (node for node in ast.walk(statement) if isinstance(node, ast.Call | ast.Assert))
    return any(not (prints(node) or exits(node)) for node in nodes)


def _tests(block: list[ast.stmt], marked: bool) -> Iterator[tuple[Definition, Function, bool]]:
    """Each test's top-level definition, the test, and whether it is marked as a bug test."""
    for node in block:
        if isinstance(node, ast.Assign) and dotted_name(node.targets[0]) == "pytestmark":
            marked = marked or any(map(_is_bug_mark, ast.walk(node)))
    for node in block:
        if isinstance(node, ast.ClassDef) and (node.name.startswith("Test") or _is_test_case(node)):
            yield from ((node, test, bug) for _, test, bug in _tests(node.body, marked or _has_bug_mark(node)))
        elif isinstance(node, _FUNCTIONS) and node.name.startswith("test") and not _is_fixture(node):
            yield node, node, marked or _has_bug_mark(node)


def _marked(block: list[ast.stmt], marked: bool = False) -> Iterator[str]:
    """The functions that are meant as bug tests, whether or not pytest will collect them."""
    for place, node in enumerate(block):
        if isinstance(node, ast.ClassDef):
            yield from _marked(node.body, _has_bug_mark(node))
        elif isinstance(node, _FUNCTIONS) and (_has_bug_mark(node) or (marked and node.name.startswith("test"))):
            hidden = any(getattr(later, "name", None) == node.name for later in block[place + 1 :])
            yield f"the first {node.name}" if hidden else node.name


def _is_test_case(node: ast.AST) -> bool:
    return any(dotted_name(base).endswith("TestCase") for base in getattr(node, "bases", ()))


def _is_fixture(node: Function) -> bool:
    return any("fixture" in dotted_name(mark) for mark in node.decorator_list)


def _has_bug_mark(node: Definition) -> bool:
    return any(_is_bug_mark(part) for mark in node.decorator_list for part in ast.walk(mark))


def _is_bug_mark(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and node.attr == "bug" and dotted_name(node.value).endswith("mark")


def _names_in(nodes: Iterable[ast.AST]) -> set[str]:
    return {each.id for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name)}


def _unused(module: ast.Module) -> list[Definition]:
    """The top-level definitions that no statement leads to. A name alone on a line calls nothing."""
    waiting = [node for node in module.body if isinstance(node, _DEFINITIONS)]
    steps = [each for node in module.body for each in (node.body if is_main_guard(node) else [node])]  # type: ignore[attr-defined]
    names = _names_in(
        step
        for step in steps
        if step not in waiting and not (isinstance(step, ast.Expr) and isinstance(step.value, ast.Name))
    )
    while any(node.name in names for node in waiting):
        reached = [node for node in waiting if node.name in names]
        waiting = [node for node in waiting if node not in reached]
        names |= _names_in(reached)
    return waiting


def _uses_imports(node: Definition, module: ast.Module) -> bool:
    """Itself, or through another of the script's definitions."""
    imported = {each.asname or each.name.partition(".")[0] for each in ast.walk(module) if isinstance(each, ast.alias)}
    others = {each.name for each in module.body if isinstance(each, _DEFINITIONS) and each is not node}
    has_own = any(isinstance(each, (*_IMPORTS, ast.Assert)) for each in ast.walk(node))
    return has_own or "*" in imported or not (imported | others).isdisjoint(_names_in(node.body))


_NOTHING = "the script does nothing: it has no statement that could fail"


def _cannot_fail(module: ast.Module) -> str | None:
    if (
        len(module.body) == 1
        and isinstance(getattr(module.body[0], "value", None), ast.Dict)
        and isinstance(module.body[0], ast.Expr)
    ):
        return "the file is JSON, as a notebook is; give it a name that ends in .ipynb"
    return _NOTHING if all(map(_is_inert, module.body)) else None


def _is_inert(node: ast.stmt) -> bool:
    if isinstance(node, ast.Expr | ast.Assign):
        return isinstance(node.value, ast.Constant)
    if isinstance(node, ast.Import):
        return all(alias.name == "pytest" for alias in node.names)
    return isinstance(node, ast.Pass) or getattr(node, "module", None) in ("__future__", "pytest")
