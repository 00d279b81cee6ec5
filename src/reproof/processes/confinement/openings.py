"""Notes what any process opens in some folders, compiled code included."""

import contextlib
import os
import struct
from collections.abc import Iterable

from reproof.guest.confinement.libc import call

_OPENED = 0x20
_OVERFLOW = 0x4000
_EVENT = struct.Struct("iIII")


class Openings:
    def __init__(self, folders: Iterable[str], root: str) -> None:
        """`root` leads to the folders as the watched processes have them."""
        self._queue = call("inotify_init1", os.O_NONBLOCK | os.O_CLOEXEC)
        self._folders = {}
        for folder in folders:
            with contextlib.suppress(FileNotFoundError, PermissionError):
                watch = call("inotify_add_watch", self._queue, root + folder, _OPENED)
                self._folders[watch] = folder

    def paths(self) -> tuple[str, ...] | None:
        """None where the kernel lost count."""
        events = self._read_all()
        offset = 0
        opened = set()
        while offset < len(events):
            watch, mask, _, length = _EVENT.unpack_from(events, offset)
            offset += _EVENT.size
            name = os.fsdecode(events[offset : offset + length].rstrip(b"\0"))
            offset += length
            if mask & _OVERFLOW:
                return None
            if mask & _OPENED:
                opened.add(os.path.normpath(os.path.join(self._folders[watch], name)))
        return tuple(sorted(opened))

    def _read_all(self) -> bytes:
        events = b""
        with contextlib.suppress(BlockingIOError):
            while True:
                events += os.read(self._queue, 1 << 20)
        return events
