"""Work in a forked copy of this process, so that it leaves no state behind: not on objects, classes or modules."""

import contextlib
import faulthandler
import os
import pickle
import select
import signal
import sys
import time
import traceback
from typing import Any, Callable, Iterable, List, NamedTuple, Optional, Tuple

from reproof.guest.values.frozen import difference, freeze
from reproof.guest.watching import failures
from reproof.guest.watching.describing import describe
from reproof.protocol.crashes import signal_of
from reproof.protocol.failure import Raised

CALL_LIMIT = 20  # seconds, after which a call counts as hung
# On macOS, system libraries that the imports have used may crash in a forked child.
CAN_FORK = hasattr(os, "fork") and sys.platform != "darwin"
_senders: List[Callable[[str], None]] = []  # to this child's parent


class KitError(Exception):
    """Something other than a call under test failed in a child."""


class Result(NamedTuple):
    """What a call did: it gave a value, raised, or took its process down."""

    value: Any = None
    raised: Tuple[Raised, ...] = ()
    died: Optional[str] = None  # a signal's name, "hang" or "exit"

    @property
    def kind(self) -> str:
        return self.died or (self.raised[0].name if self.raised else "value")

    def __str__(self) -> str:
        if self.raised:
            return "raises {}: {}".format(self.raised[0].name, self.raised[0].message.strip().partition("\n")[0][:200])
        return f"ends its process ({self.died})" if self.died else "returns"

    def against(self, expected: "Result", rtol: float, atol: float) -> Optional[str]:
        if self.kind != expected.kind:
            return f"the call {self}, where the reference {expected}"
        return difference(self.value, expected.value, rtol, atol)


def outcome(call: Callable[[], Any], subject: Any = None) -> Tuple[Result, Any]:
    """The result, and the live value."""
    try:
        value = call()
    except Exception as error:
        return Result(raised=tuple(describe(error))), None
    return Result(freeze(value, subject)), value


def in_child(work: Callable[[], Iterable[Any]], deadline: float = float("inf")) -> Tuple[List[Any], Optional[str]]:
    """All that `work` yields, and how the child died, if it did. Raises TimeoutError at the deadline."""
    reader, writer = os.pipe()
    sys.stdout.flush()
    pid = os.fork()
    if pid == 0:
        os.close(reader)
        os.setpgid(0, 0)  # its own forks end with it
        faulthandler.disable()  # its failures are results, and not the run's own
        failures.muted = True
        _serve(work, writer)
    os.close(writer)
    items: List[Any] = []
    try:
        while select.select([reader], [], [], max(0, min(CALL_LIMIT, deadline - time.monotonic())))[0]:
            length = int.from_bytes(_read(reader, 8), "big")
            if not length:
                status, pid = os.waitpid(pid, 0)[1], 0
                return items, signal_of(-os.WTERMSIG(status)) if os.WIFSIGNALED(status) else "exit"
            kind, payload = pickle.loads(_read(reader, length))
            if kind == "error":
                raise KitError(payload)
            if kind == "done":
                return items, None
            items += [payload] * (kind == "item")
        if time.monotonic() >= deadline:
            raise TimeoutError
        return items, "hang"
    finally:
        os.close(reader)
        if pid:
            os.kill(pid, signal.SIGKILL)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def still_working() -> None:
    """In a child whose one item takes many calls: the limit of time starts again."""
    for send in _senders[-1:]:
        send("alive")


def _serve(work: Callable[[], Iterable[Any]], writer: int) -> None:
    with contextlib.suppress(BaseException), open(writer, "wb") as pipe:

        def send(kind: str, payload: Any = None) -> None:
            data = pickle.dumps((kind, payload))
            pipe.write(len(data).to_bytes(8, "big") + data)
            pipe.flush()

        _senders.append(send)
        try:
            for each in work():
                send("item", each)
            send("done")
        except Exception:
            traceback.print_exc()
            send("error", traceback.format_exc().strip().rpartition("\n")[2])
    os._exit(0)


def _read(descriptor: int, count: int) -> bytes:
    chunks = []
    while count:
        chunks.append(os.read(descriptor, count))
        count = count - len(chunks[-1]) if chunks[-1] else 0
    return b"".join(chunks)
