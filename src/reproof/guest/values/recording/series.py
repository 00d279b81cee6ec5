"""The values that one variable or one `print` has had, one after the other."""

import contextlib
from typing import Any, Iterator

from reproof.guest.values.shelf import FileShelf
from reproof.guest.values.walking.walker import ListBuilder, Walker
from reproof.guest.watching import failures
from reproof.guest.watching.measuring import watcher
from reproof.protocol.measures import Value, ValueOrigin
from reproof.protocol.snapshots import Snapshot

# A series is full after about a second of work. Work is counted in bytes that could be hashed meanwhile, and not by
# the clock, so that both sides stop at the same value.
_BUDGET = 2**28
_COST_OF_A_PART = 1000
_COST_OF_A_PAUSE = 50_000
_SCALARS = (type(None), bool, int, float, str)


class Series:
    def __init__(self, shelf: FileShelf) -> None:
        self.walker = Walker(shelf)
        self._items = ListBuilder(self.walker)
        self._pauses = 0
        self.last: Snapshot = None

    @property
    def length(self) -> int:
        return self._items.length

    @property
    def is_full(self) -> bool:
        walker = self.walker
        return walker.work + _COST_OF_A_PART * walker.parts_read + _COST_OF_A_PAUSE * self._pauses > _BUDGET

    def add(self, value: Any) -> None:
        self.add_snapshot(self.snapshot(value))

    def add_snapshot(self, snapshot: Snapshot) -> None:
        self.last = snapshot
        self._items.append(snapshot)

    def as_value(self, name: str, origin: ValueOrigin, content: Snapshot) -> Value:
        walker = self.walker
        return Value(
            name,
            origin,
            content,
            has_opaque_parts=walker.has_opaque_parts,
            is_whole=walker.is_whole,
            dtypes=tuple(walker.dtypes),
        )

    def finished(self) -> Snapshot:
        return self._items.finished()

    def snapshot(self, value: Any) -> Snapshot:
        if type(value) in _SCALARS:
            return self.walker.snapshot(value)
        self._pauses += 1
        # The time, the memory and the warnings that reading a value takes are not the repro's.
        with watcher().paused(), _muted():
            return self.walker.snapshot(value)


@contextlib.contextmanager
def _muted() -> Iterator[None]:
    was_muted = failures.muted
    failures.muted = True
    try:
        yield
    finally:
        failures.muted = was_muted
