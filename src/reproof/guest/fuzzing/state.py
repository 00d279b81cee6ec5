"""An object's state by name: to name a stale cache, and to tell when a sequence has reached something new."""

import collections
import itertools
import re
import sys
import types
import zlib
from typing import Any, Dict, Iterable, List, Set, Tuple

from reproof.guest.fuzzing.interrupting import own_code

Marks = Dict[str, int]  # fingerprints by name
State = Dict[str, Marks]  # for the object and for each of its modules
_DEEPEST, _DEEPEST_IN_A_VALUE = 8, 4
_WATCHED_DEPTH = 3
_MOST_ITEMS = 500  # of an array or a container that are read
_CONTAINERS = (list, tuple, dict, set, frozenset, bytearray, collections.deque)
_PLAIN = {type(None), bool, int, float, complex, str, bytes}


class Watcher:
    """Sums up a state as the order in which its parts last changed, such as "the cache, then the data".

    The values themselves are left out, or nearly every sequence would reach a new state.
    """

    def __init__(self, subject: Any) -> None:
        self.subject = subject
        self.modules = {type(subject).__module__, "repro"} - {"builtins"}
        if isinstance(subject, types.ModuleType):
            self.modules.update([name for name in list(sys.modules) if name.startswith(subject.__name__)][:20])
        self.first = self.last = self._marks()
        self.changes: List[Set[str]] = []

    def look(self) -> Tuple[Tuple[str, ...], ...]:
        marks = self._marks()
        changed = {name for name in {**marks, **self.last} if marks.get(name) != self.last.get(name)}
        unusual = {name for name in changed if marks.get(name) != self.first.get(name)}
        self.last, self.changes = marks, [*(names - changed for names in self.changes), unusual]
        return tuple(tuple(sorted(names)) for names in self.changes if names)

    def _marks(self) -> Marks:
        state = _state(self.subject, self.modules, _WATCHED_DEPTH)
        return {name: mark for marks in state.values() for name, mark in marks.items()}


def state_of(subject: Any) -> State:
    """A fingerprint of each attribute, and of the variables and caches of the object's classes and modules."""
    prefix, modules = own_code(subject), list(sys.modules.items())
    own = [n for n, m in modules if type(m) is types.ModuleType and str(vars(m).get("__file__")).startswith(prefix)]
    return _state(subject, own, _DEEPEST)


def _state(subject: Any, modules: Iterable[str], depth: int) -> State:
    state: State = {"obj": {}}
    if not isinstance(subject, types.ModuleType):
        _walk(subject, "obj", state["obj"], set(), depth)
    for name in filter(sys.modules.__contains__, modules):
        _note_variables(sys.modules[name], name, state.setdefault(name, {}))
        for value in list(vars(sys.modules[name]).values()):
            if isinstance(value, type) and value.__module__ == name:
                _note_variables(value, f"{name}.{value.__name__}", state[name])
    return state


def changed_names(used: State, new: State) -> List[str]:
    """The names whose values differ: attributes first, then caches. Modules that only one side has are ignored."""
    pairs = [(used[owner], new[owner]) for owner in used if owner in new]
    names = {name for one, other in pairs for name in {**one, **other} if one.get(name) != other.get(name)}
    return sorted(names, key=lambda name: (not name.startswith("obj"), "cache" not in name.lower(), len(name), name))


def _note_variables(owner: Any, path: str, marks: Marks) -> None:
    for name, value in list(vars(owner).items()):
        if name.startswith("__") or isinstance(value, (types.FunctionType, types.ModuleType, property)):
            continue
        if type(value).__name__ == "_lru_cache_wrapper":
            marks[f"{value.__module__}.{value.__qualname__} (lru_cache)"] = value.cache_info().currsize
        elif not callable(value):
            marks[f"{path}.{name}"] = _mark(value)


def _walk(value: Any, path: str, marks: Marks, seen: Set[int], depth: int) -> None:
    is_leaf = type(value) in _PLAIN or isinstance(value, (*_CONTAINERS, type, types.ModuleType))
    if is_leaf or hasattr(type(value), "tolist") or not hasattr(value, "__dict__"):
        marks[path] = _mark(value)
    elif id(value) not in seen and depth:
        seen.add(id(value))
        for name, part in list(vars(value).items()):
            # torch and Paddle keep attributes in these, and users know them by their own names.
            members = part if name in ("_modules", "_sub_layers", "_buffers", "_parameters") else {name: part}
            for key, member in members.items():
                _walk(member, f"{path}.{key}", marks, seen, depth - 1)


def _mark(value: Any) -> int:
    if type(value) is bool:
        return value
    try:
        return zlib.crc32(repr(_plain(value, _DEEPEST_IN_A_VALUE)).encode(errors="replace"))
    except Exception:  # a value that cannot be read is no reason to lose the finding
        return -1


def _plain(value: Any, depth: int) -> Any:
    """Unlike `freeze`, it samples what is large, and calls no method that might fill a cache, as a frame's do."""
    if type(value) in _PLAIN:
        return value
    if not depth or callable(value) or isinstance(value, types.ModuleType):
        return type(value).__name__
    if isinstance(value, (set, frozenset)):
        return sorted(repr(_plain(part, depth - 1)) for part in value)
    if isinstance(value, _CONTAINERS):
        parts = value.items() if isinstance(value, dict) else value
        inner = depth if isinstance(value, dict) else depth - 1  # its items are pairs
        return len(value), [_plain(part, inner) for part in itertools.islice(parts, _MOST_ITEMS)]
    if hasattr(type(value), "tolist") and hasattr(type(value), "reshape"):
        flat = value.reshape([-1])
        if len(flat) <= _MOST_ITEMS // 10:
            return str(value.dtype), tuple(value.shape), _plain(flat.tolist(), depth)
        return str(value.dtype), tuple(value.shape), flat[:: len(flat) // 16].tolist(), flat.sum().tolist()
    if hasattr(type(value), "iloc"):  # pandas
        return value.shape, _plain(value.iloc[:_MOST_ITEMS].to_numpy(), depth)
    if hasattr(value, "__dict__"):
        return _plain(vars(value), depth - 1)
    return re.sub(r"0x[0-9a-fA-F]+", "", repr(value))
