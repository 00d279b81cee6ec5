"""Reads any other object, by its fields."""

import types
from typing import TYPE_CHECKING, Any, Dict

from reproof.protocol.snapshots import Annotated, Described, Labelled, Snapshot

if TYPE_CHECKING:
    from reproof.guest.values.walking.walker import Walker

CODE = (types.ModuleType, types.FunctionType, types.BuiltinFunctionType, types.MethodType)
# The objects of these modules run or watch the work. Their fields hold clocks and handles, and no result.
_MACHINERY = frozenset(
    """
    _io _pytest _thread asyncio concurrent contextlib functools logging multiprocessing reproof socket
    subprocess tempfile threading tqdm typing warnings weakref
    """.split()  # noqa: SIM905
)
_OF_COMPILED_FUNCTIONS = ("paddle.jit.dy2static.", "numba.core.")  # such an object is code, with its caches
# torch and Paddle keep a model's members in these fields. Users know the members by their own names.
MODEL_MEMBERS = ("_parameters", "_buffers", "_modules", "_sub_layers")
_PICKLING = ("__reduce__", "__reduce_ex__", "__getstate__")
_LONGEST_REPR = 2000


def read(value: Any, walker: "Walker") -> Snapshot:
    value_type = type(value)
    if isinstance(value, type):
        return _class(value, walker)
    if isinstance(value, CODE) or _is_machinery(value_type):
        return walker.opaque(value)
    if hasattr(value_type, "named_parameters"):
        model = uncompiled(value)
        return walker.fields(type(model).__name__, _members_of_model(model))
    fields = fields_of(value)
    if fields:
        return walker.fields(value_type.__name__, fields)
    if value_type.__name__ in ("dtype", "device", "DataType") or value_type.__name__.endswith("DType"):
        return str(value)
    return _without_fields(value, walker)


def _class(value: type, walker: "Walker") -> Snapshot:
    """A class of the script's own may hold results, as in `Best.loss = loss`."""
    name = Labelled("class", value.__name__)
    if value.__module__ != "__main__":
        return name
    members = {key: member for key, member in vars(value).items() if not is_private(key)}
    fields = {key: member for key, member in members.items() if not hasattr(type(member), "__get__")}
    return Annotated(name, walker.fields(value.__name__, fields))


def _without_fields(value: Any, walker: "Walker") -> Snapshot:
    """An object of compiled code shows only its repr, or the private state by which it would be pickled."""
    value_type = type(value)
    text = "" if _has_default_repr(value_type) else repr(value)
    if text and " at 0x" not in text and len(text) <= _LONGEST_REPR:
        walker.has_opaque_parts = True
        return Described(text)
    is_used_up = hasattr(value_type, "__next__") or value_type.__name__ in ("Generator", "RandomState")
    pickling = [name for base in value_type.__mro__[:-1] for name in vars(base) if name in _PICKLING]
    if is_used_up or not pickling:
        return walker.opaque(value)
    fields = {"class": value_type.__name__, "_state": value.__reduce_ex__(2)[1:3]}
    return Annotated(walker.opaque(value), walker.fields(value_type.__name__, fields))


def is_private(name: str) -> bool:
    return name.startswith("_")


def public_fields(value: Any) -> Dict[str, Any]:
    if type(value) in (list, tuple, dict):
        return {}
    return {name: field for name, field in fields_of(value).items() if not is_private(name)}


def fields_of(value: Any) -> Dict[str, Any]:
    """No property is called. A field `_size` that the class shows as the property `size` gets that name."""
    fields = {}
    for name, field in _stored_fields(value).items():
        is_shown = isinstance(getattr(type(value), name.lstrip("_"), None), property)
        if is_shown:
            fields[name.lstrip("_")] = field
        elif not name.startswith("__"):
            fields[name] = field
    return fields


def _stored_fields(value: Any) -> Dict[str, Any]:
    fields = {}
    for base in type(value).__mro__:
        for name, member in vars(base).items():
            if isinstance(member, types.MemberDescriptorType) and hasattr(value, name):
                fields[name] = getattr(value, name)
    try:
        stored = object.__getattribute__(value, "__dict__")  # this does not reach a `__getattr__` of the class
    except AttributeError:
        return fields
    fields.update((str(name), field) for name, field in list(stored.items()))
    return fields


def _has_default_repr(value_type: Any) -> bool:
    return value_type.__repr__ is object.__repr__


def _is_machinery(value_type: type) -> bool:
    module = str(value_type.__module__)
    return module.partition(".")[0] in _MACHINERY or module.startswith(_OF_COMPILED_FUNCTIONS)


def uncompiled(model: Any) -> Any:
    """The model that `torch.compile` has wrapped, or else the model itself."""
    layers = vars(model).get("_modules")
    return layers["_orig_mod"] if layers is not None and "_orig_mod" in layers else model


def _members_of_model(model: Any) -> Dict[str, Any]:
    """Its weights, buffers and layers, and its other fields. The hooks that the framework keeps there are left out."""
    stored = fields_of(model)
    members = {}
    for name, field in stored.items():
        is_hook_table = is_private(name) and (name.endswith(("hooks", "_set")) or "_hooks_" in name)
        if name not in MODEL_MEMBERS and not is_hook_table:
            members[name] = field
    for table in MODEL_MEMBERS:
        for name, member in stored.get(table, {}).items():
            members[name.lstrip("_")] = member
    # A field that only one side has is left out, but a weight or a layer that is missing is a change.
    learned = [name for table in MODEL_MEMBERS if table != "_buffers" for name, _ in stored.get(table, {}).items()]
    members["weights_and_layers"] = sorted(learned)
    return members
