"""A guest that has done the imports, and whose forked copies each stand in for a new process."""

import contextlib
import json
import os
import select
import signal
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from reproof.processes.tree import ProcessTree
from reproof.running.log import Log
from reproof.running.variables import for_one_repeat


class ForkFailed(Exception):
    """The forking guest is gone, or never got through its imports."""


class Forks:
    """Has a `ProcessTree`'s members, for the one copy that is running."""

    def __init__(self, server: ProcessTree, orders: int, answers: int) -> None:
        self._server, self._orders, self._answers = server, orders, answers
        self.pid, self.returncode, self._running = 0, 0, False

    @contextlib.contextmanager
    def fork(self, job: Path, folder: Path, variables: Mapping[str, str]) -> Iterator["Forks"]:
        scratch = {name: variables[name] for name in ("HOME", "TMPDIR")}
        order = json.dumps({"job": str(job), "folder": str(folder), "variables": scratch})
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
def forks_after(
    opening: str, file: Path, folders: Sequence[Path], python: Path, variables: Mapping[str, str], log: Log
) -> Iterator[Forks]:
    with (
        tempfile.TemporaryDirectory(prefix="reproof-", ignore_cleanup_errors=True) as name,
        contextlib.ExitStack() as stack,
    ):
        folder, pipes = Path(name), {}
        for pipe in ("orders", "answers"):
            os.mkfifo(folder / pipe)
            pipes[pipe] = os.open(folder / pipe, os.O_RDWR)
            stack.callback(os.close, pipes[pipe])
        options = {"opening": opening, "file": file} | {pipe: folder / pipe for pipe in pipes}
        (folder / "job.json").write_text(json.dumps({"serve": options, "folders": folders}, default=str))
        command, sink = [python, "-m", "reproof.guest", folder / "job.json"], stack.enter_context(log.capturing())
        server = ProcessTree(list(map(str, command)), folder, for_one_repeat(variables, folder, folder, 0), sink)
        forks = Forks(stack.enter_context(server), **pipes)
        if not forks.answer(600):
            raise ForkFailed
        yield forks
