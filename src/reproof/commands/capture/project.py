"""The user's own code: what a repro may import of it, and a copy of it that has none of the data."""

import ast
import functools
import getpass
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from reproof.protocol.recording import Recording
from reproof.protocol.sites import digest_of

_MOST_DIGESTS = 20


class Project:
    def __init__(self, recording: Recording, root: Path) -> None:
        """`root` is the folder that holds repros/."""
        self.root = root
        self._script = Path(recording.script) if recording.script else None
        self._paths: dict[str, Path] = {}  # of the modules that can be imported from the project
        self._files: list[Path] = []
        for file, name in recording.user_modules.items():
            path = Path(file)
            if path.is_file() and path.is_relative_to(root):
                self._files.append(path)
                if name and self._search_folder_of(name, path) is not None:
                    self._paths[name] = path

    def can_import(self, module: str) -> bool:
        return module in self._paths or any(name.startswith(f"{module}.") for name in self._paths)

    def is_the_script(self, module: str) -> bool:
        return module in self._paths and self._paths[module] == self._script

    def copy_to(self, folder: Path) -> None:
        for path in self._files:
            copy = folder / path.relative_to(self.root)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(path.read_bytes())

    def search_folders(self, modules: Iterable[str]) -> list[str]:
        """What must be added to sys.path for these modules, from the root."""
        folders = {self._search_folder_of(name, self._paths[name]) for name in self.with_their_imports(modules)}
        return sorted(folder for folder in folders if folder and folder != ".")

    def with_their_imports(self, modules: Iterable[str]) -> list[str]:
        found = list(modules)
        for name in found:
            reached = [name.rpartition(".")[0], *self._imports_of(name)]
            found += [other for other in dict.fromkeys(reached) if other in self._paths and other not in found]
        return [name for name in found if name in self._paths]

    def libraries_imported_by(self, modules: Iterable[str]) -> set[str]:
        imported = {other for name in self.with_their_imports(modules) for other in self._imports_of(name)}
        return {name for name in imported if not self.can_import(name.partition(".")[0])}

    def digests(self, modules: Iterable[str], stack: Collection[str]) -> dict[str, str]:
        """Of the files where a fix is most likely: those on the failing stack, and then the nearest imports."""
        paths = [self._paths[name] for name in self.with_their_imports(modules)]
        paths.sort(key=lambda path: path.as_posix() not in stack)
        sources = {path.relative_to(self.root).as_posix(): path.read_bytes() for path in paths}
        with_code = [name for name, source in sources.items() if source.strip()]
        return {name: digest_of(sources[name]) for name in with_code[:_MOST_DIGESTS]}

    def code_behind(self, names: Iterable[tuple[str, str]]) -> list[ast.AST]:
        """All code that a repro with these imports shows to its reader. Each is a module and a name in it.

        Of the script itself only the classes and the named functions count: the rest is where it reads its data.
        """
        wanted = set(names)
        trees: list[ast.AST] = []
        for module in self.with_their_imports({module for module, _ in wanted}):
            tree = tree_of(self._paths[module])
            if not self.is_the_script(module):
                trees.append(tree)
                continue
            for node in tree.body:
                if isinstance(node, ast.ClassDef) or (module, getattr(node, "name", None)) in wanted:
                    trees.append(node)
        return trees

    def _imports_of(self, module: str) -> list[str]:
        path = self._paths.get(module)
        return _imports_in(path, module) if path else []

    def _search_folder_of(self, module: str, path: Path) -> str | None:
        """None where the module is not under its own name in the project, or the way there names the user."""
        place = path.parent if path.name == "__init__.py" else path.with_suffix("")
        parts = place.relative_to(self.root).parts
        names = tuple(module.split("."))
        if parts[-len(names) :] != names:
            return None
        folders = parts[: -len(names)]
        if any(folder == user_name() for folder in folders):
            return None
        return "/".join(folders) or "."


@functools.cache
def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return ""


@functools.lru_cache(maxsize=1024)
def _parsed(source: bytes) -> ast.Module:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):  # it is for a newer Python than ours
        return ast.Module([], [])


def tree_of(path: Path) -> ast.Module:
    return _parsed(path.read_bytes() if path.is_file() else b"")


def _imports_in(path: Path, module: str) -> list[str]:
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    return _imports_in_tree(tree_of(path), package)


@functools.lru_cache(maxsize=1024)
def _imports_in_tree(tree: ast.Module, package: str) -> list[str]:
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else ""
            source = re.sub(r"^\.|\.$", "", f"{above}.{node.module or ''}")
            names += [source, *(f"{source}.{alias.name}" for alias in node.names)]
    return names
