"""Summarises tensors, arrays, tables and images. It reads them piece by piece, and never copies a large one."""

import contextlib
import itertools
import math
import sys
from typing import Any, Dict, Iterable, Iterator, List, Optional, Sequence, Tuple

from reproof.guest.capture import program
from reproof.protocol.recording import ArrayTerm, Contents, Layout, TextsTerm

# Each class of data, by its top module and its name.
_LIBRARIES = {
    ("torch", "Tensor"): "torch",
    ("paddle", "Tensor"): "paddle",
    ("numpy", "ndarray"): "numpy",
    ("jax", "Array"): "jax",
    ("jax", "Tracer"): "jax",
    ("jaxlib", "ArrayImpl"): "jax",
    ("jaxlib", "DeviceArray"): "jax",
    ("scipy", "spmatrix"): "scipy",
    ("scipy", "sparray"): "scipy",
    ("pandas", "DataFrame"): "pandas",
    ("pandas", "Series"): "pandas",
    ("PIL", "Image"): "PIL",
}
_PIECE = 1 << 20  # elements
_MOST_DISTINCT = 200
_LONGEST_TEXT = 80


def library_of(value: Any) -> Optional[str]:
    for base in type(value).__mro__:
        library = _LIBRARIES.get((str(base.__module__).partition(".")[0], base.__name__))
        if library:
            return library
    return None


def is_data(value: Any) -> bool:
    return library_of(value) is not None


def array_term(array: Any, library: str, most: int) -> ArrayTerm:
    """`most` is how many of its elements may be read."""
    shape = tuple(int(size) for size in array.shape)
    term = ArrayTerm(program.tick(), library, shape, _dtype_of(array, library))
    if library == "scipy":
        return term._replace(library=type(array).__name__)
    if library == "torch":
        term = term._replace(device=array.device.type, requires_grad=array.requires_grad, is_leaf=array.is_leaf)
    elif library == "paddle":
        device = "gpu" if array.place.is_gpu_place() else "cpu"
        term = term._replace(device=device, requires_grad=not array.stop_gradient, is_leaf=array.is_leaf)
    with contextlib.suppress(Exception):  # it may be sparse, or have no values, or be on a device that has failed
        term = term._replace(layout=_layout_of(array, library, shape))
        if _may_be_read(library):
            readable = array.detach() if library in ("torch", "paddle") else array
            term = term._replace(contents=_contents_of(_pieces(readable, library, most), "float" in term.dtype))
    return term


def numbers_term(numbers: Sequence[Any], most: int) -> ArrayTerm:
    first = list(itertools.islice(numbers, most))
    finite = [number for number in first if not isinstance(number, float) or math.isfinite(number)]
    contents = Contents(
        smallest=min(finite, default=None),
        largest=max(finite, default=None),
        has_nan=any(number != number for number in first),
        has_infinity=any(abs(number) == math.inf for number in first),
        has_zero=0 in first,
    )
    dtype = "float64" if any(isinstance(number, float) for number in first) else "int64"
    return ArrayTerm(program.tick(), "list", (len(numbers),), dtype, contents)


def texts_term(texts: Iterable[Any], length: int, most: int) -> TextsTerm:
    distinct: Dict[str, bool] = {}
    longest = 0
    has_missing = False
    has_foreign = False
    for text in itertools.islice(texts, most):
        if not isinstance(text, str):
            has_missing = has_missing or text is None or str(text) in ("nan", "<NA>", "NaT")
            continue
        longest = max(longest, len(text))
        start = str(text[:_LONGEST_TEXT])
        if start not in distinct:
            has_foreign = has_foreign or max(start, default="a") > "\x7f"
            if len(distinct) < _MOST_DISTINCT or not start.strip():
                distinct[start] = True
    return TextsTerm(program.tick(), length, tuple(distinct), longest, has_missing, has_foreign)


def _dtype_of(array: Any, library: str) -> str:
    name = str(array.dtype).rpartition(".")[2].lower()
    if library == "paddle":
        return name.replace("fp", "float").replace("bf16", "bfloat16")
    return str(array.dtype) if library == "numpy" else name


def _may_be_read(library: str) -> bool:
    """Whatever is done to a tensor while torch traces or captures becomes part of the graph."""
    if library != "torch":
        return True
    torch = sys.modules["torch"]
    if torch._C._get_tracing_state():
        return False
    return not (torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())


def _layout_of(array: Any, library: str, shape: Tuple[int, ...]) -> Layout:
    if library == "torch" and not array.is_contiguous():
        strides = list(array.stride())
    elif library == "numpy" and not array.flags.c_contiguous:
        strides = [abs(stride) // array.itemsize for stride in array.strides]
    else:
        return Layout()
    repeated = tuple(axis for axis, stride in enumerate(strides) if stride == 0 and shape[axis] > 1)
    if repeated:
        return Layout(repeated=repeated)
    order = tuple(sorted(range(len(shape)), key=lambda axis: -strides[axis]))
    cut = None
    for place in range(1, len(order)):
        if strides[order[place - 1]] > strides[order[place]] * shape[order[place]]:
            cut = place
    is_usual = order == tuple(range(len(shape)))
    return Layout(() if is_usual else order, is_stepped=strides[order[-1]] > 1, cut=cut)


def _count(shape: Iterable[int]) -> int:
    count = 1
    for size in shape:
        count *= size
    return count


def _pieces(array: Any, library: str, most: int) -> Iterator[Any]:
    """Slices of the array. Those of torch stay tensors, as NumPy may be missing or lack their dtype."""
    for piece in itertools.islice(_slices(array, min(most, _PIECE)), max(1, most // _PIECE)):
        if library == "torch":
            yield piece
        elif library == "paddle":
            yield (piece.astype("float32") if "16" in str(piece.dtype) else piece).numpy()
        else:
            yield sys.modules["numpy"].asarray(piece)


def _slices(array: Any, size: int) -> Iterator[Any]:
    count = _count(array.shape)
    if count <= size:
        yield array
        return
    rows = int(array.shape[0])
    step = size // (count // rows)
    for start in range(0, rows, step or 1):
        if step:
            yield array[start : start + step]
        else:
            yield from _slices(array[start], size)


def _contents_of(pieces: Iterable[Any], is_float: bool) -> Contents:
    ends: List[Any] = []
    has_nan = has_infinity = has_zero_row = has_zero = False
    is_sorted = True
    for piece in pieces:
        if len(piece.shape) > 1:
            rows = (piece != 0).reshape(piece.shape[0], -1)
            has_zero_row = has_zero_row or not bool(rows.any(1).all())
        has_zero = has_zero or bool((piece == 0).any())
        is_sorted = is_sorted and len(piece.shape) == 1 and bool((piece[1:] >= piece[:-1]).all())
        if is_float:
            is_infinite = abs(piece) == math.inf
            is_nan = piece != piece
            has_nan = has_nan or bool(is_nan.any())
            has_infinity = has_infinity or bool(is_infinite.any())
            piece = piece[~(is_nan | is_infinite)] if has_nan or has_infinity else piece
        if _count(piece.shape):
            ends += [piece.min().item(), piece.max().item()]
    numbers = [end for end in ends if type(end) in (int, float)]
    smallest = min(numbers, default=None)
    return Contents(smallest, max(numbers, default=None), has_nan, has_infinity, has_zero_row, is_sorted, has_zero)
