"""A script's values as plain data of bounded size, which another release and another Python can be compared with."""

import datetime
import enum
import functools
import itertools
import operator
import types
from collections import deque
from collections.abc import Mapping
from typing import Any, Dict, Optional

from reproof.guest.values.summaries import summary_of_array, summary_of_items, summary_of_text
from reproof.protocol.measures import Frozen

OPAQUE = Frozen("Python object", None)  # its insides are the package's own affair
FIELDS = "object's fields"  # releases add and drop them, so only those that both have are compared
_DEEPEST = 12
_SPELLED = (datetime.date, datetime.time, datetime.timedelta, enum.Enum)


def snapshot(value: Any, room: int = 16384, into_objects: bool = False) -> Any:
    """It holds a few times `room` numbers at most. What is larger gets a summary, to which every item contributes."""
    try:
        return _plain(value, room, 0, into_objects)
    except Exception:  # a meta tensor, a closed file
        return OPAQUE


def _plain(value: Any, room: int, depth: int, into_objects: bool) -> Any:
    def inner(part: Any, share: int = 1) -> Any:
        return _plain(part, room // share, depth + 1, into_objects)

    kind = type(value)
    if value is None or kind in (bool, int, float, complex):
        return value
    if depth > _DEEPEST or isinstance(value, (type, types.ModuleType)):
        return OPAQUE
    if isinstance(value, (str, bytes, bytearray)):
        return summary_of_text(value, max(200, 8 * room))
    if isinstance(value, (set, frozenset)):
        return inner(sorted(value, key=str))
    if isinstance(value, (Mapping, list, tuple, deque)):
        if len(value) > max(room, 1):
            return summary_of_items(value, room, lambda part: inner(part, len(value)))
        if isinstance(value, Mapping):
            return {_key(key, place): inner(part, len(value)) for place, (key, part) in enumerate(value.items())}
        return [inner(part, len(value)) for part in value]
    if hasattr(kind, "iloc") and hasattr(kind, "index"):
        return Frozen(kind.__name__, inner(_columns_of(value)))
    if hasattr(kind, "tocsr"):
        rows = value.tocsr(copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        places = [each.astype("int64") for each in (rows.indptr, rows.indices)]
        return Frozen(f"sparse matrix of shape {value.shape}", inner([rows.data, *places]))
    if hasattr(kind, "tolist") or hasattr(kind, "numpy"):
        if not tuple(getattr(value, "shape", ())):
            return inner(value.tolist() if hasattr(kind, "tolist") else value.numpy())
        size = functools.reduce(operator.mul, map(int, value.shape))
        return summary_of_array(value, size, room, lambda part: inner(part, size))
    if isinstance(value, (float, int)):
        return float(value) if isinstance(value, float) else int(value)
    if isinstance(value, _SPELLED) or kind.__name__ in ("Decimal", "Fraction", "NAType", "Period", "Interval"):
        return str(value)
    fields = _fields_of(value, into_objects)
    return Frozen(FIELDS, inner(fields)) if fields else OPAQUE


def _key(key: Any, place: int) -> str:
    return f"key {place}" if " at 0x" in str(key) else str(key)


def _columns_of(table: Any) -> Dict[str, Any]:
    """Of a pandas frame or series."""
    if not hasattr(type(table), "columns"):
        return {"index": table.index.values, "values": table.values}
    names = [str(name) for name in table.columns]
    titles = names if len({"index", "columns", *names}) == len(names) + 2 else map(str, itertools.count())
    columns = {title: table.iloc[:, place].values for place, title in zip(range(len(names)), titles)}
    return {"columns": names, "index": table.index.values, **columns}


def _fields_of(value: Any, of_any_object: bool) -> Optional[Dict[str, Any]]:
    """Of a model, which are its weights, or of a plain record."""
    if hasattr(type(value), "named_parameters"):
        return dict(value.named_parameters())
    if isinstance(value, types.SimpleNamespace) or (of_any_object and not isinstance(value, types.FunctionType)):
        return getattr(value, "__dict__", None)
    return None
