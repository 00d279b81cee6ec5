"""Where fork() is missing or unsafe, each child is a new Python that imports the repro and builds the object again."""

import multiprocessing
import os
import sys
import time
from typing import Any, Callable, Iterable, Iterator, List, NamedTuple, Sequence

from reproof.guest.fuzzing.forking import ChildWork, KitError, Message, after_silence, seconds_to_wait, send_all
from reproof.guest.fuzzing.loading import use_repro
from reproof.guest.fuzzing.source import InputSource
from reproof.protocol.crashes import RAISED_CODE, signal_behind


class SpawnOrder(NamedTuple):
    """`work` gets the names that the imports give, and then the arguments."""

    work: Callable[..., Iterable[Any]]
    arguments: Sequence[Any]
    imports: List[str]


class Spawner:
    """Keeps the next children starting while the present one works."""

    def __init__(self, path: str) -> None:
        os.environ["PYTHONDONTWRITEBYTECODE"] = "1"  # this process has already compiled the installed files
        self._path = path
        self._waiting = [_Spawned(path), _Spawned(path)]

    def in_child(self, order: SpawnOrder, deadline: float) -> ChildWork:
        """Raises TimeoutError at the deadline."""
        child = self._waiting.pop(0)
        try:
            return child.collect(order, deadline)
        finally:
            child.end()
            self._waiting.append(_Spawned(self._path))

    def close(self) -> None:
        for child in self._waiting:
            child.end()


class _Spawned:
    def __init__(self, path: str) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, childs_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(path, childs_end))
        self._process.start()
        childs_end.close()

    def collect(self, order: SpawnOrder, deadline: float) -> ChildWork:
        items: List[Any] = []
        wait = max(0, deadline - time.monotonic())  # the imports are no call, and may take longer than one
        try:
            while self._connection.poll(wait):
                message, payload = self._connection.recv()
                if message is Message.ERROR:
                    raise KitError(payload)
                if message is Message.DONE:
                    return ChildWork(items)
                if message is Message.READY:
                    self._connection.send(order)
                else:
                    items.append(payload)
                wait = seconds_to_wait(deadline)
        except (EOFError, ConnectionError):
            return ChildWork(items, self._cause_of_death())
        return after_silence(items, deadline)

    def end(self) -> None:
        self._process.kill()
        self._process.join()
        self._connection.close()

    def _cause_of_death(self) -> str:
        self._process.join()
        code = self._process.exitcode or 0
        crash = signal_behind(code, "", sys.platform == "win32")
        return crash or ("SIGABRT" if code == RAISED_CODE else "exit")


def _serve(path: str, connection: Any) -> None:
    def send(message: Message, payload: Any) -> None:
        connection.send((message, payload))

    def work() -> Iterator[Any]:
        subject = use_repro(path).campaign().build()
        send(Message.READY, None)
        order = connection.recv()
        source = InputSource()
        source.learn(order.imports)
        yield from order.work(dict(source.names, obj=subject), *order.arguments)

    send_all(work, send)
