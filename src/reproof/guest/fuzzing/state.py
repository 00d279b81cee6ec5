"""An object's state by name, so that a stale cache can be named."""

import hashlib
import sys
import types
from typing import Any, Dict, List, Set

from ..values import freeze
from .interrupting import own_code

State = Dict[str, Dict[str, str]]  # fingerprints by name, for the object and for each of its modules
_DEEPEST = 8
_CONTAINERS = (list, dict, set, bytearray)


def state_of(subject: Any) -> State:
    """A fingerprint of each attribute, and of the variables and caches of the object's classes and modules."""
    state: State = {"obj": {}}
    prefix = own_code(subject)
    if not isinstance(subject, types.ModuleType):
        _walk(subject, "obj", state["obj"], set(), 0)
    for name, module in list(sys.modules.items()):
        if type(module) is types.ModuleType and str(vars(module).get("__file__")).startswith(prefix):
            _note_variables(module, name, state.setdefault(name, {}))
            for value in list(vars(module).values()):
                if isinstance(value, type) and value.__module__ == name:
                    _note_variables(value, f"{name}.{value.__name__}", state[name])
    return state


def changed_names(used: State, new: State) -> List[str]:
    """The names whose values differ: attributes first, then caches. Modules that only one side has are ignored."""
    pairs = [(used[owner], new[owner]) for owner in used if owner in new]
    names = {name for one, other in pairs for name in {**one, **other} if one.get(name) != other.get(name)}
    return sorted(names, key=lambda name: (not name.startswith("obj"), "cache" not in name.lower(), len(name), name))


def _note_variables(owner: Any, path: str, marks: Dict[str, str]) -> None:
    for name, value in list(vars(owner).items()):
        if type(value).__name__ == "_lru_cache_wrapper":
            marks[f"{value.__module__}.{value.__qualname__} (lru_cache)"] = str(value.cache_info().currsize)
        elif not name.startswith("__") and not callable(value) and not isinstance(value, types.ModuleType):
            marks[f"{path}.{name}"] = _mark(value)


def _walk(value: Any, path: str, marks: Dict[str, str], seen: Set[int], depth: int) -> None:
    is_array = hasattr(type(value), "tolist")
    if not hasattr(value, "__dict__") or is_array or isinstance(value, (*_CONTAINERS, type, types.ModuleType)):
        marks[path] = _mark(value)
    elif id(value) not in seen and depth < _DEEPEST:
        seen.add(id(value))
        for name, part in list(vars(value).items()):
            # torch and Paddle keep attributes in these, and users know them by their own names.
            members = part if name in ("_modules", "_sub_layers", "_buffers", "_parameters") else {name: part}
            for key, member in members.items():
                _walk(member, f"{path}.{key}", marks, seen, depth + 1)


def _mark(value: Any) -> str:
    try:
        return hashlib.sha256(repr(freeze(value, depth=8)).encode(errors="replace")).hexdigest()
    except Exception:  # a value that cannot be read is no reason to lose the finding
        return "unreadable"
