"""The local files that a repro may use, as far as its text tells: those that it imports, or names in a string."""

import ast
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from reproof.repro.outline import parse
from reproof.repro.requirements import normalise


def imports_in(source: str, path: str = "") -> Iterator[str]:
    """Dotted names. One that `from` imports may be a module or not. `path` places a relative import."""
    module = parse(source)
    if module is None:  # written for a newer Python
        yield from re.findall(r"(?:import|from|,) +([\w.]+)", source)
        return
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = path.split("/")[: -node.level] if node.level else []
            if node.module:
                package.append(node.module)
            yield from (".".join([*package, alias.name]) for alias in node.names)


def named_in(source: str, folders: Collection[Path], installed: Collection[str | None]) -> Iterator[Path]:
    """Whether or not they exist. A folder stands for its files, unless it is the source of an `installed` package."""
    paths = {Path(os.path.normpath(folder / name)) for name in _names_in(source) for folder in folders}
    for path in sorted(paths):
        module = path.parent.name if path.name == "__init__.py" else path.name
        if normalise(module) in installed:
            continue
        if not os.path.isdir(path):  # noqa: PTH112  # Path.is_dir raises for a name that is too long
            yield path
        elif path not in folders and any(folder in path.parents for folder in folders):
            yield from _files_under(path)


def _names_in(source: str) -> set[str]:
    """Each string, and the files that each import or dotted string would load."""
    strings = set(re.findall(r"""(?=["']([^"'\n\0]{1,200})["'])""", source))
    dotted = {"conftest", *imports_in(source), *(text for text in strings if re.fullmatch(r"[\w.]+", text))}
    modules = {name.partition(".")[0] for name in dotted} - {""}
    return strings | {module + ending for module in modules for ending in ("", ".py", "/__init__.py")}


def _files_under(top: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(top):
        if "pyvenv.cfg" in names or Path(folder).name in (".git", "__pycache__"):
            subfolders.clear()
        else:
            yield from (Path(folder, name) for name in names if not name.startswith("."))
