"""Finds NaN and infinities in numbers, arrays, tensors and tables, without importing their libraries."""

import cmath
import contextlib
import itertools
import sys
import threading
from typing import Any, Iterator, List, NamedTuple, Optional, Set

_MOST_ITEMS = 100_000  # of one container
_MOST_LEVELS = 4
_HARMLESS = (int, bool, str, bytes, type(None), type, type(sys))


class _Thread(threading.local):
    is_looking = False


_thread = _Thread()


class Census(NamedTuple):
    """Of a value that is not finite."""

    nans: int
    size: int

    @property
    def has_nan(self) -> bool:
        return self.nans > 0

    @property
    def is_all_nan(self) -> bool:
        return self.nans == self.size


class Spoiled(NamedTuple):
    value: Any
    census: Census


def is_looking() -> bool:
    """Whether the operations that run now are ours."""
    return _thread.is_looking


@contextlib.contextmanager
def looking() -> Iterator[None]:
    was_looking = _thread.is_looking
    _thread.is_looking = True
    try:
        yield
    finally:
        _thread.is_looking = was_looking


def spoiled_in(value: Any) -> List[Spoiled]:
    """The numbers, arrays and tensors that are not finite: the value itself, or those in its lists and dicts."""
    spoiled = []
    for part in parts_of(value):
        census = None if type(part) in _HARMLESS else census_of(part)
        if census:
            spoiled.append(Spoiled(part, census))
    return spoiled


def parts_of(value: Any, levels: int = _MOST_LEVELS) -> Iterator[Any]:
    """The built-in methods do the reading, so that none of the user's code runs."""
    container = next((base for base in (list, tuple, dict) if issubclass(type(value), base)), None)
    if container is None:
        yield value
    elif levels:
        items = dict.values(value) if container is dict else container.__iter__(value)
        for item in list(itertools.islice(items, _MOST_ITEMS)):
            yield from parts_of(item, levels - 1)


def census_of(value: Any) -> Optional[Census]:
    """None for what is finite, holds no floats, or cannot be read, as a tensor on the meta device."""
    if issubclass(type(value), (float, complex)):
        return None if cmath.isfinite(value) else Census(int(cmath.isnan(value)), 1)
    for module, classes, count in _READERS:
        if is_of(value, module, *classes):
            with looking(), contextlib.suppress(Exception):
                return count(value)
    return None


def finite_numbers_in(value: Any) -> Optional[Set[float]]:
    """None for an array that is too large to list, or cannot be read."""
    with looking(), contextlib.suppress(Exception):
        if is_a_table(value):
            value = _floats_of(value)
        flat = value.reshape([-1])
        if len(flat) <= _MOST_ITEMS:
            return set(filter(cmath.isfinite, flat.tolist()))
    return None


def is_a_table(value: Any) -> bool:
    return is_of(value, "pandas", "Series", "DataFrame")


def is_of(value: Any, module: str, *classes: str) -> bool:
    names = getattr(sys.modules.get(module), "__dict__", {})
    return any(isinstance(names.get(name), type) and issubclass(type(value), names[name]) for name in classes)


def _of_array(array: Any) -> Optional[Census]:
    numpy = sys.modules["numpy"]
    if is_of(array, "numpy.ma", "MaskedArray"):
        array = array.compressed()
    if array.dtype.kind not in "fc" or numpy.isfinite(array).all():
        return None
    return Census(int(numpy.isnan(array).sum()), int(array.size))


def _floats_of(table: Any) -> Any:
    floats = table.select_dtypes("floating") if table.ndim == 2 else table
    return floats.to_numpy()


def _of_table(table: Any) -> Optional[Census]:
    return _of_array(_floats_of(table))


def _of_torch(tensor: Any) -> Optional[Census]:
    if not (tensor.is_floating_point() or tensor.is_complex()):
        return None
    tensor = tensor.detach()
    if cmath.isfinite(tensor.sum().item()):  # the quickest test, but a sum can overflow
        return None
    if tensor.is_sparse:
        tensor = tensor.coalesce().values()
    if tensor.isfinite().all():
        return None
    return Census(int(tensor.isnan().sum()), tensor.numel())


def _of_paddle(tensor: Any) -> Optional[Census]:
    if not tensor._is_initialized():
        return None
    if "bfloat16" in str(tensor.dtype).lower():  # NumPy would read it as integers
        tensor = tensor.detach().astype("float32")
    return _of_array(tensor.numpy())


def _of_another_array(array: Any) -> Optional[Census]:
    return _of_array(sys.modules["numpy"].asarray(array))


_READERS = (
    ("torch", ("Tensor",), _of_torch),
    ("numpy", ("ndarray", "inexact"), _of_array),
    ("paddle", ("Tensor",), _of_paddle),
    ("pandas", ("Series", "DataFrame"), _of_table),
    ("jax", ("Array",), _of_another_array),
)
