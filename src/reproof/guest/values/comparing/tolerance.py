"""Tells rounding from a change. The tolerance follows the dtype."""

import math
import struct
from typing import Iterable, NamedTuple, Union

from reproof.guest.values.comparing.ledger import Rules
from reproof.guest.values.walking.arrays import family_of

Number = Union[int, float, complex]


class Precision(NamedTuple):
    rtol: float
    share: float  # the absolute tolerance, as a share of the size of an array's typical item
    floor: float  # the absolute tolerance of a number that stands alone


_PRECISIONS = {
    "float8": Precision(0.25, 0.01, 1e-3),
    "bfloat16": Precision(2e-2, 4e-3, 1e-5),
    "float16": Precision(1e-2, 1e-3, 1e-5),
    "float32": Precision(1e-4, 1e-5, 1e-6),
    "printed": Precision(1e-5, 0.0, 1e-12),  # a number in a text that has too few digits to tell its dtype by
    "float": Precision(5e-7, 1e-10, 1e-12),  # Python's own is often a sum of float32 numbers
    "float64": Precision(1e-7, 1e-10, 1e-12),
    "count": Precision(1e-15, 0.0, 0.0),  # a whole number in a float, such as a time in seconds
}
_PARTS = {"complex32": "float16", "complex64": "float32", "complex": "float"}
_MASK_GAP = 1000  # an item that is this many times as large as all smaller ones, and as 1, is taken for a mask
_RESIDUE_BITS = 10
_LARGEST_COUNT = 1e13  # a larger float is often whole by chance


def is_inexact(dtype: str) -> bool:
    return "float" in dtype or dtype.startswith("complex")


def precision_of(rules: Rules, *dtypes: str) -> Precision:
    """That of the coarsest dtype. A smaller `rtol` shrinks the absolute tolerance too, so that 0 means exact."""
    families = [_PARTS.get(dtype, family_of(dtype)) for dtype in (*dtypes, rules.coarsest) if dtype]
    precision = max(_PRECISIONS.get(family, _PRECISIONS["float64"]) for family in families)
    if rules.rtol is not None:
        factor = min(1.0, rules.rtol / precision.rtol)
        precision = Precision(rules.rtol, precision.share * factor, precision.floor * factor)
    if rules.atol is not None:
        precision = Precision(precision.rtol, 0.0, 0.0)
    return precision


def dtype_of_floats(got: float, expected: float) -> str:
    """A Python float that came from `tensor.item()` still has only the bits of a float32."""
    are_whole = got.is_integer() and expected.is_integer()
    if _fits_float32(got) and _fits_float32(expected):
        return "float" if are_whole else "float32"
    return "count" if are_whole and abs(expected) < _LARGEST_COUNT else "float"


def are_close(got: Number, expected: Number, rtol: float, atol: float) -> bool:
    """NaN equals NaN."""
    if got == expected:
        return True
    if got != got or expected != expected:
        return got != got and expected != expected
    try:
        return math.isfinite(abs(expected)) and abs(got - expected) <= atol + rtol * abs(expected)
    except OverflowError:
        return False


def are_residues(got: Number, expected: Number, floor: float) -> bool:
    """Whether both look like what rounding leaves of a difference that should be 0, as `0.1 + 0.2 - 0.3` does."""
    if not (abs(got) <= floor and abs(expected) <= floor):
        return False
    return got == 0 or expected == 0 or (_has_few_bits(abs(got)) and _has_few_bits(abs(expected)))


def typical_size(numbers: Iterable[float]) -> float:
    """The size of the numbers whose rounding errors reach their neighbours. A mask such as -1e9 is not one of them."""
    sizes = sorted({abs(number) for number in numbers if math.isfinite(number)})
    largest = 0.0
    count = 0
    for size in sizes:
        if size > _MASK_GAP * max(largest, 1.0):
            break
        largest = size
        count += 1
    if not count:
        return 0.0
    # The median alone would be too small in a matrix that is all residues but for its diagonal.
    return max(sizes[(count - 1) // 2], min(largest, 1.0))


def _fits_float32(number: float) -> bool:
    return abs(number) < 3e38 and number in struct.unpack("f", struct.pack("f", number))


def _has_few_bits(number: float) -> bool:
    fraction, _ = math.frexp(number)
    return math.ldexp(fraction, _RESIDUE_BITS).is_integer()
