"""What the marks in the user's expressions call. This traces NumPy, Paddle, plain floats and any other library."""

import io
import os
import re
import struct
import sys
import threading
import types
from typing import Any, Callable, List, NamedTuple, Optional, Sequence

from reproof.guest.nan.numbers import (
    Spoiled,
    census_of,
    finite_numbers_in,
    is_a_table,
    is_looking,
    parts_of,
    spoiled_in,
)
from reproof.guest.nan.printing import NOT_FINITE
from reproof.guest.nan.tracing.ledger import Birth, Ledger, Taint, is_shared, likeliest
from reproof.guest.nan.tracing.marking import Form, Operation, operations
from reproof.guest.nan.tracing.numpy_warnings import NumpyWarnings
from reproof.guest.nan.tracing.paddle_gradients import PaddleGradients
from reproof.protocol.sightings import NanSource

_INDEXERS = ("loc", "iloc", "at", "iat")
_SPELLED = re.compile(r"(?i)\s*[-+]?(nan|inf|infinity)\s*")
_DATA = (str, bytes, os.PathLike, io.IOBase, type(None))  # from which a library reads numbers, or that one is missing


class _Open(NamedTuple):
    """An expression that is being computed."""

    serial: int
    operands: List[Any]


class _Thread(threading.local):
    def __init__(self) -> None:
        self.open: List[_Open] = []
        self.assigned: List[Taint] = []  # what goes into the assignment that is under way


class Expressions:
    def __init__(self, ledger: Ledger, gradients: PaddleGradients, before_each: Callable[[], None]) -> None:
        self._before_each = before_each
        self._ledger = ledger
        self._gradients = gradients
        self._numpy_warnings = NumpyWarnings(ledger.now)
        self._thread = _Thread()

    def begin(self) -> _Open:
        self._before_each()
        opened = _Open(self._ledger.now(), [])
        self._thread.open.append(opened)
        return opened

    def operand(self, value: Any) -> Any:
        if self._thread.open:
            self._thread.open[-1].operands.append(value)
        return value

    def item(self, value: Any) -> Any:
        is_of_interest = self._is_on() and (spoiled_in(value) or _shows_one(value))
        return self.operand(value) if is_of_interest else value

    def iterated(self, value: Any) -> Any:
        """Each number that a loop takes from an array is a new object."""
        if self._is_on():
            for taint in self._ledger.taints_of(value):
                self._ledger.item_birth = taint.birth
        return value

    def result(self, index: int, opened: _Open, value: Any) -> Any:
        stack = self._thread.open
        while stack and stack[-1].serial >= opened.serial:  # an exception may have left inner ones open
            stack.pop()
        operation = operations[index]
        operation.times += 1
        if not self._is_on():
            return value
        if isinstance(value, str):
            self._note_text(value, opened)
            return value
        if isinstance(value, (zip, enumerate, reversed)):
            self.iterated(opened.operands)
        self._gradients.follow(opened.operands, value, lambda: self._ledger.place(operation.name, operation.times))
        if operation.form is Form.SELECTION and isinstance(value, (list, tuple, dict)):
            return value  # as in `self.losses.append(x)`. Its items keep their origins
        if operation.name in _INDEXERS and opened.operands:
            self.operand(opened.operands[0])  # `table.loc[rows]` takes from the table
        spoiled = spoiled_in(value)
        if not spoiled:
            self._ledger.forget(value)
        for part in spoiled:
            birth = self._birth_for(part, operation, opened, is_the_result=part.value is value)
            if part.value is value and type(value) is float and birth.source is NanSource.MADE:
                value = _own_copy(value)
                part = part._replace(value=value)
            self._ledger.write(part.value, birth)
        return value

    def assigned(self, value: Any, *updated: Any) -> Any:
        if self._is_on():
            self._thread.assigned = self._ledger.taints_of([value, *filter(census_of, updated)])
        return value

    def changed(self, index: int, *variables: Any) -> None:
        operation = operations[index]
        operation.times += 1
        inputs, self._thread.assigned = self._thread.assigned, []
        for variable in variables:
            self._note_change(operation, variable, inputs)

    def _note_change(self, operation: Operation, variable: Any, inputs: List[Taint]) -> None:
        earlier = self._ledger.birth_of(variable)
        can_be_spoiled = inputs or earlier or operation.form is Form.ARITHMETIC
        if not (can_be_spoiled and self._is_on()):
            return
        census = census_of(variable)
        if census is None:
            self._ledger.forget(variable)
        elif inputs or operation.form is Form.ARITHMETIC:
            birth = self._ledger.inherited(census, inputs, lambda: self._ledger.place(operation.name, operation.times))
            is_overwritten_in_part = operation.form is Form.SELECTION and earlier is not None
            self._ledger.write(variable, likeliest([birth, earlier]) or birth if is_overwritten_in_part else birth)

    def printed(self) -> List[Taint]:
        """The values that are not finite among the operands of the innermost call, which is printing."""
        for opened in reversed(self._thread.open):
            operands = [*opened.operands, *map(_fields_of, opened.operands)]
            taints = [*self._ledger.taints_of(operands), *self._taints_of_texts(opened.operands)]
            if not taints and any(map(is_a_table, opened.operands)):  # a gap among its texts prints as NaN
                return [Taint.of_text(self._ledger.born(NanSource.GIVEN, self._ledger.place("a table"), is_nan=True))]
            if taints:
                return taints
        return []

    def _is_on(self) -> bool:
        return self._ledger.is_on and not is_looking() and not sys.is_finalizing()

    def _note_text(self, text: str, opened: _Open) -> None:
        """A text that shows such a value has that value's origin."""
        if not _shows_one(text) or self._ledger.birth_of(text):
            return
        taints = [*self._ledger.taints_of(opened.operands), *self._taints_of_texts(opened.operands)]
        birth = likeliest([taint.birth for taint in taints])
        if birth:
            self._ledger.write(text, birth)

    def _taints_of_texts(self, operands: Sequence[Any]) -> List[Taint]:
        births = (self._ledger.birth_of(text) for text in parts_of(operands) if _shows_one(text))
        return [Taint.of_text(birth) for birth in births if birth]

    def _birth_for(self, part: Spoiled, operation: Operation, opened: _Open, is_the_result: bool) -> Birth:
        ledger = self._ledger
        inputs = ledger.taints_of(opened.operands)
        birth = self._known_birth(part, operation, opened)
        if birth is None or birth.source is NanSource.UNKNOWN:
            warning = self._numpy_warnings.first_since(opened.serial)
            place = ledger.place(operation.name, operation.times)._replace(warning=warning)
            is_only_that = is_the_result and (part.census.is_all_nan or part.census.size == 1)
            if not inputs and _is_given(operation, opened.operands, is_only_that):
                return ledger.born(NanSource.GIVEN, place, part.census.has_nan)
            if not inputs and birth is None and operation.form is Form.SELECTION:
                return ledger.born(NanSource.UNKNOWN, place, part.census.has_nan)
            if birth is None or any(taint.birth for taint in inputs):
                birth = ledger.inherited(part.census, inputs, lambda: place)
        is_computed = operation.form is not Form.SELECTION
        if birth.source is NanSource.GIVEN and is_computed and _has_spread(part, spoiled_in(opened.operands)):
            return birth._replace(source=NanSource.SPREAD)
        return birth

    def _known_birth(self, part: Spoiled, operation: Operation, opened: _Open) -> Optional[Birth]:
        """Libraries give the one `numpy.nan` for many results, so only what was seen inside this call counts."""
        if not is_shared(part.value):
            return self._ledger.birth_of(part.value)
        if operation.form is Form.SELECTION and not _is_of_a_module(operation, opened.operands):
            return self._ledger.birth_of(part.value)
        return self._ledger.birth_of(part.value, since=opened.serial)


def _has_spread(result: Spoiled, inputs: Sequence[Spoiled]) -> bool:
    """Whether missing data has spoiled more than its own places, as in a mean. `head()` only picks some numbers."""
    share = result.census.nans / result.census.size
    if not any(share > census.nans / census.size for _, census in inputs):
        return False
    if result.census.is_all_nan:
        return True
    numbers = [finite_numbers_in(value) for value, _ in (result, *inputs)]
    if None in numbers or any(share == census.nans / census.size for _, census in inputs):
        return False
    own, *given = filter(None, numbers)
    is_joined = result.census.size > max(census.size for _, census in inputs)
    return bool(own.difference(*given)) and not is_joined


def _shows_one(value: Any) -> bool:
    return isinstance(value, str) and NOT_FINITE.search(value) is not None


def _own_copy(number: float) -> float:
    """Two results that are the same object, such as `math.nan`, could not have two origins."""
    copy: float = struct.unpack("d", struct.pack("d", number))[0]
    return copy


def _fields_of(value: Any) -> List[Any]:
    """Those that its repr is likely to show."""
    has_a_repr = any("__repr__" in vars(base) for base in type(value).__mro__[:-1])
    if not has_a_repr or isinstance(value, (type, types.ModuleType)):
        return []
    return list(getattr(value, "__dict__", {}).values())


def _is_of_a_module(operation: Operation, operands: Sequence[Any]) -> bool:
    return operation.form is Form.SELECTION and any(isinstance(operand, types.ModuleType) for operand in operands)


def _is_given(operation: Operation, operands: Sequence[Any], is_only_that: bool) -> bool:
    """As by `np.nan`, `float("inf")`, `read_csv(path)` or `np.array([1, None], float)`.

    `is_only_that` is true for a result that has no other numbers. Data that was read has some.
    """
    if operation.form is not Form.CALL:
        return _is_of_a_module(operation, operands)
    data = list(parts_of([operand for operand in operands if not isinstance(operand, types.ModuleType)][:1]))
    if any(isinstance(part, str) and _SPELLED.fullmatch(part) for part in data):
        return True
    return not is_only_that and any(isinstance(part, _DATA) for part in data)
