"""Answers the system calls that a run's filter holds, one at a time, in a thread of the keeper."""

import contextlib
import errno
import os
import select
import threading

from reproof.guest.confinement.incidents import IncidentLog
from reproof.processes.confinement import neighbours
from reproof.processes.confinement.file_requests import FileRequests
from reproof.processes.confinement.requests import Request, error
from reproof.processes.confinement.seccomp import Listener, Notice
from reproof.processes.confinement.socket_requests import SocketRequests
from reproof.processes.confinement.syscalls import NAMES, NETWORK_CALLS, PROCESS_CALLS
from reproof.protocol.confinement import Attempt, Confinement


class Supervisor:
    def __init__(self, confinement: Confinement, listener: int) -> None:
        self._confinement = confinement
        self._listener = Listener(listener)
        self._log = IncidentLog(confinement.record)
        self._files = FileRequests(confinement, self._log)
        self._sockets = SocketRequests(confinement, self._log, self._files)
        self._answering = threading.Lock()
        threading.Thread(target=self._serve, daemon=True).start()

    def finish(self) -> None:
        """Once the run's processes are gone. No call is answered after this."""
        self._answering.acquire()
        self._files.shared_memory.clear()

    def _serve(self) -> None:
        waiting = select.poll()
        waiting.register(self._listener.descriptor, select.POLLIN)
        while waiting.poll()[0][1] & select.POLLIN:
            with contextlib.suppress(OSError):  # the caller was interrupted or killed
                notice = self._listener.receive()
                with self._answering:
                    self._answer(notice)

    def _answer(self, notice: Notice) -> None:
        try:
            result = self._decide(Request(self._listener, notice))
        except OSError as failure:
            self._listener.fail(notice, failure.errno or errno.EIO)
        except Exception:  # whatever went wrong here, the run must neither wait for ever nor get a verdict
            self._listener.confirm(notice)
            self._log.note(Attempt.UNKNOWN, NAMES[notice.number])
            self._listener.fail(notice, errno.EACCES)
        else:
            if result is None:
                self._listener.let_through(notice)
            else:
                self._listener.succeed(notice, result)

    def _decide(self, request: Request) -> int | None:
        gate = self._confinement.closed_while
        if gate:  # the run is a guest with many forks, and the harness is using its files between two of them
            self._log.forget()
            if os.path.exists(gate):
                raise error(errno.EACCES)
        if request.name in PROCESS_CALLS:
            neighbours.check_target(request, self._log)
            return None
        if request.name in NETWORK_CALLS:
            return self._sockets.answer(request)
        return self._files.answer(request)
