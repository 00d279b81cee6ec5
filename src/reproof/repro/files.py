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
    yield from re.findall(r"(?:import|from|,) +([\w.]+)", source) if module is None else ()
    for node in ast.walk(module) if module else ():
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = [*(path.split("/")[: -node.level] if node.level else []), *filter(None, [node.module])]
            yield from (".".join([*base, alias.name]) for alias in node.names)


def named_in(source: str, folders: Collection[Path], installed: Collection[str | None]) -> Iterator[Path]:
    """Whether or not they exist. A folder stands for its files, unless it is the source of an `installed` package."""
    strings = set(re.findall(r"""(?=["']([^"'\n\0]{1,200})["'])""", source))
    dotted = {"conftest", *imports_in(source), *(text for text in strings if re.fullmatch(r"[\w.]+", text))}
    modules = {name.partition(".")[0] for name in dotted} - {""}
    names = strings | modules | {f"{name}{end}" for name in modules for end in (".py", "/__init__.py")}
    for path in sorted({Path(os.path.normpath(folder / name)) for folder in folders for name in names}):
        if normalise(path.parent.name if path.name == "__init__.py" else path.name) in installed:
            continue
        if not os.path.isdir(path):  # noqa: PTH112
            yield path
        elif path not in folders and any(folder in path.parents for folder in folders):
            yield from _files_under(path)


def _files_under(top: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(top):
        skipped = "pyvenv.cfg" in names or Path(folder).name in (".git", "__pycache__")
        subfolders[:] = [] if skipped else subfolders
        yield from (Path(folder, name) for name in names if not skipped and not name.startswith("."))
