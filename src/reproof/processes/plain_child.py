"""A keeper's command that the kernel does not confine: one of our own tools, or any command on another system."""

import contextlib
import os
import signal
import subprocess
import sys

from reproof.processes.job_object import SUSPENDED, JobObject
from reproof.processes.orders import StartOrder


class PlainChild:
    def __init__(self, order: StartOrder) -> None:
        stdin, stdout, stderr = order.terminal or (subprocess.DEVNULL, 2, 2)
        self._process = subprocess.Popen(
            order.command,
            shell=isinstance(order.command, str),
            cwd=order.folder,
            env=order.variables,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
            creationflags=SUSPENDED if sys.platform == "win32" else 0,
        )
        self.pid = self._process.pid
        self._job = JobObject(self.pid) if sys.platform == "win32" else None

    def wait(self) -> int:
        return self._process.wait()

    def kill(self) -> None:
        self._process.kill()

    def finish(self) -> None:
        """Ends the processes that the command has left. On Linux the keeper has done that."""
        if self._job:
            self._job.end()
        elif sys.platform != "linux":
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
