"""Remembers how each live object was made. It holds none of them, so the program's memory is freed as before."""

import types
import weakref
from typing import Any, Dict, Iterator, List, Optional, Tuple

from reproof.guest.capture import arrays, program
from reproof.protocol.recording import Action, MemberTerm, parts_of

_MOST_WAYS = 4
_LONGEST_HISTORY = 30  # objects that were each made from the one before, as in `state = step(state)`
_MOST_MEMBERS = 5000
_PLAIN = (type(None), bool, int, float, complex, str, bytes, list, tuple, dict, set, frozenset, range, slice)
_WEIGHTS = ("Parameter", "EagerParamBase", "ParamBase")
_HOLDERS = ("_modules", "_sub_layers")  # where torch and Paddle keep the attributes that are layers


class Variable:
    """Stands in terms until they are written, where it becomes a `VariableTerm`."""

    def __init__(self, label: str, ways: Optional[List[Action]] = None, is_derived: bool = False) -> None:
        self.key = program.tick()
        self.label = label
        self.ways = ways or []
        self.is_derived = is_derived
        self.making = (0, 0)  # the times between which the outermost call made it
        self.history = 0
        self.reference: Any = None

    def add_owner(self, owner: "Variable", name: str) -> None:
        """An object that was made along with its owner must come from there, or the script would have two."""
        way = Action(MemberTerm(owner, name))
        if any(known.term == way.term for known in self.ways):
            return
        is_part = owner.making[0] < self.key < owner.making[1]
        self.ways.insert(0 if is_part else len(self.ways), way)


_known: Dict[int, Variable] = {}
listed_weights: Dict[int, Tuple[List[Any], Variable]] = {}  # a list has no weak reference, so it is held for one call


def is_object(value: Any) -> bool:
    """False for what is described by its contents or its name."""
    kind = type(value)
    if kind in _PLAIN or issubclass(kind, (types.ModuleType, types.MethodType, types.BuiltinFunctionType)):
        return False
    return not arrays.is_data(value)


def known_variable_of(value: Any) -> Optional[Variable]:
    return _known.get(id(value))


def variable_of(value: Any) -> Variable:
    address = id(value)
    if address in _known:
        return _known[address]
    variable = Variable(type(value).__name__)
    forget = _known.pop  # the module's names may be gone by then
    try:
        variable.reference = weakref.ref(value, lambda _: forget(address, None))
    except TypeError:
        return variable
    _known[address] = variable
    return variable


def note_made(value: Any, action: Action, began: int) -> bool:
    """False if the call only passed on an object that was there before."""
    variable = variable_of(value)
    if variable.key < began or variable.reference is None:
        return False
    sources = [part for part in parts_of(action.term) if isinstance(part, Variable)]
    variable.history = 1 + max((source.history for source in sources), default=0)
    if variable.history <= _LONGEST_HISTORY:
        variable.ways = [action, *variable.ways][:_MOST_WAYS]
        variable.making = began, program.tick()
    return True


def note_weights(result: Any, action: Action) -> bool:
    """For a list such as Paddle's `model.parameters()`, which the next call usually takes."""
    if type(result) is not list or not result or type(result[0]).__name__ not in _WEIGHTS:
        return False
    listed_weights[id(result)] = result, Variable("parameters", [action])
    return True


def note_members(root: Variable) -> None:
    """Lets the objects inside this one be reached through it, as in `model.encoder`."""
    owners = [root.reference()] if root.reference else []
    seen = set(map(id, owners))
    for owner in owners:
        for name, member in _members_of(owner):
            if id(member) in seen or len(seen) > _MOST_MEMBERS or not is_object(member):
                continue
            if isinstance(member, (type, types.FunctionType)):
                continue
            seen.add(id(member))
            variable_of(member).add_owner(variable_of(owner), name)
            owners.append(member)


def _members_of(owner: Any) -> Iterator[Tuple[str, Any]]:
    try:
        attributes = dict(object.__getattribute__(owner, "__dict__"))
    except (AttributeError, TypeError):
        return
    for holder in _HOLDERS:
        if isinstance(attributes.get(holder), dict):
            attributes.update(attributes[holder])
    for name, member in attributes.items():
        if isinstance(name, str) and name.isidentifier() and not name.startswith("_"):
            yield name, member
