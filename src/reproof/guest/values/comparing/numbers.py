"""Compares two numbers, or two arrays block by block. It needs no NumPy, because the harness has none."""

import functools
import math
import struct
import sys
from typing import Any, Iterable, Iterator, List, NamedTuple, Tuple

from reproof.guest.values.comparing import rounding, settings, tolerance
from reproof.guest.values.comparing.ledger import Difference, Gravity, Ledger, LeftOut, Place
from reproof.guest.values.shelf import chunks_of, is_same_content
from reproof.protocol.snapshots import NumberArray, SizedNumber
from reproof.protocol.ways import WayKind

_BLOCK = 1 << 16  # items
_FRACTION_BITS = {"f": 23, "d": 52}
_NONZERO_AS_ONE = bytes([0] + [1] * 255)
_PYTHON_DTYPES = ("bool", "int", "float", "complex")


class _WrongItem(NamedTuple):
    position: int
    got: Any
    expected: Any

    @property
    def gap(self) -> float:
        gap = abs(self.got - self.expected)
        return float(gap) if gap < math.inf else math.inf


def is_number(snapshot: Any) -> bool:
    return type(snapshot) in (bool, int, float, complex, SizedNumber)


def compare_numbers(got: Any, expected: Any, place: Place, ledger: Ledger) -> Iterator[Difference]:
    ledger.has_compared = True
    if type(got) is type(expected) is not SizedNumber and got == expected:
        return
    got = _sized(got)
    expected = _sized(expected)
    words = f"{place.text} is {short_number(got.value)}, not {short_number(expected.value)}"
    if tolerance.is_inexact(got.dtype) or tolerance.is_inexact(expected.dtype):
        yield from _compare_inexact(got, expected, place, ledger)
    elif got.value != expected.value:
        yield from ledger.differ(place, words, _gravity_of(got.value, expected.value, place, ledger))
    if ledger.rules.is_one_release or ledger.rules.way:  # a cache or a compiler may well hand back 6 for 6.0
        return
    if type(got.value) is not type(expected.value):
        yield from ledger.differ(place, words, Gravity.TYPE)
    elif got.dtype != expected.dtype and got.dtype not in _PYTHON_DTYPES and expected.dtype not in _PYTHON_DTYPES:
        yield from ledger.differ(place, f"{place.text} has the dtype {got.dtype}, not {expected.dtype}", Gravity.TYPE)


def _gravity_of(got: Any, expected: Any, place: Place, ledger: Ledger) -> Gravity:
    way = ledger.rules.way
    if way is None:
        return Gravity.RESULT
    # The 1 of `env:PLAIN=1` is a common result too, while 4 may well be what `env:OMP_NUM_THREADS=4` has set.
    is_common = expected in (0, 1) and not isinstance(expected, bool) and not place.is_in_object
    if not is_common and settings.may_be_setting(expected, way):
        return Gravity.OF_THE_WAY
    return rounding.gravity_of_number(got, expected, ledger.rules)


def _sized(number: Any) -> SizedNumber:
    return number if isinstance(number, SizedNumber) else SizedNumber(type(number).__name__, number)


def _compare_inexact(got: SizedNumber, expected: SizedNumber, place: Place, ledger: Ledger) -> Iterator[Difference]:
    if tolerance.are_close(got.value, expected.value, 0, 0):
        return
    dtypes = [number.dtype for number in (got, expected) if tolerance.is_inexact(number.dtype)]
    if dtypes == ["float", "float"]:
        dtypes = [tolerance.dtype_of_floats(got.value, expected.value)]  # type: ignore[arg-type]
    precision = tolerance.precision_of(ledger.rules, *dtypes)
    is_close = tolerance.are_close(got.value, expected.value, precision.rtol, ledger.rules.atol or 0)
    if is_close or tolerance.are_residues(got.value, expected.value, precision.floor):
        ledger.left_out.add(LeftOut.ROUNDING)
        return
    is_tiny = tolerance.are_close(got.value, expected.value, precision.rtol, precision.floor)
    words = f"{place.text} is {short_number(got.value)}, not {short_number(expected.value)}"
    gravity = Gravity.TINY if is_tiny else _gravity_of(got.value, expected.value, place, ledger)
    yield from ledger.differ_in_numbers(place, words, gravity)


def compare_arrays(got: NumberArray, expected: NumberArray, place: Place, ledger: Ledger) -> Iterator[Difference]:
    ledger.has_compared = True
    other_sort = f"{place.text} is {describe_array(got)}, not {describe_array(expected)}"
    if got.shape != expected.shape or _lanes(got) != _lanes(expected):
        yield from ledger.differ(place, other_sort)
        return
    if got.item_format != expected.item_format or not is_same_content(got.content, expected.content):
        yield from _compare_items(got, expected, place, ledger)
    way = ledger.rules.way
    if got.dtype != expected.dtype and (way is None or way.kind is WayKind.EAGER):  # any other may choose the dtype
        yield from ledger.differ(place, other_sort, Gravity.TYPE)


def _compare_items(got: NumberArray, expected: NumberArray, place: Place, ledger: Ledger) -> Iterator[Difference]:
    """It stops at the first block that has a wrong item."""
    if "[" in got.dtype + expected.dtype and got.dtype != expected.dtype:
        yield from _compare_times(got, expected, place, ledger)
        return
    blocks = zip(blocks_of(got, ledger.got.shelf), blocks_of(expected, ledger.expected.shelf))
    for number, (got_block, expected_block) in enumerate(blocks):
        wrong = _wrong_items(got_block, expected_block, (got.dtype, expected.dtype), ledger)
        gravity = rounding.gravity_of_block(got_block, expected_block, wrong, place, ledger.rules) if wrong else None
        if gravity:
            worst = max(wrong, key=lambda item: item.gap)
            is_only_block = number == 0 and len(got_block) < _BLOCK
            words = _in_words(worst._replace(position=number * _BLOCK + worst.position), got, is_only_block)
            yield from ledger.differ_in_numbers(place, f"{place.text} {words}", gravity)
            if gravity is Gravity.RESULT:
                return
    if got.dtype == expected.dtype or ledger.rules.way:
        ledger.left_out.add(LeftOut.ROUNDING)


def _compare_times(got: NumberArray, expected: NumberArray, place: Place, ledger: Ledger) -> Iterator[Difference]:
    """Times in two units may be the same times."""
    got_times = _in_nanoseconds(got, ledger.got.shelf)
    expected_times = _in_nanoseconds(expected, ledger.expected.shelf)
    if any(one != other for one, other in zip(got_times, expected_times)):
        yield from ledger.differ(place, f"{place.text} has other times, in {got.dtype} and not in {expected.dtype}")


def _in_nanoseconds(times: NumberArray, shelf: str) -> Iterator[Any]:
    unit = {"s]": 10**9, "ms]": 10**6, "us]": 10**3}.get(times.dtype.partition("[")[2], 1)
    not_a_time = -(2**63)
    for block in blocks_of(times, shelf):
        for count in block:
            yield None if count == not_a_time else count * unit


def blocks_of(numbers: NumberArray, shelf: str) -> Iterator[Any]:
    size = _BLOCK * struct.calcsize(numbers.item_format)
    for chunk in chunks_of(numbers.content, shelf, size):
        yield memoryview(chunk).cast(numbers.item_format)  # type: ignore[call-overload]


def _wrong_items(got: Any, expected: Any, dtypes: Tuple[str, str], ledger: Ledger) -> List[_WrongItem]:
    if got.format == expected.format and got.obj == expected.obj:
        return []
    inexact_dtypes = [dtype for dtype in dtypes if tolerance.is_inexact(dtype)]
    if not inexact_dtypes:
        items = map(_WrongItem, range(len(got)), got, expected)
        return [item for item in items if item.got != item.expected]
    precision = tolerance.precision_of(ledger.rules, *inexact_dtypes)
    atol = ledger.rules.atol or 0.0
    suspects = [
        _WrongItem(position, got[position], expected[position])
        for position in _positions_to_check(got, expected, precision.rtol)
        if not tolerance.are_close(got[position], expected[position], precision.rtol, atol)
    ]
    if not suspects or not precision.share:
        return suspects
    # Sorting a whole block is slow, and a sample of it nearly always clears the few items that are close to 0.
    sample = expected[:: max(1, len(expected) // 251)]
    for neighbours in (sample, expected):
        atol = precision.share * tolerance.typical_size(neighbours)
        suspects = [item for item in suspects if not tolerance.are_close(item.got, item.expected, precision.rtol, atol)]
        if not suspects:
            return []
    return _without_residues(suspects, expected, precision.floor)


def _without_residues(suspects: List[_WrongItem], block: Any, floor: float) -> List[_WrongItem]:
    """An array such as `a - b` may hold nothing but rounding errors, so that it has no typical size to go by."""
    if max(map(abs, block)) > floor:
        return suspects
    return [item for item in suspects if not tolerance.are_residues(item.got, item.expected, floor)]


def _positions_to_check(got: Any, expected: Any, rtol: float) -> Iterable[int]:
    """Those where the leading bits of the two floats differ. All other items are within the relative tolerance.

    Each block is read as one long integer, so that Python compares all of its items in a few operations.
    """
    if got.format != expected.format or rtol <= 0 or len(got) < 32:
        return range(len(got))
    mask = _leading_bits(got.format, len(got), rtol)
    changed_bits = int.from_bytes(got.obj, sys.byteorder) ^ int.from_bytes(expected.obj, sys.byteorder)
    flags = (changed_bits & mask).to_bytes(got.nbytes, sys.byteorder).translate(_NONZERO_AS_ONE)
    positions = []
    offset = flags.find(1)
    while offset >= 0:
        position = offset // got.itemsize
        positions.append(position)
        offset = flags.find(1, (position + 1) * got.itemsize)
    return positions


@functools.lru_cache(maxsize=8)
def _leading_bits(item_format: str, count: int, rtol: float) -> int:
    """For each of `count` floats: the sign, the exponent, and as many bits of the fraction as `rtol` depends on."""
    fraction_bits = _FRACTION_BITS[item_format]
    needed = max(1, math.ceil(-math.log2(rtol)))
    dropped = max(0, fraction_bits - needed)
    size = struct.calcsize(item_format)
    one_mask = (1 << 8 * size) - (1 << dropped)
    return int.from_bytes(one_mask.to_bytes(size, sys.byteorder) * count, sys.byteorder)


def _in_words(item: _WrongItem, numbers: NumberArray, is_only_block: bool) -> str:
    flat_position = item.position // _lanes(numbers)
    indices: List[int] = []
    for length in reversed(numbers.shape):
        flat_position, index = divmod(flat_position, length)
        indices.insert(0, index)
    bound = "up to" if is_only_block else "at least"
    gap = f" by {bound} {item.gap:.3g}" if item.gap < math.inf else ""
    items = f"{short_number(item.got)}, not {short_number(item.expected)}"
    return f"({numbers.dtype} array of shape {numbers.shape}) differs{gap}: {items}, at {indices}"


def _lanes(numbers: NumberArray) -> int:
    return 2 if numbers.dtype.startswith("complex") else 1


def describe_array(numbers: NumberArray) -> str:
    return f"an array of shape {numbers.shape} and dtype {numbers.dtype}"


def short_number(number: Any) -> str:
    if isinstance(number, float) and len(repr(number)) > 12:
        return f"{number:.10g}"
    return repr(number)[:80]
