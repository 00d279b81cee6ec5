"""What stands for a value that is too large to keep: a sample, and sums to which every number contributes.

Each stretch of the numbers is summed with fixed, random weights. Rounding errors then cancel, and a wrong or a moved
number does not.
"""

import functools
import hashlib
import itertools
import math
import operator
import random
import sys
from collections.abc import Mapping
from typing import Any, Callable, Iterator, List

from reproof.protocol.measures import Frozen, Stretch, Summary

_CHUNK = 1 << 16  # items that are converted at a time
_MOST_ITEMS = 1 << 32  # a broadcast view can be far larger than any memory
_NUMERIC = ("float", "bfloat", "int", "uint", "bool", "complex")


def summary_of_text(text: Any, most: int) -> Any:
    start = str.__str__(text[:most]) if isinstance(text, str) else bytes(text[:most])
    if len(text) <= most:
        return start
    sums = _Sums(0, 0)
    for place in range(0, len(text), _CHUNK):
        sums.add_other(text[place : place + _CHUNK])
    return Frozen(f"text of length {len(text)}", sums.summary([start]))


def summary_of_items(items: Any, room: int, plain: Callable[[Any], Any]) -> Frozen:
    """Of a list or a mapping. `plain` gives a small snapshot of one item."""
    is_mapping, count = isinstance(items, Mapping), len(items)
    sums, sample, step = _Sums(count, room), [], count // (room // 4 + 1) + 1
    keys = sorted(items, key=str) if is_mapping else ()
    for place, item in enumerate(([str(key), items[key]] for key in keys) if is_mapping else items):
        part = item if type(item) is float else plain(item)
        sums.add_plain(place, part)
        sample += [part] if room and place % step == 0 else []
    return Frozen(f"{'mapping' if is_mapping else 'list'} of {count} items", sums.summary(sample))


def summary_of_array(array: Any, count: int, room: int, plain: Callable[[Any], Any]) -> Frozen:
    """Of NumPy, pandas, torch or Paddle. One that fits in `room` is kept whole, as a flat list."""
    if count > _MOST_ITEMS:
        raise ValueError("too large")
    dtype = str(getattr(array.dtype, "name", array.dtype)).rpartition(".")[2].lower()
    dtype = dtype.replace("fp", "float").replace("bf16", "bfloat16")  # as some releases of Paddle spell them
    kind = f"{dtype} array of shape {tuple(map(int, array.shape))}"
    if count <= room:
        return Frozen(kind, [plain(item) for chunk in _chunks(array, count, _CHUNK) for item in chunk.tolist()])
    sums, step, start = _Sums(count, room), count // (room // 4 + 1) + 1, 0
    sample: List[Any] = []
    for chunk in _chunks(array, count, _CHUNK):
        sample += map(plain, chunk[-start % step :: step].tolist()) if room else ()
        if dtype.startswith(_NUMERIC) and not hasattr(chunk, "mask") and str(chunk.dtype) != "object":
            sums.add_numbers(start, chunk)
        else:
            for place, item in enumerate(chunk.tolist(), start):
                sums.add_plain(place, plain(item))
        start += len(chunk)
    return Frozen(kind, sums.summary(sample))


def _chunks(array: Any, count: int, most: int) -> Iterator[Any]:
    """Flat, in order, and of torch or NumPy. The whole is never copied."""
    if hasattr(array, "getA"):  # a row of a NumPy matrix is a matrix
        array = array.getA()
    row = count // array.shape[0] if count else 0
    for start in range(0, array.shape[0], max(1, most // row)) if count else ():
        if row > most:
            yield from _chunks(array[start], row, most)
        else:
            yield _in_memory(array[start : start + most // row]).reshape(-1)


def _in_memory(part: Any) -> Any:
    if hasattr(part, "new_tensor"):
        return part.detach().cpu()
    if "bf" in str(part.dtype).lower():  # NumPy has no such type
        part = part.astype("float32")
    return sys.modules["numpy"].asanyarray(part.numpy() if hasattr(part, "numpy") else part)


@functools.lru_cache(maxsize=None)
def _weights() -> List[float]:
    """Near 1 or -1, and of few bits, so that sums of integers are exact."""
    draw = random.Random(0).getrandbits
    return [(bits // 2 + 32) / 64 * (-1) ** bits for bits in map(draw, itertools.repeat(7, _CHUNK + 1))]


@functools.lru_cache(maxsize=None)
def _weights_in(library: Any) -> Any:
    return library.array(_weights()) if library.__name__ == "numpy" else library.DoubleTensor(_weights())


class _Sums:
    def __init__(self, count: int, room: int) -> None:
        self._length = count // (room // 8 + 1) + 1  # of a stretch
        self._totals = [[0, 0.0, 0.0] for _ in range(0, count, self._length)]
        self._rest, self._added = hashlib.sha256(), 0

    def add_other(self, value: Any) -> None:
        self._rest.update(f"{self._added} {value!a}".encode())

    def add_plain(self, place: int, value: Any) -> None:
        if type(value) is float and math.isfinite(value):
            self._added += 1
            self._add(place, 1, value * _weights()[self._added % (_CHUNK + 1)], value * value)
        elif isinstance(value, Stretch):
            self._add(place, value.size, value.weighted * _weights()[place % _CHUNK], value.squares)
        elif isinstance(value, (list, tuple, dict)):
            self.add_other(len(value))
            for part in sorted(value.items()) if isinstance(value, dict) else value:
                self.add_plain(place, part)
        else:
            self.add_other(value)

    def add_numbers(self, start: int, chunk: Any) -> None:
        is_torch = hasattr(chunk, "new_tensor")
        library = sys.modules["torch" if is_torch else "numpy"]
        chunk = chunk.real + 0.625 * chunk.imag if "complex" in str(chunk.dtype) else chunk
        chunk = chunk.double().clone() if is_torch else chunk.astype("float64")
        odd = library.isfinite(chunk) == 0
        if odd.any():
            self.add_other([start, odd.tolist(), chunk[odd].tolist()])
            chunk[odd] = 0
        weights, place = _weights_in(library), 0
        while place < len(chunk):
            stop = min(len(chunk), place + self._length - (start + place) % self._length)
            part, turn = chunk[place:stop], _weights()[start % (_CHUNK + 1)]
            self._add(start + place, len(part), turn * float(part.dot(weights[place:stop])), float(part.dot(part)))
            place = stop

    def _add(self, place: int, *amounts: float) -> None:
        totals = self._totals[place // self._length]
        totals[:] = map(operator.add, totals, amounts)

    def summary(self, sample: List[Any]) -> Summary:
        return Summary(sample, [Stretch(int(size), *sums) for size, *sums in self._totals], self._rest.hexdigest()[:16])
