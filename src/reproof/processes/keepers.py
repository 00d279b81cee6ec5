"""Gives each command its keeper. They are forks of one process, since starting a Python would cost 50 ms each."""

import _socket  # the module above it takes 5 ms to import
import array
import os
import subprocess
import sys
import threading
from typing import IO, Any

_KEEPER = os.path.join(os.path.dirname(__file__), "keeper.py")


class KeeperPipes:
    """Our ends of a keeper's three standard streams."""

    def __init__(self, orders: int, answers: int, output: int) -> None:
        self.orders: IO[bytes] = os.fdopen(orders, "wb")
        self.answers: IO[bytes] = os.fdopen(answers, "rb")
        self.output: IO[bytes] = os.fdopen(output, "rb", buffering=0)  # of its command

    def close(self) -> None:
        for pipe in (self.orders, self.answers, self.output):
            pipe.close()


class _Forker:
    """The process whose forks are the keepers."""

    def __init__(self) -> None:
        self._requests, theirs = _socket.socketpair()
        self.process = _start("forking", [theirs.fileno(), subprocess.DEVNULL, subprocess.DEVNULL])
        theirs.close()

    def fork(self, streams: list[int]) -> None:
        self._requests.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, array.array("i", streams))])


_lock = threading.Lock()
_forker: _Forker | None = None


def start_ahead() -> None:
    """The command line calls this while the harness is still importing."""
    global _forker
    if sys.platform != "win32" and (_forker is None or _forker.process.poll() is not None):
        _forker = _Forker()


def take(handed: tuple[int, ...] = ()) -> KeeperPipes:
    """A new keeper. It takes over the `handed` descriptors."""
    keepers_orders, orders = os.pipe()
    answers, keepers_answers = os.pipe()
    output, keepers_output = os.pipe()
    streams = [keepers_orders, keepers_answers, keepers_output]
    with _lock:
        start_ahead()
        if _forker and not handed:
            _forker.fork(streams)
        else:
            _start("alone", streams, handed)
    for descriptor in (*streams, *handed):
        os.close(descriptor)
    return KeeperPipes(orders, answers, output)


def _start(role: str, streams: list[int], handed: tuple[int, ...] = ()) -> subprocess.Popen[bytes]:
    # It gets a session of its own. Ctrl-C is for us, and a repro that saw it would be judged by it.
    apart: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        apart = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    stdin, stdout, stderr = streams
    command = [sys.executable, "-P", _KEEPER, role]
    root = os.path.abspath(os.sep)
    return subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=stderr, cwd=root, pass_fds=handed, **apart)
