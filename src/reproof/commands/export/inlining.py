"""Finds the modules that a repro imports, and trims away what only the harness would use."""

import ast
import re
from collections import deque
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from reproof.commands.source_text import SourceText, TextEdit, name_bound_by, names_read_in
from reproof.repro.files import imports_in

ReadModule = Callable[[str], str | None]  # gives a file's text, by its path from the import path
_CONFTEST = "repro_conftest"  # pytest would not take a plugin called conftest
_PLAIN_FIXTURE = re.compile(r"[\w.]*fixture\b(?!.*(autouse|name=))")  # one that runs only if its own name is asked for
_DOES_NOTHING = re.compile(r"(?s)['\"].*|import pytest|from (reproof|typing)\b.*|from importlib.util import find_spec")


@dataclass(frozen=True)
class Inlined:
    script: str
    files: dict[str, str]
    plugins: tuple[str, ...]  # the modules that hold its pytest fixtures


def inline(script: str, conftests: list[str], read: ReadModule, more_imports: Iterable[str] = ()) -> Inlined:
    script = _without_campaign(script)
    files = _with_used_fixtures(script, _plugin_files(script, conftests, read))
    plugins = tuple(re.sub(r"(/__init__)?\.py$", "", path).replace("/", ".") for path in files)

    waiting = deque([*imports_in(script, ""), *more_imports, *plugins])
    for path, text in files.items():
        waiting += imports_in(text, path)
    tried = set(files)
    while waiting:
        for path in _paths_of(waiting.popleft()):
            source = None if path in tried else read(path)
            tried.add(path)
            if source is not None:
                files[path] = source
                waiting += imports_in(source, path)
    return Inlined(_without_plugin_lists(script), dict(sorted(files.items())), plugins)


def imports_of(inlined: Inlined) -> set[str]:
    texts = {"": inlined.script, **inlined.files}
    return {name for path, text in texts.items() for name in imports_in(text, path)}


def _paths_of(module: str) -> list[str]:
    """The files that may be the module or a package above it. The module's own two come last."""
    parts = module.split(".")
    stems = ["/".join(parts[:length]) for length in range(1, len(parts) + 1)]
    return [stem + ending for stem in stems for ending in ("/__init__.py", ".py")]


def _without_campaign(script: str) -> str:
    """The imports that only the campaign used go with it."""
    source = SourceText(script)
    campaigns = [node for node in source.tree.body if isinstance(node, ast.FunctionDef) and node.name == "campaign"]
    rest = SourceText(_without(source, campaigns))
    if "campaign" in names_read_in(rest.tree):
        return script
    unused = names_read_in(source.tree) - names_read_in(rest.tree)
    imports = [node for node in rest.tree.body if isinstance(node, ast.ImportFrom)]
    return _without(rest, [node for node in imports if unused.issuperset(map(name_bound_by, node.names))])


def _plugin_files(script: str, conftests: list[str], read: ReadModule) -> dict[str, str]:
    files = {f"{_CONFTEST}{number or ''}.py": text for number, text in enumerate(conftests)}
    for text in (script, *conftests):
        for plugin in _plugins_named_in(text):
            for path in _paths_of(plugin)[-2:]:
                source = read(path)
                if source is not None:
                    files[path] = source
    return files


def _with_used_fixtures(script: str, plugins: dict[str, str]) -> dict[str, str]:
    """The plugins, without the fixtures that nothing asks for. One with nothing left to do goes altogether."""
    sources = {path: SourceText(_without_plugin_lists(text)) for path, text in plugins.items()}
    unused = {fixture: source.of(fixture) for source in sources.values() for fixture in _plain_fixtures(source)}
    needed_text = script + "".join(_without(source, unused) for source in sources.values())
    while asked_for := [fixture for fixture in unused if re.search(rf"(?<![\w.]){fixture.name}\b", needed_text)]:
        for fixture in asked_for:
            needed_text += unused.pop(fixture)
    trimmed = {path: _without(source, unused) for path, source in sources.items()}
    return {path: text for path, text in trimmed.items() if not _does_nothing(text)}


def _plain_fixtures(source: SourceText) -> list[ast.FunctionDef]:
    def is_plain_fixture(function: ast.FunctionDef) -> bool:
        return any(_PLAIN_FIXTURE.match(ast.unparse(decorator)) for decorator in function.decorator_list)

    return [node for node in source.tree.body if isinstance(node, ast.FunctionDef) and is_plain_fixture(node)]


def _does_nothing(text: str) -> bool:
    return all(_DOES_NOTHING.fullmatch(ast.unparse(statement)) for statement in SourceText(text).tree.body)


def _without(source: SourceText, unwanted: Collection[ast.stmt]) -> str:
    edits = [_deleting_with_its_gap(source, statement) for statement in source.tree.body if statement in unwanted]
    return source.edited(edits).rstrip("\n") + "\n"


def _deleting_with_its_gap(source: SourceText, statement: ast.stmt) -> TextEdit:
    edit = source.deleting(statement)
    if not isinstance(statement, ast.FunctionDef):
        return edit
    following = source.text[edit.end :]
    return edit._replace(end=len(source.text) - len(following.lstrip("\n")))


def _without_plugin_lists(text: str) -> str:
    source = SourceText(text)
    return _without(source, list(filter(_lists_plugins, source.tree.body)))


def _lists_plugins(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.If):  # as `init` writes it
        return "find_spec('reproof')" in ast.unparse(statement.test)
    return isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == "pytest_plugins"


def _plugins_named_in(text: str) -> list[str]:
    names = []
    for statement in filter(_lists_plugins, SourceText(text).tree.body):
        assignment = statement.body[0] if isinstance(statement, ast.If) else statement
        for node in ast.walk(assignment):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                names.append(node.value)
    return names
