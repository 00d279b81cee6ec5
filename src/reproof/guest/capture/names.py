"""Finds the name by which a script can import a class, a function or a module."""

import ast
import functools
import os
import sys
from types import ModuleType
from typing import Any, Dict, Mapping, Optional, Sequence, Tuple

from reproof.guest.capture import program
from reproof.protocol.recording import GlobalTerm

MAIN = ("__main__", "__mp_main__")

_found: Dict[Tuple[int, str], Optional[GlobalTerm]] = {}


def global_term(value: Any) -> Optional[GlobalTerm]:
    """The shortest public name, where it has one."""
    if isinstance(value, ModuleType):
        return _term(value, "")
    name = getattr(value, "__name__", None)
    if not isinstance(name, str) or "<" in str(getattr(value, "__qualname__", "")).rpartition(".")[2]:
        return None
    key = id(value), name
    if key not in _found:
        if len(_found) > 10000:  # the program makes functions as it goes
            _found.clear()
        _found[key] = _search(value, name)
    return _found[key]


def as_spelled(spelling: Sequence[str], namespace: Mapping[str, Any], value: Any) -> Optional[GlobalTerm]:
    """For a library's function that the source calls as `package.module.name`, that name, which is the known one."""
    module = namespace.get(spelling[0]) if len(spelling) > 1 else None
    if not isinstance(module, ModuleType):
        return None
    path = ".".join([module.__name__, *spelling[1:-1]])
    if _namespace(path).get(spelling[-1]) is not value:
        return None
    term = _term(sys.modules[path], spelling[-1], path)
    return None if term is None or term.is_users or program.is_standard(path) else term


def spelling_of(node: ast.AST) -> Tuple[str, ...]:
    """Empty unless the node is a dotted name."""
    if isinstance(node, ast.Name):
        return (node.id,)
    if not isinstance(node, ast.Attribute):
        return ()
    owner = spelling_of(node.value)
    return (*owner, node.attr) if owner else ()


def _search(value: Any, name: str) -> Optional[GlobalTerm]:
    home = getattr(value, "__module__", None) or type(value).__module__
    parts = str(home).split(".")
    parents = [".".join(parts[:count]) for count in range(1, len(parts) + 1)]
    found = _first_holder(parents, value, name)
    if found and (found.is_users or _is_public(found.module)):
        return found
    top = parts[0].lstrip("_")
    relatives = [other for other in list(sys.modules) if other.partition(".")[0] == top and _is_public(other)]
    public = _first_holder(sorted(relatives, key=lambda other: (other.count("."), len(other))), value, name)
    if public or found:
        return public or found
    owner_name, _, member = str(getattr(value, "__qualname__", "")).partition(".")
    owner = _namespace(str(home)).get(owner_name)
    if isinstance(owner, type) and getattr(owner, member, None) is value:  # a static method, or an inner class
        outer = global_term(owner)
        return outer and outer._replace(name=f"{outer.name}.{member}")
    return None


def _first_holder(modules: Any, value: Any, name: str) -> Optional[GlobalTerm]:
    for module in modules:
        if _namespace(module).get(name) is value:
            return _term(sys.modules[module], name, module)
    return None


def _namespace(module: str) -> Dict[str, Any]:
    """Without the module's `__getattr__`, which may import much."""
    try:
        namespace: Dict[str, Any] = object.__getattribute__(sys.modules[module], "__dict__")
    except (KeyError, AttributeError):
        return {}
    return namespace


def _is_public(module: str) -> bool:
    return not any(part.startswith("_") for part in module.split("."))


def _term(module: ModuleType, name: str, known_as: str = "") -> Optional[GlobalTerm]:
    module_name = known_as or module.__name__
    path = getattr(module, "__file__", None)
    if module_name in MAIN:
        importable = importable_name_of_the_script(module)
        return GlobalTerm(importable, name, True) if importable else None
    if path is None:
        folders = list(getattr(module, "__path__", None) or ())
        return GlobalTerm(module_name, name, bool(folders) and program.is_users(folders[0], module_name))
    top = module_name.partition(".")[0]
    folders_and_file = [part.partition(".")[0] for part in path.split(os.sep)]
    if top not in folders_and_file and not program.is_standard(top):  # it was loaded by its path
        return None
    is_loose = top == folders_and_file[-1] and os.path.dirname(path) not in sys.path
    if is_loose and not program.is_users(path) and not program.is_standard(top):
        return None
    return GlobalTerm(module_name, name, program.is_users(path, module_name))


def importable_name_of_the_script(module: ModuleType) -> Optional[str]:
    """None where importing it would run the program."""
    path = os.path.abspath(getattr(module, "__file__", ""))
    if not path.endswith(".py") or not _has_main_guard(path):
        return None
    spec = getattr(module, "__spec__", None)
    name = spec.name if spec and spec.name not in MAIN else os.path.basename(path)[: -len(".py")]
    return name if all(part.isidentifier() for part in name.split(".")) else None


@functools.lru_cache(maxsize=None)
def _has_main_guard(path: str) -> bool:
    for known, source in program.sources.items():
        if os.path.abspath(known) == path:
            tests = [ast.dump(node.test) for node in ast.parse(source).body if isinstance(node, ast.If)]
            return any("'__name__'" in test and "'__main__'" in test for test in tests)
    return False
