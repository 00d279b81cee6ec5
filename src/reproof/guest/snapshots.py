"""A script's values as plain data of bounded size, which another release and another Python can be compared with."""

import itertools
from collections.abc import Mapping
from typing import Any, Iterator, List

from .values import Frozen

OPAQUE = Frozen("object", None)  # its insides are the package's own affair
_DEEPEST, _MOST_PARTS = 8, 50_000


def snapshot(value: Any, most: int = 4096) -> Any:
    """Of more than `most` items it takes a sample. Each stretch of an array also gives its range and mean."""
    parts = itertools.count()

    def plain(value: Any, depth: int) -> Any:
        if value is None or type(value) in (bool, int, float, complex):
            return value
        if depth > _DEEPEST or next(parts) > _MOST_PARTS or isinstance(value, type):
            return OPAQUE
        if isinstance(value, (str, bytes)):
            return str(value[: 25 * most]) if isinstance(value, str) else bytes(value[: 25 * most])
        if isinstance(value, Mapping):
            return {str(key): plain(part, depth + 1) for key, part in itertools.islice(value.items(), most)}
        if isinstance(value, (set, frozenset)):
            value = sorted(value, key=str)
        if isinstance(value, (list, tuple)):
            sample = [plain(part, depth + 1) for part in value[:: len(value) // most + 1]]
            return sample if len(value) < most else Frozen(f"list of {len(value)}", sample)
        kind = type(value)
        if hasattr(kind, "iloc") and hasattr(kind, "index"):  # pandas
            columns = itertools.islice(value.items(), most) if hasattr(kind, "columns") else [("values", value)]
            arrays = {"index": value.index.values, **{str(name): column.values for name, column in columns}}
            return Frozen(kind.__name__, plain(arrays, depth))
        if hasattr(kind, "tocsr"):  # a sparse matrix
            return Frozen(f"sparse matrix of shape {value.shape}", plain(value.tocsr().data, depth + 1))
        if hasattr(value, "shape") and hasattr(kind, "tolist"):
            if not tuple(value.shape):
                return plain(value.tolist(), depth + 1)
            dtype = str(value.dtype).rpartition(".")[2]
            return Frozen(
                f"{dtype} array of shape {tuple(value.shape)}", [plain(x, depth + 1) for x in _items(value, most)]
            )
        if kind.__module__.partition(".")[0] in ("datetime", "decimal", "fractions") or hasattr(kind, "isoformat"):
            return str(value)
        return float(value) if isinstance(value, float) else int(value) if isinstance(value, int) else OPAQUE

    try:
        return plain(value, 0)
    except Exception:  # a meta tensor, a closed file
        return OPAQUE


def _items(array: Any, most: int) -> List[Any]:
    array = array.detach() if hasattr(array, "detach") else array
    flat = array if len(array.shape) == 1 else array.flat if hasattr(array, "flat") else array.reshape([-1])
    count = len(flat)
    if count <= most:
        return list(flat[:].tolist())
    is_real = any(name in str(array.dtype).lower() for name in ("float", "int", "bool", "fp"))
    return [*flat[:: count // most + 1].tolist(), *(_summaries(flat, count, most // 8) if is_real else ())]


def _summaries(flat: Any, count: int, stretches: int) -> Iterator[float]:
    length = count // stretches + 1
    for start in range(0, count, length):
        part = flat[start : start + length]
        part = part.double() if hasattr(part, "double") else part.astype("float64")
        yield from (float(part.min()), float(part.max()), float(part.mean()))
