"""The one way in which typed values are written and read: jobs, events and stored results.

The text is JSON. Reading builds only plain containers and the classes that are marked `portable`, so a repro that
writes to its own report, or a shared cache, cannot get code run.
"""

import enum
import json
from typing import Any, Callable, Dict, Type, TypeVar

Class = TypeVar("Class", bound=type)
Expected = TypeVar("Expected")

_BUILDERS: Dict[str, Callable[[Any], Any]] = {
    "tuple": tuple,
    "frozenset": frozenset,
    "dict": dict,
    "bytes": bytes.fromhex,
    "complex": lambda parts: complex(*parts),
}
_dumps = json.dumps  # as it is now: a script may replace it


class Unreadable(ValueError):
    """The text is not a value that `write` could have given, or not of the class that was expected."""


def portable(value_class: Class) -> Class:
    """Lets a NamedTuple, a dataclass or an enum be written and read. Its name must be its own."""
    if value_class.__name__ in _BUILDERS:
        raise TypeError(f"there is another portable class named {value_class.__name__}")
    if issubclass(value_class, enum.Enum):
        _BUILDERS[value_class.__name__] = value_class
    else:
        _BUILDERS[value_class.__name__] = lambda fields: value_class(**dict(fields))
    return value_class


def write(value: Any) -> str:
    """One line of ASCII."""
    return _dumps(_tagged(value))


def read(text: str, expected: Type[Expected]) -> Expected:
    try:
        value = json.loads(text, object_hook=_built)
    except (ValueError, KeyError, TypeError) as error:
        raise Unreadable(str(error)) from None
    if not isinstance(value, expected):
        raise Unreadable(f"a {type(value).__name__} is no {expected.__name__}")
    return value


def _tagged(value: Any) -> Any:
    """Whatever JSON has no form for becomes an object with one key, the name of its class."""
    name = type(value).__name__
    if isinstance(value, enum.Enum):
        return {name: value.value}
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if isinstance(value, list):
        return [_tagged(part) for part in value]
    if name not in _BUILDERS:
        raise TypeError(f"a {name} is not portable")
    return {name: _content(value)}


def _content(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, complex):
        return [value.real, value.imag]
    if isinstance(value, dict):
        return [[_tagged(key), _tagged(part)] for key, part in value.items()]
    if type(value) in (tuple, frozenset):
        return [_tagged(part) for part in value]
    fields = value._fields if isinstance(value, tuple) else value.__dataclass_fields__  # type: ignore[attr-defined]
    return [[field, _tagged(getattr(value, field))] for field in fields]


def _built(tagged: Dict[str, Any]) -> Any:
    ((name, content),) = tagged.items()
    return _BUILDERS[name](content)
