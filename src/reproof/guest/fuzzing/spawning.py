"""Where fork() is missing or unsafe, each child is a new Python that imports the repro and builds the object again."""

import multiprocessing
import os
import sys
import time
import traceback
from typing import Any, Callable, Iterable, List, Optional, Sequence, Tuple

from reproof.guest.fuzzing.forking import CALL_LIMIT, KitError
from reproof.guest.fuzzing.replaying import use_repro
from reproof.guest.fuzzing.source import Source
from reproof.protocol.crashes import RAISED_CODE, signal_behind


class Spawner:
    """Keeps the next child starting while the present one works."""

    def __init__(self, path: str) -> None:
        os.environ["PYTHONDONTWRITEBYTECODE"] = "1"  # this process has already compiled the installed files
        self.path = path
        self.waiting = [self._start(), self._start()]

    def in_child(
        self, work: Callable[..., Iterable[Any]], arguments: Sequence[Any], imports: List[str], deadline: float
    ) -> Tuple[List[Any], Optional[str]]:
        """As `forking.in_child`. `work` gets the names that the imports give, then the arguments."""
        process, connection = self.waiting.pop(0)
        items: List[Any] = []
        try:
            if not connection.poll(max(0, deadline - time.monotonic())):
                raise TimeoutError
            kind, payload = connection.recv()
            if kind == "ready":
                connection.send((work, arguments, imports))
            while kind not in ("done", "error"):
                if not connection.poll(max(0, min(CALL_LIMIT, deadline - time.monotonic()))):
                    if time.monotonic() >= deadline:
                        raise TimeoutError
                    return items, "hang"
                kind, payload = connection.recv()
                items += [payload] * (kind == "item")
            if kind == "error":
                raise KitError(payload)
            return items, None
        except (EOFError, ConnectionError):
            process.join()
            aborted = "SIGABRT" if process.exitcode == RAISED_CODE else None
            return items, signal_behind(process.exitcode, "", sys.platform == "win32") or aborted or "exit"
        finally:
            _end(process, connection)
            self.waiting.append(self._start())

    def close(self) -> None:
        for child in self.waiting:
            _end(*child)

    def _start(self) -> Tuple[Any, Any]:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(self.path, theirs))
        process.start()
        theirs.close()
        return process, ours


def _end(process: Any, connection: Any) -> None:
    process.kill()
    process.join()
    connection.close()


def _serve(path: str, connection: Any) -> None:
    try:
        subject, source = use_repro(path).campaign().build(), Source()
        connection.send(("ready", None))
        work, arguments, imports = connection.recv()
        source.learn(imports)
        for each in work(dict(source.names, obj=subject), *arguments):
            connection.send(("item", each))
        connection.send(("done", None))
    except Exception:
        traceback.print_exc()
        connection.send(("error", traceback.format_exc().strip().rpartition("\n")[2]))
