"""Saves real values, only for `capture --keep-values`."""

import contextlib
import os
from typing import Any, Dict

from reproof.guest.capture import program
from reproof.protocol.recording import Term

LARGEST = 1 << 28  # bytes of one value
_MOST = 1 << 30  # bytes that one process holds

_held: Dict[int, bytes] = {}  # by the key of the term


def saved(term: Term, value: Any) -> Term:
    """The value is copied now, since the program may change it. It reaches the disk only if a failure needs it."""
    if program.order.keeps_values:
        with contextlib.suppress(Exception):
            _hold(term.key, value)
    return term


def _hold(key: int, value: Any) -> None:
    import pickle

    if _size_of(value) > LARGEST:
        return
    if hasattr(value, "detach"):  # a view would take all of its storage along
        value = value.detach().clone()
    if type(value).__module__.startswith("paddle"):
        value = value.numpy()
    _held[key] = pickle.dumps(value, protocol=4)
    while sum(map(len, _held.values())) > _MOST:
        del _held[next(iter(_held))]


def _size_of(value: Any) -> int:
    size = 8
    for extent in getattr(value, "shape", ()):
        size *= int(extent)
    return size


def write(key: int, folder: str) -> None:
    if key in _held:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        descriptor = os.open(os.path.join(folder, f"{key}.pickle"), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        with open(descriptor, "wb") as file:
            file.write(_held[key])
