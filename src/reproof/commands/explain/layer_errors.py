"""Follows the error between two ways from layer to layer, and tells rounding that adds up from a jump."""

import enum
import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from reproof.guest.values.comparing.numbers import blocks_of
from reproof.guest.values.comparing.rounding import is_half, step_of
from reproof.guest.values.shelf import NotKept, fetched, is_same_content
from reproof.protocol.snapshots import Annotated, NumberArray, SizedNumber, Snapshot
from reproof.protocol.ways import LayerCall

_JUMP = 8  # times the largest error before it
_STEPS_OF_HALF_PRECISION = 8  # that the rounding of a few layers may reach
_STEPS_OF_FULL_PRECISION = 256  # long sums are added in another order
_MASK = 1e8  # an item this far below 0 on both sides is taken for a mask, and would hide the errors of all others
_CALLS_AFTER_THE_JUMP = 50


class Growth(enum.StrEnum):
    ROUNDING = "rounding"  # the error stays within it
    GRADUAL = "gradual"  # it adds up to more, but in no one step
    JUMP = "jump"


@dataclass(frozen=True)
class LayerError:
    """An error is relative: the larger of that of the whole tensor's norm, and that of its largest item."""

    layer: str
    class_name: str
    call: int
    file: str
    line: int
    error_in: float | None  # None where no tensor could be compared
    error_out: float


@dataclass(frozen=True)
class Course:
    """How the error grows over the layers."""

    layers: tuple[LayerError, ...]  # in the order in which their calls ended
    growth: Growth
    rounding: float  # the error up to which it is rounding
    first: int | None = None  # the layer that has the jump, or that first goes beyond rounding
    is_in_the_input: bool = False  # the jump came before that layer, in code that is no layer's
    leads_to: str | None = None  # where the jump is in a layer's own code, the inner layer that gets the wrong input


@dataclass(frozen=True)
class _Pair:
    got: LayerCall
    expected: LayerCall


def course_of(got: Sequence[LayerCall], expected: Sequence[LayerCall], coarsest: str) -> Course | None:
    """None where the two runs share no layer."""
    pairs = list(_pairs(got, expected))
    rounding = _reach_of_rounding(coarsest or _coarsest_in(pairs))
    is_one_model = len({pair.expected.model for pair in pairs if pair.expected.path}) <= 1
    tracer = _Tracer(pairs, rounding, is_one_model)
    return tracer.course()


def _pairs(got: Sequence[LayerCall], expected: Sequence[LayerCall]) -> Iterator[_Pair]:
    by_name = {(call.model, call.path, call.call): call for call in got}
    for call in expected:
        if partner := by_name.get((call.model, call.path, call.call)):
            yield _Pair(partner, call)


def _coarsest_in(pairs: Sequence[_Pair]) -> str:
    calls = [call for pair in pairs[:100] for call in (pair.got, pair.expected)]
    dtypes = {array.dtype for call in calls for array in _arrays(call.outputs, call.shelf) if array}
    return max(dtypes, key=step_of, default="float32")


def _reach_of_rounding(dtype: str) -> float:
    steps = _STEPS_OF_HALF_PRECISION if is_half(dtype) else _STEPS_OF_FULL_PRECISION
    step = step_of(dtype) or step_of("float32")
    return steps * step


class _Tracer:
    def __init__(self, pairs: Sequence[_Pair], rounding: float, is_one_model: bool) -> None:
        self._pairs = pairs
        self._rounding = rounding
        self._is_one_model = is_one_model
        self._errors: dict[object, float | None] = {}  # a layer's input is mostly another's output

    def course(self) -> Course | None:
        measured = self._measured()
        if not measured:
            return None
        layers = tuple(layer for _, layer in measured)
        course = Course(layers, Growth.ROUNDING, self._rounding)
        calls = [call for call, _ in measured]
        largest = 0.0
        for position, layer in enumerate(layers):
            for opening in _opening_before(position, calls):
                error = layers[opening].error_in or 0.0
                if self._is_jump(error, largest):
                    return _with_jump_before(course, opening, calls)
                largest = max(largest, error)
            if self._is_jump(layer.error_out, largest):
                return replace(course, growth=Growth.JUMP, first=position)
            largest = max(largest, layer.error_out)
        beyond = [position for position, layer in enumerate(layers) if layer.error_out > self._rounding]
        return replace(course, growth=Growth.GRADUAL, first=beyond[0]) if beyond else course

    def _is_jump(self, error: float, largest_before: float) -> bool:
        return error > self._rounding and error > _JUMP * largest_before

    def _measured(self) -> list[tuple[LayerCall, LayerError]]:
        """It stops a while after the first error beyond all rounding, since each tensor is read in Python."""
        measured = []
        since_far_off = 0
        for pair in self._pairs:
            got, expected = pair.got, pair.expected
            error_out = self._error(got.outputs, expected.outputs, pair)
            if error_out is None:
                continue
            error_in = self._error(got.inputs, expected.inputs, pair)
            name = self._name_of(expected)
            layer = LayerError(
                name, expected.class_name, expected.call, expected.file, expected.line, error_in, error_out
            )
            measured.append((expected, layer))
            if since_far_off or error_out > _JUMP * self._rounding:
                since_far_off += 1
            if since_far_off > _CALLS_AFTER_THE_JUMP and not expected.depth:
                break
        return measured

    def _name_of(self, call: LayerCall) -> str:
        if self._is_one_model:
            return call.path or call.model
        return ".".join(filter(None, [call.model, call.path]))

    def _error(self, got: Snapshot, expected: Snapshot, pair: _Pair) -> float | None:
        """The largest among the tensors that both sides have."""
        errors = []
        for arrays in zip(_arrays(got, pair.got.shelf), _arrays(expected, pair.expected.shelf), strict=False):
            if arrays not in self._errors:
                self._errors[arrays] = _error_of(*arrays, pair)
            errors.append(self._errors[arrays])
        return max((error for error in errors if error is not None), default=None)


def _opening_before(position: int, calls: Sequence[LayerCall]) -> list[int]:
    """The calls that began after the one before `position` had ended, and before this one ended. Outermost first."""
    call = calls[position]
    if position and calls[position - 1].depth > call.depth:  # it began before its inner layers
        return []
    opening = [position]
    while not _has_earlier_inner_call(opening[0], calls) and (outer := _caller_of(opening[0], calls)) is not None:
        opening.insert(0, outer)
    return opening


def _caller_of(position: int, calls: Sequence[LayerCall]) -> int | None:
    depth = calls[position].depth
    later = range(position + 1, len(calls)) if depth else ()
    return next((outer for outer in later if calls[outer].depth < depth), None)


def _has_earlier_inner_call(position: int, calls: Sequence[LayerCall]) -> bool:
    """Whether the layer that called this one had called another before."""
    depth = calls[position].depth
    before = (calls[earlier].depth for earlier in reversed(range(position)))
    return next((other for other in before if other <= depth), None) == depth


def _with_jump_before(course: Course, position: int, calls: Sequence[LayerCall]) -> Course:
    caller = _caller_of(position, calls)
    if caller is None:
        return replace(course, growth=Growth.JUMP, first=position, is_in_the_input=True)
    inner = course.layers[position]
    layers = list(course.layers)
    layers[caller] = replace(layers[caller], file=inner.file, line=inner.line)
    return replace(course, layers=tuple(layers), growth=Growth.JUMP, first=caller, leads_to=inner.layer)


def _arrays(snapshots: Snapshot, shelf: str) -> Iterator[NumberArray | SizedNumber | None]:
    """None for a tensor that could not be read."""
    for snapshot in snapshots:
        try:
            array = fetched(snapshot, shelf)
        except NotKept:
            array = None
        if isinstance(array, Annotated):
            array = array.content
        yield array if isinstance(array, NumberArray | SizedNumber) else None


def _error_of(got: Snapshot, expected: Snapshot, pair: _Pair) -> float | None:
    if got is None or expected is None:
        return None
    if getattr(got, "shape", ()) != getattr(expected, "shape", ()):
        return math.inf
    if isinstance(got, SizedNumber):
        return _relative_error([([abs(got.value - expected.value) + abs(expected.value)], [abs(expected.value)])])
    if got.item_format == expected.item_format and is_same_content(got.content, expected.content):
        return 0.0
    blocks = zip(blocks_of(got, pair.got.shelf), blocks_of(expected, pair.expected.shelf), strict=False)
    try:
        return _relative_error((one.tolist(), other.tolist()) for one, other in blocks)
    except NotKept:
        return None


def _relative_error(blocks: Iterable[tuple[list[float], list[float]]]) -> float:
    distance = size = largest_gap = largest_item = 0.0
    for got, expected in blocks:
        if not math.hypot(*got, *expected) < _MASK:
            got, expected = _without_masks(got, expected)
        gaps = list(map(operator.sub, got, expected))
        distance = math.hypot(distance, *gaps)
        size = math.hypot(size, *expected)
        largest_gap = max(largest_gap, max(map(abs, gaps), default=0.0))
        largest_item = max(largest_item, max(map(abs, expected), default=0.0))
    if not distance:
        return 0.0
    if not (math.isfinite(distance) and math.isfinite(size) and size):
        return math.inf
    return max(distance / size, largest_gap / largest_item)


def _without_masks(got: list[float], expected: list[float]) -> tuple[list[float], list[float]]:
    """Also without a NaN that both sides have."""
    kept = [pair for pair in zip(got, expected, strict=False) if not _is_mask(*pair)]
    return [one for one, _ in kept], [other for _, other in kept]


def _is_mask(one: float, other: float) -> bool:
    are_nan = math.isnan(one) and math.isnan(other)
    return are_nan or max(one, other) < -_MASK or one == other == math.inf
