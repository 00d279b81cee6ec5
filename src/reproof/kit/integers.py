"""Gives one module the default integer that NumPy has on another platform. NumPy itself is never changed."""

import contextlib
from types import ModuleType, SimpleNamespace
from typing import Any, Iterator, List
from unittest import mock

import numpy

from reproof.guest import simulating
from reproof.kit.windows_numpy import WindowsNumpy


@contextlib.contextmanager
def windows_integers_in(module: ModuleType) -> Iterator[None]:
    """Inside the block, the module's `np` has the 32-bit default integer of NumPy 1.x on Windows.

    Nothing is simulated on real Windows, nor from NumPy 2.0 on, where Windows has 64 bits like the other platforms.
    """
    names = _names_for_numpy(module)
    major_version = int(numpy.__version__.split(".")[0])
    if major_version >= 2 or _default_integer_bits() == 32:
        yield
        return
    replacements: Any = dict.fromkeys(names, WindowsNumpy())
    with simulating("the 32-bit default integer of NumPy 1.x on Windows"), mock.patch.multiple(module, **replacements):
        yield


@contextlib.contextmanager
def linux_integers_in(module: ModuleType) -> Iterator[None]:
    """The other way round, for a control on real Windows. Only the module's `np.array` is changed."""
    if _default_integer_bits() == 64:
        yield
        return
    linux_numpy = SimpleNamespace(**vars(numpy))
    linux_numpy.array = _linux_array
    replacements: Any = dict.fromkeys(_names_for_numpy(module), linux_numpy)
    with mock.patch.multiple(module, **replacements):
        yield


def _linux_array(data: Any, dtype: Any = None, *arguments: Any, **options: Any) -> numpy.ndarray:
    if not _gets_default_integer(data, dtype):
        return numpy.array(data, dtype, *arguments, **options)
    # Only here is anything simulated, so the result names no simulation for code that always gives a dtype.
    with simulating("Linux's 64-bit default integer, in a control"):
        return numpy.array(data, "int64", *arguments, **options)


def _gets_default_integer(data: Any, dtype: Any) -> bool:
    if dtype is not None:
        return dtype is int
    if isinstance(data, (list, tuple, range)):
        return len(data) > 0 and all(_gets_default_integer(item, None) for item in data)
    return type(data) is int


def _default_integer_bits() -> int:
    return int(numpy.iinfo(int).bits)


def _names_for_numpy(module: ModuleType) -> List[str]:
    names = [name for name, value in vars(module).items() if value is numpy]
    if not names:
        raise ValueError(f"{module.__name__} has no name for NumPy to replace; it needs `import numpy`")
    return names
