"""An imitation of NumPy 1.x on Windows, where the default integer is C's `long` and has 32 bits.

It changes the arguments of the real functions, and views their results as `WindowsArray`, whose methods carry the
imitation on. `reproof.kit.integers` puts it into a module, and docs/kit.md lists what it cannot imitate.
"""

import functools
from typing import Any, Callable, Dict, List, Tuple

import numpy

_C_LONG = numpy.iinfo("int32")
_SIGNED_LONG_NAMES = ("int", "int_", "long", "l")
_UNSIGNED_LONG_NAMES = ("uint", "L")

_CONVERTING = ("array", "asarray", "asanyarray", "ascontiguousarray", "fromiter")  # their second argument is a dtype
_ACCUMULATING = ("sum", "prod", "cumsum", "cumprod")
# The positions of the arguments that are data, and not a shape, an axis or a count. Any other function has data first.
_DATA_POSITIONS: Dict[str, Tuple[int, ...]] = {
    **dict.fromkeys(["zeros", "ones", "empty", "eye", "identity", "indices", "arange", "linspace"], ()),
    **dict.fromkeys(["append", "dot", "outer", "inner"], (0, 1)),
    **dict.fromkeys(["where", "clip"], (0, 1, 2)),
    "full": (1,),
}


class WindowsNumpy:
    """Takes the place of the `numpy` module."""

    int_ = numpy.int32
    uint = numpy.uint32

    def __getattr__(self, name: str) -> Any:
        real = getattr(numpy, name)
        if real is numpy.random:
            return _WindowsRandom()
        if isinstance(real, numpy.ufunc):
            return _WindowsUfunc(real)
        if callable(real) and not isinstance(real, type):
            return functools.partial(_call_function, name)
        return real


class _WindowsUfunc:
    def __init__(self, real: numpy.ufunc) -> None:
        self.real = real

    def __getattr__(self, name: str) -> Any:
        return getattr(self.real, name)

    def __call__(self, *operands: Any, **options: Any) -> Any:
        result = self.real(*_narrowed(operands), **_with_windows_dtype(options))
        return _as_windows_array(result)


class _WindowsRandom:
    def __getattr__(self, name: str) -> Any:
        return getattr(numpy.random, name)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        return _as_windows_array(numpy.random.randint(low, high, size, _windows_dtype(dtype)))

    def permutation(self, x: Any) -> Any:
        return _as_windows_array(numpy.random.permutation(_population(x)))

    def choice(self, a: Any, *arguments: Any, **options: Any) -> Any:
        return _as_windows_array(numpy.random.choice(_population(a), *arguments, **options))


def _population(items_or_count: Any) -> Any:
    if type(items_or_count) is int:
        return numpy.arange(items_or_count, dtype="int32")
    return _narrowed(items_or_count)


def _accumulating_method(name: str) -> Callable[..., Any]:
    """A method such as `sum`, which accumulates small integers in the default integer."""

    def method(self: numpy.ndarray, axis: Any = None, dtype: Any = None, *arguments: Any, **options: Any) -> Any:
        if dtype is None and self.dtype.kind in "biu" and self.dtype.itemsize <= 4:
            dtype = "uint32" if self.dtype.kind == "u" else "int32"
        return getattr(numpy.ndarray, name)(self, axis, _windows_dtype(dtype), *arguments, **options)

    return method


class WindowsArray(numpy.ndarray):
    sum = _accumulating_method("sum")
    prod = _accumulating_method("prod")
    cumsum = _accumulating_method("cumsum")
    cumprod = _accumulating_method("cumprod")

    def astype(self, dtype: Any, *arguments: Any, **options: Any) -> Any:
        dtype = _windows_dtype(dtype)
        if dtype is numpy.int32 and self.dtype.kind in "USO":  # text and objects are converted through Python's int
            _refuse_overflow([int(item) for item in self.flat])
        return super().astype(dtype, *arguments, **options)

    def __array_ufunc__(self, ufunc: numpy.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if method == "__call__":
            operands = _narrowed(operands)
        if "out" in options:
            options["out"] = _as_plain_arrays(options["out"])
        result = getattr(ufunc, method)(*_as_plain_arrays(operands), **options)
        return _as_windows_array(result)


def _call_function(function_name: str, *given_arguments: Any, **given_options: Any) -> Any:
    arguments = [numpy.int32 if argument is int else argument for argument in given_arguments]
    options = _with_windows_dtype(given_options)
    dtype = options.get("dtype")
    if function_name in _CONVERTING and len(arguments) > 1:
        dtype = _windows_dtype(arguments[1])
        arguments[1] = dtype

    if function_name in _CONVERTING and arguments and dtype is not None:
        if _is_converted_through_c_long(dtype):
            _refuse_overflow(arguments[0])
    elif function_name in _ACCUMULATING and arguments:
        arguments[0] = numpy.asarray(_narrowed(arguments[0])).view(WindowsArray)
    elif function_name == "arange" and dtype is None and _is_a_32_bit_range(arguments):
        options["dtype"] = numpy.int32
    else:
        arguments = _with_narrowed_data(function_name, arguments)
    return _as_windows_array(getattr(numpy, function_name)(*arguments, **options))


def _is_converted_through_c_long(dtype: Any) -> bool:
    return bool(numpy.dtype(dtype).kind == "i" and numpy.dtype(dtype).itemsize <= 4)


def _is_a_32_bit_range(arguments: List[Any]) -> bool:
    if len(arguments) > 3:  # the fourth argument of `arange` is a dtype
        return False
    return all(isinstance(bound, (bool, numpy.int32)) or _fits_c_long(bound) for bound in arguments)


def _with_narrowed_data(function_name: str, arguments: List[Any]) -> List[Any]:
    positions = _DATA_POSITIONS.get(function_name, (0,))
    return [_narrowed(argument) if position in positions else argument for position, argument in enumerate(arguments)]


def _narrowed(value: Any) -> Any:
    """The same nest of values, in which each Python integer that fits in 32 bits is an int32."""
    if type(value) is tuple:
        return tuple(_narrowed(item) for item in value)
    if type(value) in (list, range):
        return [_narrowed(item) for item in value]
    if _fits_c_long(value):
        return numpy.int32(value)
    return value


def _fits_c_long(value: Any) -> bool:
    return type(value) is int and bool(_C_LONG.min <= value <= _C_LONG.max)


def _refuse_overflow(value: Any) -> None:
    if isinstance(value, (list, tuple, range)):
        for item in value:
            _refuse_overflow(item)
    elif type(value) is int and not _fits_c_long(value):
        raise OverflowError("Python int too large to convert to C long")


def _windows_dtype(dtype: Any) -> Any:
    if dtype is int:
        return numpy.int32
    if isinstance(dtype, str) and dtype in _SIGNED_LONG_NAMES:
        return numpy.int32
    if isinstance(dtype, str) and dtype in _UNSIGNED_LONG_NAMES:
        return numpy.uint32
    return dtype


def _with_windows_dtype(options: Dict[str, Any]) -> Dict[str, Any]:
    if "dtype" not in options:
        return options
    return {**options, "dtype": _windows_dtype(options["dtype"])}


def _as_windows_array(result: Any) -> Any:
    if type(result) is tuple:
        return tuple(_as_windows_array(item) for item in result)
    if type(result) is numpy.ndarray:
        return result.view(WindowsArray)
    return result


def _as_plain_arrays(values: Tuple[Any, ...]) -> Tuple[Any, ...]:
    return tuple(value.view(numpy.ndarray) if isinstance(value, WindowsArray) else value for value in values)
