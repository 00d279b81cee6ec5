"""Keeps a file's other tests from the marks and from pytest's rewriting. In a long file, those take most of a run."""

import ast
import contextlib
from typing import Any, Iterator, List

from reproof.guest.watching.flow import FUNCTIONS


@contextlib.contextmanager
def left_as_they_are(module: ast.Module, selector: str) -> Iterator[None]:
    """Inside the block, the tests that the selector does not name are empty."""
    parts = {}
    for test in _other_tests(module, selector):
        parts[test.name, test.lineno] = test.body, test.decorator_list
        test.body = [ast.copy_location(ast.Raise(None, None), test)]  # one that stayed empty must not pass
        test.decorator_list = []
    yield
    if not parts:
        return
    for node in ast.walk(module):  # the marks have made copies of the nodes
        if isinstance(node, FUNCTIONS) and (node.name, node.lineno) in parts:
            node.body, node.decorator_list = parts.pop((node.name, node.lineno))


def _other_tests(module: ast.Module, selector: str) -> List[Any]:
    name = selector.partition("[")[0].rpartition("::")[2]
    classes = [node for node in module.body if isinstance(node, ast.ClassDef)]
    functions = [node for node in module.body if isinstance(node, FUNCTIONS)]
    methods = [node for holder in classes for node in holder.body if isinstance(node, FUNCTIONS)]
    if any(function.name == name for function in functions + methods):
        functions += methods
    elif not any(holder.name == name for holder in classes):  # it is made as the file runs, or all are wanted
        return []
    return [function for function in functions if function.name.startswith("test_") and function.name != name]
