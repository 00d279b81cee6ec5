"""Starts a command inside its confinement."""

import contextlib
import os
import signal
import socket
from typing import NoReturn

from reproof.guest.confinement import namespaces
from reproof.processes.confinement import filters, landlock, seccomp
from reproof.processes.confinement.openings import Openings
from reproof.processes.confinement.supervisor import Supervisor
from reproof.processes.orders import CannotConfine, StartOrder
from reproof.protocol import codec
from reproof.protocol.confinement import Confinement
from reproof.protocol.events import FilesOpened

_READY = b"\0"
_LONGEST_MESSAGE = 4096


class ConfinedChild:
    """The keeper stays outside, where it can compare the command's view of the files with the user's."""

    def __init__(self, order: StartOrder, confinement: Confinement) -> None:
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._has_ended = False
        self.pid = os.fork()
        if self.pid == 0:
            _become_the_command(order, confinement, theirs)
        theirs.close()
        with ours:
            message, listeners, _, _ = socket.recv_fds(ours, _LONGEST_MESSAGE, 1)
            if message != _READY:
                raise CannotConfine(message.decode(errors="replace"))
            self._watch_openings(confinement)
            self._supervisor = Supervisor(confinement, listeners[0]) if listeners else None
            ours.send(_READY)
            failure = ours.recv(_LONGEST_MESSAGE)  # a successful start closes the other end
        if failure:
            raise OSError(failure.decode(errors="replace"))

    def wait(self) -> int:
        _, status = os.waitpid(self.pid, 0)
        self._has_ended = True
        return os.waitstatus_to_exitcode(status)

    def kill(self) -> None:
        if not self._has_ended:
            os.kill(self.pid, signal.SIGKILL)

    def finish(self) -> None:
        """Once nothing of the command's tree is left."""
        if self._supervisor:
            self._supervisor.finish()
        if self._openings:
            with contextlib.suppress(OSError):  # a full disk, which the harness sees for itself
                os.write(self._report, codec.write(FilesOpened(self._openings.paths())).encode() + b"\n")

    def _watch_openings(self, confinement: Confinement) -> None:
        self._openings = None
        if confinement.watched and confinement.report:
            self._report = os.open(confinement.report, os.O_WRONLY | os.O_APPEND)  # before the run can replace it
            with contextlib.suppress(OSError):
                self._openings = Openings(confinement.watched, f"/proc/{self.pid}/root")


def _become_the_command(order: StartOrder, confinement: Confinement, keeper: socket.socket) -> NoReturn:
    try:
        _detach(order)
        listeners = _confine(confinement, order.folder)
        socket.send_fds(keeper, [_READY], listeners)
        keeper.recv(1)
        words = ["/bin/sh", "-c", order.command] if isinstance(order.command, str) else order.command
        os.execve(words[0], words, order.variables)
    except BaseException as failure:
        keeper.send(str(failure).encode(errors="replace"))
    finally:
        os._exit(1)


def _detach(order: StartOrder) -> None:
    """Leaves the command none of the keeper's streams and signal settings."""
    os.setsid()
    output = os.dup(2)
    streams = order.terminal or (os.open(os.devnull, os.O_RDWR), output, output)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.set_inheritable(stream, False)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)


def _confine(confinement: Confinement, folder: str) -> list[int]:
    """Gives the filter's listener, if there is one."""
    is_isolated = confinement.places.readable is not None
    if confinement.mounts:
        namespaces.enter(confinement.mounts)
    os.chdir(folder)
    if confinement.mounts_by_itself:
        namespaces.forbid_new_privileges()
    else:
        namespaces.drop_privileges(is_isolated)
    if confinement.landlock:
        landlock.restrict(confinement)
    if not confinement.is_supervised:
        return []
    return [seccomp.install(filters.rules_for(confinement), allows_32_bits=not is_isolated)]
