"""Work in a forked copy of this process, so that it leaves no state behind: not on objects, classes or modules."""

import contextlib
import enum
import faulthandler
import os
import pickle
import select
import signal
import sys
import time
import traceback
from typing import Any, Callable, Iterable, List, NamedTuple, Optional

from reproof.guest.watching import failures
from reproof.protocol.crashes import signal_of

CALL_LIMIT = 20  # seconds, after which a call counts as hung
# On macOS, system libraries that the imports have used may crash in a forked child.
CAN_FORK = hasattr(os, "fork") and sys.platform != "darwin"
_LENGTH_BYTES = 8


class KitError(Exception):
    """Something other than a call under test failed in a child."""


class Message(enum.Enum):
    """What a child sends, each with a payload."""

    READY = enum.auto()
    ITEM = enum.auto()
    ALIVE = enum.auto()
    DONE = enum.auto()
    ERROR = enum.auto()


class ChildWork(NamedTuple):
    items: List[Any]  # all that the work has yielded
    died: Optional[str] = None  # a signal's name, "hang" or "exit"


Send = Callable[[Message, Any], None]
_send_to_parent: Optional[Send] = None


def in_child(work: Callable[[], Iterable[Any]], deadline: float = float("inf")) -> ChildWork:
    """Raises TimeoutError at the deadline."""
    reader, writer = os.pipe()
    sys.stdout.flush()
    pid = os.fork()
    if pid == 0:
        os.close(reader)
        _be_the_child(work, writer)
    os.close(writer)
    child = _Fork(pid, reader)
    try:
        return child.collect(deadline)
    finally:
        child.end()


def still_working() -> None:
    """In a child whose one item takes many calls, this starts the limit of time again."""
    if _send_to_parent:
        _send_to_parent(Message.ALIVE, None)


def send_all(work: Callable[[], Iterable[Any]], send: Send) -> None:
    try:
        for item in work():
            send(Message.ITEM, item)
        send(Message.DONE, None)
    except Exception:
        traceback.print_exc()
        send(Message.ERROR, traceback.format_exc().strip().rpartition("\n")[2])


def seconds_to_wait(deadline: float) -> float:
    return max(0, min(CALL_LIMIT, deadline - time.monotonic()))


def after_silence(items: List[Any], deadline: float) -> ChildWork:
    if time.monotonic() >= deadline:
        raise TimeoutError
    return ChildWork(items, "hang")


class _Fork:
    def __init__(self, pid: int, reader: int) -> None:
        self._pid = pid
        self._reader = reader
        self._has_ended = False

    def collect(self, deadline: float) -> ChildWork:
        items: List[Any] = []
        while select.select([self._reader], [], [], seconds_to_wait(deadline))[0]:
            length = int.from_bytes(self._read(_LENGTH_BYTES), "big")
            if not length:
                return ChildWork(items, self._cause_of_death())
            message, payload = pickle.loads(self._read(length))
            if message is Message.ERROR:
                raise KitError(payload)
            if message is Message.DONE:
                return ChildWork(items)
            if message is Message.ITEM:
                items.append(payload)
        return after_silence(items, deadline)

    def end(self) -> None:
        os.close(self._reader)
        if not self._has_ended:
            os.kill(self._pid, signal.SIGKILL)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)

    def _cause_of_death(self) -> Optional[str]:
        _, status = os.waitpid(self._pid, 0)
        self._has_ended = True
        return signal_of(-os.WTERMSIG(status)) if os.WIFSIGNALED(status) else "exit"

    def _read(self, count: int) -> bytes:
        """Fewer bytes come only where the child is gone."""
        chunks = []
        while count:
            chunk = os.read(self._reader, count)
            if not chunk:
                break
            chunks.append(chunk)
            count -= len(chunk)
        return b"".join(chunks)


def _be_the_child(work: Callable[[], Iterable[Any]], writer: int) -> None:
    global _send_to_parent
    os.setpgid(0, 0)  # so that its own forks end with it
    faulthandler.disable()  # its failures are results, and not the run's own
    failures.muted = True
    with contextlib.suppress(BaseException), open(writer, "wb") as pipe:

        def send(message: Message, payload: Any) -> None:
            data = pickle.dumps((message, payload))
            pipe.write(len(data).to_bytes(_LENGTH_BYTES, "big") + data)
            pipe.flush()

        _send_to_parent = send
        send_all(work, send)
    os._exit(0)
