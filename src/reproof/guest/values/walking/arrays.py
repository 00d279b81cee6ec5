"""Reads the arrays of NumPy, SciPy, torch and Paddle, and those of other libraries that NumPy can convert."""

import array
import functools
import operator
import sys
from typing import TYPE_CHECKING, Any, Iterator, Optional, Tuple

from reproof.guest.values.walking import objects
from reproof.protocol.snapshots import Annotated, Labelled, NumberArray, SizedNumber, Snapshot

if TYPE_CHECKING:
    from reproof.guest.values.walking.walker import Walker

_CHUNK = 1 << 18  # items that are converted at a time, so that no array is copied whole
_MOST_ITEMS = 1 << 33  # a broadcast view can be far larger than any memory
# How each dtype is stored: as which dtype, and in which format of the `struct` module.
_STORED_AS = {
    "bool": ("uint8", "B"),
    "int8": ("int8", "b"),
    "int16": ("int16", "h"),
    "int32": ("int32", "i"),
    "int64": ("int64", "q"),
    "uint8": ("uint8", "B"),
    "uint16": ("uint16", "H"),
    "uint32": ("uint32", "I"),
    "uint64": ("uint64", "Q"),
    "float16": ("float32", "f"),
    "bfloat16": ("float32", "f"),
    "float8": ("float32", "f"),
    "float32": ("float32", "f"),
    "float64": ("float64", "d"),
    "float128": ("float64", "d"),
    "complex32": ("complex64", "f"),
    "complex64": ("complex64", "f"),
    "complex128": ("complex128", "d"),
    "complex256": ("complex128", "d"),
    "datetime64": ("int64", "q"),
    "timedelta64": ("int64", "q"),
}


def read(value: Any, walker: "Walker") -> Optional[Snapshot]:
    value_type = type(value)
    numpy = sys.modules.get("numpy")
    if isinstance(value, type):
        return None
    if hasattr(value_type, "new_tensor"):
        return _with_gradient(value, _torch_tensor(value, walker), walker)
    if hasattr(value_type, "tocsr") and hasattr(value_type, "tocoo"):
        return _scipy_matrix(value, walker)
    if numpy and isinstance(value, (numpy.ndarray, numpy.generic)):
        return _numpy_array(value, walker)
    if hasattr(value_type, "numpy") and hasattr(value_type, "stop_gradient"):
        return _with_gradient(value, _paddle_tensor(value, walker), walker)
    if isinstance(value, (array.array, memoryview)):
        return Labelled("array", walker.part(value.tolist()))
    is_convertible = hasattr(value_type, "__array__") or hasattr(value_type, "__array_interface__")
    if numpy and is_convertible and not hasattr(value_type, "__dask_graph__"):  # converting that would compute it
        return _converted(value, walker)
    if value_type.__module__.startswith("PIL.") and hasattr(value_type, "tobytes"):
        return walker.parts("image", mode=value.mode, size=value.size, pixels=value.tobytes())
    return None


def family_of(dtype: str) -> str:
    """Without a unit or a variant, as in `datetime64[ns]` and `float8_e5m2`."""
    return dtype.partition("[")[0].partition("_")[0]


def _converted(value: Any, walker: "Walker") -> Snapshot:
    """The labels of an xarray, say, are in its fields."""
    converted = sys.modules["numpy"].asarray(value)
    snapshot = _numpy_array(converted, walker)
    fields = objects.public_fields(value)
    return Annotated(snapshot, walker.fields(type(value).__name__, fields)) if fields else snapshot


def _numpy_array(value: Any, walker: "Walker", dtype: str = "") -> Snapshot:
    numpy = sys.modules["numpy"]
    if hasattr(value, "filled") and hasattr(value, "mask"):
        filler = numpy.zeros((), value.dtype)
        return walker.parts("masked array", mask=numpy.ma.getmaskarray(value), data=value.filled(filler))
    plain = numpy.asarray(value)
    if plain.size > _MOST_ITEMS:
        return walker.too_large(value)
    dtype = dtype or plain.dtype.name
    walker.dtypes[dtype] = None
    if plain.dtype.names:
        return Labelled("record array", walker.sequence((name, plain[name]) for name in plain.dtype.names))
    if plain.shape == () and plain.dtype.kind in "mM":
        return Labelled(family_of(dtype), str(plain))
    if family_of(dtype) not in _STORED_AS:
        return _array_of_objects(plain, walker)
    stored_dtype, item_format = _STORED_AS[family_of(dtype)]
    if plain.shape == ():
        number = plain.astype(stored_dtype).item()
        return SizedNumber(dtype, bool(number) if dtype == "bool" else number)
    chunks = (chunk.astype(stored_dtype, copy=False).tobytes() for chunk in _flat_chunks(plain))
    snapshot = NumberArray(dtype, plain.shape, item_format, walker.content(chunks))
    fields = objects.public_fields(value)  # such as the unit of a quantity
    return Annotated(snapshot, walker.fields(type(value).__name__, fields)) if fields else snapshot


def _array_of_objects(value: Any, walker: "Walker") -> Snapshot:
    if value.shape == ():
        return walker.part(value.item())
    items = (item for chunk in _flat_chunks(value) for item in chunk.tolist())
    return Labelled(f"array of shape {value.shape}", walker.sequence(items))


def _scipy_matrix(matrix: Any, walker: "Walker") -> Snapshot:
    rows = matrix.tocsr(copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return walker.parts(
        "sparse matrix",
        shape=matrix.shape,
        indptr=rows.indptr.astype("int64"),
        indices=rows.indices.astype("int64"),
        data=rows.data,
    )


def _torch_tensor(tensor: Any, walker: "Walker") -> Snapshot:
    torch = sys.modules["torch"]
    if getattr(tensor, "is_nested", False):
        return Labelled("nested tensor", walker.sequence(tensor.detach().unbind()))
    tensor = tensor.detach()
    if tensor.device.type == "meta" or type(tensor).__name__ == "FakeTensor":  # it has no values
        form = {"shape": tuple(map(int, tensor.shape)), "dtype": tensor.dtype}
        return Annotated(walker.opaque(tensor), walker.fields("Tensor", form))
    if "sparse" in str(tensor.layout):
        return _torch_sparse(tensor, walker)
    if tensor.layout != torch.strided:
        tensor = tensor.to_dense()
    if getattr(tensor, "is_quantized", False):
        tensor = tensor.dequantize()
    if tensor.numel() > _MOST_ITEMS:
        return walker.too_large(tensor)
    dtype = str(tensor.dtype).rpartition(".")[2]
    walker.dtypes[dtype] = None
    if tensor.dim() == 0:
        number = tensor.item()
        return SizedNumber(dtype, number) if isinstance(number, (int, float, complex)) else walker.opaque(tensor)
    stored_dtype, item_format = _STORED_AS[family_of(dtype)]
    converted = (chunk.cpu().to(getattr(torch, stored_dtype)) for chunk in _flat_chunks(tensor))
    content = walker.content(_bytes_of_tensor(chunk, item_format) for chunk in converted)
    return NumberArray(dtype, tuple(map(int, tensor.shape)), item_format, content)


def _bytes_of_tensor(chunk: Any, item_format: str) -> bytes:
    torch = sys.modules["torch"]
    chunk = chunk.clone()  # this applies a conjugation that torch has put off
    if "complex" in str(chunk.dtype):
        chunk = torch.view_as_real(chunk).reshape(-1)
    if type(chunk) is torch.Tensor and chunk.data_ptr():
        import ctypes  # torch may be installed without NumPy

        return ctypes.string_at(chunk.data_ptr(), chunk.numel() * chunk.element_size())
    return array.array(item_format, chunk.tolist()).tobytes()


def _torch_sparse(tensor: Any, walker: "Walker") -> Snapshot:
    """Two tensors with the same items are equal, whatever their layouts, duplicates and stored zeros."""
    if "coo" not in str(tensor.layout):
        tensor = tensor.to_sparse()
    tensor = tensor.coalesce()
    indices = tensor.indices()
    values = tensor.values()
    if values.dim() == 1:
        indices = indices[:, values != 0]
        values = values[values != 0]
    return walker.parts("sparse tensor", shape=tuple(tensor.shape), indices=indices, values=values)


def _paddle_tensor(tensor: Any, walker: "Walker") -> Snapshot:
    if hasattr(tensor, "is_sparse") and tensor.is_sparse():
        return Labelled("sparse tensor", walker.part(tensor.to_dense()))
    if "bf" in str(tensor.dtype).lower():  # NumPy has no such dtype
        return _numpy_array(tensor.astype("float32").numpy(), walker, "bfloat16")
    return _numpy_array(tensor.numpy(), walker)


def _with_gradient(tensor: Any, snapshot: Snapshot, walker: "Walker") -> Snapshot:
    if not walker.reach.gradients:
        return snapshot
    needs_gradient = not tensor.stop_gradient if hasattr(tensor, "stop_gradient") else tensor.requires_grad
    fields = {"requires_grad": needs_gradient}
    if needs_gradient and (tensor.is_leaf or getattr(tensor, "retains_grad", False)):  # any other would warn
        fields["grad"] = tensor.grad
    return Annotated(snapshot, walker.fields("Tensor", fields))


def _flat_chunks(value: Any) -> Iterator[Any]:
    """The items of a NumPy array or a torch tensor, in their order."""
    shape: Tuple[int, ...] = tuple(value.shape)
    row_size = functools.reduce(operator.mul, shape[1:], 1)
    if row_size > _CHUNK:
        for row in value:
            yield from _flat_chunks(row)
    elif row_size:
        rows = _CHUNK // row_size
        for start in range(0, shape[0], rows):
            yield value[start : start + rows].reshape(-1)
