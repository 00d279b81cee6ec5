"""Takes Reproof's own mark off a module's tests, and any mark that expects them to fail."""

import ast

from reproof.commands.source_text import SourceText, TextEdit, walk
from reproof.guest.watching.flow import dotted_name

_NO_MARK = 'pytest.mark.skipif(False, reason="")'  # where a mark is part of a larger expression


def without_marks(module: str) -> str:
    source = SourceText(module)
    edits: list[TextEdit] = []
    for node in walk(source.tree):
        if any(edit.start <= source.start(node) < edit.end for edit in edits if isinstance(node, ast.expr)):
            continue
        if isinstance(node, ast.Assign) and dotted_name(node.targets[0]) == "pytestmark" and _is_unwanted(node.value):
            edits.append(source.replacing(node, "pytestmark = []"))
        elif _is_unwanted(node):
            edits.append(source.replacing(node, _NO_MARK))
        for decorator in filter(_is_unwanted, getattr(node, "decorator_list", [])):
            start = module.rfind("\n", 0, source.start(decorator)) + 1
            edits.append(TextEdit(start, module.index("\n", source.end(decorator)) + 1))
    return source.edited(edits)


def _is_unwanted(node: ast.AST) -> bool:
    return dotted_name(node).split(".")[-2:] in (["mark", "bug"], ["mark", "xfail"])
