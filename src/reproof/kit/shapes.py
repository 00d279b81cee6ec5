"""Fake CPU tensors: torch's meta kernels check each call and give its shape, and no value is computed.

torch's own FakeTensor does the same, but takes ten times as long for a call that it has seen before.
"""

import contextlib
import unittest
from typing import Any, Callable, Dict, Iterator, Optional, Sequence, Tuple

import torch

from reproof.guest import simulating

try:
    from torch.utils._python_dispatch import return_and_correct_aliasing
except ImportError:  # a repro's other tests can still run under an older torch
    return_and_correct_aliasing = None

_meta_results: Dict[Any, Any] = {}  # the key is an operator and the layouts of its arguments


@contextlib.contextmanager
def shape_only(shape: Sequence[int], dtype: torch.dtype = torch.float32, name: str = "input") -> Iterator["ShapeOnly"]:
    """A tensor that takes no memory. The result of the run names it, and a test that passes on it proves nothing."""
    if return_and_correct_aliasing is None:
        # An error from the kit could be taken for the bug. A skip gives "cannot tell", in a script as in a test.
        raise unittest.SkipTest(f"torch {torch.__version__} is too old for shape_only; use a small real input")
    with simulating(f"the {tuple(shape)} {name} is a fake tensor: shapes, no values", shape_only=True):
        yield ShapeOnly(torch.empty(tuple(shape), dtype=dtype, device="meta"))


class ShapeOnly(torch.Tensor):
    """What `shape_only` gives, and whatever is computed from that. It mixes with real CPU tensors, such as weights."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, like: torch.Tensor) -> Any:
        return cls._make_wrapper_subclass(cls, like.shape, like.stride(), like.storage_offset(), dtype=like.dtype)

    def __repr__(self) -> str:
        return f"ShapeOnly({tuple(self.shape)})"

    @classmethod
    def __torch_dispatch__(
        cls, operator: Any, types: Any, arguments: Tuple[Any, ...] = (), options: Optional[Dict[str, Any]] = None
    ) -> Any:
        options = options or {}
        result = _map_tensors(cls, _meta_result(operator, arguments, options))
        if operator._schema.is_mutable:
            return return_and_correct_aliasing(operator, arguments, options, result)
        return result


def _meta_result(operator: Any, arguments: Tuple[Any, ...], options: Dict[str, Any]) -> Any:
    key = (operator, _layout(arguments), _layout(tuple(options.items())))
    if key not in _meta_results:
        meta_arguments = _map_tensors(_on_meta_device, arguments)
        meta_options = {name: _map_tensors(_on_meta_device, value) for name, value in options.items()}
        if "device" in meta_options:
            meta_options["device"] = "meta"
        _meta_results[key] = operator(*meta_arguments, **meta_options)
    return _meta_results[key]


def _layout(value: Any) -> Any:
    """All of an argument that can change the shape or the type of the result, in a form that can be hashed."""
    if isinstance(value, torch.Tensor):
        return value.shape, value.stride(), value.storage_offset(), value.dtype
    if isinstance(value, (list, tuple)):
        return tuple(_layout(item) for item in value)
    return type(value), value  # 1 and 1.0 are equal, but give results of different types


def _map_tensors(convert: Callable[[torch.Tensor], torch.Tensor], value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return convert(value)
    if isinstance(value, (list, tuple)):
        return tuple(_map_tensors(convert, item) for item in value)
    return value


def _on_meta_device(tensor: torch.Tensor) -> torch.Tensor:
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")
