"""An object's state by name: to name a stale cache, and to tell when a sequence has reached something new."""

import collections
import sys
import types
import zlib
from typing import Any, Dict, Iterable, List, Set, Tuple

from reproof.guest.fuzzing.interrupting import code_prefix_of
from reproof.guest.values.shelf import DigestShelf
from reproof.guest.values.walking.objects import MODEL_MEMBERS
from reproof.guest.values.walking.walker import Reach, Walker

Fingerprints = Dict[str, int]  # by name
State = Dict[str, Fingerprints]  # for the object and for each of its modules

_NAMING_DEPTH = 8  # of attributes that get a name of their own
_WATCHING_DEPTH = 3
_MOST_WATCHED_MODULES = 20
_GLIMPSE = Reach(depth=4, private_depth=2, items=500, gradients=False)
_UNNAMED_INSIDE = (list, tuple, dict, set, frozenset, str, collections.deque, type, types.ModuleType)


class StateWatcher:
    """Sums up a state as the order in which its parts last changed, such as "the cache, then the data".

    The values themselves are left out, or nearly every sequence would reach a new state.
    """

    def __init__(self, subject: Any) -> None:
        self._subject = subject
        self._modules = {type(subject).__module__, "repro"} - {"builtins"}
        if isinstance(subject, types.ModuleType):
            submodules = [name for name in list(sys.modules) if name.startswith(subject.__name__)]
            self._modules.update(submodules[:_MOST_WATCHED_MODULES])
        self._first = self._fingerprints()
        self._last = self._first
        self._changes: List[Set[str]] = []  # for each call, the names that it was the last to change

    def look(self) -> Tuple[Tuple[str, ...], ...]:
        now = self._fingerprints()
        changed = _names_that_differ(now, self._last)
        self._last = now
        self._changes = [names - changed for names in self._changes]
        self._changes.append(changed & _names_that_differ(now, self._first))
        return tuple(tuple(sorted(names)) for names in self._changes if names)

    def _fingerprints(self) -> Fingerprints:
        state = _state(self._subject, self._modules, _WATCHING_DEPTH)
        return {name: fingerprint for owner in state.values() for name, fingerprint in owner.items()}


def state_of(subject: Any) -> State:
    """A fingerprint of each attribute, and of the variables and caches of the object's classes and modules."""
    prefix = code_prefix_of(subject)
    modules = []
    for name, module in list(sys.modules.items()):
        if type(module) is types.ModuleType and str(vars(module).get("__file__")).startswith(prefix):
            modules.append(name)
    return _state(subject, modules, _NAMING_DEPTH)


def changed_names(used: State, new: State) -> List[str]:
    """The names whose values differ: attributes first, then caches. Modules that only one side has are ignored."""
    names: Set[str] = set()
    for owner in used.keys() & new.keys():
        names |= _names_that_differ(used[owner], new[owner])
    return sorted(names, key=lambda name: (not name.startswith("obj"), "cache" not in name.lower(), len(name), name))


def _names_that_differ(one: Fingerprints, other: Fingerprints) -> Set[str]:
    return {name for name in one.keys() | other.keys() if one.get(name) != other.get(name)}


def _state(subject: Any, module_names: Iterable[str], depth: int) -> State:
    state: State = {"obj": {}}
    if not isinstance(subject, types.ModuleType):
        _note_attributes(subject, "obj", state["obj"], set(), depth)
    for name in module_names:
        if name in sys.modules:
            state[name] = _variables_of_module(name)
    return state


def _variables_of_module(name: str) -> Fingerprints:
    module = sys.modules[name]
    fingerprints = _variables_of(module, name)
    for value in list(vars(module).values()):
        if isinstance(value, type) and value.__module__ == name:
            fingerprints.update(_variables_of(value, f"{name}.{value.__name__}"))
    return fingerprints


def _variables_of(owner: Any, path: str) -> Fingerprints:
    fingerprints = {}
    for name, value in list(vars(owner).items()):
        if name.startswith("__") or isinstance(value, (types.FunctionType, types.ModuleType, property)):
            continue
        if type(value).__name__ == "_lru_cache_wrapper":
            fingerprints[f"{value.__module__}.{value.__qualname__} (lru_cache)"] = value.cache_info().currsize
        elif not callable(value):
            fingerprints[f"{path}.{name}"] = _fingerprint(value)
    return fingerprints


def _note_attributes(value: Any, path: str, fingerprints: Fingerprints, visited: Set[int], depth: int) -> None:
    is_array = hasattr(type(value), "tolist")
    if isinstance(value, _UNNAMED_INSIDE) or is_array or not hasattr(value, "__dict__"):
        fingerprints[path] = _fingerprint(value)
        return
    if id(value) in visited or not depth:
        return
    visited.add(id(value))
    for name, attribute in list(vars(value).items()):
        members = attribute if name in MODEL_MEMBERS else {name: attribute}
        for member_name, member in members.items():
            _note_attributes(member, f"{path}.{member_name}", fingerprints, visited, depth - 1)


def _fingerprint(value: Any) -> int:
    if value is None or type(value) in (bool, int, float):
        return zlib.crc32(repr(value).encode())
    glimpse = Walker(DigestShelf(), _GLIMPSE).snapshot(value)
    length = len(value) if type(value) in (list, dict, set) else None  # a glimpse has only the first items
    return zlib.crc32(repr((glimpse, length)).encode(errors="replace"))
