"""Stands between the harness and one command, and ends the command's whole tree.

It is a process of its own so that it can clean up after a harness that was killed: the end of its standard input is
the order to stop. It reads one of `orders` from there, and answers on its standard output. The command's output goes to
standard error.
"""

import contextlib
import ctypes
import os
import signal
import socket
import sys
import threading
from typing import Protocol

sys.path.insert(0, os.path.join(os.path.dirname(__file__), "..", "guest", "path"))

from reproof.processes import family
from reproof.processes.orders import (
    CannotConfine,
    CommandEnded,
    CommandNotStarted,
    CommandStarted,
    ProbeOrder,
    StartOrder,
)
from reproof.processes.plain_child import PlainChild
from reproof.protocol import codec

if sys.platform == "linux":
    from reproof.processes.confinement import probing
    from reproof.processes.confinement.starting import ConfinedChild

_PR_SET_CHILD_SUBREAPER = 36


class Child(Protocol):
    pid: int

    def wait(self) -> int: ...

    def kill(self) -> None: ...

    def finish(self) -> None:
        """Called once the child has ended and, on Linux, all that it started."""


def fork_on_request() -> None:
    """Returns in each fork, with the three pipes of its request as its standard streams."""
    requests = socket.socket(fileno=os.dup(0))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # nobody waits for a keeper
    if sys.platform == "linux":  # the harness is still importing, and will ask for this
        probing.abilities(ProbeOrder(is_for_isolation=False))
    while pipes := socket.recv_fds(requests, 1, 3)[1]:
        is_keeper = os.fork() == 0
        for number, pipe in enumerate(pipes):
            if is_keeper:
                os.dup2(pipe, number)
            os.close(pipe)
        if is_keeper:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            requests.close()
            return
    os._exit(0)


def main() -> None:
    with open(0, encoding="ascii", closefd=False) as orders:
        line = orders.readline()
    if not line:  # the harness is gone
        return
    order = codec.read(line, object)
    if isinstance(order, ProbeOrder):
        _say(probing.abilities(order))
    elif isinstance(order, StartOrder):
        _keep(order)


def _keep(order: StartOrder) -> None:
    if sys.platform == "linux":
        # Orphans now become our children, even a daemon that has left the command's session.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        child: Child = ConfinedChild(order, order.confinement) if order.confinement else PlainChild(order)
    except (CannotConfine, OSError) as error:
        _say(CommandNotStarted(str(error), isinstance(error, CannotConfine)))
        return
    _say(CommandStarted(child.pid, os.getpid()))
    threading.Thread(target=_stop_on_order, args=(child,), daemon=True).start()
    returncode = child.wait()
    while sys.platform == "linux" and _has_living_children():
        _kill_descendants()
    child.finish()
    _say(CommandEnded(returncode))


def _say(answer: object) -> None:
    with contextlib.suppress(OSError):  # the harness may be gone
        os.write(1, codec.write(answer).encode() + b"\n")


def _stop_on_order(child: Child) -> None:
    os.read(0, 1)
    if sys.platform not in ("linux", "win32"):  # elsewhere, descendants can be found only while their parent lives
        _kill_descendants()
    child.kill()


def _has_living_children() -> bool:
    """Also collects the dead."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _kill_descendants() -> None:
    if sys.platform == "linux":
        descendants = family.descendants()
    else:
        import psutil

        descendants = [process.pid for process in psutil.Process().children(recursive=True)]
    for process in descendants:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, signal.SIGKILL)


if __name__ == "__main__":
    if sys.argv[1] == "forking":
        fork_on_request()
    main()
    os._exit(0)
