"""The harness's hold on a guest whose forked copies each stand in for a new process. `forks.py` starts one."""

import contextlib
import os
import select
import signal
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from reproof.execution.confinement.folders import Workspace, empty, run_folder
from reproof.processes.tree import ProcessTree
from reproof.protocol import codec
from reproof.protocol.confinement import ForkOrder, Mounts

GATE = "closed"  # in the control folder. While it exists, the guest's processes can change nothing
_PATIENCE = 60  # seconds for the guest to fork, or to see a copy end


class ForkFailed(Exception):
    """The forking guest is gone, or never got through its imports."""


class Forks:
    """Has a `ProcessTree`'s members, for the one copy that is running."""

    def __init__(self, server: ProcessTree, workspace: Workspace, folder: Path, orders: int, answers: int) -> None:
        """`orders` and `answers` are pipes to the guest, and `folder` is the working directory as it knows it."""
        self.pid = 0
        self.returncode = 0
        self.record = Path()  # the keeper's, which lasts as long as the guest
        self._server = server
        self._workspace = workspace
        self._folder = folder
        self._orders = orders
        self._answers = answers
        self._is_running = False
        self._kept: dict[Path, set[Path]] = {}

    def wait_for_the_imports(self) -> None:
        if not self._next_answer(600):
            raise ForkFailed
        (self._workspace.control / GATE).touch()

    def restore_before_each_copy(self, folder: Path, keeping: set[Path]) -> None:
        self._kept[folder] = keeping

    @contextlib.contextmanager
    def workspace(self) -> Iterator[Workspace]:
        """For one copy. Its scratch folder has the same path each time, since the imports have seen it."""
        for folder, keeping in self._kept.items():
            empty(folder, keeping)
        with run_folder() as control:
            yield Workspace(self._workspace.scratch, control)

    @contextlib.contextmanager
    def fork(self, job: Path, mounts: Mounts | None) -> Iterator[Self]:
        gate = self._workspace.control / GATE
        gate.unlink()
        try:
            order = codec.write(ForkOrder(str(job), str(self._folder), mounts))
            os.write(self._orders, f"{order}\n".encode())
            self.pid = self._child_in(self._next_answer(_PATIENCE))
            self._is_running = True
            try:
                yield self
            finally:
                self._end_the_copy()
        finally:
            gate.touch()

    def wait(self, seconds: float) -> bool:
        answer = self._next_answer(seconds) if self._is_running else None
        if answer:
            self.returncode = int(answer)
            self._is_running = False
        return not self._is_running

    def holds_more_than(self, limit: int) -> bool:
        return self._server.holds_more_than(limit)

    def _child_in(self, answer: str | None) -> int:
        """We are going to signal that process, and the guest's word may be a stranger's."""
        from reproof.processes.family import ties_of

        child = int(answer) if answer and answer.strip().isdecimal() else 0
        ties = ties_of(child)
        if not child or (ties and ties.parent != self._server.pid):
            raise ForkFailed
        return child

    def _end_the_copy(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        if self._is_running:  # it may not lead its group yet
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(self.pid, signal.SIGKILL)
        self.wait(_PATIENCE)

    def _next_answer(self, seconds: float) -> str | None:
        deadline = time.monotonic() + seconds
        line = b""
        while not line.endswith(b"\n"):
            readable, _, _ = select.select([self._answers], [], [], min(seconds, 0.1))
            if readable:
                line += os.read(self._answers, 1)
            elif self._server.wait(0):
                raise ForkFailed
            elif not line and time.monotonic() >= deadline:
                return None
        return line.decode(errors="replace")
