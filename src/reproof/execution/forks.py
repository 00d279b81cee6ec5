"""A guest that has done the imports, and whose forked copies each stand in for a new process."""

import contextlib
import os
import select
import signal
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from reproof.execution.files import Overlay, run_folder, view_of
from reproof.execution.launch import Launch
from reproof.execution.log import Log
from reproof.execution.process import start, write_job
from reproof.execution.variables import for_one_repeat
from reproof.guest.report import PATH_ENTRY
from reproof.processes.tree import ProcessTree
from reproof.protocol import codec
from reproof.protocol.confinement import ForkOrder, Serving


class ForkFailed(Exception):
    """The forking guest is gone, or never got through its imports."""


class Forks:
    """Has a `ProcessTree`'s members, for the one copy that is running."""

    def __init__(self, server: ProcessTree, scratch: Path, folder: Path, orders: int, answers: int) -> None:
        self._server, self._orders, self._answers, self._folder = server, orders, answers, folder
        self.scratch = scratch  # the same path for each copy, since the imports have seen it
        self.pid, self.returncode, self._running = 0, 0, False

    @contextlib.contextmanager
    def fork(self, job: Path, plan: dict[str, Any]) -> Iterator["Forks"]:
        order = codec.write(ForkOrder(str(job), str(self._folder), plan if plan["layers"] else None))
        os.write(self._orders, f"{order}\n".encode())
        self.pid, self._running = int(self.answer(60) or 0), True
        if not self.pid:
            raise ForkFailed
        try:
            yield self
        finally:
            for kill in [os.killpg, *[os.kill] * self._running]:  # it may not lead its group yet
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    kill(self.pid, signal.SIGKILL)
            self.wait(60)

    def wait(self, seconds: float) -> bool:
        if self._running and (answer := self.answer(seconds)):
            self.returncode, self._running = int(answer), False
        return not self._running

    def holds_more_than(self, limit: int) -> bool:
        return self._server.holds_more_than(limit)

    def answer(self, seconds: float) -> str | None:
        deadline, line = time.monotonic() + seconds, b""
        while not line.endswith(b"\n"):
            if select.select([self._answers], [], [], min(seconds, 0.1))[0]:
                line += os.read(self._answers, 1)
            elif self._server.wait(0):
                raise ForkFailed
            elif not line and time.monotonic() >= deadline:
                return None
        return line.decode()


@contextlib.contextmanager
def forks_after(opening: str, launch: Launch, log: Log) -> Iterator[Forks]:
    with run_folder() as folder, contextlib.ExitStack() as stack:
        pipes = {}
        for pipe in ("orders", "answers"):
            os.mkfifo(folder / pipe)
            pipes[pipe] = os.open(folder / pipe, os.O_RDWR)
            stack.callback(os.close, pipes[pipe])
        with run_folder(folder / "run") as scratch:
            launch = replace(launch, variables=for_one_repeat(launch.variables, scratch, 0))
            view, own = view_of(launch.access, scratch, folder), folder / "server"
            plan, by_itself = view.plan(scratch), isinstance(view, Overlay)
            plan["writable"] = [str(folder)]
            here = str(view.inside(launch.access.folder))
            serving = Serving(
                opening, str(folder / "orders"), str(folder / "answers"), here, plan if by_itself else None
            )
            words = [Path(PATH_ENTRY), write_job(replace(launch, job=launch.job._replace(serving=serving)), view, own)]
            server = stack.enter_context(start(launch, words, view, None if by_itself else plan, own, log))
            forks = Forks(server, scratch, view.inside(launch.access.folder), **pipes)
            if not forks.answer(600):
                raise ForkFailed
        yield forks
