"""Knows the origin of each live value that is not finite, and decides what an operation's result inherits."""

import itertools
import math
import sys
import threading
import weakref
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Sequence, Tuple

from reproof.guest.nan.numbers import Census, Spoiled, is_of, looking, spoiled_in
from reproof.guest.nan.places import Stack, user_stack
from reproof.guest.nan.training import Training
from reproof.protocol.sightings import NanSource

_MOST_HELD = 50_000  # floats and strings, to which there can be no weak reference
_BLAME = (NanSource.MADE, NanSource.SPREAD, NanSource.GIVEN, NanSource.UNKNOWN)  # the likeliest cause comes first


class LayerCall(NamedTuple):
    layer: Any
    number: int  # among that layer's calls
    model: Any  # the outermost layer that was running


class Place(NamedTuple):
    op: str
    stack: Stack
    layer: Optional[LayerCall]
    times: int = 1  # that the user's expression has run
    warning: str = ""  # the first that NumPy gave inside it


class Birth(NamedTuple):
    source: NanSource
    place: Place
    is_nan: bool
    is_backward: bool
    is_scaled: bool  # it is of the gradient of a scaled loss
    backward_passes: int
    serial: int


class Taint(NamedTuple):
    birth: Optional[Birth]  # None where the value was never seen before
    census: Census

    @classmethod
    def of_text(cls, birth: Birth) -> "Taint":
        """A text may show an infinity or the NaN that came of it, so it counts as both."""
        return cls(birth, Census(nans=1, size=2))


class _Entry(NamedTuple):
    holder: Callable[[], Any]
    birth: Birth
    serial: int  # of the moment at which it was written


class _Thread(threading.local):
    def __init__(self) -> None:
        self.layers: List[LayerCall] = []


class Ledger:
    def __init__(self, training: Training, skipped_steps: int) -> None:
        self.training = training
        self.thread = _Thread()
        self.is_keyed_by_storage = False  # then all views of a torch tensor have its origin
        self.has_missing_data = False
        self.gradient_birth: Optional[Birth] = None  # of the last bad gradient of a weight, in Paddle
        self.item_birth: Optional[Birth] = None  # of the last such array that a loop went through
        self._skipped_steps = skipped_steps
        self._serials = itertools.count(1)
        self._entries: Dict[int, _Entry] = {}
        self._held: Dict[int, _Entry] = {}

    @property
    def is_on(self) -> bool:
        """What comes before the first step is always traced, since the data and the weights are made there."""
        passes = self.training.backward_passes
        return passes == 0 or passes >= self._skipped_steps

    def now(self) -> int:
        return next(self._serials)

    def place(self, op: str, times: int = 1) -> Place:
        layers = self.thread.layers
        return Place(op, user_stack(), layers[-1] if layers else None, times)

    def birth_of(self, value: Any, since: int = 0) -> Optional[Birth]:
        anchor = self._anchor_of(value)
        entry = self._entries.get(id(anchor)) or self._held.get(id(anchor))
        if entry and entry.holder() is anchor and entry.serial > since:
            return entry.birth
        if not since and is_of(value, "paddle", "Tensor"):  # Paddle gives a new object each time for one gradient
            return self.gradient_birth
        return None

    def write(self, value: Any, birth: Birth) -> None:
        anchor = self._anchor_of(value)
        key = id(anchor)
        entries = self._entries
        try:
            entries[key] = _Entry(weakref.ref(anchor, lambda _: entries.pop(key, None)), birth, self.now())
        except TypeError:
            self._held[key] = _Entry(lambda: anchor, birth, self.now())
            if len(self._held) > _MOST_HELD:
                del self._held[next(iter(self._held))]

    def forget(self, value: Any) -> None:
        """For an array that is finite again. A storage may have other views, which are not."""
        self._entries.pop(id(value), None)

    def taints_of(self, values: Any) -> List[Taint]:
        return [self.taint_of(spoiled) for spoiled in spoiled_in(values)]

    def taint_of(self, spoiled: Spoiled) -> Taint:
        birth = self.birth_of(spoiled.value)
        if birth is None and is_of(spoiled.value, "numpy", "ndarray", "inexact") and _is_a_part(spoiled.value):
            birth = self.item_birth
        if birth is None and is_shared(spoiled.value):
            birth = self.born(NanSource.GIVEN, self.place(str(spoiled.value)), spoiled.census.has_nan)
        return Taint(birth, spoiled.census)

    def born(self, source: NanSource, place: Place, is_nan: bool) -> Birth:
        training = self.training
        if source is NanSource.GIVEN and is_nan:
            self.has_missing_data = True
        is_scaled = training.is_in_backward and training.is_scaled
        return Birth(source, place, is_nan, training.is_in_backward, is_scaled, training.backward_passes, self.now())

    def inherited(self, census: Census, inputs: Sequence[Taint], place: Callable[[], Place]) -> Birth:
        """The origin of an operation's result, given those of its inputs that are not finite."""
        with_nan = [taint for taint in inputs if taint.census.has_nan]
        causes = with_nan if census.has_nan and with_nan else inputs
        birth = likeliest([taint.birth for taint in causes])
        is_a_new_nan = census.has_nan and not with_nan
        # An infinity that was made is to blame for the NaN that follows. A mask is not.
        if not causes or (is_a_new_nan and not (birth and birth.source is NanSource.MADE)):
            return self.born(NanSource.MADE, place(), census.has_nan)
        if birth and birth.is_nan and not census.has_nan and birth.source is not NanSource.MADE:
            return self.born(NanSource.MADE, place(), is_nan=False)  # missing data gives no infinity
        return birth or self.born(NanSource.UNKNOWN, place(), census.has_nan)

    def _anchor_of(self, value: Any) -> Any:
        if not (self.is_keyed_by_storage and is_of(value, "torch", "Tensor")):
            return value
        try:
            with looking():
                return value.untyped_storage()
        except (RuntimeError, NotImplementedError):  # a sparse tensor has none
            return value


def likeliest(births: Sequence[Optional[Birth]]) -> Optional[Birth]:
    return min(filter(None, births), key=_order_of_blame, default=None)


def _order_of_blame(birth: Birth) -> Tuple[bool, int, int]:
    return birth.is_scaled, _BLAME.index(birth.source), birth.serial


def _is_a_part(array: Any) -> bool:
    return bool(array.ndim == 0 or array.base is not None)


def is_shared(value: Any) -> bool:
    """Whether it is the very object that `math` or NumPy has for everybody."""
    names = getattr(sys.modules.get("numpy"), "__dict__", {})
    return any(value is shared for shared in (math.nan, math.inf, names.get("nan"), names.get("inf")))
