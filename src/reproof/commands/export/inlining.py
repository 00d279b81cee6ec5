"""Finds the local files that a repro needs, and trims away what only the harness would use."""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from reproof.commands.shrink.code import Code, names_bound_by
from reproof.repro.files import imports_in

Read = Callable[[str], str | None]  # a local file's text, by its path from the import path
KIT = "reproof.guest.fuzzing"
CONFTEST = "repro_conftest"  # pytest would not take a plugin called conftest


@dataclass(frozen=True)
class Inlined:
    text: str
    files: dict[str, str]
    plugins: tuple[str, ...]  # the modules that hold its pytest fixtures


def inline(text: str, conftests: list[str], read: Read) -> Inlined:
    text = _without_campaign(text)
    plugins = {f"{CONFTEST}{number or ''}.py": source for number, source in enumerate(conftests)}
    for name in (name for source in (text, *conftests) for name in _plugins_of(source)):
        plugins |= {path: source for path in _paths_of(name)[-2:] if (source := read(path)) is not None}
    files = _with_used_fixtures(text, plugins)
    modules = tuple(re.sub(r"(/__init__)?\.py$", "", path).replace("/", ".") for path in files)

    waiting = [*imports_in(text, ""), *modules, *(name for path in files for name in imports_in(files[path], path))]
    for path in (path for name in waiting for path in _paths_of(name)):
        if path not in files and (source := read(path)) is not None:
            files[path] = source
            waiting += imports_in(source, path)
    return Inlined(_without(Code(text), _names_plugins), dict(sorted(files.items())), modules)


def imports_of(inlined: Inlined) -> set[str]:
    return {name for path, text in {"": inlined.text, **inlined.files}.items() for name in imports_in(text, path)}


def _without_campaign(text: str) -> str:
    code = Code(text)
    rest = Code(_without(code, lambda node: isinstance(node, ast.FunctionDef) and node.name == "campaign"))
    if "campaign" in rest.loaded():
        return text
    unused = code.loaded() - rest.loaded()

    def served_it(node: Any) -> bool:
        return isinstance(node, ast.ImportFrom) and all(names_bound_by(alias)[0] in unused for alias in node.names)

    return _without(rest, served_it)


def _with_used_fixtures(text: str, plugins: dict[str, str]) -> dict[str, str]:
    """The plugins, without the fixtures that nothing asks for. One with no function left goes altogether."""
    codes = {path: Code(_without(Code(source), _names_plugins)) for path, source in plugins.items()}
    spare = {
        node: code.of(node)
        for code in codes.values()
        for node in code.tree.body
        if isinstance(node, ast.FunctionDef)
        and any(re.match(r"[\w.]*fixture\b(?!.*(autouse|name=))", ast.unparse(mark)) for mark in node.decorator_list)
    }
    needed = text + "".join(_without(code, spare.__contains__) for code in codes.values())
    while asked := [node for node in spare if re.search(rf"(?<![\w.]){node.name}\b", needed)]:
        needed += "".join(spare.pop(node) for node in asked)
    trimmed = {path: _without(code, spare.__contains__) for path, code in codes.items()}
    return {path: source for path, source in trimmed.items() if not _is_inert(source)}


def _is_inert(source: str) -> bool:
    inert = r"(?s)['\"].*|import pytest|from reproof\b.*|from importlib.util import find_spec"
    return all(re.fullmatch(inert, ast.unparse(statement)) for statement in Code(source).tree.body)


def _without(code: Code, unwanted: Callable[[Any], bool]) -> str:
    def cut(node: ast.stmt) -> Any:
        edit = code.deleting(node)
        gap = re.compile(r"\n*").match(code.text, edit.end) if isinstance(node, ast.FunctionDef) else None
        return edit._replace(end=gap.end()) if gap else edit

    return code.edited(map(cut, filter(unwanted, code.tree.body))).rstrip("\n") + "\n"


def _names_plugins(node: ast.stmt) -> bool:
    if isinstance(node, ast.If):  # as `init` writes it
        return "find_spec('reproof')" in ast.unparse(node.test)
    return isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "pytest_plugins"


def _plugins_of(source: str) -> list[str]:
    found = (
        each.body[0] if isinstance(each, ast.If) else each for each in filter(_names_plugins, Code(source).tree.body)
    )
    nodes = (node for statement in found for node in ast.walk(statement))
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def _paths_of(module: str) -> list[str]:
    parts = module.split(".")
    return ["/".join(parts[:n]) + end for n in range(1, len(parts) + 1) for end in ("/__init__.py", ".py")]
