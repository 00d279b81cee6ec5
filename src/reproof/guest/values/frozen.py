"""Compares results across torch, Paddle, numpy, pandas and nested containers, without importing any of them."""

import enum
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, List, Optional

from reproof.protocol.measures import Frozen

_DEEPEST = 12


def freeze(value: Any, subject: Any = None, depth: int = 0) -> Any:
    """A copy that can be sent between processes, and that later changes do not reach."""

    def inner(part: Any) -> Any:
        return freeze(part, subject, depth + 1)

    kind = type(value).__name__
    if value is None or type(value) in (bool, int, float, complex, str, bytes):
        return value
    if (value is subject and depth == 0) or depth > _DEEPEST or (callable(value) and not hasattr(value, "shape")):
        return Frozen(kind, None)
    if isinstance(value, Mapping):
        return {repr(key): inner(part) for key, part in value.items()}
    if isinstance(value, (list, tuple, bytearray)):
        return [inner(part) for part in value]
    if isinstance(value, (set, frozenset)):
        return sorted(map(repr, value))
    if hasattr(value, "to_dict") and hasattr(value, "index"):  # pandas
        return Frozen(kind, [inner(list(value.index)), inner(value.to_dict())])
    if hasattr(value, "shape") and hasattr(value, "tolist"):
        flat = value.reshape([-1]).tolist()
        content = [inner(part) for part in flat] if str(value.dtype) == "object" else flat
        return Frozen(f"{value.dtype} array of shape {tuple(value.shape)}", content)
    if hasattr(value, "__dict__") and not isinstance(value, (enum.Enum, Iterator)):
        return Frozen(kind, inner(vars(value)))
    return Frozen(kind, re.sub(r"0x[0-9a-fA-F]+", "", repr(value)))


def difference(got: Any, expected: Any, rtol: float, atol: float, where: str = "the result") -> Optional[str]:
    """How two frozen values differ, in words; None where they agree. NaN equals NaN."""
    if type(got) is type(expected) and got == expected:
        return None
    if isinstance(got, Frozen) and isinstance(expected, Frozen):
        if got.kind != expected.kind:
            return f"{where} is a {got.kind}, not a {expected.kind}"
        return difference(got.content, expected.content, rtol, atol, where)
    if type(got) is type(expected) and isinstance(got, (list, dict)):
        keys: List[Any] = list(got) if isinstance(got, dict) else list(range(len(got)))
        if len(got) != len(expected) or (isinstance(got, dict) and got.keys() != expected.keys()):
            return f"{where} is {_short(got)}, not {_short(expected)}"
        found = (difference(got[key], expected[key], rtol, atol, f"{where}[{key}]") for key in keys)
        return next(filter(None, found), None)
    if {type(got), type(expected)} in ({float}, {complex}, {int, float}) and _close(got, expected, rtol, atol):
        return None
    return None if got == expected else f"{where} is {_short(got)}, not {_short(expected)}"


def item(batch: Any, index: int) -> Any:
    """A batch of one: a slice of an array or a list, or of each part of a tuple or a mapping."""
    if isinstance(batch, Mapping):
        return {key: item(part, index) for key, part in batch.items()}
    if isinstance(batch, tuple) and all(hasattr(part, "__len__") for part in batch):
        return tuple(item(part, index) for part in batch)
    return batch[index : index + 1]


def size(batch: Any) -> int:
    if isinstance(batch, Mapping):
        return size(next(iter(batch.values())))
    if isinstance(batch, tuple) and batch and all(hasattr(part, "__len__") for part in batch):
        return size(batch[0])
    return len(batch)


def _close(got: Any, expected: Any, rtol: float, atol: float) -> bool:
    if math.isnan(abs(got)) or math.isnan(abs(expected)):
        return math.isnan(abs(got)) and math.isnan(abs(expected))
    return math.isfinite(abs(expected)) and bool(abs(got - expected) <= atol + rtol * abs(expected))


def _short(value: Any) -> str:
    text = f"a {value.kind}" if isinstance(value, Frozen) else repr(value)
    return text if len(text) <= 80 else text[:77] + "..."
