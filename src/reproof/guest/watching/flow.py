"""Follows the package's values through a file: which names may hold one, and so which expressions use the package.

It goes by names alone, whatever their scope. It may so take too much for a use, which can only make a pass harder.
"""

import ast
import builtins
from typing import Callable, Dict, Iterable, Iterator, List, NamedTuple, Set

from reproof.guest.watching.owners import Owner

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
# Through these, the package can be used by code that this file does not show.
_WAYS_TO_OTHER_CODE = {"subprocess", "runpy", "importlib", "doctest", "exec", "eval", "__import__", ".system", ".popen"}


class _Import(NamedTuple):
    name: str  # that it binds
    module: str
    owner: Owner


class _Edge(NamedTuple):
    """If any of the sources may hold a value from the package, so may the targets."""

    sources: Set[str]
    targets: Set[str]


class Flow:
    def __init__(self, module: ast.Module, owner_of: Callable[[str], Owner], is_the_repro: bool) -> None:
        imports = list(_imports(module, owner_of))
        owners = {imported.owner for imported in imports}
        subject = Owner.PACKAGE if Owner.PACKAGE in owners else Owner.LIBRARY
        bound = _bound_names(module)

        self.modules = sorted({imported.module.partition(".")[0] for imported in imports} - {""})
        # A repro that imports nothing else is about Python itself.
        self.is_about_python = is_the_repro and owners <= {Owner.PYTHON, Owner.MISSING}
        self._of_the_package = {imported.name for imported in imports if imported.owner is subject}
        self._of_python = {imported.name for imported in imports if imported.owner is Owner.PYTHON}
        self._of_python |= set(vars(builtins)) - bound

        holders = self._of_the_package | {imported.name for imported in imports if imported.owner is Owner.USER}
        holders |= _WAYS_TO_OTHER_CODE - bound
        holders |= {imported.name for imported in imports if imported.module in _WAYS_TO_OTHER_CODE}
        if "*" in holders:
            holders |= {name for name in _names_in([module]) if name[0] != "."} - bound - self._of_python
        self._holders = _spread(holders, list(_edges(module, {imported.name for imported in imports})))

    def uses_the_package(self, *nodes: ast.AST) -> bool:
        return not self._holders.isdisjoint(_names_in(nodes))

    def imports_the_package(self, statement: ast.stmt) -> bool:
        return any(_bound_by(alias) in self._holders for alias in getattr(statement, "names", ()))

    def is_the_packages(self, node: ast.AST) -> bool:
        """Whether it is a dotted name that begins with an import from the package."""
        return dotted_name(node).partition(".")[0] in self._of_the_package

    def is_pythons(self, node: ast.AST) -> bool:
        return dotted_name(node).partition(".")[0] in self._of_python


def dotted_name(node: object) -> str:
    """Of a name, or of what a call calls. Parts that are no names are left empty."""
    if isinstance(node, ast.Call):
        return dotted_name(node.func)
    if isinstance(node, ast.Attribute):
        return f"{dotted_name(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _imports(module: ast.Module, owner_of: Callable[[str], Owner]) -> Iterator[_Import]:
    tried = {inner for node in ast.walk(module) if getattr(node, "handlers", None) for inner in ast.walk(node)}
    for node in ast.walk(module):
        if not isinstance(node, (ast.Import, ast.ImportFrom)):
            continue
        for alias in node.names:
            source = alias.name if isinstance(node, ast.Import) else node.module or ""
            owner = Owner.USER if getattr(node, "level", 0) else owner_of(source)
            if owner is Owner.MISSING and node not in tried:
                owner = Owner.USER  # the file will extend the path first
            yield _Import(_bound_by(alias), source, owner)


def _bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _bound_names(module: ast.Module) -> Set[str]:
    bound = set()
    for node in ast.walk(module):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            bound.add(node.id)
        elif isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            bound.add(node.name)
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
        elif isinstance(node, ast.alias):
            bound.add(_bound_by(node))
    return bound


def _names_in(nodes: Iterable[ast.AST]) -> Set[str]:
    """An attribute counts as its name after a dot, whichever object it is of."""
    names = set()
    for node in nodes:
        for inner in ast.walk(node):
            if isinstance(inner, ast.Name):
                names.add(inner.id)
            elif isinstance(inner, ast.Attribute):
                names.add("." + inner.attr)
    return names


def _assigned_by(target: ast.AST) -> Set[str]:
    if isinstance(target, ast.Name):
        return {target.id}
    if isinstance(target, ast.Attribute):
        return {"." + target.attr}
    if isinstance(target, (ast.Subscript, ast.Starred)):
        return _assigned_by(target.value)
    return {name for part in getattr(target, "elts", ()) for name in _assigned_by(part)}


def _parameters(definition: ast.AST) -> Set[str]:
    """Of a function, or of all the methods of a class."""
    return {node.arg for node in ast.walk(definition) if isinstance(node, ast.arg)}


def _edges(module: ast.Module, imported: Set[str]) -> Iterator[_Edge]:
    definitions: Dict[str, Set[str]] = {}
    for node in ast.walk(module):
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            definitions.setdefault(node.name, set()).update(_parameters(node))
    for node in ast.walk(module):
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            yield _Edge(_names_in([node]), {node.name, "." + node.name})
            # The package calls what it decorates, and the methods of its subclasses, with values of its own.
            yield _Edge(_names_in([*node.decorator_list, *getattr(node, "bases", ())]), _parameters(node))
        elif isinstance(node, ast.Call):
            arguments = _names_in([*node.args, *node.keywords])
            yield _Edge(arguments, definitions.get(dotted_name(node).rpartition(".")[2], set()))
            if isinstance(node.func, ast.Attribute):  # as in `results.append(value)`
                yield _Edge(arguments, _assigned_by(node.func.value) - imported)
        else:
            yield from _assignments(node)


def _assignments(node: ast.AST) -> Iterator[_Edge]:
    values = [getattr(node, field, None) for field in ("value", "iter", "context_expr")]
    targets = [*getattr(node, "targets", ()), getattr(node, "target", None), getattr(node, "optional_vars", None)]
    for target in filter(None, targets):
        yield _Edge(_names_in(filter(None, values)), _assigned_by(target))


def _spread(holders: Set[str], edges: List[_Edge]) -> Set[str]:
    count = -1
    while count != len(holders):
        count = len(holders)
        for edge in edges:
            if not holders.isdisjoint(edge.sources):
                holders |= edge.targets
    return holders
